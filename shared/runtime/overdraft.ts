import { messageOf } from './errors.js';
import type { Connection } from './redis.js';

/**
 * Redis checks `maxmemory` only at a script's first write, and lets a deletion through. This deletes a key that
 * never exists, on the script's first line so that line numbers hold. Unlike `allow-oom`, it works before 7.0.
 */
export const OVERDRAW = "if KEYS[1] then redis.call('DEL', KEYS[1] .. '%fence') end ";

/** The same for a command on any one key, whose slot may hold no other name: renaming it to itself does nothing. */
const AS_SCRIPT =
  "redis.pcall('RENAMENX', KEYS[1], KEYS[1]) return redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))";

/** What a job writes outside scripts. */
const COMMANDS = ['set', 'zadd'] as const;

type Command = (key: string, ...args: string[]) => Promise<unknown>;

/**
 * Lets a worker's connection write past `maxmemory`. Taking a job is a write too, so a Redis that a backlog has
 * filled would otherwise stay full for good. Producers are still refused, which bounds the overdraft.
 */
export function allowOverdraft(connection: Connection): void {
  const define = connection.defineCommand.bind(connection);
  // BullMQ defines its scripts this way.
  connection.defineCommand = (name, script) => define(name, { ...script, lua: OVERDRAW + script.lua });

  const commands = connection as unknown as Record<(typeof COMMANDS)[number], Command>;
  for (const name of COMMANDS) {
    const direct = commands[name].bind(connection);
    commands[name] = (key, ...args) =>
      direct(key, ...args).catch((error: unknown) => {
        if (!messageOf(error).startsWith('OOM')) throw error;
        return connection.eval(AS_SCRIPT, 1, key, name, ...args);
      });
  }
}

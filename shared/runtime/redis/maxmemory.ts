// How writes get past `maxmemory`. Taking a job is a write too, so a Redis that a backlog has filled would otherwise
// stay full for good. Producers are still refused, which bounds how far past the limit the workers go.
import { messageOf } from '../errors.js';
import type { Connection } from './connection.js';

export type Argument = string | number | Buffer;

/** Adds `allow-oom` to a script's flags. They take the place of an opening comment, so line numbers stay right. */
export function allowingOom(source: string): string {
  const [line = '', flags] = /^(?:#!lua(?: flags=(\S*))?|--(?!\[|@)).*\n/.exec(source) ?? [];
  return `#!lua flags=${flags ? `${flags},` : ''}allow-oom\n${source.slice(line.length)}`;
}

/** A script that runs one command on one key. */
export const FORCED_WRITE = allowingOom('return redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))');

/** What a job writes outside scripts. */
const COMMANDS = ['set', 'zadd'] as const;

type Command = (key: string, ...args: string[]) => Promise<unknown>;

/** Lets BullMQ's scripts, SET and ZADD write past `maxmemory` on this connection. */
export function ignoreMaxmemory(connection: Connection): void {
  const define = connection.defineCommand.bind(connection);
  // BullMQ defines its scripts this way.
  connection.defineCommand = (name, script) => define(name, { ...script, lua: allowingOom(script.lua) });

  const commands = connection as unknown as Record<(typeof COMMANDS)[number], Command>;
  for (const name of COMMANDS) {
    const direct = commands[name].bind(connection);
    commands[name] = (key, ...args) =>
      direct(key, ...args).catch((error: unknown) => {
        if (!messageOf(error).startsWith('OOM')) throw error;
        return connection.eval(FORCED_WRITE, 1, key, name, ...args);
      });
  }
}

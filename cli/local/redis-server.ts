import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { OrdertallyError } from '../../shared/runtime/errors.js';
import { type RedisProgram, redisPrograms } from './find-redis.js';

export interface RedisServer {
  url: string;
  port: number;
  child: ChildProcess;
  ended: Promise<unknown>;
  stop(signal?: NodeJS.Signals): Promise<void>;
}

let usual: Promise<RedisProgram> | undefined;

function usualProgram(): Promise<RedisProgram> {
  usual ??= redisPrograms(false)
    .next()
    .then(({ value }) => value);
  return usual;
}

/** A loopback port that is free now: `preferred` if possible. */
export async function freePort(preferred = 0): Promise<number> {
  const server = createServer().listen(preferred, '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch (error) {
    if (preferred === 0) throw error;
    return freePort();
  }
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/**
 * Starts Redis on loopback and resolves once it takes commands. `settings` are its command-line arguments,
 * which a configuration file may lead.
 */
export async function startRedisServer(
  port: number,
  folder: string,
  settings: string[],
  program?: RedisProgram,
): Promise<RedisServer> {
  const { path, env } = program ?? (await usualProgram());
  const child = spawn(path, [...settings, '--port', `${port}`, '--bind', '127.0.0.1'], {
    cwd: folder,
    // Redis refuses to start under a locale that is not installed.
    env: { ...process.env, ...env, LC_ALL: 'C' },
    // In a group of its own, so that Ctrl-C reaches the workers first and they can finish their jobs.
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  // Not inherited: a server that outlived this process would hold the stream open, and its reader would wait for ever.
  child.stderr.on('data', (text) => process.stderr.write(text));
  const exited = once(child, 'close');
  const kill = (): boolean => child.kill();
  process.setMaxListeners(process.getMaxListeners() + 1).once('exit', kill);
  void exited.then(() => process.off('exit', kill).setMaxListeners(process.getMaxListeners() - 1));

  await new Promise<void>((resolve, reject) => {
    let recent: string[] = [];
    createInterface(child.stdout).on('line', (line) => {
      recent = [...recent.slice(-5), line];
      if (/Ready to accept connections|Sentinel ID is/.test(line)) resolve();
    });
    exited.then(() => reject(new OrdertallyError(`Redis did not start:\n${recent.join('\n')}`)), reject);
  });
  return {
    url: `redis://127.0.0.1:${port}`,
    port,
    child,
    ended: exited,
    async stop(signal = 'SIGTERM') {
      child.kill(signal);
      await exited;
    },
  };
}

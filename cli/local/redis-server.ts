// Finds or fetches a Redis server's program, and starts it.
import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, readdir, rm } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { messageOf, OrdertallyError } from '../../shared/runtime/errors.js';
import { homeOf } from '../../shared/runtime/process/config.js';

const run = promisify(execFile);

/** Where the private Redis keeps its programs and its data. */
export const homePath = (name: string): string => join(homeOf(process.env), name);

export interface RedisProgram {
  path: string;
  env?: NodeJS.ProcessEnv;
}

/** A way to a private copy. None needs root or changes the system. */
interface Source {
  tool: string;
  program(folder: string): Promise<RedisProgram>;
  install(folder: string): Promise<unknown>;
}

const condaForge = (name: string): Source => ({
  tool: 'micromamba',
  program: async (folder) => ({ path: join(folder, 'bin', name) }),
  install: (folder) =>
    run('micromamba', ['create', '-y', '-q', '-p', folder, '--override-channels', '-c', 'conda-forge', name]),
});

const DEBIAN_PACKAGES = ['redis-server', 'redis-tools', 'libjemalloc2', 'liblzf1', 'libatomic1'];

const apt: Source = {
  tool: 'apt-get',
  async program(folder) {
    const libraries = join(folder, 'usr/lib');
    const byPlatform = (await readdir(libraries).catch(() => [])).map((name) => join(libraries, name));
    return { path: join(folder, 'usr/bin/redis-server'), env: { LD_LIBRARY_PATH: byPlatform.join(':') } };
  },
  async install(folder) {
    const cwd = join(folder, 'download');
    await mkdir(join(cwd, 'lists/partial'), { recursive: true });
    // A new machine has no package lists, and only root may fetch the system's.
    const own = ['-q', '-o', `Dir::State::Lists=${cwd}/lists`, '-o', `Dir::Cache=${cwd}`];
    await run('apt-get', [...own, 'update'], { cwd });
    await run('apt-get', [...own, 'download', ...DEBIAN_PACKAGES], { cwd });
    for (const file of await readdir(cwd))
      if (file.endsWith('.deb')) await run('dpkg', ['-x', file, folder], { cwd });
    await rm(cwd, { recursive: true });
  },
};

const SOURCES: Record<string, Source> = {
  'conda-forge': condaForge('redis-server'),
  apt,
  valkey: condaForge('valkey-server'),
};

async function works({ path, env }: RedisProgram): Promise<boolean> {
  const result = await run(path, ['--version'], { env: { ...process.env, ...env } }).catch(() => undefined);
  return Number(/v=(\d+)\./.exec(result?.stdout ?? '')?.[1]) >= 7;
}

/**
 * The servers of version 7 or later, best first: those on PATH and the private copies, and then a copy that it
 * fetches. REDIS_SERVER, a program or the name of a source, leaves only that one. Throws when none is left.
 */
export async function* redisPrograms(copiesFirst: boolean): AsyncGenerator<RedisProgram, never> {
  const chosen = process.env.REDIS_SERVER;
  const sources = Object.entries(SOURCES)
    .filter(([name]) => !chosen || name === chosen)
    .map(([name, source]) => ({ name, folder: homePath(`redis-${name}`), ...source }));
  const names = chosen ? [chosen] : ['redis-server', 'valkey-server'];
  const onPath = names.filter((name) => !(name in SOURCES)).map((path) => ({ path }));
  const copies = await Promise.all(sources.map(({ program, folder }) => program(folder)));
  for (const program of copiesFirst ? [...copies, ...onPath] : [...onPath, ...copies])
    if (await works(program)) yield program;

  const failures: string[] = [];
  for (const { name, folder, tool, install, program } of sources) {
    if ((await works(await program(folder))) || !(await run(tool, ['--version']).catch(() => false)))
      continue;
    console.error(`Fetching a private copy of Redis (${name}) into ${folder}`);
    try {
      await rm(folder, { recursive: true, force: true });
      await install(folder);
    } catch (error) {
      failures.push(`Fetching from ${name} failed: ${messageOf(error).trim()}`);
      continue;
    }
    if (await works(await program(folder))) yield await program(folder);
    else failures.push(`The copy from ${name} does not run here or is too old.`);
  }
  const advice = chosen
    ? `REDIS_SERVER=${chosen} gives no Redis 7 or later. Name a program, or one of ${Object.keys(SOURCES).join(', ')}.`
    : 'No Redis server was found. Install Redis 7 or later (`apt install redis-server` or `brew install redis`), ' +
      'or set REDIS_URL to one that is running.';
  throw new OrdertallyError([advice, ...failures].join('\n'));
}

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

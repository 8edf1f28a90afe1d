import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf, OrdertallyError } from '../../shared/runtime/errors.js';
import { homePath } from './home.js';

const run = promisify(execFile);

export interface RedisProgram {
  path: string;
  env: NodeJS.ProcessEnv;
}

const DEBIAN_PACKAGES = ['redis-server', 'redis-tools', 'libjemalloc2', 'liblzf1', 'libatomic1'];

/** Ways to a private copy. Neither needs root or changes the system. */
const SOURCES = [
  {
    name: 'conda-forge',
    tool: 'micromamba',
    program: async (folder: string): Promise<RedisProgram> => ({
      path: join(folder, 'bin/redis-server'),
      env: {},
    }),
    async install(folder: string): Promise<void> {
      await run('micromamba', [
        'create',
        '-y',
        '-q',
        '-p',
        folder,
        '--override-channels',
        '-c',
        'conda-forge',
        'redis-server',
      ]);
    },
  },
  {
    name: 'apt',
    tool: 'apt-get',
    async program(folder: string): Promise<RedisProgram> {
      const libraries = join(folder, 'usr/lib');
      const byPlatform = (await readdir(libraries).catch(() => [])).map((name) => join(libraries, name));
      return { path: join(folder, 'usr/bin/redis-server'), env: { LD_LIBRARY_PATH: byPlatform.join(':') } };
    },
    async install(folder: string): Promise<void> {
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
  },
];

async function works({ path, env }: RedisProgram): Promise<boolean> {
  const { stdout } = await run(path, ['--version'], { env: { ...process.env, ...env } }).catch(() => ({
    stdout: '',
  }));
  return Number(/v=(\d+)\./.exec(stdout)?.[1]) >= 7;
}

/** Finds a Redis server of version 7 or later: on PATH, else a private copy, which it fetches if need be. */
export async function findRedis(): Promise<RedisProgram> {
  for (const path of ['redis-server', 'valkey-server']) {
    if (await works({ path, env: {} })) return { path, env: {} };
  }
  for (const source of SOURCES) {
    const program = await source.program(homePath(`redis-${source.name}`));
    if (existsSync(program.path) && (await works(program))) return program;
  }

  const failures: string[] = [];
  for (const source of SOURCES) {
    if (!(await run(source.tool, ['--version']).catch(() => false))) continue;
    const folder = homePath(`redis-${source.name}`);
    console.error(`No Redis on PATH; fetching a private copy from ${source.name} into ${folder}`);
    try {
      await rm(folder, { recursive: true, force: true });
      await source.install(folder);
      const program = await source.program(folder);
      if (await works(program)) return program;
      failures.push(`The copy from ${source.name} does not run here or is too old.`);
    } catch (error) {
      failures.push(`Fetching from ${source.name} failed: ${messageOf(error).trim()}`);
    }
  }
  const advice =
    'No Redis server was found. Install Redis 7 or later (`apt install redis-server` or `brew install redis`), ' +
    'or set REDIS_URL to one that is running.';
  throw new OrdertallyError([advice, ...failures].join('\n'));
}

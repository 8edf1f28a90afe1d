import { mkdir, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { Store } from '../../shared/runtime/store.js';
import { homePath } from './home.js';
import { freePort, startRedisServer } from './redis-server.js';

/** Not Redis's own 6379, so that a Redis installed later can still start. */
const PORT = 6390;
const SETTINGS = ['--appendonly', 'yes', '--save', '', '--maxmemory-policy', 'noeviction'];

const urlFile = (): string => homePath('redis.url');

/** The address of the private Redis, if one is running. */
export async function findPrivateRedis(): Promise<string | undefined> {
  const redisUrl = await readFile(urlFile(), 'utf8').catch(() => undefined);
  if (!redisUrl) return undefined;
  // After a crash the file stays, and another server may have the port by now.
  const store = new Store({ redisUrl });
  try {
    const [, folder] = (await store.use(() => store.redis.config('GET', 'dir'))) as string[];
    return folder === (await realpath(homePath('data'))) ? redisUrl : undefined;
  } catch {
    return undefined;
  } finally {
    store.close();
  }
}

export interface PrivateRedis {
  url: string;
  stop(): Promise<void>;
}

/** Starts the private Redis, or joins it if another `up` has. Its data survives a restart. */
export async function startPrivateRedis(): Promise<PrivateRedis> {
  const running = await findPrivateRedis();
  if (running) return { url: running, stop: async () => {} };

  await mkdir(homePath('data'), { recursive: true, mode: 0o700 });
  const server = await startRedisServer(await freePort(PORT), homePath('data'), SETTINGS);
  await writeFile(urlFile(), server.url);
  return {
    url: server.url,
    async stop() {
      await rm(urlFile(), { force: true });
      await server.stop();
    },
  };
}

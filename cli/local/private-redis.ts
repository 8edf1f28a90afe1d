import { mkdir, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { messageOf } from '../../shared/runtime/errors.js';
import { Store } from '../../shared/runtime/redis/store.js';
import { homePath } from './home.js';
import { freePort, type RedisServer, startRedisServer } from './redis-server.js';

/** Not Redis's own 6379, so that a Redis installed later can still start. */
const PORT = 6390;
const SETTINGS = ['--appendonly', 'yes', '--save', '', '--maxmemory-policy', 'noeviction'];

const urlFile = (): string => homePath('redis.url');

/** The address of the private Redis, if one is running. */
export async function findPrivateRedis(): Promise<string | undefined> {
  const redisUrl = await readFile(urlFile(), 'utf8').catch(() => undefined);
  if (!redisUrl) return undefined;
  // After a crash the file stays, and another server may have the port by now.
  const store = new Store({ redisUrl, timeoutMs: 2000 });
  try {
    const [, folder] = (await store.use(() => store.redis.config('GET', 'dir'))) as string[];
    return folder === (await realpath(homePath('data'))) ? redisUrl : undefined;
  } catch (error) {
    // One that is loading or frozen still has the data files open, and a second server would ruin them.
    return /no answer|timeout/i.test(messageOf(error)) ? redisUrl : undefined;
  } finally {
    store.close();
  }
}

export interface PrivateRedis {
  url: string;
  /** Rejects if the server has ended and cannot be started again. */
  lost: Promise<never>;
  stop(): Promise<void>;
}

/** Starts the private Redis and keeps it running, or joins it if another `up` has. Its data survives a restart. */
export async function startPrivateRedis(): Promise<PrivateRedis> {
  // In this order, two `up`s at once either meet on the port, where one fails, or one finds the other.
  const port = await freePort(PORT);
  const running = await findPrivateRedis();
  if (running) return { url: running, lost: new Promise(() => {}), stop: async () => {} };
  const url = `redis://127.0.0.1:${port}`;
  await mkdir(homePath('data'), { recursive: true, mode: 0o700 });
  await writeFile(urlFile(), url);

  const start = (): Promise<RedisServer> => startRedisServer(port, homePath('data'), SETTINGS);
  let server = await start();
  let stopping = false;
  const keepRunning = async (): Promise<never> => {
    for (;;) {
      await server.ended;
      if (stopping) return new Promise(() => {});
      console.error('The private Redis ended; starting it again');
      server = await start();
    }
  };
  return {
    url,
    lost: keepRunning(),
    async stop() {
      stopping = true;
      await rm(urlFile(), { force: true });
      await server.stop();
    },
  };
}

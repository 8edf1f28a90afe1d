import { randomBytes } from 'node:crypto';
import { mkdir, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { messageOf, OrdertallyError } from '../../shared/runtime/errors.js';
import { Store } from '../../shared/runtime/redis/store.js';
import { freePort, homePath, type RedisServer, redisPrograms, startRedisServer } from './redis-server.js';

/** Not Redis's own 6379, so that a Redis installed later can still start. */
const USUAL_PORT = 6390;
const SETTINGS = ['--appendonly', 'yes', '--save', '', '--maxmemory-policy', 'noeviction'];

const urlFile = (): string => homePath('redis.url');
const keyFile = (): string => homePath('secret.key');
const read = (path: string): Promise<string | undefined> => readFile(path, 'utf8').catch(() => undefined);

/** The address of the private Redis, if one is running. */
export async function findPrivateRedis(): Promise<string | undefined> {
  const redisUrl = await read(urlFile());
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

/** The environment. With no REDIS_URL it names a running private Redis, and for that Redis it has its SECRET_KEY. */
export async function environment(): Promise<NodeJS.ProcessEnv> {
  const REDIS_URL = process.env.REDIS_URL || (await findPrivateRedis());
  const isPrivate = REDIS_URL !== undefined && REDIS_URL === (await read(urlFile()));
  const SECRET_KEY = process.env.SECRET_KEY || (isPrivate ? (await read(keyFile()))?.trim() : undefined);
  return { ...process.env, REDIS_URL, SECRET_KEY };
}

async function makeSecretKey(): Promise<void> {
  await writeFile(keyFile(), randomBytes(32).toString('hex'), { flag: 'wx', mode: 0o600 }).catch((error) => {
    if (error.code !== 'EEXIST') throw error;
  });
}

function chosenPort(): number | undefined {
  const text = process.env.PRIVATE_REDIS_PORT;
  if (!text) return undefined;
  if (/^[1-9]\d*$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new OrdertallyError('PRIVATE_REDIS_PORT: must be a whole number from 1 to 65535');
}

/** How a server says that a newer one, or another flavour, wrote the files. It leaves them as they are. */
const FOREIGN_FILES = /Can't handle RDB format version|Wrong signature|Bad file format/;

/**
 * Starts the first program that can open the data. A private copy comes first: it exists because there was no
 * other, so a server that was installed since must not take the files over and rewrite them in its own format.
 */
async function openData(port: number): Promise<RedisServer> {
  const programs = redisPrograms(true);
  for (let refusal: unknown; ; ) {
    const { value: program } = await programs.next().catch((error: unknown) => {
      if (!refusal) throw error;
      throw new OrdertallyError(
        `No Redis here can open the data in ${homePath('data')}. Install the one that wrote it, or name it in ` +
          `REDIS_SERVER. Repair the files only if that one refuses them too. ${messageOf(refusal)}`,
      );
    });
    try {
      return await startRedisServer(port, homePath('data'), SETTINGS, program);
    } catch (error) {
      if (!FOREIGN_FILES.test(messageOf(error))) throw error;
      refusal = error;
    }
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
  const chosen = chosenPort();
  const port = await freePort(chosen ?? USUAL_PORT);
  const running = await findPrivateRedis();
  if (running) return { url: running, lost: new Promise(() => {}), stop: async () => {} };
  if (chosen && port !== chosen) throw new OrdertallyError(`PRIVATE_REDIS_PORT: port ${chosen} is in use`);
  const url = `redis://127.0.0.1:${port}`;
  await mkdir(homePath('data'), { recursive: true, mode: 0o700 });
  await makeSecretKey();
  await writeFile(urlFile(), url);

  let server = await openData(port);
  let stopping = false;
  const keepRunning = async (): Promise<never> => {
    for (;;) {
      await server.ended;
      if (stopping) return new Promise(() => {});
      console.error('The private Redis ended; starting it again');
      server = await openData(port);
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

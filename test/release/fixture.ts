// What each release stored and answered, as `make-fixture.ts` recorded it. Keys are kept as plain values, since a
// DUMP from one version of Redis does not load on an earlier one.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';

export const RELEASES = ['6337550', '71ef297'];

export const fixtureFile = (release: string, name: string) =>
  new URL(`../fixtures/${release}/${name}`, import.meta.url);
export const fixtureLines = (release: string, name: string) =>
  readFileSync(fixtureFile(release, name), 'utf8').trimEnd().split('\n');

/** The KEY_PREFIX that it was made under, which the loader replaces. */
export const FIXTURE_PREFIX = 'fixture:';

/** The fixture's dates stay as they are, so workers that open it need these to keep it whole in any year. */
export const FIXTURE_SETTINGS = {
  SESSION_IDLE: '100y',
  FAILED_RETENTION: '100y',
};

export const FIXTURE_QUEUES = ['purchase', 'delist', 'vote', 'session', 'session-cleanup', 'cache-row'];

const byScore = async (redis, key) => {
  const flat = await redis.zrange(key, 0, '-1', 'WITHSCORES');
  return flat.flatMap((member, at) => (at % 2 ? [] : [[flat[at + 1], member]]));
};

/** How each of Redis's types becomes JSON, and back. */
export const KEY_TYPES = {
  string: {
    // Latin-1 keeps every byte of a HyperLogLog.
    read: async (redis, key) => (await redis.getBuffer(key)).toString('latin1'),
    write: (redis, key, value) => redis.set(key, Buffer.from(value, 'latin1')),
  },
  hash: { read: (redis, key) => redis.hgetall(key), write: (redis, key, value) => redis.hset(key, value) },
  list: {
    read: (redis, key) => redis.lrange(key, 0, -1),
    write: (redis, key, value) => redis.rpush(key, value),
  },
  set: { read: (redis, key) => redis.smembers(key), write: (redis, key, value) => redis.sadd(key, value) },
  zset: { read: byScore, write: (redis, key, value) => redis.zadd(key, ...value.flat()) },
  stream: {
    read: (redis, key) => redis.xrange(key, '-', '+'),
    async write(redis, key, value) {
      for (const [id, fields] of value) await redis.xadd(key, id, ...fields);
    },
  },
};

/**
 * Fills a `testFleet` with the release's keys, in the fleet's layout and under its prefix. A key that expires
 * gets the time that it had left.
 */
export async function loadFixture({ store: { redis, keyspace } }, release = '6337550') {
  const keys = fixtureLines(release, keyspace.hashTags ? 'tagged.ndjson' : 'plain.ndjson');
  await Promise.all(
    keys.map(async (line) => {
      const { key, type, ttlMs, value } = JSON.parse(line.replaceAll(FIXTURE_PREFIX, keyspace.prefix));
      await KEY_TYPES[type].write(redis, key, value);
      if (ttlMs) await redis.pexpire(key, ttlMs);
    }),
  );
}

/** The release's `{ call, args, answer }`s: as `stored`, or once its workers had `drained` the queues. */
export const fixtureAnswers = (when: 'stored' | 'drained', release = '6337550') =>
  fixtureLines(release, `answers-${when}.ndjson`).map((line) => JSON.parse(line));

/** Makes one call, such as `top` or `votes.get`. */
export function ask(client, { call, args }) {
  const [method, group] = call.split('.').reverse();
  return (group ? client[group] : client)[method](...args);
}

/** Whether no job is left to run. */
export async function isDrained(store) {
  const counts = FIXTURE_QUEUES.map((name) =>
    store.queue(name).getJobCountByTypes('waiting', 'prioritized', 'active', 'delayed'),
  );
  return (await Promise.all(counts)).every((count) => count === 0);
}

/** The source of the fixture's rows, for ROW_SOURCE. The caller closes it. */
export async function fixtureRowSource() {
  const server = createServer(({ url }, response) => {
    response.writeHead(url === '/broken' ? 500 : 200, { connection: 'close' });
    response.end(`{"path":"${url}","stock":9007199254740993,"name":"Thé"}`);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { url: `http://127.0.0.1:${server.address().port}/{id}`, close: () => server.close() };
}

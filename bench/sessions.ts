import assert from 'node:assert/strict';
import { createClient } from '../shared/client/index.js';
import { Store } from '../shared/runtime/redis/store.js';
import { POPULAR_ITEMS } from '../shared/sessions/cleanup.js';
import { writeSessions } from '../shared/sessions/write.js';
import { recountSession } from '../test/sessions/recount.js';
import { spawnWorker } from '../test/support/processes.js';
import { seeded } from '../test/support/random.js';
import { spawnRedis } from '../test/support/servers.js';
import { until } from '../test/support/until.js';
import { type Figure, longestMs, type Section } from './figure.js';

const IDLE_MS = 30 * 86_400_000;
const BATCH = 1000;
const LONGEST = { better: 'lower', must: 25, aim: 5 } as const;

/** Lets a started worker at a paused queue, and gives the seconds until it is empty and the longest command. */
async function drain(store, url, name) {
  const queue = store.queue(name);
  await queue.pause();
  const worker = await spawnWorker(name, { REDIS_URL: url });
  try {
    await store.redis.slowlog('RESET');
    const start = performance.now();
    await queue.resume();
    await until(async () => (await queue.getJobCountByTypes('waiting', 'active', 'delayed')) === 0, 600_000);
    const seconds = (performance.now() - start) / 1000;
    assert.equal(await queue.getFailedCount(), 0);
    return { seconds, longest: longestMs(await store.redis.slowlog('GET', -1)) };
  } finally {
    await worker.stop();
  }
}

/** Ten events a session: 80% views by its user, 20% cart changes. */
async function events({ store, client, url, random, scale }): Promise<Figure[]> {
  const count = Math.ceil(200_000 * scale);
  const start = Date.now() - count;
  const history = Array.from({ length: count }, (_, n) => {
    const session = random.int(0, Math.floor(count / 10));
    const common = {
      token: `token-${session}`,
      item: `p${random.logUniform(20_000)}`,
      occurredAt: start + n,
    };
    return random.chance(0.8)
      ? { type: 'session.touch', user: `u${session}`, ...common }
      : { type: 'cart.set', count: random.int(0, 3), ...common };
  });
  await client.send(
    history.map((event) => ({ ...event, occurredAt: new Date(event.occurredAt).toISOString() })),
  );
  const { seconds } = await drain(store, url, 'session');
  for (const { token } of history.slice(0, 200)) {
    assert.deepEqual(await client.sessions.get(token), recountSession(history, token));
  }
  return [{ name: 'session events drained', value: count / seconds, unit: 'events/s' }];
}

/** Every idle session has a user, a view and a cart, and so every key that one can have. */
async function cleanup({ store, client, url, random, scale }): Promise<Figure[]> {
  const batches = Math.ceil(300 * scale);
  const occurredAt = Date.now() - 2 * IDLE_MS;
  for (let batch = 0; batch < batches; batch++) {
    const some = Array.from({ length: BATCH }, (_, n) => {
      const token = `${random.int(0, 2 ** 48).toString(16)}-${batch}-${n}`.padEnd(32, '0');
      const common = { token, item: `p${random.logUniform(2000)}`, occurredAt: occurredAt + batch };
      return [
        { type: 'session.touch', user: `u${n}`, ...common },
        { type: 'cart.set', count: 1, ...common },
      ];
    });
    await writeSessions(store, some.flat(), { idleMs: IDLE_MS, timeZone: 'UTC' }, occurredAt);
  }
  const sessions = await store.redis.zcard('recent:');
  await client.send({ type: 'session.cleanup' });
  const { seconds, longest } = await drain(store, url, 'session-cleanup');
  for (const pattern of ['recent:', 'login:', 'viewed:?*', 'cart:*', 'sessions:*-times*']) {
    assert.deepEqual(await store.redis.keys(pattern), []);
  }
  const target = { better: 'higher', must: 50_000 } as const;
  return [
    { name: 'sessions cleaned', value: sessions / seconds, unit: 'sessions/s', target },
    { name: 'longest Redis command in session cleanup', value: longest, unit: 'ms', target: LONGEST },
  ];
}

async function rescaling({ store, client, url, scale }): Promise<Figure[]> {
  const count = POPULAR_ITEMS + BATCH * Math.ceil(180 * scale);
  for (let from = 0; from < count; from += BATCH) {
    const some = Array.from({ length: BATCH }, (_, n) => [from + n - count, `p${from + n}`]);
    await store.redis.zadd('viewed:', ...some.flat());
  }
  await client.send({ type: 'session.rescale' });
  const { longest } = await drain(store, url, 'session-cleanup');
  assert.equal(await store.redis.zcard('viewed:'), POPULAR_ITEMS);
  assert.equal(Number(await store.redis.zscore('viewed:', 'p0')), -count / 2);
  return [{ name: 'longest Redis command in rescaling views', value: longest, unit: 'ms', target: LONGEST }];
}

export const sessionSection: Section = async ({ scale, number, progress }) => {
  const figures: Figure[] = [];
  for (const part of [events, cleanup, rescaling]) {
    progress(`sessions: ${part.name}`);
    const { url, stop } = await spawnRedis([
      '--slowlog-log-slower-than',
      '100',
      '--slowlog-max-len',
      '20000',
    ]);
    const [store, client] = [new Store({ redisUrl: url }), createClient({ redisUrl: url })];
    try {
      figures.push(...(await store.use(() => part({ store, client, url, random: seeded(number), scale }))));
    } finally {
      await client.close();
      store.close();
      await stop();
    }
  }
  return figures;
};

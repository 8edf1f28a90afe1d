import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from '../shared/client/index.js';
import { readFleetMetrics } from '../shared/runtime/process/fleet-metrics.js';
import { Store } from '../shared/runtime/redis/store.js';
import { spawnWorker } from '../test/support/processes.js';
import { spawnRedis } from '../test/support/servers.js';
import { until } from '../test/support/until.js';
import type { Section } from './figure.js';
import { findPostgres, spawnPostgres } from './postgres-server.js';

const ROWS = 10_000;
const SECONDS = 15;
const WARM_UP_MS = 3000;

/** The lateness histogram's buckets as [bound in seconds, loads within it], just after the worker flushed it. */
async function nextFlush(store: Store) {
  const read = async () => {
    const metric = (await readFleetMetrics(store)).find(({ name }) => name.includes('row_lateness'));
    return (metric?.values ?? [])
      .filter(({ labels }) => 'le' in labels)
      .map(({ labels, value }) => [
        labels.le === '+Inf' ? Number.POSITIVE_INFINITY : Number(labels.le),
        value,
      ])
      .sort((a, b) => a[0] - b[0]);
  };
  const before = `${await read()}`;
  await until(async () => `${await read()}` !== before);
  const at = performance.now();
  // A flush is several commands, and the first sight of it may have been of only some.
  await sleep(100);
  return { at, buckets: await read() };
}

/** Throws unless every row's cached value comes to equal the table's. */
async function checkCache(store: Store, postgres) {
  const { rows } = await postgres.query('SELECT id, row_to_json(inventory)::text AS json FROM inventory');
  await until(async () => {
    const cached = await store.redis.mget(rows.map(({ id }) => `inv:${id}`));
    return rows.every(({ json }, index) => cached[index] === json);
  });
}

/** Rows refreshed every second from a real PostgreSQL, while a tenth of them change each second. */
export const rowSection: Section = async ({ scale, progress }) => {
  const bin = findPostgres();
  if (!bin) {
    progress('skipped: no PostgreSQL server is installed (on Debian: apt-get install postgresql)');
    return [];
  }
  const count = Math.round(ROWS * scale);
  const closers = [];
  try {
    progress('starting PostgreSQL');
    const postgres = await spawnPostgres(bin);
    closers.push(postgres.stop);
    await postgres.query(`
      CREATE TABLE inventory (id bigint PRIMARY KEY, name text, price numeric, stock integer, updated_at timestamptz);
      INSERT INTO inventory SELECT n, 'Item ' || n, n / 100.0, 1000, now() FROM generate_series(1, ${count}) AS n;
      ANALYZE inventory`);
    const redis = await spawnRedis();
    const [store, client] = [new Store({ redisUrl: redis.url }), createClient({ redisUrl: redis.url })];
    closers.push(redis.stop, store.close.bind(store), client.close.bind(client));
    const env = { REDIS_URL: redis.url, ROW_SOURCE: postgres.url, ROW_TABLE: 'inventory' };
    for (const name of ['scheduler', 'cache-row']) closers.push((await spawnWorker(name, env)).stop);

    progress(`refreshing ${count} rows every second`);
    await client.send(
      Array.from({ length: count }, (_, n) => ({ type: 'row.schedule', rowId: n + 1, delay: 1 })),
    );
    await sleep(WARM_UP_MS);
    const first = await nextFlush(store);
    for (let second = 0; second < Math.max(3, SECONDS * scale); second++) {
      const update = `UPDATE inventory SET stock = stock - 1, updated_at = now() WHERE id % 10 = ${second % 10}`;
      await Promise.all([postgres.query(update), sleep(1000)]);
    }
    const last = await nextFlush(store);
    await checkCache(store, postgres);

    const within = last.buckets.map(([bound, loads], index) => [bound, loads - first.buckets[index][1]]);
    const loads = within.at(-1)[1];
    const [p99] = within.find(([, soFar]) => soFar >= 0.99 * loads);
    return [
      { name: 'row refreshes', value: (loads * 1000) / (last.at - first.at), unit: 'rows/s' },
      {
        name: 'row lateness, p99 (upper bound of its bucket)',
        value: p99 * 1000,
        unit: 'ms',
        target: { better: 'lower', must: 250 },
      },
    ];
  } finally {
    for (const close of closers.reverse()) await close();
  }
};

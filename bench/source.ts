import { setTimeout as sleep } from 'node:timers/promises';
import { loadConfig } from '../shared/runtime/process/config.js';
import { DatabaseSource } from '../shared/shops/database/source.js';
import { guideSql } from '../test/support/manual.js';
import { MAIN } from '../test/support/processes.js';
import { seeded } from '../test/support/random.js';
import { until } from '../test/support/until.js';
import { atMost, percentile } from './figure.js';
import { findPostgres, spawnPostgres } from './postgres-server.js';
import { TELL_PEAK_MEMORY, withRig } from './rig.js';
import { orderEvents, SELLERS } from './workload.js';

const ORDERS = 1_000_000;
const DRAINED = 300_000;
const CHANGES = 200;
const CHANGE_EVERY_MS = 50;
const GIVE_UP_MS = 60_000;

/** The drain's kind of orders, through the guide's tables and view: one line each, and 2% with a refund. */
const fill = (from, to) => `
  INSERT INTO orders SELECT 5e12 + n, 'paid', NULL, current_date - 1 + n * interval '1 day' / ${ORDERS}
    FROM generate_series(${from + 1}, ${to}) n;
  INSERT INTO order_items SELECT n, 5e12 + n, 1 + floor(random() * ${SELLERS}), floor(2000 ^ random()), 1 + n % 3, 700,
    now() - interval '1 hour' FROM generate_series(${from + 1}, ${to}) n;
  SET session_replication_role = replica;
  INSERT INTO refunds SELECT n, n, 1, 100 FROM generate_series(${from + 50}, ${to}, 50) n;
  RESET session_replication_role`;

const one = async (postgres, sql) => Number(Object.values((await postgres.query(sql)).rows[0])[0]);

async function unitsOf({ client }, sellerId) {
  return (await client.summary(sellerId)).units;
}

/** Loads the history into a new Redis, and then runs `after`. */
function load(postgres, after = async (_rig) => []) {
  return withRig(async (rig) => {
    await rig.startOurs();
    const shop = await rig.start(['--import', TELL_PEAK_MEMORY, MAIN, 'work', 'shop'], {
      ORDER_SOURCE: postgres.url,
    });
    const started = performance.now();
    while (!(await rig.client.source.get())?.lastPollAt) {
      const { lastError } = (await rig.client.source.get()) ?? {};
      if (lastError) throw new Error(lastError.message);
      await sleep(50);
    }
    await rig.drained();
    const seconds = (performance.now() - started) / 1000;

    const { rows } = await postgres.query(
      'SELECT seller_id, sum(quantity)::int AS units FROM ordertally_lines GROUP BY 1',
    );
    for (const { seller_id, units } of rows)
      if ((await unitsOf(rig, seller_id)) !== units)
        throw new Error(`Seller ${seller_id} is not the database's sum`);
    await until(async () => (await rig.client.source.get()).state === 'ok', 300_000);
    const figures = await after(rig);
    return { seconds, figures, peakMb: Number(/peak (\d+)/.exec((await shop.stop()).stdout)[1]) / 1024 };
  });
}

/** For new orders of new sellers, the times from each commit until its ranking has it. */
async function latencies(postgres, rig, firstSeller, count, seed) {
  const { int } = seeded(seed);
  async function timeToRank(sellerId) {
    const committed = performance.now();
    // Dozens wait at once, so asking more often would take a core from what is measured.
    while ((await rig.client.top(sellerId)).items.length === 0 && performance.now() - committed < GIVE_UP_MS)
      await sleep(100);
    return performance.now() - committed;
  }
  const waits = [];
  for (let sellerId = firstSeller; sellerId < firstSeller + count; sellerId++) {
    const id = 9e12 + sellerId;
    await postgres.query(`INSERT INTO orders VALUES (${id}, 'paid', NULL, current_date);
      INSERT INTO order_items VALUES (${id}, ${id}, ${sellerId}, 1, 1, 700)`);
    waits.push(timeToRank(sellerId));
    await sleep(int(0, 2 * CHANGE_EVERY_MS));
  }
  return Promise.all(waits);
}

/** Rows that PostgreSQL reads for a poll, by its own statistics, which a connection reports when it ends. */
async function rowsPerIdlePoll(postgres) {
  const config = loadConfig({ REDIS_URL: 'redis://unused', ORDER_SOURCE: postgres.url });
  const statistic = (sum) => one(postgres, `SELECT sum(${sum}) FROM pg_stat_user_tables`);
  const rowsRead = async () => {
    await until(
      async () =>
        !(await one(postgres, "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'ordertally'")),
    );
    return statistic('seq_tup_read + idx_tup_fetch');
  };
  const [before, source] = [await rowsRead(), new DatabaseSource(config)];
  await source.list('orders', Date.now(), undefined);
  await source.close();
  return (await rowsRead()) - before;
}

export async function sourceSection({ scale, number, progress }) {
  const bin = findPostgres();
  if (!bin) throw new Error('This section needs PostgreSQL');
  const postgres = await spawnPostgres(bin, ['fsync=off', 'autovacuum=off']);
  try {
    const [orders, few] = [ORDERS * scale, (ORDERS * scale) / 4];
    await postgres.query(['Tables', 'PostgreSQL', 'Indexes'].map(guideSql).join(''));
    const grow = (from, to) => postgres.query(fill(from, to)).then(() => postgres.query('VACUUM ANALYZE'));

    progress('a quarter of the history');
    await grow(0, few);
    const small = await load(postgres);
    await grow(few, orders);
    progress('the drain');
    const events = orderEvents(DRAINED * scale, number);
    const drain = await withRig(async (rig) => {
      await rig.startOurs();
      return events.length / (await rig.drain(rig.batched, events));
    });
    progress('the history');
    const idleRows = await rowsPerIdlePoll(postgres);
    const { seconds, peakMb, figures } = await load(postgres, async (rig) => {
      progress('new orders, with the paced reread running');
      const quiet = await latencies(postgres, rig, 2 * SELLERS, CHANGES * scale, number);
      progress('new orders, just after a tenth of the rows were touched');
      await postgres.query(`UPDATE order_items SET updated_at = now() WHERE id <= ${orders / 10}`);
      return { quiet, bulk: await latencies(postgres, rig, 3 * SELLERS, CHANGES * scale, number) };
    });
    return [
      { name: `history of ${orders.toLocaleString('en')} orders`, value: orders / seconds, unit: 'orders/s' },
      { name: 'drain', value: drain, unit: 'events/s' },
      {
        name: 'history, against the drain',
        value: orders / seconds / drain,
        unit: '×',
        target: { better: 'higher', must: 0.5 },
      },
      atMost("the reader's peak memory", peakMb, 'MB'),
      atMost('the same, against a quarter of the history', peakMb / small.peakMb, '×', 1.25),
      atMost('from commit to ranking, median', percentile(figures.quiet, 0.5), 'ms'),
      atMost('from commit to ranking, p99', percentile(figures.quiet, 0.99), 'ms', 5000),
      atMost('the same, just after a bulk update', percentile(figures.bulk, 0.99), 'ms', 5000),
      atMost('rows that an idle poll reads', idleRows, 'rows', 100),
    ];
  } finally {
    await postgres.stop();
  }
}

import { deepStrictEqual } from 'node:assert';
import { settled } from '../test/support/market.js';
import { spawnWorker } from '../test/support/processes.js';
import { DATABASES, MONTH } from './database-peers.js';
import { bestOf, medianMs } from './figure.js';
import { withRig } from './rig.js';
import { monthOfOrders } from './workload.js';

const ORDERS = 1_000_000;
const BATCH = 1000;
const WRITERS = [1, 2, 4];
const LARGEST = '0';
const writers = new Map();

/** Orders a second, from the first batch sent until `readable` resolves. */
async function load(write, orders, lanes: number, readable = async () => {}) {
  const started = performance.now();
  let next = 0;
  const lane = async () => {
    while (next < orders.length) {
      next += BATCH;
      await write(orders.slice(next - BATCH, next));
    }
  };
  await Promise.all(Array.from({ length: lanes }, lane));
  await readable();
  return orders.length / ((performance.now() - started) / 1000);
}

async function withDatabase(name: string, work) {
  const database = await DATABASES[name]();
  return work(database).finally(database.close);
}

/** The two top 50s and their median times. */
async function read(top, times: number) {
  const rows = async (sellerId?) => (await top(sellerId)).map(([s, p, u, r]) => [s, p, Number(u), Number(r)]);
  return {
    answers: [await rows(LARGEST), await rows()],
    sellerMs: await medianMs(times, () => top(LARGEST)),
    marketMs: await medianMs(times, () => top()),
  };
}

function ours(orders) {
  return withRig(async (rig) => {
    const { client, url } = rig;
    await rig.startOurs();
    const rollup = await spawnWorker('rollup', { REDIS_URL: url });
    try {
      const rate = await load((batch) => client.send(batch), orders, 1, rig.drained);
      await settled(() => client.market.top({ period: MONTH }));
      const top = async (seller?) => {
        const { items } = await (seller
          ? client.top(seller, { period: MONTH })
          : client.market.top({ period: MONTH }));
        return items.map(({ sellerId = seller, productId, units, revenue }) => [
          sellerId,
          productId,
          units,
          revenue,
        ]);
      };
      return { rate, ...(await read(top, 1000)) };
    } finally {
      await rollup.stop('SIGKILL');
    }
  });
}

export async function databaseSection({ scale, number, progress }) {
  const orders = monthOfOrders(ORDERS * scale, number, Date.parse(`${MONTH}-01`));
  progress('ordertally');
  const results = { ordertally: await ours(orders) };
  for (const name of Object.keys(DATABASES)) {
    if (!writers.has(name)) {
      progress(`trying ${name} with ${WRITERS.join(', ')} writers`);
      const sample = orders.slice(0, orders.length / 10);
      const rateWith = (lanes) => withDatabase(name, ({ write }) => load(write, sample, lanes));
      writers.set(name, await bestOf(WRITERS, scale, rateWith));
    }
    progress(`${name}, writers: ${writers.get(name)}`);
    results[name] = await withDatabase(name, async ({ write, settle, top }) => {
      const rate = await load(write, orders, writers.get(name));
      await settle();
      return { rate, ...(await read(top, 7)) };
    });
    deepStrictEqual(results[name].answers, results.ordertally.answers, `${name} answers otherwise`);
  }

  const lead = (name, time, must, aim) => ({
    name: `${name}, against the fastest GROUP BY`,
    value: Math.min(...Object.keys(DATABASES).map((peer) => results[peer][time])) / results.ordertally[time],
    unit: '×',
    target: { better: 'higher', must, aim },
  });
  return [
    ...Object.entries(results).flatMap(([name, { rate, sellerMs, marketMs }]) => [
      { name: `${name}: from sending to readable`, value: rate, unit: 'orders/s' },
      { name: `${name}: the largest seller's month`, value: sellerMs, unit: 'ms' },
      { name: `${name}: the market's month`, value: marketMs, unit: 'ms' },
    ]),
    lead("the largest seller's top 50", 'sellerMs', 20, 50),
    lead("the market's top 50", 'marketMs', 50, 200),
  ];
}

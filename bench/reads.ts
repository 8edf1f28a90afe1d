import { join } from 'node:path';
import { sweep } from '../shared/rankings/sellers/retention.js';
import { seeded } from '../test/support/random.js';
import { rankingOf, recount } from '../test/support/recount.js';
import { atMost, percentile, timed } from './figure.js';
import { withRig } from './rig.js';

const DAY = 86_400_000;
const LINES = 250;
const IN_USE = ['all', 'today', 'week', 'month', '7d', '30d'].flatMap((period) => [
  { period },
  { period, by: 'revenue' },
]);

const day = (daysAgo) => new Date(Date.now() - daysAgo * DAY).toISOString().slice(0, 10);

function order(sellerId, orderId, daysAgo, products, { int }) {
  const lines = products.map((n) => ({
    productId: `product_${n}`,
    name: `Product number ${n}`,
    quantity: int(1, 40),
    amount: int(100, 9000),
  }));
  return {
    type: 'purchase',
    sellerId,
    orderId,
    occurredAt: new Date(Date.now() - daysAgo * DAY).toISOString(),
    lines,
  };
}

/** The hardest case: every product sells on each of 30 days. */
function month(sellerId, products, random, daysEarlier = 0) {
  const orders = [];
  for (let ago = daysEarlier; ago < daysEarlier + 30; ago++) {
    for (let first = 0; first < products; first += LINES) {
      orders.push(
        order(
          sellerId,
          `${ago}-${first}`,
          ago,
          Array.from({ length: LINES }, (_, n) => first + n),
          random,
        ),
      );
    }
  }
  return orders;
}

/** A sweep in the future drops the views as idle, and nothing else. Each must be later than the last. */
const dropViews = ({ store }, run) =>
  sweep(store, { ordersMs: 400 * DAY, boardsMs: 400 * DAY }, Date.now() + 2 * run * DAY);

/** The slowest period's median time, over that of a bare ZREVRANGE taken in turns with it. */
async function slowestRead({ client, store }) {
  const ratios = [];
  for (const query of IN_USE) {
    const [ours, bare] = [[], []];
    for (let n = 0; n < 1000; n++) {
      ours.push(await timed(() => client.top('large', query)));
      bare.push(await timed(() => store.redis.zrevrange('seller:rank:large', 0, 49, 'WITHSCORES')));
    }
    ratios.push(percentile(ours, 0.5) / percentile(bare, 0.5));
  }
  return Math.max(...ratios);
}

/** Reads a second of 30 periods in turn, over those of one period. */
async function manyPeriods({ client }) {
  const periods = Array.from({ length: 30 }, (_, n) => `${day(n + 1)}..${day(0)}`);
  const inTurn = (some) =>
    timed(async () => {
      for (let n = 0; n < 1500; n++) await client.top('medium', { period: some[n % some.length] });
    });
  await inTurn(periods);
  return (await inTurn(periods.slice(-1))) / (await inTurn(periods));
}

async function expectRecount({ client }, events) {
  for (const [sellerId, seller] of recount(events)) {
    const { items, total, from, to } = await client.top(sellerId, { period: '30d', limit: 1000 });
    const expected = rankingOf(seller, { from, to });
    const same =
      JSON.stringify(items.map(({ name, ...row }) => row)) === JSON.stringify(expected.slice(0, 1000));
    if (!same || total !== expected.length)
      throw new Error(`30 days of seller ${sellerId} are not the recount`);
  }
}

/** Loading takes long, so this section loads once and makes all its runs on the same data. */
export function readSection({ scale, progress }, runs) {
  const random = seeded(1);
  const products = 100_000 * scale;
  const events = [
    ...month('small', 2000, random),
    ...month('medium', products / 5, random),
    ...month('large', products, random),
  ];
  return withRig(async (rig) => {
    const { client, store } = rig;
    await rig.startOurs();
    progress(`loading 30 days of ${products.toLocaleString('en')} products`);
    for (let from = 0; from < events.length; from += 400)
      await rig.drain(rig.batched, events.slice(from, from + 400));

    const figures = [];
    for (let run = 1; run <= runs; run++) {
      progress(`reading, ${run} of ${runs}`);
      await dropViews(rig, run);
      await store.redis.slowlog('RESET');
      figures.push(
        atMost(
          'first read of 30 days, 2,000 products',
          await timed(() => client.top('small', { period: '30d' })),
          'ms',
          100,
          10,
        ),
        atMost(
          'first read of 30 days, 100,000 products',
          await timed(() => client.top('large', { period: '30d' })),
          'ms',
          5000,
          500,
        ),
        // Half of the days is the worst case: with more, the others are subtracted from all time instead.
        atMost(
          'first read of 15 of those days',
          await timed(() => client.top('large', { period: `${day(14)}..${day(0)}` })),
          'ms',
        ),
        {
          name: '30 periods of 20,000 products in turn, against one',
          value: await manyPeriods(rig),
          unit: '×',
          target: { better: 'higher', must: 1 / 3, aim: 1 },
        },
        atMost('top 50 of the slowest period in use, against ZREVRANGE', await slowestRead(rig), '×', 3, 1.5),
      );
      for (let n = 0; n < 40; n++) {
        events.push(
          order(
            'large',
            `more-${run}-${n}`,
            0,
            Array.from({ length: LINES }, () => random.int(0, products - 1)),
            random,
          ),
        );
        await (await client.send(events.at(-1))).wait();
      }
      figures.push(
        atMost(
          'longest Redis command: first reads, then 250-line orders',
          await rig.longestCommandMs(),
          'ms',
          25,
          5,
        ),
      );
    }
    progress('recounting');
    await expectRecount(rig, events);
    return figures;
  });
}

/** The first read of 30 days, in pairs with another build's client, on data that this one's worker wrote. */
export function firstReadPairs({ scale, progress }, runs, otherMain) {
  return withRig(async (rig) => {
    const { createClient } = await import(join(otherMain, '../../shared/client/index.js'));
    const other = createClient({ redisUrl: rig.url });
    await rig.startOurs();
    const figures = [];
    // The older half comes second, which leaves 30 days of 60.
    for (const [name, daysEarlier] of [
      ['30 days of 30', 0],
      ['30 days of 60', 30],
    ]) {
      progress(name);
      const events = month('large', 100_000 * scale, seeded(1), daysEarlier);
      for (let from = 0; from < events.length; from += 400)
        await rig.drain(rig.batched, events.slice(from, from + 400));
      for (let run = 1; run <= runs; run++) {
        await dropViews(rig, daysEarlier + run);
        const [ours, theirs] = [
          await timed(() => rig.client.top('large', { period: '30d' })),
          await timed(() => other.top('large', { period: '30d' })),
        ];
        figures.push(
          { name: `${name}: this build`, value: ours, unit: 'ms' },
          { name: `${name}: the other build`, value: theirs, unit: 'ms' },
          { name: `${name}: times faster`, value: theirs / ours, unit: '×' },
        );
      }
    }
    await other.close();
    return figures;
  });
}

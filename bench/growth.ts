import { atMost } from './figure.js';
import { withRig } from './rig.js';
import { dayOfOrders, orderEvents } from './workload.js';

const STEP = 100_000;
const LEADERBOARD = /^seller:rank:\d+(:\d{8})?(:revenue)?$/;

async function usedWithoutBoardsOrJobs({ store, usedWithoutJobs }) {
  await store.redis.del((await store.redis.keys('seller:rank:*')).filter((key) => LEADERBOARD.test(key)));
  return usedWithoutJobs();
}

/** One worker drains 1,100,000 events. The second and the last 100,000 are timed. */
export function growthSection({ scale, number, progress }) {
  const step = STEP * scale;
  const events = orderEvents(11 * step, number);
  return withRig(async (rig) => {
    const [empty] = await rig.info('used_memory');
    const worker = await rig.startOurs();
    const seconds = [];
    for (const [from, to] of [
      [0, 1],
      [1, 2],
      [2, 10],
      [10, 11],
    ]) {
      progress(`draining up to ${(to * step).toLocaleString('en')} events`);
      seconds.push(await rig.drain(rig.batched, events.slice(from * step, to * step)));
    }
    const longest = await rig.longestCommandMs();
    const peakBytes = await worker.stopForPeakBytes();
    progress('recounting');
    await rig.expectRecount(events);

    const [withBoards] = await rig.info('used_memory');
    const orders = new Set(events.map(({ orderId }) => orderId)).size;
    return [
      {
        name: 'drain rate over the whole run',
        value: events.length / seconds.reduce((a, b) => a + b),
        unit: 'events/s',
      },
      atMost('time per event with 10 times the orders stored', seconds[3] / seconds[1], '×', 1.3, 1),
      atMost(
        'Redis memory per order, boards apart',
        ((await usedWithoutBoardsOrJobs(rig)) - empty) / orders,
        'B',
        130,
        60,
      ),
      { name: 'Redis memory in all', value: (withBoards - empty) / 1e6, unit: 'MB' },
      atMost('worker memory at its peak', peakBytes / 1e6, 'MB', 200, 120),
      atMost('longest Redis command', longest, 'ms', 25, 5),
    ];
  });
}

/** The bytes that one seller's year takes, found by deleting its orders and then its other keys. */
function sellersYear(perDay: number, days: number) {
  return withRig(async (rig) => {
    const { redis } = rig.store;
    const today = Math.floor(Date.now() / 86_400_000);
    const events = Array.from({ length: days }, (_, n) => dayOfOrders(perDay, today - days + n)).flat();
    const worker = await rig.startOurs();
    await rig.drain(rig.batched, events);
    await rig.expectRecount(events, ['all', 'yesterday']);
    await worker.stopForPeakBytes();
    async function freedBy(pattern: string) {
      const [keys, before] = [await redis.keys(pattern), await rig.usedWithoutJobs()];
      await redis.del(keys);
      return before - (await rig.usedWithoutJobs());
    }
    return { orders: await freedBy('seller:rank:1:orders:*'), others: await freedBy('seller:rank:1*') };
  });
}

/**
 * The memory that a year takes. An order's size depends on how many its seller has, so days cannot be multiplied up.
 * Sellers share no keys, so they can: one seller's whole year is stored, and multiplied by the number of sellers.
 */
export async function yearSection({ scale, progress }) {
  const figures = [];
  for (const [perDay, fleets] of [
    [100, [1000]],
    [1000, [1, 1000]],
  ]) {
    progress(`a seller with ${perDay} orders a day`);
    const days = Math.ceil(365 * scale);
    const { orders, others } = await sellersYear(perDay, days);
    const seller = `${perDay.toLocaleString('en')} a day`;
    figures.push(
      { name: `a seller with ${seller}: records, per order`, value: orders / perDay / days, unit: 'B' },
      {
        name: `a seller with ${seller}: day keys and the rest, per order`,
        value: others / perDay / days,
        unit: 'B',
      },
      ...fleets.map((sellers) => ({
        name: `a year at ${(sellers * perDay).toLocaleString('en')} orders a day (${sellers.toLocaleString('en')} × ${seller})`,
        value: (sellers * (orders + others)) / 1e6,
        unit: 'MB',
      })),
    );
  }
  return figures;
}

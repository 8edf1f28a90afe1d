import { atMost } from './figure.js';
import { withRig } from './rig.js';
import { orderEvents } from './workload.js';

const STEP = 100_000;
const BOARD = /^seller:rank:\d+(:\d{8})?(:revenue)?$/;

async function usedWithoutBoardsOrJobs({ store, usedWithoutJobs }) {
  await store.redis.del((await store.redis.keys('seller:rank:*')).filter((key) => BOARD.test(key)));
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

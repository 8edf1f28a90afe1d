import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../test/support/until.js';
import { percentile } from './figure.js';
import { withRig } from './rig.js';
import { orderEvents, SELLERS } from './workload.js';

const WARM_UP = 3000;
const MEASURED = 10_000;

/** One purchase a millisecond. It is visible when its seller's change is announced, which follows the write. */
export function latencySection({ scale, number, progress }) {
  const count = WARM_UP + MEASURED * scale;
  // Sellers take turns, so that an announcement belongs to one purchase.
  const events = [...new Set(orderEvents(2 * count, number).filter(({ type }) => type === 'purchase'))]
    .slice(0, count)
    .map((event, n) => ({ ...event, sellerId: `${n % SELLERS}` }));

  return withRig(async (rig) => {
    await rig.startOurs();
    const waiting = Array.from({ length: SELLERS }, () => []);
    const latencies = [];
    await rig.client.subscribePattern('seller:*', ({ id }) => {
      for (const sentAt of waiting[id].splice(0)) latencies.push(performance.now() - sentAt);
    });

    progress('sending 1,000 events a second');
    const started = performance.now();
    const sends = [];
    while (sends.length < count) {
      for (let n = sends.length; n < count && started + n <= performance.now(); n++) {
        waiting[n % SELLERS].push(performance.now());
        sends.push(rig.client.send(events[n]));
      }
      await sleep(1);
    }
    await Promise.all(sends);
    await until(() => latencies.length === count);
    await rig.drained();
    await rig.expectRecount(events);

    const measured = latencies.slice(WARM_UP);
    return [
      { name: 'send to visible, median', value: percentile(measured, 0.5), unit: 'ms' },
      {
        name: 'send to visible, p99',
        value: percentile(measured, 0.99),
        unit: 'ms',
        target: { better: 'lower', must: 25, aim: 5 },
      },
    ];
  });
}

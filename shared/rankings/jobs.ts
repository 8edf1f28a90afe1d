import { Counter } from 'prom-client';
import { defineJobs, type PeriodicTask } from '../runtime/jobs/job.js';
import type { Context } from '../runtime/process/context.js';
import { verifyNext } from './audit/rounds.js';
import { writeProducts } from './catalogue/write.js';
import { delistQueue, purchaseQueue } from './events.js';
import { noteConflicts } from './orders/anomalies.js';
import { sweep } from './sellers/retention.js';
import { OrderWriter } from './write/writer.js';

export const purchaseJobs = defineJobs({
  queue: purchaseQueue,
  // Part of a write's cost is per seller, so a batch should hold several orders of each.
  batchSize: 24_000,
  open({ store, config, log, metrics }) {
    const counter = new Counter({
      name: 'ordertally_conflicts_total',
      help: 'Revisions of an order that came with two sets of lines.',
      registers: [metrics],
    });
    return new OrderWriter(store, {
      defaultZone: config.TIME_ZONE,
      defaultCurrency: config.CURRENCY,
      async onConflicts(conflicts, now) {
        for (const conflict of await noteConflicts(store, conflicts, now)) {
          counter.inc();
          log.warn(conflict, 'conflict: the same revision came with different lines');
        }
      },
    });
  },
});

export const delistJobs = defineJobs({
  queue: delistQueue,
  batchSize: 1000,
  open: ({ store }) => ({ handle: (events, now) => writeProducts(store, events, now) }),
});

export function rankingTasks({ store, config, log }: Context): PeriodicTask[] {
  const retention = { ordersMs: config.ORDER_RETENTION, boardsMs: config.BOARD_RETENTION };
  return [
    {
      name: 'retention',
      everyMs: 1000,
      async run(now, signal) {
        const { orders, days, faults } = await sweep(store, retention, now, signal);
        if (orders + days > 0) log.info({ orders, days }, 'forgot old orders and day boards');
        for (const fault of faults) log.error(fault, 'retention skipped a seller');
      },
    },
    {
      name: 'verify',
      everyMs: 1000,
      async run(now, signal) {
        const { sellerId, differences = [] } =
          (await verifyNext(store, config.VERIFY_PER_DAY, now, signal)) ?? {};
        const [first] = differences;
        if (first)
          log.error({ sellerId, differences: differences.length, first }, 'figures differ from a recount');
      },
    },
  ];
}

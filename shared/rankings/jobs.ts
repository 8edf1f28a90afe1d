import { Counter } from 'prom-client';
import { defineJobs, type PeriodicTask } from '../runtime/jobs/job.js';
import type { Context } from '../runtime/process/context.js';
import { verifyNext } from './audit/verify.js';
import { delistQueue, purchaseQueue } from './events.js';
import { fleetKeys } from './keys.js';
import { pruneUnmatched } from './orders/anomalies.js';
import { writeProducts } from './products.js';
import { closeOldDays } from './sellers/retention.js';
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
      retentionMs: config.RETENTION,
      onConflict(conflict) {
        counter.inc();
        log.warn(conflict, 'conflict: the same revision came with different lines');
      },
    });
  },
});

export const delistJobs = defineJobs({
  queue: delistQueue,
  batchSize: 1000,
  open: ({ store }) => ({ handle: (events) => writeProducts(store, events) }),
});

export function rankingTasks({ store, config, log }: Context): PeriodicTask[] {
  return [
    {
      name: 'retention',
      everyMs: 600_000,
      async run(_now, signal) {
        const key = fleetKeys(store.keyspace).retention;
        if (!config.RETENTION) return void (await store.redis.del(key));
        await store.redis.set(key, config.RETENTION);
        const { orders, days, faults } = await closeOldDays(store, config.RETENTION, signal);
        if (orders + days > 0) log.info({ orders, days }, 'closed old days');
        for (const fault of faults) log.error(fault, 'retention skipped a seller');
      },
    },
    { name: 'unmatched', everyMs: 3_600_000, run: (now) => pruneUnmatched(store, now) },
    {
      name: 'verify',
      everyMs: 1000,
      async run(now, signal) {
        const { sellerId, differences } = (await verifyNext(store, config.VERIFY_PER_DAY, now, signal)) ?? {};
        if (!differences?.length) return;
        const found = { sellerId, differences: differences.length, first: differences[0] };
        log.error(found, 'figures differ from a recount');
      },
    },
  ];
}

import { randomUUID } from 'node:crypto';
import { isUnstarted } from '../runtime/bullmq/stored.js';
import type { EventOf } from '../runtime/events/events.js';
import { APPLIED, type Handler, IDLE, type JobDefinition, rejected } from '../runtime/jobs/job.js';
import type { Config } from '../runtime/process/config.js';
import type { Context } from '../runtime/process/context.js';
import { throttle } from '../runtime/process/context.js';
import type { SchedulerTask } from '../runtime/scheduler/leader.js';
import { REFRESH, rowWorkerQueue } from './events.js';
import { rowKeys, WAITING_LISTS } from './keys.js';
import { Refresher } from './refresher.js';
import { openSource } from './sources/open.js';
import { NO_SOURCE, type RowSource } from './sources/source.js';
import { forgetUncached, scheduleRows } from './write.js';

type RowHandler = Handler<EventOf<typeof rowWorkerQueue>>;

function withSource(source: RowSource, context: Context): RowHandler {
  const refresher = new Refresher(source, context);
  return {
    async handle(events, now) {
      const scheduled = events.filter((event) => event.type !== REFRESH);
      const outcomes = await scheduleRows(context.store, scheduled, now);
      // This runs after row.schedule too, so that a new row does not wait for the scheduler.
      await refresher.refresh();
      let next = 0;
      return events.map(({ type }) => (type === REFRESH ? APPLIED : (outcomes[next++] ?? APPLIED)));
    },
    async close() {
      await refresher.idle();
      await source.close();
    },
  };
}

/** Refresh jobs keep coming while rows are due, so they are logged rather than failed. */
function withoutSource({ log }: Context): RowHandler {
  const mayLog = throttle();
  return {
    async handle(events) {
      if (events.some(({ type }) => type === REFRESH) && mayLog()) log.warn(`rows are due, but ${NO_SOURCE}`);
      return events.map(({ type }) => (type === REFRESH ? APPLIED : rejected(NO_SOURCE)));
    },
  };
}

export async function rowJobs(config: Config): Promise<JobDefinition<typeof rowWorkerQueue>> {
  const source = await openSource(config);
  return {
    queue: rowWorkerQueue,
    // Each job runs on its own, since one that waits for a slow row must hold up no other.
    batchSize: 0,
    open: (context) => (source ? withSource(source, context) : withoutSource(context)),
  };
}

export function rowTasks({ store }: Context): SchedulerTask[] {
  const keys = rowKeys(store.keyspace);
  const lists = WAITING_LISTS.map((list) => keys[list]);
  let lastJobId: string | undefined;

  /**
   * Queues a job when rows are due, unless the last one still waits. The job names no rows, as the worker leases
   * them itself. So a scheduler that dies holds none, and a second one can only add a job that finds nothing due.
   */
  async function queueRefresh(now: number): Promise<unknown> {
    if ((await store.redis.exists(lists)) === 0) return IDLE;
    const due = await Promise.all(lists.map((list) => store.redis.zcount(list, '-inf', now / 1000)));
    if (due.every((count) => count === 0)) return;
    if (lastJobId && (await isUnstarted(store, rowWorkerQueue.name, lastJobId))) return;
    // The id is noted first, since an add that fails may still have arrived.
    lastJobId = `refresh-${randomUUID()}`;
    // `lifo` puts it ahead of any backlog of row.schedule events.
    await store.queue(rowWorkerQueue.name).add(REFRESH, {}, { jobId: lastJobId, lifo: true });
  }

  return [
    // It runs in every scheduler, since a takeover lasts longer than many a row's delay.
    { name: 'row refresh', everyMs: 20, idleMs: 500, everywhere: true, run: queueRefresh },
    { name: 'uncached rows', everyMs: 60_000, run: (now, signal) => forgetUncached(store, now, signal) },
  ];
}

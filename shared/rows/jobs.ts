import type { EventOf } from '../runtime/events/events.js';
import { APPLIED, defineJobs, type Handler, rejected } from '../runtime/jobs/job.js';
import type { Context } from '../runtime/process/context.js';
import { throttle } from '../runtime/process/log.js';
import type { SchedulerTask } from '../runtime/scheduler/leader.js';
import { Dispatcher } from './dispatcher.js';
import { REFRESH, rowWorkerQueue } from './events.js';
import { Refresher } from './refresher.js';
import { forgetUncached, scheduleRows } from './schedule.js';
import { openSource } from './sources/open.js';
import { NO_SOURCE, type RowSource } from './sources/source.js';

type RowHandler = Handler<EventOf<typeof rowWorkerQueue>>;

function withSource(source: RowSource, context: Context): RowHandler {
  const refresher = new Refresher(source, context);
  return {
    async handle(events, now) {
      const schedulings = events.filter((event) => event.type !== REFRESH);
      const outcomes = await scheduleRows(context.store, schedulings, now);
      // After row.schedule too, so that a new row does not wait for the scheduler.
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

export const rowJobs = defineJobs({
  queue: rowWorkerQueue,
  // Each job on its own: one that waits for a slow row must hold up no other.
  batchSize: 0,
  open(context) {
    const source = openSource(context.config);
    return source ? withSource(source, context) : withoutSource(context);
  },
});

export function rowTasks({ store }: Context): SchedulerTask[] {
  const dispatcher = new Dispatcher(store);
  return [
    // In every scheduler, since a takeover lasts longer than many a row's delay.
    { name: 'row refresh', everyMs: 20, idleMs: 500, everywhere: true, run: (now) => dispatcher.run(now) },
    { name: 'uncached rows', everyMs: 60_000, run: (now, signal) => forgetUncached(store, now, signal) },
  ];
}

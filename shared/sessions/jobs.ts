import { Counter } from 'prom-client';
import type { EventOf } from '../runtime/events/events.js';
import { APPLIED, defineJobs, later, type Outcome, type PeriodicTask, REPEAT } from '../runtime/jobs/job.js';
import type { Context } from '../runtime/process/context.js';
import { cleanUp, isRescaleDue, POPULAR_ITEMS, rescale } from './cleanup.js';
import { cleanupQueue, sessionQueue } from './events.js';
import { writeSessions } from './write.js';

type CleanupType = EventOf<typeof cleanupQueue>['type'];

/** A long cleanup goes back to the queue after this, so that it meets neither the timeout nor a shutdown. */
const TURN_MS = 5000;
const ENQUEUE_EVERY_MS = 5000;

export const sessionJobs = defineJobs({
  queue: sessionQueue,
  batchSize: 500,
  open: ({ store, config }) => ({
    async handle(events, now) {
      const rules = { idleMs: config.SESSION_IDLE, timeZone: config.TIME_ZONE };
      const statuses = await writeSessions(store, events, rules, now);
      return statuses.map((status) => (status === 'applied' ? APPLIED : REPEAT));
    },
  }),
});

export const cleanupJobs = defineJobs({
  queue: cleanupQueue,
  batchSize: 100,
  open({ store, config, log, metrics }) {
    const limits = { idleMs: config.SESSION_IDLE, limit: config.SESSION_LIMIT };
    const removed = new Counter({
      name: 'ordertally_sessions_removed_total',
      help: 'Sessions that cleanup removed for being idle or above the limit.',
      registers: [metrics],
    });
    const work: Record<CleanupType, (now: number, turn: AbortSignal) => Promise<boolean>> = {
      async 'session.cleanup'(now, turn) {
        const { sessions, logouts, done } = await cleanUp(store, limits, now, turn);
        removed.inc(sessions);
        if (sessions + logouts > 0) log.info({ sessions, logouts }, 'removed old sessions and logouts');
        return done;
      },
      async 'session.rescale'(now, turn) {
        const { finished, done } = await rescale(store, POPULAR_ITEMS, now, turn);
        if (finished) log.info('rescaled the most viewed items');
        return done;
      },
    };
    return {
      handle(events, now) {
        const turn = AbortSignal.timeout(Math.floor(Math.min(TURN_MS, config.JOB_TIMEOUT / 2)));
        // One run answers every event of its type in the batch.
        const runs: Partial<Record<CleanupType, Promise<Outcome>>> = {};
        return Promise.all(
          events.map(({ type }) => {
            runs[type] ??= work[type](now, turn).then((done) => (done ? APPLIED : later(0)));
            return runs[type];
          }),
        );
      },
    };
  },
});

export function sessionTasks({ store }: Context): PeriodicTask[] {
  /** Adds nothing while such a job waits or runs, whichever scheduler added it. */
  async function enqueue(type: CleanupType): Promise<void> {
    await store.queue(cleanupQueue.name).add(type, { type }, { deduplication: { id: type } });
  }
  return [
    { name: 'session-cleanup', everyMs: ENQUEUE_EVERY_MS, run: () => enqueue('session.cleanup') },
    {
      name: 'session-rescale',
      everyMs: ENQUEUE_EVERY_MS,
      async run(now) {
        if (await isRescaleDue(store, now)) await enqueue('session.rescale');
      },
    },
  ];
}

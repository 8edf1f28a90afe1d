import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Queue } from 'bullmq';
import { BulkLanes, SMALL_JOB_BYTES } from '../bullmq/bulk.js';
import { QueueWorker } from '../bullmq/queue-worker.js';
import { countJobs } from '../bullmq/stored.js';
import { MAX_JOB_EVENTS, type QueueEvents } from '../events/events.js';
import type { Context, Service } from '../process/context.js';
import { Executor } from './executor.js';
import type { JobDefinition, Outcome, StoredJob } from './job.js';
import { JobMetrics } from './job-metrics.js';

/** This many small jobs running at once suggest a backlog. */
const BACKLOG_JOBS = 8;
/** The size of an ordinary event. A job of larger ones counts as that many more. */
const EVENT_BYTES = 200;

/** Whether an operator has told the queue's workers to wait. */
async function isThrottled(queue: Queue): Promise<boolean> {
  return (await queue.isPaused()) || (await queue.isMaxed()) || (await queue.getRateLimitTtl()) > 0;
}

/** Says why the worker is stuck, if jobs have waited for STUCK_AFTER with no progress, and no pause or rate limit. */
async function whyStuck(queue: Queue, metrics: JobMetrics, context: Context): Promise<string | undefined> {
  const { STUCK_AFTER } = context.config;
  if (context.outage.active) metrics.progressAt = Date.now();
  // Asking on every heartbeat would be most of what an idle worker does.
  if (Date.now() - metrics.progressAt < STUCK_AFTER / 4) return undefined;
  const { waiting, prioritized } = await countJobs(context.store, queue.name, ['waiting', 'prioritized']);
  const backlog = waiting + prioritized;
  if (backlog === 0 || (await isThrottled(queue))) metrics.progressAt = Date.now();
  if (Date.now() - metrics.progressAt <= STUCK_AFTER) return undefined;
  return `${backlog} jobs are waiting and none was finished in ${STUCK_AFTER} ms`;
}

/** Feeds one queue's jobs to the executor, as many at once as keep it busy within bounded memory. */
export function consume<Events extends QueueEvents>(
  definition: JobDefinition<Events>,
  context: Context,
): Service {
  const { queue, batchSize } = definition;
  const { store, config, log } = context;
  const metrics = new JobMetrics(queue.name, context);
  const executor = new Executor(definition as unknown as JobDefinition, context, metrics);
  const usesBulk = batchSize > 0 && config.BULK_JOBS;
  const bulk = usesBulk ? new BulkLanes(queue.name, context, (jobs) => executor.run(jobs)) : undefined;
  const connection = store.connect('patient');
  const worker = new QueueWorker(queue.name, run, connection, context);
  let turn = Promise.resolve();
  let running = 0;
  let eventsPerJob = MAX_JOB_EVENTS;

  async function run(job: StoredJob): Promise<Outcome> {
    const isSmall = job.text.length <= SMALL_JOB_BYTES;
    if (!isSmall) {
      // Large jobs arrive in bursts. Unpacking one per turn of the event loop keeps Redis fed and locks renewed.
      turn = turn.then(() => nextTurn());
      await turn;
    }
    if (++running >= BACKLOG_JOBS && isSmall) bulk?.wake();
    const [outcome] = await executor
      .run([job], (events) => adjustConcurrency(Math.max(events, job.text.length / EVENT_BYTES)))
      .finally(() => running--);
    return outcome as Outcome;
  }

  /** Takes enough jobs for two full batches: hundreds of single events, or a few full arrays. */
  function adjustConcurrency(events: number): void {
    // The estimate rises at once when large jobs come and falls slowly, since it guards memory.
    eventsPerJob = Math.max(events, eventsPerJob * 0.9, 1);
    const most = bulk?.busy ? Math.min(config.CONCURRENCY, BACKLOG_JOBS) : config.CONCURRENCY;
    const wanted = Math.max(4, Math.ceil((2 * batchSize) / eventsPerJob));
    worker.limitJobs(batchSize > 0 ? Math.min(most, wanted) : most);
  }

  worker.on('stalled', () => metrics.counters.stalled.inc());
  worker.on('failed', (job, { message: reason }) => {
    metrics.counters[job?.finishedOn ? 'failed' : 'retried'].inc();
    log.warn({ jobId: job?.id, reason }, job?.finishedOn ? 'job failed' : 'job will be retried');
  });
  adjustConcurrency(MAX_JOB_EVENTS);
  void worker.run();

  return {
    handled: () => metrics.handled,
    trouble: () => whyStuck(store.queue(queue.name), metrics, context),
    async stop() {
      await Promise.all([worker.close(), bulk?.stop()]);
      await executor.handler.close?.();
      connection.disconnect();
    },
  };
}

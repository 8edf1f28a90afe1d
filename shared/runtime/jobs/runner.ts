import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Job, Queue } from 'bullmq';
import { BulkLanes, SMALL_JOB_BYTES } from '../bullmq/bulk.js';
import { conclude, QueueWorker } from '../bullmq/queue-worker.js';
import { MAX_JOB_EVENTS, type QueueEvents } from '../events/events.js';
import type { Context, Service } from '../process/context.js';
import type { Connection } from '../redis/connection.js';
import { type Attempt, Executor } from './executor.js';
import type { JobDefinition, Outcome, StoredJob } from './job.js';
import { JobMetrics } from './job-metrics.js';

/** This many small jobs in hand at once suggest a backlog. */
const BACKLOG_JOBS = 8;
/** What an ordinary event takes, for weighing jobs of large ones. */
const EVENT_BYTES = 200;

/** Whether an operator has told the queue's workers to wait. */
async function isHeldBack(queue: Queue): Promise<boolean> {
  const [paused, maxed, limitedMs] = await Promise.all([
    queue.isPaused(),
    queue.isMaxed(),
    queue.getRateLimitTtl(),
  ]);
  return paused || maxed || limitedMs > 0;
}

/** Feeds one queue's jobs to the executor, as many at once as keep it busy within bounded memory. */
class Runner implements Service {
  readonly #executor: Executor;
  readonly #connection: Connection;
  readonly #worker: QueueWorker;
  readonly #metrics: JobMetrics;
  readonly #bulk: BulkLanes | undefined;
  #turn = Promise.resolve();
  #inHand = 0;
  #eventsPerJob = MAX_JOB_EVENTS;

  constructor(
    private readonly definition: JobDefinition,
    private readonly context: Context,
  ) {
    const { queue, batchSize } = definition;
    this.#metrics = new JobMetrics(context.metrics, queue.name, context.log);
    this.#executor = new Executor(definition, context, this.#metrics);
    if (batchSize > 0 && context.config.BULK_JOBS)
      this.#bulk = new BulkLanes(queue.name, context, (jobs) => this.#executor.run(jobs));
    this.#connection = context.store.connect('patient');
    this.#worker = new QueueWorker(
      queue.name,
      (stored, job) => this.#run(stored, job),
      this.#connection,
      context,
    );
    this.#worker.on('stalled', () => this.#metrics.stalled());
    this.#worker.on('failed', (job, error) => this.#noteFailure(job, error));
    this.#adjustConcurrency(MAX_JOB_EVENTS);
    void this.#worker.run();
  }

  async #run(stored: StoredJob, job: Job): Promise<void> {
    const isSmall = stored.text.length <= SMALL_JOB_BYTES;
    if (!isSmall) await this.#ownTurn();
    const onUnpacked = async (attempts: Attempt[]): Promise<void> => {
      const [{ isJson, outcomes }] = attempts as [Attempt];
      // Kept as a JSON string, since one job that is not JSON breaks every listing of failed jobs.
      if (!isJson) await this.context.outage.outlast(() => job.updateData(stored.text));
      this.#adjustConcurrency(Math.max(outcomes.length, stored.text.length / EVENT_BYTES));
      if (this.#inHand >= BACKLOG_JOBS && isSmall) this.#bulk?.wake();
    };
    this.#inHand++;
    const [verdict] = await this.#executor.run([stored], onUnpacked).finally(() => this.#inHand--);
    return conclude(job, verdict as Outcome);
  }

  /** Large jobs arrive in bursts. Unpacking one per turn of the event loop keeps Redis fed and locks renewed. */
  #ownTurn(): Promise<void> {
    this.#turn = this.#turn.then(() => nextTurn());
    return this.#turn;
  }

  #noteFailure(job: Job | undefined, { message: reason }: Error): void {
    const final = Boolean(job?.finishedOn);
    this.#metrics.failed(final);
    this.context.log.warn({ jobId: job?.id, reason }, final ? 'job failed' : 'job will be retried');
  }

  /** Holds enough jobs for two full batches: hundreds of single events, or a few full arrays. */
  #adjustConcurrency(events: number): void {
    const { batchSize } = this.definition;
    const most = Math.min(
      this.context.config.CONCURRENCY,
      this.#bulk?.busy ? BACKLOG_JOBS : Number.POSITIVE_INFINITY,
    );
    // Falls at once when large jobs come and rises slowly, since memory is what it guards.
    this.#eventsPerJob = Math.max(events, this.#eventsPerJob * 0.9, 1);
    const wanted = Math.max(4, Math.ceil((2 * batchSize) / this.#eventsPerJob));
    this.#worker.hold(batchSize > 0 ? Math.min(most, wanted) : most);
  }

  handled(): number {
    return this.#executor.handled;
  }

  async trouble(): Promise<string | undefined> {
    const { store, config, outage } = this.context;
    const executor = this.#executor;
    if (outage.active) executor.progressAt = Date.now();
    // Asking on every heartbeat would be most of what an idle worker does.
    if (Date.now() - executor.progressAt < config.STUCK_AFTER / 4) return undefined;
    const queue = store.queue(this.definition.queue.name);
    const backlog = await queue.getJobCountByTypes('waiting', 'prioritized');
    if (backlog === 0 || (await isHeldBack(queue))) executor.progressAt = Date.now();
    const stuck = Date.now() - executor.progressAt > config.STUCK_AFTER;
    return stuck
      ? `${backlog} jobs are waiting and none was finished in ${config.STUCK_AFTER} ms`
      : undefined;
  }

  async stop(): Promise<void> {
    await Promise.all([this.#worker.close(), this.#bulk?.stop()]);
    await this.#executor.handler.close?.();
    this.#connection.disconnect();
  }
}

/** Starts working on a queue. */
export function consume<Events extends QueueEvents>(
  definition: JobDefinition<Events>,
  context: Context,
): Service {
  return new Runner(definition as unknown as JobDefinition, context);
}

import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Job, Queue } from 'bullmq';
import { Batcher } from '../batcher.js';
import { BulkLanes, SMALL_JOB_BYTES } from '../bullmq/bulk.js';
import { conclude, QueueWorker } from '../bullmq/queue-worker.js';
import { type BaseEvent, MAX_JOB_EVENTS, type QueueEvents, type Received } from '../events/events.js';
import type { Context, Service } from '../process/context.js';
import type { Connection } from '../redis/connection.js';
import { apply } from './apply.js';
import type { Handler, JobDefinition, Outcome, StoredJob } from './job.js';
import { JobMetrics } from './job-metrics.js';
import { settle } from './settle.js';
import { mergeOutcomes, type Unpacked, unpack } from './unpack.js';

type Event = Received<BaseEvent>;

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

/** Takes every job of one queue through the same steps: unpack, validate, apply, settle. */
class Runner implements Service {
  readonly #handler: Handler<BaseEvent>;
  readonly #apply: (events: Event[]) => Promise<Outcome[]>;
  readonly #connection: Connection;
  readonly #worker: QueueWorker;
  readonly #metrics: JobMetrics;
  readonly #bulk: BulkLanes | undefined;
  #turn = Promise.resolve();
  #inHand = 0;
  #eventsPerJob = MAX_JOB_EVENTS;
  #handled = 0;
  #lastProgress = Date.now();

  constructor(
    private readonly definition: JobDefinition,
    private readonly context: Context,
  ) {
    const { queue, batchSize } = definition;
    this.#handler = definition.open(context);
    const applyNow = (events: Event[]): Promise<Outcome[]> =>
      apply(this.#handler, events, context, queue.subject[0]);
    const batcher = new Batcher(batchSize, applyNow);
    this.#apply = batchSize > 0 ? (events) => batcher.add(events) : applyNow;
    this.#metrics = new JobMetrics(context.metrics, queue.name, context.log);
    if (batchSize > 0 && context.config.BULK_JOBS)
      this.#bulk = new BulkLanes(queue.name, context, (jobs) => this.#runMany(jobs));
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
    const { outage } = this.context;
    const { queue } = this.definition;
    const isSmall = stored.text.length <= SMALL_JOB_BYTES;
    if (!isSmall) await this.#ownTurn();
    const unpacked = unpack(queue, stored);
    // Kept as a JSON string, since one job that is not JSON breaks every listing of failed jobs.
    if (!unpacked.isJson) await outage.outlast(() => job.updateData(stored.text));
    this.#adjustConcurrency(Math.max(unpacked.outcomes.length, stored.text.length / EVENT_BYTES));

    if (++this.#inHand >= BACKLOG_JOBS && isSmall) this.#bulk?.wake();
    const [verdict] = await this.#work([stored], [unpacked]).finally(() => this.#inHand--);
    return conclude(job, verdict as Outcome);
  }

  /** Large jobs arrive in bursts. Unpacking one per turn of the event loop keeps Redis fed and locks renewed. */
  #ownTurn(): Promise<void> {
    this.#turn = this.#turn.then(() => nextTurn());
    return this.#turn;
  }

  #runMany(jobs: StoredJob[]): Promise<Outcome[]> {
    const unpacked = jobs.map((job) => unpack(this.definition.queue, job));
    return this.#work(jobs, unpacked);
  }

  /** Applies the valid events of some jobs, and gives the verdict on each job. */
  async #work(jobs: StoredJob[], unpacked: Unpacked[]): Promise<Outcome[]> {
    const events = ([] as Event[]).concat(...unpacked.map((job) => job.events));
    const handled = events.length > 0 ? await this.#apply(events) : [];
    this.#handled += events.length;
    this.#lastProgress = Date.now();
    let next = 0;
    const visits = unpacked.map((each, index) => {
      const job = jobs[index] as StoredJob;
      const outcomes = mergeOutcomes(each, handled, next);
      next += each.events.length;
      this.#metrics.done(job, outcomes);
      return { job, isArray: each.isArray, outcomes };
    });
    return settle(this.definition.queue.name, visits, this.context);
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
    return this.#handled;
  }

  async trouble(): Promise<string | undefined> {
    const { store, config, outage } = this.context;
    const queue = store.queue(this.definition.queue.name);
    const backlog = await queue.getJobCountByTypes('waiting', 'prioritized');
    if (backlog === 0 || outage.active || (await isHeldBack(queue))) this.#lastProgress = Date.now();
    const stuck = Date.now() - this.#lastProgress > config.STUCK_AFTER;
    return stuck
      ? `${backlog} jobs are waiting and none was finished in ${config.STUCK_AFTER} ms`
      : undefined;
  }

  async stop(): Promise<void> {
    await Promise.all([this.#worker.close(), this.#bulk?.stop()]);
    await this.#handler.close?.();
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

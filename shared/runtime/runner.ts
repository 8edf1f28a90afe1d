import type { Job } from 'bullmq';
import { apply } from './apply.js';
import { Batcher } from './batcher.js';
import type { Context, Service } from './context.js';
import { InvalidInputError } from './errors.js';
import { type BaseEvent, MAX_JOB_EVENTS, parseEvent, type QueueEvents, type Received } from './events.js';
import { faultInTime } from './fields.js';
import { APPLIED, type Handler, type JobDefinition, type Outcome, rejected } from './job.js';
import { JobMetrics } from './job-metrics.js';
import { conclude, QueueWorker } from './queue-worker.js';
import type { Connection } from './redis.js';
import { isSplit, splitOff } from './splits.js';

type Event = Received<BaseEvent>;

const isDone = (outcome: Outcome): boolean => outcome.kind === 'applied' || outcome.kind === 'repeat';

/** Takes every job of one queue through the same steps: unpack, validate, apply, settle. */
class Runner implements Service {
  readonly #handler: Handler<BaseEvent>;
  readonly #apply: (events: Event[]) => Promise<Outcome[]>;
  readonly #connection: Connection;
  readonly #worker: QueueWorker;
  readonly #metrics: JobMetrics;
  #eventsPerJob = MAX_JOB_EVENTS;
  #handled = 0;
  #lastProgress = Date.now();

  constructor(
    private readonly definition: JobDefinition,
    private readonly context: Context,
  ) {
    const { queue, batchSize } = definition;
    this.#handler = definition.open(context);
    const applyNow = (events: Event[]): Promise<Outcome[]> => apply(this.#handler, events, context);
    const batcher = new Batcher(batchSize, applyNow);
    this.#apply = batchSize > 0 ? (events) => batcher.add(events) : applyNow;
    this.#metrics = new JobMetrics(context.metrics, queue.name);
    this.#connection = context.store.connect('patient');
    this.#worker = new QueueWorker(queue.name, (job) => this.#run(job), this.#connection, context);
    this.#worker.on('stalled', () => this.#metrics.stalled());
    this.#adjustConcurrency(MAX_JOB_EVENTS);
    void this.#worker.run();
  }

  async #run(job: Job): Promise<void> {
    const isArray = Array.isArray(job.data) && !isSplit(job);
    const refusal = await this.#refusal(job, isArray);
    if (refusal) return this.#settle(job, rejected(refusal));

    const items: unknown[] = isArray ? job.data : [job.data];
    this.#adjustConcurrency(items.length);
    const outcomes = await this.#outcomes(job, items);
    this.#handled += items.length;
    this.#metrics.done(outcomes, job.timestamp);

    const [first = APPLIED] = outcomes;
    const asOne = !isArray || outcomes.every((outcome) => outcome.kind === 'retry');
    if (asOne) return this.#settle(job, first);
    if (!outcomes.every(isDone)) {
      const { store, outage } = this.context;
      const indexes = outcomes.flatMap((outcome, index) => (isDone(outcome) ? [] : [index]));
      await outage.outlast(() => store.write(() => splitOff(store, job, indexes)));
    }
    return this.#settle(job, APPLIED);
  }

  /** Why the job as a whole cannot be run, if so. */
  async #refusal(job: Job, isArray: boolean): Promise<string | undefined> {
    const unreadable = this.#worker.unreadable.get(job);
    // Kept as a JSON string, since one job that is not JSON breaks every listing of failed jobs.
    if (unreadable?.text !== undefined)
      await this.context.outage.outlast(() => job.updateData(unreadable.text));
    if (unreadable) return unreadable.reason;
    return isArray && job.data.length > MAX_JOB_EVENTS
      ? `job holds more than ${MAX_JOB_EVENTS} events`
      : undefined;
  }

  async #outcomes(job: Job, items: unknown[]): Promise<Outcome[]> {
    const events: Event[] = [];
    const invalid = items.map((item) => {
      const { event, issues } = parseEvent(this.definition.queue.schemas, item, job.name);
      if (issues) return rejected(`invalid event: ${new InvalidInputError(issues).message}`);
      const fault = typeof event.occurredAt === 'number' ? undefined : faultInTime(job.timestamp);
      if (fault) return rejected(`invalid event: occurredAt: is missing, and the job's timestamp ${fault}`);
      event.occurredAt ??= job.timestamp;
      (event as Event).queuedAt = job.timestamp;
      events.push(event as Event);
      return undefined;
    });
    const applied = events.length > 0 ? await this.#apply(events) : [];
    let next = 0;
    return invalid.map((outcome) => outcome ?? (applied[next++] as Outcome));
  }

  #settle(job: Job, outcome: Outcome): Promise<void> {
    this.#lastProgress = Date.now();
    if (outcome.kind === 'rejected' || outcome.kind === 'retry') {
      const final = outcome.kind === 'rejected' || job.attemptsMade + 1 >= this.context.config.JOB_ATTEMPTS;
      this.#metrics.failed(final);
      this.context.log.warn(
        { jobId: job.id, reason: outcome.reason },
        final ? 'job failed' : 'job will be retried',
      );
    }
    return conclude(job, outcome);
  }

  /** Holds enough jobs for two full batches: hundreds of single events, or a few full arrays. */
  #adjustConcurrency(events: number): void {
    const { batchSize } = this.definition;
    const most = this.context.config.CONCURRENCY;
    // Falls at once when large jobs come and rises slowly, since memory is what it guards.
    this.#eventsPerJob = Math.max(events, this.#eventsPerJob * 0.9, 1);
    const wanted = Math.max(4, Math.ceil((2 * batchSize) / this.#eventsPerJob));
    this.#worker.concurrency = batchSize > 0 ? Math.min(most, wanted) : most;
  }

  handled(): number {
    return this.#handled;
  }

  async trouble(): Promise<string | undefined> {
    const { store, config, outage } = this.context;
    const queue = store.queue(this.definition.queue.name);
    const backlog = await queue.getJobCountByTypes('waiting', 'prioritized');
    if (backlog === 0 || outage.active || (await queue.isPaused())) this.#lastProgress = Date.now();
    const stuck = Date.now() - this.#lastProgress > config.STUCK_AFTER;
    return stuck
      ? `${backlog} jobs are waiting and none was finished in ${config.STUCK_AFTER} ms`
      : undefined;
  }

  async stop(): Promise<void> {
    await this.#worker.close();
    await this.#handler.close?.();
    this.#connection.disconnect();
  }
}

/** Starts working on a queue. */
export function consume<Queue extends QueueEvents>(
  definition: JobDefinition<Queue>,
  context: Context,
): Service {
  return new Runner(definition as unknown as JobDefinition, context);
}

import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  createRedisBackendFactory,
  DelayedError,
  ErrorCode,
  type Job,
  type JobJson,
  RedisQueueBackend,
  UnrecoverableError,
  Worker,
} from 'bullmq';
import pLimit from 'p-limit';
import { messageOf } from '../errors.js';
import { isJson } from '../events/json-text.js';
import type { Outcome, StoredJob } from '../jobs/job.js';
import { type Context, throttle } from '../process/context.js';
import type { Connection } from '../redis/connection.js';
import { isOutage } from '../redis/outage.js';

export const LOCK_MS = 6000;
/** Stored on each job taken, which shows which worker has a job that hangs. */
export const WORKER_NAME = `${hostname()}:${process.pid}`;

/** Completed jobs are kept only to be looked at, and a hundred full ones would take 400 MB. */
const KEEP_COMPLETED = { jobs: 100, bytes: 1024 * 1024 };
const KEEP_FAILED = 100_000;
const BACKOFF = { type: 'exponential', delay: 1000, jitter: 0.25 };
const ERROR_PAUSE_MS = 250;

/** No job is taken while the running ones have this much data. Unpacked, it takes several times the memory. */
const MAX_RUNNING_BYTES = 12 * 2 ** 20;
/** Ending a job fetches the next, of unknown size, so only this many end at once. */
const ENDING_AT_ONCE = 8;
/** Why BullMQ refuses to complete a flow's parent. */
const CHILD_FAULTS: unknown[] = [ErrorCode.JobPendingChildren, ErrorCode.JobHasFailedChildren];

const texts = new WeakMap<Job, string>();
const failureTimes = new WeakMap<object, number>();

function storedJob(job: Job): StoredJob {
  const { id, name, timestamp, opts, progress, processedOn = timestamp } = job;
  // A job that was promoted by hand is due from then on.
  const dueAt = Math.max(timestamp, Math.min(timestamp + (Number(opts.delay) || 0), processedOn));
  return { id: `${id}`, name, text: texts.get(job) ?? '', timestamp, dueAt, progress };
}

/** Ends a job's processor in the way that BullMQ understands as this outcome. */
async function conclude(job: Job, outcome: Outcome, { outage }: Context): Promise<void> {
  switch (outcome.kind) {
    case 'rejected': {
      // Data that is not JSON is kept as a JSON string, or it would break every listing of failed jobs.
      const text = texts.get(job) ?? '';
      if (!isJson(text)) await outage.outlast(() => job.updateData(text));
      throw new UnrecoverableError(outcome.reason);
    }
    case 'retry':
      throw new Error(outcome.reason);
    case 'later':
      // If the move fails, the job stalls and comes back all the same.
      await job.moveToDelayed(Date.now() + outcome.delayMs, job.token).catch(() => {});
      throw new DelayedError();
  }
}

class Backend extends RedisQueueBackend {
  /** BullMQ dates a failure, and removes older ones, by the worker's clock. Here Redis's takes its place. */
  protected override moveToFinishedArgs(
    ...args: Parameters<RedisQueueBackend['moveToFinishedArgs']>
  ): ReturnType<RedisQueueBackend['moveToFinishedArgs']> {
    const [job, , , , , , timestamp] = args;
    args[6] = failureTimes.get(job) ?? timestamp;
    return super.moveToFinishedArgs(...args);
  }

  /**
   * Only a worker that stops calls this. BullMQ would wait for the connection to end, which on a Cluster it never
   * does if a redirection is still on its way: that puts a node back into the emptied pool.
   */
  override async disconnectBlocking(): Promise<void> {
    await this.blockingConnection?.client;
    await this.blockingConnection?.close(true);
  }
}

/** BullMQ's worker, which follows the fleet's policy whatever options a job's producer gave. */
export class QueueWorker extends Worker {
  /** The size of each job from when it is fetched until it begins to end. */
  readonly #sizes = new WeakMap<Job, number>();
  readonly #ending = pLimit(ENDING_AT_ONCE);
  #runningBytes = 0;
  #mostJobs = 1;

  constructor(
    queue: string,
    run: (job: StoredJob) => Promise<Outcome>,
    connection: Connection,
    private readonly context: Context,
  ) {
    const options = {
      connection,
      prefix: context.store.keyspace.queuePrefix,
      name: WORKER_NAME,
      autorun: false,
      // A killed worker's jobs return within the lock's time and two checks: 8 s.
      lockDuration: LOCK_MS,
      stalledInterval: 1000,
      // Seconds until an idle worker checks the queue anyway, in case one died after taking the signal that a job waits.
      drainDelay: 4,
      // A worker must notice that a rate limit was lifted before it is taken for stuck.
      maximumRateLimitDelay: 500,
      // Stalling says that a worker died, not that the job is bad.
      maxStalledCount: 1_000_000,
      runRetryDelay: ERROR_PAUSE_MS,
      skipVersionCheck: true,
    };
    const processor = async (job: Job): Promise<void> => conclude(job, await run(storedJob(job)), context);
    super(queue, processor, options, createRedisBackendFactory({ Backend }));
    this.on('active', (job) => this.#setSize(job, texts.get(job)?.length ?? 0));
    // After a pause, every running job reports its lost lock.
    const mayLog = throttle();
    this.on('error', (error) => {
      if (isOutage(error)) context.outage.failed(error);
      else if (mayLog()) context.log.warn({ reason: messageOf(error) }, 'queue error');
    });
  }

  /** Runs up to this many jobs at once, and fewer if they are large. */
  limitJobs(mostJobs: number): void {
    this.#mostJobs = mostJobs;
    this.concurrency = this.#runningBytes < MAX_RUNNING_BYTES ? mostJobs : 1;
  }

  #setSize(job: Job, bytes: number): void {
    this.#runningBytes += bytes - (this.#sizes.get(job) ?? 0);
    this.#sizes.set(job, bytes);
    this.limitJobs(this.#mostJobs);
  }

  #end(job: Job, end: () => Promise<Job>): Promise<Job> {
    texts.delete(job);
    return this.#ending(() => {
      this.#setSize(job, 0);
      return end();
    });
  }

  protected override createJob(json: JobJson, jobId: string): Job {
    // BullMQ would throw on data that is not JSON, and the job would stall for ever. It needs the data only to
    // add a repeating job's next run.
    const job = super.createJob(json.repeatJobKey ? json : { ...json, data: '{}' }, jobId);
    texts.set(job, json.data || '{}');
    const { JOB_ATTEMPTS, FAILED_RETENTION } = this.context.config;
    job.opts.attempts = JOB_ATTEMPTS;
    job.opts.backoff = BACKOFF;
    const fitting = Math.ceil(KEEP_COMPLETED.bytes / (json.data?.length ?? 0));
    job.opts.removeOnComplete = { count: Math.min(KEEP_COMPLETED.jobs, fitting) };
    job.opts.removeOnFail = { count: KEEP_FAILED, age: Math.ceil(FAILED_RETENTION / 1000) };
    return job;
  }

  /** BullMQ asks again at once after an error such as OOM, which would spin. */
  protected override async moveToActive(token: string, name?: string): Promise<Job> {
    try {
      return await super.moveToActive(token, name);
    } catch (error) {
      await sleep(ERROR_PAUSE_MS);
      throw error;
    }
  }

  /** BullMQ counts a failure to complete as a failed attempt. Here the job stalls and reruns, unless it is at fault. */
  protected override async handleCompleted(...args: Parameters<Worker['handleCompleted']>): Promise<Job> {
    const [, job] = args;
    try {
      return await this.#end(job, () => super.handleCompleted(...args));
    } catch (error) {
      if (CHILD_FAULTS.includes((error as { code?: unknown }).code)) throw error;
      this.emit('error', error as Error);
      return undefined as never;
    }
  }

  protected override async handleFailed(...args: Parameters<Worker['handleFailed']>): Promise<Job> {
    const [, job] = args;
    const { store, outage } = this.context;
    failureTimes.set(job, await outage.outlast(() => store.use(() => store.now())));
    return this.#end(job, () => super.handleFailed(...args));
  }
}

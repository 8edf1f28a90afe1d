import { randomUUID } from 'node:crypto';
import { isDone, type Outcome, type StoredJob } from '../jobs/job.js';
import type { Context } from '../process/context.js';
import { script } from '../redis/lua.js';
import { isOutage } from '../redis/outage.js';
import { LOCK_MS, WORKER_NAME } from './queue-worker.js';

const takeJobs = script<string[]>(import.meta.url, 'take-jobs');
const finishJobs = script<null>(import.meta.url, 'finish-jobs');
const renewLocks = script<null>(import.meta.url, 'renew-locks');

/** Larger jobs spread BullMQ's cost over enough events by themselves. */
export const SMALL_JOB_BYTES = 2048;
const JOBS_PER_CALL = 200;
/** Calls' worth of jobs in hand at once. Their events meet in the runner's batches. */
const LANES = 10;
/** After finding nothing to take. */
const REST_MS = 50;

/**
 * Works off a backlog of small jobs by the hundred. BullMQ takes and completes one job per call, which costs
 * more than applying its event. Only the plain case is done here: a job that fails
 * goes back to BullMQ's worker, which does all else.
 */
export class BulkLanes {
  readonly #lanes = new Set<Promise<void>>();
  readonly #keys: string[];
  readonly #prefix: string;
  #restUntil = 0;

  /** `run` applies jobs, and gives the verdict on each. */
  constructor(
    queueName: string,
    private readonly context: Context,
    private readonly run: (jobs: StoredJob[]) => Promise<Outcome[]>,
  ) {
    const queue = context.store.queue(queueName);
    this.#keys = ['wait', 'active', 'meta', 'events', 'marker', 'stalled', 'delayed', 'prioritized'].map(
      (name) => queue.toKey(name),
    );
    this.#prefix = queue.toKey('');
  }

  get busy(): boolean {
    return this.#lanes.size > 0;
  }

  /** Call it when there seems to be a backlog. */
  wake(): void {
    if (!this.busy) this.#addLane();
  }

  #addLane(): void {
    if (this.#lanes.size >= LANES || Date.now() < this.#restUntil) return;
    const { outage, log } = this.context;
    const lane = this.#work()
      .catch((error: unknown) => {
        // Jobs in hand, if any, return when their locks run out.
        this.#rest();
        if (isOutage(error)) outage.failed(error);
        else log.warn({ err: error }, 'queue error');
      })
      .finally(() => this.#lanes.delete(lane));
    this.#lanes.add(lane);
  }

  async #work(): Promise<void> {
    const { store } = this.context;
    while (Date.now() >= this.#restUntil) {
      const token = randomUUID();
      const limits = [JOBS_PER_CALL, SMALL_JOB_BYTES];
      const taken = await takeJobs(store, this.#keys, [
        this.#prefix,
        ...limits,
        token,
        LOCK_MS,
        Date.now(),
        WORKER_NAME,
      ]);
      const jobs: StoredJob[] = [];
      for (let at = 0; at < taken.length; at += 4) {
        const [id = '', name = '', text = '', timestamp] = taken.slice(at, at + 4);
        jobs.push({ id, name, text, timestamp: Number(timestamp), dueAt: Number(timestamp) });
      }
      if (jobs.length === 0) return this.#rest();
      if (jobs.length === JOBS_PER_CALL) this.#addLane();

      const renewal = setInterval(() => this.#renewLocks(jobs, token), LOCK_MS / 2);
      await this.#finish(jobs, await this.run(jobs).finally(() => clearInterval(renewal)), token);
    }
  }

  async #finish(jobs: StoredJob[], verdicts: Outcome[], token: string): Promise<void> {
    const { store, outage } = this.context;
    const completed: string[] = [];
    const others: string[] = [];
    const dueAt = new Map<string, number>();
    for (const [index, { id }] of jobs.entries()) {
      const verdict = verdicts[index] as Outcome;
      (isDone(verdict) ? completed : others).push(id);
      if (verdict.kind === 'later') dueAt.set(id, Math.ceil(Date.now() + verdict.delayMs));
    }
    const held = JSON.stringify(Object.fromEntries(dueAt));
    // Each that failed goes to the very front, so the oldest goes last.
    const args = [this.#prefix, token, held, completed.length, ...completed, ...others.reverse()];
    await outage.outlast(() => finishJobs(store, this.#keys, args));
  }

  #renewLocks(jobs: StoredJob[], token: string): void {
    const locks = jobs.map(({ id }) => `${this.#prefix}${id}:lock`);
    // If this fails the jobs stall and run again, which is harmless.
    renewLocks(this.context.store, locks, [token, LOCK_MS]).catch(() => {});
  }

  #rest(): void {
    this.#restUntil = Math.max(this.#restUntil, Date.now() + REST_MS);
  }

  async stop(): Promise<void> {
    this.#restUntil = Number.POSITIVE_INFINITY;
    await Promise.all(this.#lanes);
  }
}

import { randomUUID } from 'node:crypto';
import type { Queue } from 'bullmq';
import { isDone, type Outcome, type StoredJob } from '../jobs/job.js';
import type { Context } from '../process/context.js';
import { script } from '../redis/lua.js';
import { isOutage } from '../redis/outage.js';
import { LOCK_MS, WORKER_NAME } from './queue-worker.js';

type Taken = [id: string, name: string, data: string, timestamp: string];

const takeJobs = script<Taken[]>(import.meta.url, 'take-jobs');
const finishJobs = script<null>(import.meta.url, 'finish-jobs');

const KEYS = ['wait', 'active', 'meta', 'events', 'marker', 'stalled', 'delayed', 'prioritized'];
/** Larger jobs spread BullMQ's cost over enough events by themselves. */
export const SMALL_JOB_BYTES = 2048;
const JOBS_PER_CALL = 200;
/** How many loops take and run jobs at once. Their events meet in the executor's batches. */
const LANES = 10;
/** The pause after finding nothing to take. */
const REST_MS = 50;

/**
 * Works off a backlog of small jobs by the hundred. BullMQ takes and completes one job per call, which costs
 * more than applying its event. Only the plain case is done here: a job that fails goes back to BullMQ's worker,
 * which does all else.
 */
export class BulkLanes {
  readonly #lanes = new Set<Promise<void>>();
  readonly #queue: Queue;
  readonly #keys: string[];
  #restUntil = 0;

  constructor(
    queueName: string,
    private readonly context: Context,
    private readonly run: (jobs: StoredJob[]) => Promise<Outcome[]>,
  ) {
    this.#queue = context.store.queue(queueName);
    this.#keys = KEYS.map((name) => this.#queue.toKey(name));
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
        // Any jobs that it had taken return when their locks run out.
        this.#rest();
        if (isOutage(error)) outage.failed(error);
        else log.warn({ err: error }, 'queue error');
      })
      .finally(() => this.#lanes.delete(lane));
    this.#lanes.add(lane);
  }

  async #work(): Promise<void> {
    while (Date.now() >= this.#restUntil) {
      const token = randomUUID();
      const jobs = await this.#take(token);
      if (jobs.length === 0) return this.#rest();
      if (jobs.length === JOBS_PER_CALL) this.#addLane();

      const ids = jobs.map(({ id }) => id);
      const renew = (): Promise<unknown> =>
        this.#queue.getBackend().extendLocks(ids, Array(ids.length).fill(token), LOCK_MS);
      // If a renewal fails the jobs stall and run again, which is harmless.
      const renewal = setInterval(() => renew().catch(() => {}), LOCK_MS / 2);
      await this.#finish(ids, await this.run(jobs).finally(() => clearInterval(renewal)), token);
    }
  }

  async #take(token: string): Promise<StoredJob[]> {
    const limits = [JOBS_PER_CALL, SMALL_JOB_BYTES];
    const args = [this.#queue.toKey(''), ...limits, token, LOCK_MS, Date.now(), WORKER_NAME];
    const taken = await takeJobs(this.context.store, this.#keys, args);
    return taken.map(([id, name, text, at]) => ({
      id,
      name,
      text,
      timestamp: Number(at),
      dueAt: Number(at),
    }));
  }

  async #finish(ids: string[], outcomes: Outcome[], token: string): Promise<void> {
    const { store, outage } = this.context;
    const completed: string[] = [];
    const others: string[] = [];
    const dueAt = new Map<string, number>();
    for (const [index, id] of ids.entries()) {
      const outcome = outcomes[index] as Outcome;
      (isDone(outcome) ? completed : others).push(id);
      if (outcome.kind === 'later') dueAt.set(id, Math.ceil(Date.now() + outcome.delayMs));
    }
    const delayed = JSON.stringify(Object.fromEntries(dueAt));
    // The script pushes each failed job to the front of the queue, so they are passed newest first to keep their order.
    const args = [this.#queue.toKey(''), token, delayed, completed.length, ...completed, ...others.reverse()];
    await outage.outlast(() => finishJobs(store, this.#keys, args));
  }

  #rest(): void {
    this.#restUntil = Math.max(this.#restUntil, Date.now() + REST_MS);
  }

  async stop(): Promise<void> {
    this.#restUntil = Number.POSITIVE_INFINITY;
    await Promise.all(this.#lanes);
  }
}

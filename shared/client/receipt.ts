import { setTimeout as sleep } from 'node:timers/promises';
import { readSplits } from '../runtime/splits.js';
import type { Store } from '../runtime/store.js';

/** Where one event went. */
export interface Ticket {
  queue: string;
  jobId: string;
  position: number;
}

/** `index` is an event's position in what was sent. */
export interface WaitResult {
  /** The events that a worker gave up on. Each is now a failed job. */
  rejected: { index: number; reason: string }[];
  /** The events still queued when the time ran out. The rest have been applied. */
  pending: number[];
}

/** A job that is being waited for, with each event's index by its position in the job. */
interface Watched {
  queue: string;
  jobId: string;
  indexes: Map<number, number>;
}

const MAX_PAUSE_MS = 100;

/** Proof that events are stored in their queues. */
export class Receipt {
  readonly accepted: number;
  readonly #store: Store;
  readonly #tickets: Ticket[];

  constructor(store: Store, tickets: Ticket[]) {
    this.accepted = tickets.length;
    this.#store = store;
    this.#tickets = tickets;
  }

  /** Waits until each event has been applied or rejected, or the time is up. Call it within an hour of that. */
  async wait(timeoutMs = 30_000): Promise<WaitResult> {
    const jobs = new Map<string, Watched>();
    for (const [index, { queue, jobId, position }] of this.#tickets.entries()) {
      const job = jobs.get(jobId) ?? { queue, jobId, indexes: new Map() };
      jobs.set(jobId, job);
      job.indexes.set(position, index);
    }

    const rejected: WaitResult['rejected'] = [];
    const deadline = Date.now() + timeoutMs;
    let open = [...jobs.values()];
    for (let pause = 1; ; pause = Math.min(2 * pause, MAX_PAUSE_MS)) {
      open = (await this.#store.use(() => Promise.all(open.map((job) => this.#check(job, rejected))))).flat();
      if (open.length === 0 || Date.now() >= deadline) break;
      await sleep(pause);
    }
    return {
      rejected: rejected.sort((a, b) => a.index - b.index),
      pending: open.flatMap(({ indexes }) => [...indexes.values()]).sort((a, b) => a - b),
    };
  }

  /** Gives what is left to wait for: the job itself, the jobs split off from it, or nothing. */
  async #check(job: Watched, rejected: WaitResult['rejected']): Promise<Watched[]> {
    const { redis } = this.#store;
    const queue = this.#store.queue(job.queue);
    const [timestamp, finishedOn, reason] = await redis.hmget(
      queue.toKey(job.jobId),
      'timestamp',
      'finishedOn',
      'failedReason',
    );
    if (timestamp && !finishedOn) return [job];

    // A job keeps the reason of an attempt that failed even if the next succeeds.
    if (reason && (await redis.zscore(queue.toKey('failed'), job.jobId))) {
      for (const index of job.indexes.values()) rejected.push({ index, reason });
      return [];
    }
    const splits = await readSplits(this.#store, job.queue, job.jobId);
    const left = splits.flatMap(([position, jobId]) => {
      const index = job.indexes.get(position);
      return index === undefined ? [] : [{ queue: job.queue, jobId, indexes: new Map([[0, index]]) }];
    });
    return (await Promise.all(left.map((split) => this.#check(split, rejected)))).flat();
  }
}

import { setTimeout as sleep } from 'node:timers/promises';
import { readJobState } from '../runtime/bullmq/stored.js';
import { parseReport, type Report, readReport, splitId } from '../runtime/jobs/reports.js';
import type { Store } from '../runtime/redis/store.js';

/** Where one event went. */
export interface Ticket {
  queue: string;
  jobId: string;
  /** The job's. */
  timestamp: number;
  position: number;
}

/** `index` is an event's position in what was sent. */
export interface WaitResult {
  /** The events that a worker gave up on, each now a failed job, and those that were removed from their queue. */
  rejected: { index: number; reason: string }[];
  /** The events still queued when the time ran out. The rest have been applied. */
  pending: number[];
  /** The applied events that altered nothing: repeats, or older than what is stored. */
  unchanged: number[];
  /** The applied events that probably did not do what was meant. One entry an event. */
  warnings: { index: number; message: string }[];
}

/** A job that is being waited for, with each event's index by its position in the job. */
interface Watched extends Omit<Ticket, 'position'> {
  indexes: Map<number, number>;
}

const MAX_PAUSE_MS = 100;
const REMOVED = 'removed from its queue, with no record that it was applied';

const byIndex = (a: { index: number }, b: { index: number }): number => a.index - b.index;

/** Proof that events are stored in their queues. It polls, as BullMQ's QueueEvents would read every job's events. */
export class Receipt {
  readonly accepted: number;
  readonly #store: Store;
  readonly #tickets: Ticket[];
  /** Of finished jobs, by id. Redis keeps them only for a while. */
  readonly #reports = new Map<string, Report>();

  constructor(store: Store, tickets: Ticket[]) {
    this.accepted = tickets.length;
    this.#store = store;
    this.#tickets = tickets;
  }

  /** One receipt for several sends of one client, with their events numbered in this order. */
  static join(first: Receipt, ...others: Receipt[]): Receipt {
    const tickets = [first, ...others].flatMap((receipt) => receipt.#tickets);
    return new Receipt(first.#store, tickets);
  }

  /**
   * Waits until each event has been applied or rejected, or the time is up. Call it within an hour of that, and
   * before the queue has run another 100,000 of the client's jobs.
   */
  async wait(timeoutMs = 30_000): Promise<WaitResult> {
    const jobs = new Map<string, Watched>();
    for (const [index, { position, ...ticket }] of this.#tickets.entries()) {
      const job = jobs.get(ticket.jobId) ?? { ...ticket, indexes: new Map() };
      jobs.set(ticket.jobId, job);
      job.indexes.set(position, index);
    }

    const result: WaitResult = { rejected: [], pending: [], unchanged: [], warnings: [] };
    const deadline = Date.now() + timeoutMs;
    let open = [...jobs.values()];
    for (let pause = 1; ; pause = Math.min(2 * pause, MAX_PAUSE_MS)) {
      open = (await this.#store.use(() => Promise.all(open.map((job) => this.#check(job, result))))).flat();
      if (open.length === 0 || Date.now() >= deadline) break;
      await sleep(pause);
    }
    return {
      rejected: result.rejected.sort(byIndex),
      pending: open.flatMap(({ indexes }) => [...indexes.values()]).sort((a, b) => a - b),
      unchanged: result.unchanged.sort((a, b) => a - b),
      warnings: result.warnings.sort(byIndex),
    };
  }

  /** A job's report so far, the reason why it has none and never will, or undefined while it waits its turn. */
  async #report({ queue, jobId }: Watched): Promise<Report | { reason: string } | undefined> {
    const known = this.#reports.get(jobId);
    if (known) return known;
    const job = await readJobState(this.#store, queue, jobId);
    if (job.state === 'unfinished') return parseReport(job.progress);
    if (job.state === 'failed') return job;

    const report = await readReport(this.#store, queue, jobId);
    if (report) this.#reports.set(jobId, report);
    return report ?? { reason: REMOVED };
  }

  /** Adds what is settled to `result`, and gives what is left to wait for: the job, and jobs split off from it. */
  async #check(job: Watched, result: WaitResult): Promise<Watched[]> {
    const report = await this.#report(job);
    if (!report) return [job];
    const { jobId: id, timestamp, indexes } = job;
    if ('reason' in report) {
      for (const index of indexes.values()) result.rejected.push({ index, reason: report.reason });
      return [];
    }

    const ours = (positions: number[]): number[] => positions.filter((position) => indexes.has(position));
    const indexAt = (position: number): number => indexes.get(position) as number;
    result.unchanged.push(...ours(report.unchanged).map(indexAt));
    for (const { message, positions } of report.warnings) {
      for (const position of ours(positions)) result.warnings.push({ index: indexAt(position), message });
    }

    const delayed = new Map(ours(report.held).map((position) => [position, indexAt(position)]));
    const left = await Promise.all(
      ours(report.split).map((position) => {
        const jobId = splitId({ id, timestamp }, position);
        return this.#check({ ...job, jobId, indexes: new Map([[0, indexAt(position)]]) }, result);
      }),
    );
    return delayed.size > 0 ? [{ ...job, indexes: delayed }, ...left.flat()] : left.flat();
  }
}

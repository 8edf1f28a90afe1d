import { type FinishedStatus, Job, type JobJson, type JobType, Queue } from 'bullmq';
import { dataBytes, readWithoutData } from '../../../shared/runtime/bullmq/job-text.js';
import type { Store } from '../../../shared/runtime/redis/store.js';
import { HttpError } from '../http/routes.js';
import { LISTED_BYTES, OPENED_BYTES, refuseAltered, showJob } from './shown.js';

/** Larger data stays in Redis: the board reads a page of jobs every few seconds. */
export const READ_BYTES = 2 ** 20;

class BoardJob extends Job {
  #stored: { text: string; bytes: number; limit: number } | undefined;

  /** The data stays text: BullMQ would round its numbers, and fail a whole listing if it is not JSON. */
  static read(queue: Queue, id: string, json: JobJson, bytes: number, limit: number): BoardJob {
    const job = BoardJob.fromJSON(queue, { ...json, data: '{}' }, id) as BoardJob;
    job.#stored = { text: json.data, bytes, limit };
    return job;
  }

  /** Bull Board shows a job through this alone. */
  override toJSON() {
    const added = JSON.stringify(this.data ?? {});
    const { limit, ...stored } = this.#stored ?? { text: added, bytes: added.length, limit: OPENED_BYTES };
    const shown = showJob(this.queueName, { opts: this.opts, ...stored }, limit);
    return { ...super.toJSON(), ...shown, deduplicationId: shown.opts.deduplication?.id };
  }

  /** With all its attempts again, as from the command line. */
  override retry(state?: FinishedStatus): Promise<void> {
    return super.retry(state, { resetAttemptsMade: true, resetAttemptsStarted: true });
  }

  override async updateData(data: unknown): Promise<void> {
    if ((this.#stored?.bytes ?? 0) > OPENED_BYTES) {
      throw new HttpError(400, 'The job is too large to edit here; send its events again and remove it');
    }
    refuseAltered(data);
    await super.updateData(data);
  }
}

/** A queue whose jobs are safe to list, edit and retry. */
export class BoardQueue extends Queue {
  readonly #store: Store;

  constructor(store: Store, name: string) {
    super(name, store.queue(name).opts);
    this.#store = store;
  }

  protected override get Job(): typeof Job {
    return BoardJob as typeof Job;
  }

  override getJob(id: string): Promise<Job | undefined> {
    return this.#read(id, OPENED_BYTES);
  }

  /** BullMQ's own reads every job whole, only to learn its id. */
  override async getJobs(states: JobType[], start?: number, end?: number): Promise<Job[]> {
    const ids = await this.getRanges(states, start, end);
    return (await Promise.all(ids.map((id) => this.#read(id, LISTED_BYTES)))).filter(
      (job) => job !== undefined,
    );
  }

  async #read(id: string, limit: number): Promise<Job | undefined> {
    const bytes = await dataBytes(this.#store, this.name, id);
    const json = await (bytes > READ_BYTES
      ? readWithoutData(this.#store, this.name, id)
      : this.getBackend().getJobData(id));
    return json && BoardJob.read(this, id, json, bytes, limit);
  }
}

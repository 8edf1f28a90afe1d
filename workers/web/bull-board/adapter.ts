import { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import { type FinishedStatus, Job, type JobJson, type JobType, type Queue } from 'bullmq';
import { countJobs, dataBytes, readWithoutData } from '../../../shared/runtime/bullmq/stored.js';
import type { Store } from '../../../shared/runtime/redis/store.js';
import { LISTED_BYTES, OPENED_BYTES, refuseAltered, showJob } from './job-data.js';

/** Jobs removed or moved by one script. BullMQ's own steps are 10,000, and "empty" has none. */
export const STEP = 250;
/** Larger data is not read from Redis, as Bull Board reads a page of jobs every few seconds. */
export const READ_BYTES = 2 ** 20;

type Tab = ReturnType<BullMQAdapter['getJobStatuses']>[number];
type Counts = Record<Tab | 'latest', number>;
type Cleanable = Parameters<Queue['clean']>[2];

class ShownJob extends Job {
  shown: ReturnType<typeof showJob> | undefined;

  /** Bull Board shows a job through this alone. */
  override toJSON() {
    return { ...super.toJSON(), ...this.shown, deduplicationId: this.shown?.opts.deduplication?.id };
  }

  /** A retried job gets all its attempts again, as it does from the command line. */
  override retry(state?: FinishedStatus): Promise<void> {
    return super.retry(state, { resetAttemptsMade: true, resetAttemptsStarted: true });
  }
}

/** Shows a queue to Bull Board with no secrets, and with no button that blocks Redis for long. */
export class SafeAdapter extends BullMQAdapter {
  readonly #queue: Queue;

  /** `store` may write to a full Redis, which pausing and removing must. Jobs are added through `producer`. */
  constructor(
    private readonly store: Store,
    private readonly producer: Queue,
  ) {
    super(store.queue(producer.name));
    this.#queue = store.queue(producer.name);
  }

  /** Brings forward the tabs of failed and paused jobs, which would be out of sight on a laptop's screen. */
  override getJobStatuses(): Tab[] {
    return [...new Set<Tab>(['failed', 'active', 'waiting', 'paused', ...super.getJobStatuses()])];
  }

  /**
   * The lists of jobs that a tab shows. BullMQ 6 leaves a paused queue's jobs waiting, which Bull Board's "paused"
   * tab would never find. Only producers on BullMQ 5 still add to a list of that name.
   */
  async #listsOf(tabs: string[]): Promise<string[]> {
    if (!(await this.isPaused())) return tabs;
    return tabs
      .filter((tab) => tab !== 'waiting')
      .flatMap((tab) => (tab === 'paused' ? ['waiting', tab] : tab));
  }

  override async getJobCounts(): Promise<Counts> {
    const count = (): Promise<Counts> =>
      countJobs<keyof Counts>(this.store, this.#queue.name, this.getJobStatuses());
    const [counts, isPaused] = [await this.store.read(count), await this.isPaused()];
    return isPaused ? { ...counts, waiting: 0, paused: counts.paused + counts.waiting } : counts;
  }

  /** BullMQ's `getJobs` would read every job whole, however large. */
  override async getJobs(tabs: Tab[], start?: number, end?: number): Promise<Job[]> {
    const ids = await this.#queue.getRanges((await this.#listsOf(tabs)) as JobType[], start, end);
    const jobs = await Promise.all(ids.map((id) => this.getJob(id, LISTED_BYTES)));
    return jobs.filter((job) => job !== undefined);
  }

  override async getJob(id: string, limit = OPENED_BYTES): Promise<Job | undefined> {
    const { name } = this.#queue;
    const bytes = await dataBytes(this.store, name, id);
    const json = await (bytes > READ_BYTES
      ? readWithoutData(this.store, name, id)
      : this.#queue.getBackend().getJobData(id));
    return json && this.#show(id, json, bytes, limit);
  }

  /** The data stays text: BullMQ would round its numbers, and fail a whole listing if it is not JSON. */
  #show(id: string | undefined, json: JobJson, bytes = json.data.length, limit = OPENED_BYTES): Job {
    const job = ShownJob.fromJSON(this.#queue, { ...json, data: '{}' }, id) as ShownJob;
    job.shown = showJob(this.#queue.name, { opts: job.opts, text: json.data, bytes }, limit);
    return job;
  }

  /**
   * Takes no options. The form keeps those of the last job that was duplicated, and its timestamp or delay would
   * move the new events to another day, its id or deduplication drop them.
   */
  override async addJob(name: string, data: unknown): Promise<Job> {
    refuseAltered(data);
    const job = await this.producer.add(name, data);
    return this.#show(job.id, job.asJSON());
  }

  override async runJobSchedulerNow(id: string): ReturnType<BullMQAdapter['runJobSchedulerNow']> {
    const job = await super.runJobSchedulerNow(id);
    return job instanceof Job ? this.#show(job.id, job.asJSON()) : job;
  }

  override async clean(tab: string, graceMs: number): Promise<void> {
    for (const list of await this.#listsOf([tab])) await this.#remove(list as Cleanable, graceMs);
  }

  override async empty(): Promise<void> {
    await Promise.all((['wait', 'paused', 'prioritized'] as const).map((list) => this.#remove(list, 0)));
  }

  async #remove(list: Cleanable, graceMs: number): Promise<void> {
    // A fixed moment, so that a busy producer cannot keep this going.
    const before = Date.now() - graceMs;
    let removed: string[];
    do removed = await this.#queue.clean(Date.now() - before, STEP, list);
    while (removed.length === STEP);
  }

  override obliterate({ force = false } = {}): Promise<void> {
    return this.#queue.obliterate({ force, count: STEP });
  }

  override promoteAll(): Promise<void> {
    return this.#queue.promoteJobs({ count: STEP });
  }

  override async getJobSchedulers(): ReturnType<BullMQAdapter['getJobSchedulers']> {
    return (await super.getJobSchedulers()).map(({ template, ...scheduler }) => {
      const text = JSON.stringify(template?.data ?? {});
      const job = { opts: { ...template?.opts }, text, bytes: text.length };
      return { ...scheduler, template: template && showJob(this.#queue.name, job, LISTED_BYTES) };
    });
  }
}

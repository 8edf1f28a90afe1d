import { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import type { Job, Queue } from 'bullmq';
import type { Store } from '../../../shared/runtime/redis/store.js';
import { BoardQueue } from './queue.js';
import { LISTED_BYTES, refuseAltered, showJob } from './shown.js';

/** Jobs removed or moved by one script. BullMQ's own steps are 10,000, and "empty" has none. */
export const STEP = 250;

type State = Parameters<Queue['clean']>[2];

/** Bull Board's view of a queue: no tokens, and no button that holds Redis for long. */
export class SafeAdapter extends BullMQAdapter {
  readonly #queue: Queue;

  constructor(store: Store, name: string) {
    const queue = new BoardQueue(store, name);
    queue.on('error', () => {});
    super(queue);
    this.#queue = queue;
  }

  /** Failed jobs first: at the far end, their tab is out of sight on a laptop's screen. */
  override getJobStatuses(): ReturnType<BullMQAdapter['getJobStatuses']> {
    return ['failed', ...super.getJobStatuses().filter((status) => status !== 'failed')];
  }

  override async clean(state: State, graceMs: number): Promise<void> {
    // A fixed moment, so that a busy producer cannot keep this going.
    const before = Date.now() - graceMs;
    let removed: string[];
    do removed = await this.#queue.clean(Date.now() - before, STEP, state);
    while (removed.length === STEP);
  }

  override async empty(): Promise<void> {
    await Promise.all([this.clean('wait', 0), this.clean('prioritized', 0)]);
  }

  override obliterate({ force = false } = {}): Promise<void> {
    return this.#queue.obliterate({ force, count: STEP });
  }

  override promoteAll(): Promise<void> {
    return this.#queue.promoteJobs({ count: STEP });
  }

  override addJob(...[name, data, options]: Parameters<BullMQAdapter['addJob']>): Promise<Job> {
    refuseAltered({ data, options });
    // Job ids share a key space with the queue's own keys, and a duplicate under the same id would be dropped.
    return super.addJob(name, data, { ...options, jobId: undefined } as typeof options);
  }

  override async getJobSchedulers(): ReturnType<BullMQAdapter['getJobSchedulers']> {
    return (await super.getJobSchedulers()).map(({ template, ...scheduler }) => {
      const text = JSON.stringify(template?.data ?? {});
      const job = { opts: { ...template?.opts }, text, bytes: text.length };
      return { ...scheduler, template: template && showJob(this.#queue.name, job, LISTED_BYTES) };
    });
  }
}

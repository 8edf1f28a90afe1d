import { randomUUID } from 'node:crypto';
import { isUnstarted } from '../runtime/bullmq/stored.js';
import { IDLE } from '../runtime/jobs/job.js';
import type { Store } from '../runtime/redis/store.js';
import { REFRESH, rowQueue } from './events.js';
import { rowKeys, WAITING_LISTS } from './keys.js';

/**
 * Calls a worker when rows are due. The job names no rows: the worker leases them itself. So a scheduler that
 * dies holds none, and the worst that a second one can do is add a job that finds nothing due.
 */
export class Dispatcher {
  #lastJobId: string | undefined;

  constructor(private readonly store: Store) {}

  async run(now: number): Promise<typeof IDLE | undefined> {
    const { redis, keyspace } = this.store;
    const keys = rowKeys(keyspace);
    const lists = WAITING_LISTS.map((list) => keys[list]);
    if ((await redis.exists(lists)) === 0) return IDLE;
    const due = await Promise.all(lists.map((list) => redis.zcount(list, '-inf', now / 1000)));
    if (due.every((count) => count === 0) || (await this.#lastJobWaits())) return undefined;
    // Noted first, since an add that fails may still have arrived.
    this.#lastJobId = `refresh-${randomUUID()}`;
    // lifo: ahead of any backlog of row.schedule events.
    await this.store.queue(rowQueue.name).add(REFRESH, {}, { jobId: this.#lastJobId, lifo: true });
    return undefined;
  }

  async #lastJobWaits(): Promise<boolean> {
    return this.#lastJobId !== undefined && isUnstarted(this.store, rowQueue.name, this.#lastJobId);
  }
}

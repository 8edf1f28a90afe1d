import { randomUUID } from 'node:crypto';
import { isUnstarted } from '../runtime/bullmq/stored.js';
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

  async run(now: number): Promise<void> {
    if (!(await this.#anyDue(now)) || (await this.#lastJobWaits())) return;
    // Noted first, since an add that fails may still have arrived.
    this.#lastJobId = `refresh-${randomUUID()}`;
    // lifo: ahead of any backlog of row.schedule events.
    await this.store.queue(rowQueue.name).add(REFRESH, {}, { jobId: this.#lastJobId, lifo: true });
  }

  async #anyDue(now: number): Promise<boolean> {
    const { redis, keyspace } = this.store;
    const keys = rowKeys(keyspace);
    const counts = await Promise.all(
      WAITING_LISTS.map((list) => redis.zcount(keys[list], '-inf', now / 1000)),
    );
    return counts.some((count) => count > 0);
  }

  async #lastJobWaits(): Promise<boolean> {
    return this.#lastJobId !== undefined && isUnstarted(this.store, rowQueue.name, this.#lastJobId);
  }
}

import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { BusyError } from '../../../shared/runtime/errors.js';

export const FRESH_MS = 10_000;
export const MAX_WAITING = 1000;
const READS_AT_ONCE = 32;
/** Keeps the cache to about 20,000 lists. Its option `max` would allocate for them all at the start. */
const MIN_SIZE = 1700;

export type List = { items: unknown[]; lagMs?: number | undefined };

interface Cached {
  /** Null if there is no such list. */
  list: List | null;
  /** When the read began, by `performance.now()`. */
  readAt: number;
}

/**
 * Shields Redis from public readers. Each list is read once in `FRESH_MS`, and only a few at a time, however many are
 * asked for. Made-up sellers and categories never have rows, so they queue apart from the lists that storefronts show.
 */
export class PublicCache {
  readonly #lists = new LRUCache<string, Cached>({
    maxSize: 32 * 2 ** 20,
    sizeCalculation: (cached, key) => Math.max(MIN_SIZE, key.length + JSON.stringify(cached).length),
  });
  readonly #underWay = new Map<string, Promise<Cached>>();
  readonly #queues = { hadRows: pLimit(READS_AT_ONCE), others: pLimit(READS_AT_ONCE) };

  async get(key: string, read: () => Promise<List | null>): Promise<Cached> {
    const cached = this.#lists.get(key);
    if (cached && performance.now() - cached.readAt < FRESH_MS) return cached;
    const underWay = this.#underWay.get(key);
    if (underWay) return underWay;

    const queue = this.#queues[cached?.list?.items.length ? 'hadRows' : 'others'];
    if (queue.pendingCount >= MAX_WAITING)
      throw new BusyError('Too many lists are asked for; ask again shortly');
    const reading = queue(async () => {
      const fresh = { readAt: performance.now(), list: await read() };
      this.#lists.set(key, fresh);
      return fresh;
    }).finally(() => this.#underWay.delete(key));
    this.#underWay.set(key, reading);
    return reading;
  }
}

import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { BusyError } from '../../../shared/runtime/errors.js';

export const FRESH_MS = 10_000;
export const MAX_WAITING = 1000;
const READS_AT_ONCE = 32;
const MAX_LISTS = 20_000;
const MAX_CHARACTERS = 32 * 2 ** 20;

export interface Kept<List> {
  /** Null if there is no such list. */
  list: List | null;
  /** When the read began, by `performance.now()`. */
  readAt: number;
}

/**
 * Stands between the public and Redis. Each list is read once in `FRESH_MS`, and only a few at a time, however many are
 * asked for. Made-up sellers and categories never have rows, so they queue apart from the lists that storefronts show.
 */
export class PublicCache<List extends { items: unknown[] }> {
  readonly #kept = new LRUCache<string, Kept<List>>({
    max: MAX_LISTS,
    maxSize: MAX_CHARACTERS,
    sizeCalculation: (kept, key) => key.length + JSON.stringify(kept).length,
  });
  readonly #underWay = new Map<string, Promise<Kept<List>>>();
  readonly #queues = { hadRows: pLimit(READS_AT_ONCE), others: pLimit(READS_AT_ONCE) };

  async get(key: string, read: () => Promise<List | null>): Promise<Kept<List>> {
    const kept = this.#kept.get(key);
    if (kept && performance.now() - kept.readAt < FRESH_MS) return kept;
    let reading = this.#underWay.get(key);
    if (!reading) {
      const queue = this.#queues[kept?.list?.items.length ? 'hadRows' : 'others'];
      if (queue.pendingCount >= MAX_WAITING)
        throw new BusyError('Too many lists are asked for; ask again shortly');
      reading = queue(async () => {
        const fresh = { readAt: performance.now(), list: await read() };
        this.#kept.set(key, fresh);
        return fresh;
      }).finally(() => this.#underWay.delete(key));
      this.#underWay.set(key, reading);
    }
    return reading;
  }
}

import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { BusyError } from '../../../shared/runtime/errors.js';

export const FRESH_MS = 10_000;
/** The time between two reads: of lists that had rows when last read, and of all others. */
export const GAP_MS = { proven: 4, unproven: 20 };
const LONGEST_WAIT_MS = 2000;
const MAX_LISTS = 20_000;
const MAX_CHARACTERS = 32 * 2 ** 20;

export interface Kept<List> {
  /** Null if there is no such list. */
  list: List | null;
  /** When the read began, by `performance.now()`. */
  readAt: number;
}

/**
 * Stands between strangers and Redis. Each list is read once in `FRESH_MS`, and reads begin at a fixed pace however
 * many lists are asked for. Made-up sellers and categories never have rows, so they queue apart from the lists that
 * storefronts are showing.
 */
export class PublicCache<List extends { items: unknown[] }> {
  readonly #kept = new LRUCache<string, Kept<List>>({
    max: MAX_LISTS,
    maxSize: MAX_CHARACTERS,
    sizeCalculation: (kept, key) => key.length + JSON.stringify(kept).length,
  });
  readonly #underWay = new Map<string, Promise<Kept<List>>>();
  readonly #nextTurn = { proven: 0, unproven: 0 };

  async get(key: string, read: () => Promise<List | null>): Promise<Kept<List>> {
    const kept = this.#kept.get(key);
    if (kept && performance.now() - kept.readAt < FRESH_MS) return kept;
    let reading = this.#underWay.get(key);
    if (!reading) {
      const waitMs = this.#takeTurn(kept?.list?.items.length ? 'proven' : 'unproven');
      reading = this.#read(key, read, waitMs).finally(() => this.#underWay.delete(key));
      this.#underWay.set(key, reading);
    }
    return reading;
  }

  #takeTurn(lane: keyof typeof GAP_MS): number {
    const now = performance.now();
    const turn = Math.max(now, this.#nextTurn[lane]);
    if (turn - now > LONGEST_WAIT_MS) throw new BusyError('Too many lists are asked for; ask again shortly');
    this.#nextTurn[lane] = turn + GAP_MS[lane];
    return turn - now;
  }

  async #read(key: string, read: () => Promise<List | null>, waitMs: number): Promise<Kept<List>> {
    await sleep(waitMs);
    const kept = { readAt: performance.now(), list: await read() };
    this.#kept.set(key, kept);
    return kept;
  }
}

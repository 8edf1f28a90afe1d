/**
 * RETENTION closes a seller's old days: it marks them closed, after which no event changes them; moves the figures of
 * their orders to `:rest`; and last drops their keys. What is left in `:days` is what is left to do, so any run goes on
 * where another stopped.
 */

import { chunks } from '../../runtime/batcher.js';
import { messageOf } from '../../runtime/errors.js';
import { DAY_MS } from '../../runtime/events/fields.js';
import { script } from '../../runtime/redis/lua.js';
import { isOutage } from '../../runtime/redis/outage.js';
import { scanPairs } from '../../runtime/redis/scan.js';
import type { Store } from '../../runtime/redis/store.js';
import { BUCKET_NAMES, bucketKey, dayKey, isCredit, readDayKey, sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { noteMatched } from '../orders/anomalies.js';
import { FIGURES, hasSales, netFigures, type Order } from '../orders/order.js';
import { readRecord } from '../orders/record.js';
import { sellerPages } from './directory.js';
import { closeUpTo, type Gaps, isClosed, parseGaps } from './gaps.js';

const closeDays = script<number | null>(import.meta.url, 'close-days');

const FIGURES_PER_STEP = 500;
const DAYS_PER_STEP = 50;
const UNMATCHED_PER_RUN = 10_000;
const SELLERS_AT_ONCE = 20;

/** A field to delete, if it still has this value, and what it then adds to the closed days in `:rest`. */
interface Removal {
  key: string;
  field: string;
  value: string;
  figures: [name: string, added: string][];
  unmatched?: true;
}

/** One call of the script. It is either the seller's new gaps as JSON, fields to remove, or days whose keys go. */
type Step = { gaps?: string; removals?: Removal[]; days?: string[] };

export interface Closed {
  orders: number;
  days: number;
  /** Sellers whose days could not be closed, and why. */
  faults: { sellerId: string; reason: string }[];
}

/** What an order adds to its day, under the names that follow the day in `:rest`. */
export function restOf(field: string, order: Order): Removal['figures'] {
  const [lines, sign] = [netFigures(order), isCredit(field) ? -1 : 1];
  const figures: Removal['figures'] = sign > 0 && hasSales(lines) ? [['orders:', '1']] : [];
  for (const line of lines) {
    for (const figure of FIGURES)
      if (line[figure] !== 0) figures.push([`${figure}:${line.productId}`, `${sign * line[figure]}`]);
  }
  return figures;
}

/** The records of closed days, and the figures that `:rest` still has under such a day's own name. */
async function* ofClosedDays(store: Store, base: string, gaps: Gaps): AsyncGenerator<Removal> {
  for (const key of BUCKET_NAMES.map((name) => `${base}:${name}`)) {
    for await (const pairs of scanPairs(store, 'HSCAN', key)) {
      for (const [field, value] of pairs) {
        const order = readRecord(value);
        if (order.purchase && isClosed(gaps, order.purchase.day))
          yield { key, field, value, figures: restOf(field, order) };
      }
    }
  }
  const key = `${base}:rest`;
  for await (const pairs of scanPairs(store, 'HSCAN', key)) {
    for (const [field, value] of pairs) {
      const [, day, name] = /^(\d+):(.*)/s.exec(field) ?? [];
      if (day && name && isClosed(gaps, readDayKey(day)))
        yield { key, field, value, figures: [[name, value]] };
    }
  }
}

/** Refunds and cancels that came so long ago that their purchase would be refused, even if it is dated a day ahead. */
async function* staleUnmatched({ redis }: Store, base: string, cutoff: number): AsyncGenerator<Removal> {
  const before = (cutoff - 3 * DAY_MS) / 1000;
  const fields = await redis.zrangebyscore(
    `${base}:unmatched`,
    '-inf',
    before,
    'LIMIT',
    0,
    UNMATCHED_PER_RUN,
  );
  for (const field of fields) {
    const key = bucketKey(base, field);
    const value = await redis.hget(key, field);
    if (value && !readRecord(value).purchase) yield { key, field, value, figures: [], unmatched: true };
  }
}

async function* inSteps(source: AsyncIterable<Removal>): AsyncGenerator<Step> {
  let [removals, size]: [Removal[], number] = [[], 0];
  for await (const removal of source) {
    removals.push(removal);
    size += 1 + removal.figures.length;
    if (size < FIGURES_PER_STEP) continue;
    yield { removals };
    [removals, size] = [[], 0];
  }
  if (removals.length > 0) yield { removals };
}

/** The steps that a seller needs. Nothing is read for one until the one before it is done. */
async function* stepsOf(
  store: Store,
  base: string,
  stored: Gaps,
  zone: string,
  cutoff: number,
): AsyncGenerator<Step> {
  const gaps = closeUpTo(stored, zone, cutoff);
  if (gaps !== stored) yield { gaps: JSON.stringify(gaps) };
  const firstOpen = dayKey(gaps.closedBefore as number);
  const closed = await store.redis.zrangebyscore(`${base}:days`, '-inf', `(${firstOpen}`);
  yield* inSteps(staleUnmatched(store, base, cutoff));
  if (closed.length > 0) yield* inSteps(ofClosedDays(store, base, gaps));
  for (const days of chunks(closed, DAYS_PER_STEP)) yield { days };
}

/** Closes every seller's days that ended more than `retentionMs` ago, by Redis's clock. */
export async function closeOldDays(store: Store, retentionMs: number, signal?: AbortSignal): Promise<Closed> {
  const done: Closed = { orders: 0, days: 0, faults: [] };
  const cutoff = (await store.now()) - retentionMs;

  async function closeSeller(sellerId: string): Promise<void> {
    const { meta, base } = sellerKeys(store.keyspace, sellerId);
    let [zone, gaps] = await store.redis.hmget(meta, 'zone', 'gaps');
    // Until a sale fixes the zone, only a day that has ended in every zone can be closed.
    for await (const step of stepsOf(store, base, parseGaps(gaps), zone ?? 'Etc/GMT+12', cutoff)) {
      if (signal?.aborted) return;
      const orders = await closeDays(store, [meta], [base, zone ?? '', gaps ?? '', JSON.stringify(step)]);
      // The seller is locked or has changed, and the next run comes back to it.
      if (orders === null) return;
      gaps = step.gaps ?? gaps;
      done.orders += orders;
      done.days += step.days?.length ?? 0;
      const gone = step.removals
        ?.filter(({ unmatched }) => unmatched)
        .map(({ field }) => ({ sellerId, field }));
      await noteMatched(store, gone ?? []);
      await sellersChanged(store, [sellerId]);
    }
  }

  for await (const sellerIds of sellerPages(store, SELLERS_AT_ONCE)) {
    for (const [index, result] of (await Promise.allSettled(sellerIds.map(closeSeller))).entries()) {
      if (result.status === 'fulfilled') continue;
      if (isOutage(result.reason)) throw result.reason;
      done.faults.push({ sellerId: sellerIds[index] as string, reason: messageOf(result.reason) });
    }
    if (signal?.aborted) break;
  }
  return done;
}

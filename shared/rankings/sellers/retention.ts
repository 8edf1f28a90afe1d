/**
 * RETENTION closes a seller's old days: it marks them closed, after which no event changes them; moves the figures of
 * their orders to `:rest`; and last drops their keys. What is left in `:days` is what is left to do, so any run goes on
 * where another stopped.
 */
import { messageOf } from '../../runtime/errors.js';
import { DAY_MS } from '../../runtime/events/fields.js';
import { script } from '../../runtime/redis/lua.js';
import { isOutage } from '../../runtime/redis/outage.js';
import { scanPairs } from '../../runtime/redis/scan.js';
import type { Store } from '../../runtime/redis/store.js';
import { BUCKETS, bucketOf, dayKey, readDayKey, sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { noteMatched } from '../orders/anomalies.js';
import { readRecord } from '../orders/record.js';
import { closeUpTo, isClosed, parseGaps } from './gaps.js';
import { listSellers } from './sellers.js';
import { restOf } from './totals.js';

const closeDays = script<number | null>(import.meta.url, 'close-days');

const FIGURES_PER_STEP = 500;
const DAYS_PER_STEP = 50;
const SELLERS_AT_ONCE = 20;

/** A field to delete, if it still has this value, and what it then adds to the closed days in `:rest`. */
interface Entry {
  key: string;
  field: string;
  value: string;
  figures: [name: string, added: string][];
  unmatched?: true;
}

type Step = { gaps: string } | { entries: Entry[] } | { days: string[] };

export interface Closed {
  orders: number;
  days: number;
  /** Sellers whose days could not be closed, and why. */
  faults: { sellerId: string; reason: string }[];
}

/** The records, and the figures in `:rest`, of the days that are `closed`. */
async function* closedEntries(
  store: Store,
  base: string,
  closed: (day: number) => boolean,
): AsyncGenerator<Entry> {
  for (let bucket = 0; bucket < BUCKETS; bucket++) {
    const key = `${base}:orders:${bucket}`;
    for await (const pairs of scanPairs(store, 'HSCAN', key)) {
      for (const [field, value] of pairs) {
        const order = readRecord(value);
        if (!order.purchase || !closed(order.purchase.day)) continue;
        yield { key, field, value, figures: restOf(field, order).map(([name, added]) => [name, `${added}`]) };
      }
    }
  }
  const key = `${base}:rest`;
  for await (const pairs of scanPairs(store, 'HSCAN', key)) {
    for (const [field, value] of pairs) {
      const [, day, name] = /^(\d+):(.*)/s.exec(field) ?? [];
      if (day && name && closed(readDayKey(day))) yield { key, field, value, figures: [[name, value]] };
    }
  }
}

/** Refunds and cancels that came so long ago that their purchase would be refused. It may be dated a day ahead. */
async function* staleUnmatched(store: Store, base: string, cutoff: number): AsyncGenerator<Entry> {
  const before = (cutoff - 3 * DAY_MS) / 1000;
  for (const field of await store.redis.zrangebyscore(
    `${base}:unmatched`,
    '-inf',
    before,
    'LIMIT',
    0,
    10_000,
  )) {
    const key = `${base}:orders:${bucketOf(field)}`;
    const value = await store.redis.hget(key, field);
    if (value && !readRecord(value).purchase) yield { key, field, value, figures: [], unmatched: true };
  }
}

/** The steps that a seller needs. Nothing is read for one until the one before it is done. */
async function* stepsOf(
  store: Store,
  base: string,
  zone: string,
  stored: string,
  cutoff: number,
): AsyncGenerator<Step> {
  const before = parseGaps(stored);
  const gaps = closeUpTo(before, zone, cutoff);
  if (gaps !== before) yield { gaps: JSON.stringify(gaps) };
  const days = await store.redis.zrangebyscore(
    `${base}:days`,
    '-inf',
    `(${dayKey(gaps.closedBefore as number)}`,
  );
  const sources = [staleUnmatched(store, base, cutoff)];
  if (days.length > 0) sources.push(closedEntries(store, base, (day) => isClosed(gaps, day)));
  for (const source of sources) {
    let [entries, size]: [Entry[], number] = [[], 0];
    for await (const entry of source) {
      entries.push(entry);
      size += 1 + entry.figures.length;
      if (size < FIGURES_PER_STEP) continue;
      yield { entries };
      [entries, size] = [[], 0];
    }
    if (entries.length > 0) yield { entries };
  }
  while (days.length > 0) yield { days: days.splice(0, DAYS_PER_STEP) };
}

async function closeSeller(
  store: Store,
  sellerId: string,
  cutoff: number,
  done: Closed,
  signal?: AbortSignal,
): Promise<void> {
  const { meta, base } = sellerKeys(store.keyspace, sellerId);
  const [zone, gaps] = await store.redis.hmget(meta, 'zone', 'gaps');
  let expected = gaps ?? '';
  // Until a sale fixes the zone, only a day that has ended in every zone can be closed.
  for await (const step of stepsOf(store, base, zone ?? 'Etc/GMT+12', expected, cutoff)) {
    if (signal?.aborted) return;
    const orders = await closeDays(
      store,
      [meta],
      [base, JSON.stringify({ ...step, zone: zone ?? '', expected })],
    );
    // The next run comes back to a seller that is locked.
    if (orders === null) return;
    done.orders += orders;
    if ('gaps' in step) expected = step.gaps;
    if ('days' in step) done.days += step.days.length;
    if ('entries' in step) {
      await noteMatched(
        store,
        step.entries.flatMap(({ field, unmatched }) => (unmatched ? [{ sellerId, field }] : [])),
      );
    }
    await sellersChanged(store, [sellerId]);
  }
}

/** Closes every seller's days that ended more than `retentionMs` ago, by Redis's clock. */
export async function closeOldDays(store: Store, retentionMs: number, signal?: AbortSignal): Promise<Closed> {
  const done: Closed = { orders: 0, days: 0, faults: [] };
  const cutoff = (await store.now()) - retentionMs;
  for (let after: string | undefined; !signal?.aborted; ) {
    const sellerIds = await listSellers(store, after, SELLERS_AT_ONCE);
    const results = await Promise.allSettled(
      sellerIds.map((id) => closeSeller(store, id, cutoff, done, signal)),
    );
    for (const [index, result] of results.entries()) {
      if (result.status === 'fulfilled') continue;
      if (isOutage(result.reason)) throw result.reason;
      done.faults.push({ sellerId: sellerIds[index] as string, reason: messageOf(result.reason) });
    }
    after = sellerIds.at(-1);
    if (after === undefined) break;
  }
  return done;
}

import { DAY_MS } from '../../runtime/fields.js';
import type { Store } from '../../runtime/store.js';
import { fleetKeys, sellerKeys } from '../keys.js';

/** One revision of an order or credit that came with two sets of lines. */
export interface Conflict {
  sellerId: string;
  orderId?: string | undefined;
  creditId?: string | undefined;
  revision: number;
}

const CONFLICTS_KEPT = 1000;
const EXAMPLES = 5;

/** Remembers conflicts, and gives those that were not known yet. */
export async function noteConflicts(store: Store, conflicts: Conflict[], now: number): Promise<Conflict[]> {
  const key = fleetKeys(store.keyspace).conflicts;
  const added = await Promise.all(
    conflicts.map((conflict) => store.redis.zadd(key, now, JSON.stringify(conflict))),
  );
  await store.redis.zremrangebyrank(key, 0, -CONFLICTS_KEPT - 1);
  return conflicts.filter((_, index) => added[index]);
}

/** Up to the latest 1,000, newest first. */
export async function readConflicts(store: Store): Promise<Conflict[]> {
  const stored = await store.redis.zrevrange(fleetKeys(store.keyspace).conflicts, 0, -1);
  return stored.map((text) => JSON.parse(text));
}

export async function noteUnmatched(store: Store, sellerIds: string[], now: number): Promise<void> {
  if (sellerIds.length === 0) return;
  await store.redis.zadd(
    fleetKeys(store.keyspace).unmatched,
    ...sellerIds.flatMap((sellerId) => [now, sellerId]),
  );
}

export interface Unmatched {
  count: number;
  examples: { sellerId: string; orderId: string }[];
}

/** Orders that have had a refund or cancel for over a day, and no purchase. */
export async function readUnmatched(store: Store, now: number): Promise<Unmatched> {
  const { redis, keyspace } = store;
  const cutoff = (now - DAY_MS) / 1000;
  const keyOf = (sellerId: string): string => `${sellerKeys(keyspace, sellerId).base}:unmatched`;
  const counts = new Map<string, number>();
  let cursor = '0';
  do {
    const [next, entries] = await redis.zscan(fleetKeys(keyspace).unmatched, cursor, 'COUNT', 200);
    const sellerIds = entries.filter((_, index) => index % 2 === 0);
    await Promise.all(
      sellerIds.map(async (id) => counts.set(id, await redis.zcount(keyOf(id), '-inf', cutoff))),
    );
    cursor = next;
  } while (cursor !== '0');

  const result: Unmatched = { count: 0, examples: [] };
  for (const [sellerId, count] of counts) {
    result.count += count;
    const wanted = Math.min(count, EXAMPLES - result.examples.length);
    const fields =
      wanted > 0 ? await redis.zrangebyscore(keyOf(sellerId), '-inf', cutoff, 'LIMIT', 0, wanted) : [];
    result.examples.push(...fields.map((field) => ({ sellerId, orderId: field.replace(/^%%/, '%') })));
  }
  return result;
}

/** Stops looking at a seller whose refunds and cancels have all been matched or forgotten. */
export async function dropIfMatched(store: Store, sellerId: string, now: number): Promise<void> {
  const { redis, keyspace } = store;
  const { unmatched } = fleetKeys(keyspace);
  // A seller is noted just before the write, so a fresh note may have nothing behind it yet.
  const notedAt = await redis.zscore(unmatched, sellerId);
  if (notedAt === null || now - Number(notedAt) < DAY_MS) return;
  await redis.zrem(unmatched, sellerId);
  if (await redis.exists(`${sellerKeys(keyspace, sellerId).base}:unmatched`))
    await noteUnmatched(store, [sellerId], now);
}

export async function forgetAnomalies(store: Store, sellerId: string): Promise<void> {
  const { conflicts, unmatched } = fleetKeys(store.keyspace);
  const own = (await readConflicts(store)).filter((conflict) => conflict.sellerId === sellerId);
  if (own.length > 0) await store.redis.zrem(conflicts, ...own.map((conflict) => JSON.stringify(conflict)));
  await store.redis.zrem(unmatched, sellerId);
}

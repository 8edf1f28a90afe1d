/** The fleet's lists of orders that point to a fault in a producer, which `status` shows. */
import { DAY_MS } from '../../runtime/events/fields.js';
import { scanPairs } from '../../runtime/redis/scan.js';
import type { Store } from '../../runtime/redis/store.js';
import { fleetKeys, recordId, sellerKeys } from '../keys.js';

const CONFLICTS_KEPT = 1000;
const EXAMPLES = 5;

/** One revision of an order or credit that came with two sets of lines. */
export interface Conflict {
  sellerId: string;
  orderId?: string | undefined;
  creditId?: string | undefined;
  revision: number;
}

/** Remembers conflicts, and gives those that were not known yet. */
export async function noteConflicts(store: Store, conflicts: Conflict[], now: number): Promise<Conflict[]> {
  if (conflicts.length === 0) return [];
  const key = fleetKeys(store.keyspace).conflicts;
  const added = await Promise.all(conflicts.map((each) => store.redis.zadd(key, now, JSON.stringify(each))));
  await store.redis.zremrangebyrank(key, 0, -CONFLICTS_KEPT - 1);
  return conflicts.filter((_, index) => added[index]);
}

/** Up to the latest 1,000, newest first. */
export async function readConflicts(store: Store): Promise<Conflict[]> {
  const stored = await store.redis.zrevrange(fleetKeys(store.keyspace).conflicts, 0, -1);
  return stored.map((text) => JSON.parse(text));
}

/** An order by its field in the seller's buckets. It is unmatched while it has a refund or cancel, and no purchase. */
interface OrderPlace {
  sellerId: string;
  field: string;
}

const memberOf = ({ sellerId, field }: OrderPlace): string => JSON.stringify([sellerId, field]);
const sellersOwnList = (store: Store, sellerId: string): string =>
  `${sellerKeys(store.keyspace, sellerId).base}:unmatched`;

function placeOf(member: string): OrderPlace {
  const [sellerId, field] = JSON.parse(member);
  return { sellerId, field };
}

/** Call it before the write and `noteMatched` after it: a job that dies in between runs again, and corrects the list. */
export async function noteUnmatched(store: Store, orders: OrderPlace[], now: number): Promise<void> {
  if (orders.length === 0) return;
  const members = orders.flatMap((order) => [Math.ceil(now / 1000), memberOf(order)]);
  await store.redis.zadd(fleetKeys(store.keyspace).unmatched, 'NX', ...members);
}

export async function noteMatched(store: Store, orders: OrderPlace[]): Promise<void> {
  if (orders.length > 0) await store.redis.zrem(fleetKeys(store.keyspace).unmatched, orders.map(memberOf));
}

/** Copies a seller's own list of unmatched orders into the fleet's, as after a restore. */
export async function listUnmatched(store: Store, sellerId: string): Promise<void> {
  for await (const pairs of scanPairs(store, 'ZSCAN', sellersOwnList(store, sellerId))) {
    const members = pairs.flatMap(([field, second]) => [second, memberOf({ sellerId, field })]);
    await store.forceWrite('ZADD', fleetKeys(store.keyspace).unmatched, ...members);
  }
}

export interface Unmatched {
  count: number;
  examples: { sellerId: string; orderId: string }[];
}

/** Orders that have been unmatched for over a day. */
export async function readUnmatched({ redis, keyspace }: Store, now: number): Promise<Unmatched> {
  const [key, cutoff] = [fleetKeys(keyspace).unmatched, (now - DAY_MS) / 1000];
  const [count, members] = await Promise.all([
    redis.zcount(key, '-inf', cutoff),
    redis.zrangebyscore(key, '-inf', cutoff, 'LIMIT', 0, EXAMPLES),
  ]);
  const examples = members
    .map(placeOf)
    .map(({ sellerId, field }) => ({ sellerId, orderId: recordId(field).id }));
  return { count, examples };
}

/** Takes off the fleet's list the orders that their sellers' own lists lack, as when a job failed before its write. */
export async function pruneUnmatched(store: Store, now: number): Promise<void> {
  for await (const pairs of scanPairs(store, 'ZSCAN', fleetKeys(store.keyspace).unmatched)) {
    // An order that was noted in the last minute may be about to be written.
    const old = pairs
      .filter(([, second]) => Number(second) < now / 1000 - 60)
      .map(([member]) => placeOf(member));
    const scores = await Promise.all(
      old.map(({ sellerId, field }) => store.redis.zscore(sellersOwnList(store, sellerId), field)),
    );
    const stale = old.filter((_, index) => scores[index] === null);
    await noteMatched(store, stale);
  }
}

export async function forgetAnomalies(store: Store, sellerId: string): Promise<void> {
  const { conflicts, unmatched } = fleetKeys(store.keyspace);
  const own = (await readConflicts(store)).filter((conflict) => conflict.sellerId === sellerId);
  if (own.length > 0) await store.redis.zrem(conflicts, ...own.map((conflict) => JSON.stringify(conflict)));
  for await (const pairs of scanPairs(store, 'ZSCAN', unmatched)) {
    const orders = pairs.map(([member]) => placeOf(member)).filter((order) => order.sellerId === sellerId);
    await noteMatched(store, orders);
  }
}

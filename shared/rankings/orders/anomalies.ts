import { DAY_MS } from '../../runtime/events/fields.js';
import { scanPairs } from '../../runtime/redis/scan.js';
import type { Store } from '../../runtime/redis/store.js';
import { fleetKeys, recordId, sellerKeys } from '../keys.js';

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

/** An order by its field in the seller's buckets. */
interface OrderPlace {
  sellerId: string;
  field: string;
}

const memberOf = ({ sellerId, field }: OrderPlace): string => JSON.stringify([sellerId, field]);
const ownKey = (store: Store, sellerId: string): string =>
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

/** Lists a seller's unmatched orders from its own keys, as after a restore. */
export async function listUnmatched(store: Store, sellerId: string): Promise<void> {
  for await (const pairs of scanPairs(store, 'ZSCAN', ownKey(store, sellerId))) {
    const members = pairs.flatMap(([field, second]) => [second, memberOf({ sellerId, field })]);
    await store.forceWrite('ZADD', fleetKeys(store.keyspace).unmatched, ...members);
  }
}

export interface Unmatched {
  count: number;
  examples: { sellerId: string; orderId: string }[];
}

/** Orders that have had a refund or cancel for over a day, and no purchase. */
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

/** Takes off the list the orders that their sellers do not have as unmatched, as when a job failed after its note. */
export async function pruneUnmatched(store: Store, now: number): Promise<void> {
  for await (const pairs of scanPairs(store, 'ZSCAN', fleetKeys(store.keyspace).unmatched)) {
    // A fresh note may have nothing behind it yet.
    const orders = pairs
      .filter(([, second]) => Number(second) < now / 1000 - 60)
      .map(([member]) => placeOf(member));
    const held = await Promise.all(
      orders.map(({ sellerId, field }) => store.redis.zscore(ownKey(store, sellerId), field)),
    );
    await noteMatched(
      store,
      orders.filter((_, index) => held[index] === null),
    );
  }
}

export async function forgetAnomalies(store: Store, sellerId: string): Promise<void> {
  const { conflicts, differing, unmatched } = fleetKeys(store.keyspace);
  const own = (await readConflicts(store)).filter((conflict) => conflict.sellerId === sellerId);
  if (own.length > 0) await store.redis.zrem(conflicts, ...own.map((conflict) => JSON.stringify(conflict)));
  await store.redis.zrem(differing, sellerId);
  for await (const pairs of scanPairs(store, 'ZSCAN', unmatched)) {
    const orders = pairs.map(([member]) => placeOf(member));
    await noteMatched(
      store,
      orders.filter((order) => order.sellerId === sellerId),
    );
  }
}

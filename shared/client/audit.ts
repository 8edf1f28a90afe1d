import { z } from 'zod';
import {
  rezone as moveOrders,
  type Rezoned,
  uncancel as removeCancels,
  type Uncancelled,
} from '../rankings/audit/corrections.js';
import type { WorkOptions } from '../rankings/audit/seller.js';
import { type Verification, type VerifyOptions, verifySeller } from '../rankings/audit/verify.js';
import { BUCKETS, fleetKeys, sellerKeys } from '../rankings/keys.js';
import {
  type ListedOrder,
  OrderList,
  type OrderPage,
  type OrderPageQuery,
  type OrdersQuery,
  orderPageQuery,
  ordersQuery,
} from '../rankings/read/order.js';
import { InvalidInputError } from '../runtime/errors.js';
import { expecting, id, parseField, parseId, parseInput } from '../runtime/events/fields.js';
import { timeZone } from '../runtime/events/time-zone.js';
import type { Store } from '../runtime/redis/store.js';
import type { Id, Link } from './link.js';

export type { Difference } from '../rankings/audit/compare.js';
export type { CountedCredit } from '../rankings/read/order.js';
export type {
  ListedOrder,
  OrderPage,
  OrderPageQuery,
  OrdersQuery,
  Rezoned,
  Uncancelled,
  Verification,
  VerifyOptions,
  WorkOptions,
};
export type ProgressOptions = Pick<WorkOptions, 'onProgress'>;

export async function* orders(
  { store, options, read }: Link,
  sellerId: Id,
  query: OrdersQuery,
  { onProgress }: ProgressOptions,
): AsyncGenerator<ListedOrder> {
  const [seller, parsed] = [parseId('sellerId', sellerId), parseInput(ordersQuery, query)];
  const list = await read(() => OrderList.open(store, seller, parsed, options.timeZone ?? 'UTC'));
  for (let bucket = 0; bucket < BUCKETS; bucket++) {
    for (const [field, value] of await read(() => list.readBucket(bucket))) {
      const item = list.itemOf(field, value);
      if (item) yield item;
    }
    onProgress?.((bucket + 1) / BUCKETS);
  }
}

export async function orderPage(
  { store, options, read }: Link,
  sellerId: Id,
  query: OrderPageQuery,
): Promise<OrderPage> {
  const [seller, parsed] = [parseId('sellerId', sellerId), parseInput(orderPageQuery, query)];
  return read(async () => {
    const list = await OrderList.open(store, seller, parsed, options.timeZone ?? 'UTC');
    return list.page(parsed.limit, parsed.cursor);
  });
}

/** A mistyped id must not pass for a seller with nothing wrong. */
async function requireSeller({ redis, keyspace }: Store, sellerId: string): Promise<void> {
  const { meta, board } = sellerKeys(keyspace, sellerId);
  const signs = [
    redis.zscore(fleetKeys(keyspace).sellers, sellerId),
    redis.exists(meta),
    redis.exists(board),
  ];
  if ((await Promise.all(signs)).some(Boolean)) return;
  throw new InvalidInputError([
    { field: 'sellerId', message: `nothing is stored for seller ${JSON.stringify(sellerId)}` },
  ]);
}

/** Each of these works is harmless to repeat, so it also waits while a Cluster slot moves. */
function onSeller<T>(link: Link, sellerId: Id, work: (seller: string) => Promise<T>): Promise<T> {
  const seller = parseId('sellerId', sellerId);
  return link.write(() => link.read(() => requireSeller(link.store, seller).then(() => work(seller))));
}

export async function verify(link: Link, sellerId: Id, options: VerifyOptions): Promise<Verification> {
  return onSeller(link, sellerId, (seller) => verifySeller(link.store, seller, options));
}

export async function uncancel(
  link: Link,
  sellerId: Id,
  orderIds: Id[],
  options: WorkOptions,
): Promise<Uncancelled> {
  const ids = parseField('orderIds', z.array(id, expecting('a list of order ids')), orderIds);
  return onSeller(link, sellerId, (seller) => removeCancels(link.store, seller, ids, options));
}

export async function rezone(link: Link, sellerId: Id, zone: string, options: WorkOptions): Promise<Rezoned> {
  const name = parseField('timeZone', timeZone, zone);
  return onSeller(link, sellerId, (seller) => moveOrders(link.store, seller, name, options));
}

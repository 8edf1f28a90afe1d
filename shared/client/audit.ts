import { z } from 'zod';
import { type Verification, type VerifyOptions, verifySeller } from '../rankings/audit/verify.js';
import { type Rezoned, rezoneSeller, type Uncancelled, uncancelOrders } from '../rankings/corrections.js';
import { BUCKETS, fleetKeys, sellerKeys } from '../rankings/keys.js';
import { readRecord } from '../rankings/orders/record.js';
import type { ListedOrder, OrderPage, OrderPageQuery, OrdersQuery } from '../rankings/read/order.js';
import {
  asListed,
  filterOf,
  orderPageQuery,
  ordersQuery,
  readBucket,
  readOrderPage,
} from '../rankings/read/order.js';
import type { WorkOptions } from '../rankings/sellers/access.js';
import { invalidField } from '../runtime/errors.js';
import { expecting, id, parseField, parseId, parseInput } from '../runtime/events/fields.js';
import { timeZone } from '../runtime/events/time-zone.js';
import type { Store } from '../runtime/redis/store.js';
import type { Id, Link } from './link.js';

export type { Difference } from '../rankings/audit/verify.js';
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
  link: Link,
  sellerId: Id,
  query: OrdersQuery,
  { onProgress }: ProgressOptions,
): AsyncGenerator<ListedOrder> {
  const [seller, parsed] = [parseId('sellerId', sellerId), parseInput(ordersQuery, query)];
  const isWanted = await link.read(() => filterOf(link.store, seller, parsed, link.options.timeZone));
  for (let bucket = 0; bucket < BUCKETS; bucket++) {
    for (const [field, record] of await link.read(() => readBucket(link.store, seller, bucket))) {
      const order = readRecord(record);
      if (isWanted(order)) yield asListed(seller, field, order);
    }
    onProgress?.((bucket + 1) / BUCKETS);
  }
}

export async function orderPage(link: Link, sellerId: Id, query: OrderPageQuery): Promise<OrderPage> {
  const [seller, parsed] = [parseId('sellerId', sellerId), parseInput(orderPageQuery, query)];
  return link.read(() => readOrderPage(link.store, seller, parsed, link.options.timeZone));
}

/** A mistyped id must not pass for a seller with nothing wrong. */
async function requireSeller({ redis, keyspace }: Store, sellerId: string): Promise<void> {
  const { meta, leaderboard } = sellerKeys(keyspace, sellerId);
  const isListed = await redis.zscore(fleetKeys(keyspace).sellers, sellerId);
  if (isListed || (await redis.exists(meta, leaderboard))) return;
  throw invalidField('sellerId', `nothing is stored for seller ${JSON.stringify(sellerId)}`);
}

/** Each of these calls is harmless to repeat, so it also waits while a Cluster slot moves. */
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
  return onSeller(link, sellerId, (seller) => uncancelOrders(link.store, seller, ids, options));
}

export async function rezone(link: Link, sellerId: Id, zone: string, options: WorkOptions): Promise<Rezoned> {
  const name = parseField('timeZone', timeZone, zone);
  return onSeller(link, sellerId, (seller) => rezoneSeller(link.store, seller, name, options));
}

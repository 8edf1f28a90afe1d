import { BUCKETS } from '../rankings/keys.js';
import {
  type ListedOrder,
  OrderList,
  type OrderPage,
  type OrderPageQuery,
  type OrdersQuery,
  orderPageQuery,
  ordersQuery,
} from '../rankings/read/order.js';
import { parseId, parseInput } from '../runtime/events/fields.js';
import type { Id, Link } from './link.js';

export type { CountedCredit } from '../rankings/read/order.js';
export type { ListedOrder, OrderPage, OrderPageQuery, OrdersQuery };

export interface ProgressOptions {
  /** Told the share of the work that is done, from 0 to 1. */
  onProgress?(share: number): void;
}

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

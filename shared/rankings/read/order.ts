import { isoDate } from '../../runtime/events/time-zone.js';
import type { Store } from '../../runtime/redis/store.js';
import { bucketOf, recordField, sellerKeys } from '../keys.js';
import { isVoid, netFigures, type Order } from '../orders/order.js';
import { readValue } from '../orders/record.js';
import type { CountedOrder } from './queries.js';

/** All that is remembered of an order or a credit. */
export async function readStored(
  store: Store,
  sellerId: string,
  kind: 'order' | 'credit',
  id: string,
): Promise<Order | null> {
  const field = recordField(kind, id);
  const value = await store.redis.hget(
    `${sellerKeys(store.keyspace, sellerId).base}:orders:${bucketOf(field)}`,
    field,
  );
  return value === null ? null : readValue(value).order;
}

/** How an order was counted. Null if it is unknown or has been forgotten. */
export async function readOrder(
  store: Store,
  sellerId: string,
  orderId: string,
): Promise<CountedOrder | null> {
  const order = await readStored(store, sellerId, 'order', orderId);
  if (!order) return null;

  const { purchase, refunds } = order;
  const counted = netFigures(order);
  return {
    sellerId,
    orderId,
    revision: purchase?.revision ?? null,
    occurredAt: purchase ? new Date(purchase.occurredAt).toISOString() : null,
    day: purchase ? isoDate(purchase.day) : null,
    cancelled: isVoid(order),
    lines: (purchase?.lines ?? []).map(({ productId, quantity, amount }, index) => ({
      productId,
      quantity,
      amount,
      units: counted[index]?.units ?? 0,
      revenue: counted[index]?.revenue ?? 0,
    })),
    refunds: refunds.map(({ revision, ...refund }) => (revision === 0 ? refund : { ...refund, revision })),
  };
}

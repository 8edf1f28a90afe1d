import { z } from 'zod';
import { expecting, id, integer } from '../../runtime/events/fields.js';
import { isoDate } from '../../runtime/events/time-zone.js';
import { readPairs } from '../../runtime/redis/scan.js';
import type { Store } from '../../runtime/redis/store.js';
import { BUCKETS, bucketKey, recordField, recordId, sellerKeys } from '../keys.js';
import { isVoid, netFigures, type Order } from '../orders/order.js';
import { readRecord } from '../orders/record.js';
import { resolvePeriod } from './period.js';
import { attributeOf, MAX_LIMIT, productQuery } from './queries.js';

/** A page ends early once it has looked at this many orders, or holds this many lines. */
const SEEN_PER_PAGE = 20_000;
const LINES_PER_PAGE = 50_000;

const CURSOR = 'the `next` of an earlier page';

export const ordersQuery = z.object({
  period: productQuery.shape.period,
  where: productQuery.shape.where,
  product: id.optional().describe('Only those with a line of this product'),
  cancelled: productQuery.shape.includeDelisted.describe('Only those that a cancel has voided'),
});

export const orderPageQuery = ordersQuery.extend({
  limit: integer(1, MAX_LIMIT).default(100),
  cursor: z
    .string(expecting(CURSOR))
    .regex(/^([1-5]?\d|6[0-3])\.[\w-]{0,2000}$/, `must be ${CURSOR}`)
    .optional(),
});

const line = z.object({ productId: z.string(), quantity: z.number(), amount: z.number() });

export const countedOrder = z.object({
  sellerId: z.string(),
  orderId: z.string(),
  revision: z.number().nullable().describe('Null until the purchase has arrived'),
  occurredAt: z.string().nullable(),
  day: z.iso.date().nullable(),
  attributes: z.record(z.string(), z.string()).optional().describe('Left out if it has none'),
  cancelled: z.boolean(),
  lines: z
    .array(line.extend({ units: z.number(), revenue: z.number() }))
    .describe('quantity and amount as bought; units and revenue as counted'),
  refunds: z.array(
    z.object({
      refundId: z.string(),
      revision: z.number().optional().describe('Left out if 0'),
      lines: z.array(line.extend({ unpriced: z.number() })),
    }),
  ),
});

const countedCredit = countedOrder.omit({ orderId: true }).extend({ creditId: z.string() });

export const orderPage = z.object({
  items: z.array(z.union([countedOrder, countedCredit])),
  next: z.string().nullable().describe('The cursor of the next page; null at the end. A page may be short.'),
});

export type CountedOrder = z.output<typeof countedOrder>;
/** Its lines' `units` and `revenue` are negative, as they are counted. */
export type CountedCredit = z.output<typeof countedCredit>;
export type ListedOrder = CountedOrder | CountedCredit;
export type OrdersQuery = z.input<typeof ordersQuery>;
export type OrderPageQuery = z.input<typeof orderPageQuery>;
export type OrderPage = z.output<typeof orderPage>;

/** All that is stored of an order or a credit. */
export async function readStored(
  store: Store,
  sellerId: string,
  kind: 'order' | 'credit',
  id: string,
): Promise<Order | null> {
  const field = recordField(kind, id);
  const value = await store.redis.hget(bucketKey(sellerKeys(store.keyspace, sellerId).base, field), field);
  return value === null ? null : readRecord(value);
}

function asCounted(order: Order, sign: 1 | -1): Omit<CountedOrder, 'sellerId' | 'orderId'> {
  const { purchase, refunds } = order;
  const counted = netFigures(order);
  return {
    revision: purchase?.revision ?? null,
    occurredAt: purchase ? new Date(purchase.occurredAt).toISOString() : null,
    day: purchase ? isoDate(purchase.day) : null,
    ...(purchase?.attributes && { attributes: purchase.attributes }),
    cancelled: isVoid(order),
    lines: (purchase?.lines ?? []).map(({ productId, quantity, amount }, index) => ({
      productId,
      quantity,
      amount,
      units: sign * (counted[index]?.units ?? 0) || 0,
      revenue: sign * (counted[index]?.revenue ?? 0) || 0,
    })),
    refunds: refunds.map(({ revision, ...refund }) => (revision === 0 ? refund : { ...refund, revision })),
  };
}

/** How an order was counted. Null if it is unknown, or its day is closed. */
export async function readOrder(
  store: Store,
  sellerId: string,
  orderId: string,
): Promise<CountedOrder | null> {
  const order = await readStored(store, sellerId, 'order', orderId);
  return order && { sellerId, orderId, ...asCounted(order, 1) };
}

/** Gives the test of whether a query asks for an order. */
export async function filterOf(
  store: Store,
  sellerId: string,
  { period, product, cancelled, where = [] }: z.output<typeof ordersQuery>,
  defaultZone = 'UTC',
): Promise<(order: Order) => boolean> {
  const [fixed, set] = await store.redis.hmget(sellerKeys(store.keyspace, sellerId).meta, 'zone', 'wanted');
  const { span } = resolvePeriod(period, false, fixed ?? set ?? defaultZone, Date.now());
  const keys = where.map(attributeOf);
  return (order) => {
    if (cancelled && !isVoid(order)) return false;
    if (!order.purchase) return !span && product === undefined && keys.length === 0;
    const { day, occurredAt, attributes = {}, lines } = order.purchase;
    if (span && (span.since ? occurredAt < span.since : day < span.from || day > span.to)) return false;
    if (!keys.every((key) => Object.hasOwn(attributes, key) && where.includes(`${key}:${attributes[key]}`)))
      return false;
    return product === undefined || lines.some(({ productId }) => productId === product);
  };
}

/** One bucket's records, by field. */
export const readBucket = (store: Store, sellerId: string, bucket: number): Promise<Map<string, string>> =>
  readPairs(store, 'HSCAN', `${sellerKeys(store.keyspace, sellerId).base}:orders:${bucket}`);

export function asListed(sellerId: string, field: string, order: Order): ListedOrder {
  const { kind, id } = recordId(field);
  return kind === 'credit'
    ? { sellerId, creditId: id, ...asCounted(order, -1) }
    : { sellerId, orderId: id, ...asCounted(order, 1) };
}

/**
 * An order that is there throughout comes on exactly one page. A cursor names a bucket and the last field given, so it
 * means the same to every Redis process.
 */
export async function readOrderPage(
  store: Store,
  sellerId: string,
  { limit, cursor = '0.', ...query }: z.output<typeof orderPageQuery>,
  defaultZone?: string,
): Promise<OrderPage> {
  const isWanted = await filterOf(store, sellerId, query, defaultZone);
  const [first, last = ''] = cursor.split('.');
  const items: ListedOrder[] = [];
  let [after, seen, lines] = [Buffer.from(last, 'base64url').toString(), 0, 0];
  for (let bucket = Number(first); bucket < BUCKETS; bucket++, after = '') {
    const records = await readBucket(store, sellerId, bucket);
    for (const field of [...records.keys()].filter((each) => each > after).sort()) {
      if (items.length >= limit || lines >= LINES_PER_PAGE || seen++ >= SEEN_PER_PAGE)
        return { items, next: `${bucket}.${Buffer.from(after).toString('base64url')}` };
      after = field;
      const order = readRecord(records.get(field) as string);
      if (!isWanted(order)) continue;
      items.push(asListed(sellerId, field, order));
      lines += order.purchase?.lines.length ?? 0;
    }
  }
  return { items, next: null };
}

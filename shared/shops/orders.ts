/** Sets what was read against what is stored, and gives the events that make them equal. */
import { readEntry, writeEntry } from '../rankings/catalogue/entry.js';
import { delistQueue } from '../rankings/events.js';
import { sellerKeys } from '../rankings/keys.js';
import { isVoid, type Order } from '../rankings/orders/order.js';
import { readStored } from '../rankings/read/order.js';
import { type Gaps, isClosed, readGaps, refusalOf } from '../rankings/sellers/gaps.js';
import { dayIn } from '../runtime/events/time-zone.js';
import type { Context } from '../runtime/process/context.js';
import type { Store } from '../runtime/redis/store.js';
import type { OrderRead, ProductRead, Sale } from './adapter.js';
import type { Outgoing } from './reading.js';
import type { Fields } from './stored.js';

/** Equal for two sales that count the same. Names are left out, as a record has none. */
export function describeSale(
  placedAt: number,
  { lines, attributes }: Pick<Sale, 'lines' | 'attributes'>,
): string {
  const sums = new Map<string, [units: number, amount: number]>();
  for (const { productId, quantity, amount } of lines) {
    const [units, money] = sums.get(`${productId}`) ?? [0, 0];
    sums.set(`${productId}`, [units + quantity, money + (amount ?? 0)]);
  }
  const byKey = ([a]: [string, unknown], [b]: [string, unknown]): number => (a < b ? -1 : 1);
  return JSON.stringify([placedAt, [...sums].sort(byKey), Object.entries(attributes ?? {}).sort(byKey)]);
}

/** Refunds that came as events, such as from Shopify's deliveries. A net sale has them subtracted already. */
const liveRefunds = (stored: Order | null): Order['refunds'] =>
  stored?.refunds.filter(({ lines }) => lines.some(({ quantity, amount }) => quantity || amount)) ?? [];

export const latestRevision = (stored: Order | null): number =>
  Math.max(stored?.purchase?.revision ?? 0, stored?.cancelled ?? 0);

/** Whether the figures hold just this. An order from elsewhere is stated once, which makes it the reader's own. */
export function isCounted(
  { sale }: OrderRead,
  stored: Order | null,
  isOwn: (revision: number) => boolean,
): boolean {
  if (stored?.cancelled === Number.POSITIVE_INFINITY) return true;
  const counted = stored && !isVoid(stored) ? stored.purchase : undefined;
  if (!sale || !counted) return !sale && !counted;
  return (
    isOwn(counted.revision) &&
    liveRefunds(stored).length === 0 &&
    describeSale(counted.occurredAt, counted) === describeSale(Date.parse(sale.occurredAt), sale)
  );
}

/** Whether the workers would refuse a change to this order, as its day is closed or sealed. */
export function isTooOld(
  gaps: Gaps,
  zone: string,
  occurredAt: string | undefined,
  stored: Order | null,
): boolean {
  if (Object.keys(gaps).length === 0) return false;
  if (stored?.purchase && isClosed(gaps, stored.purchase.day)) return true;
  return Boolean(
    occurredAt && refusalOf(gaps, dayIn(zone, Date.parse(occurredAt)), Boolean(stored?.purchase)),
  );
}

/** The same for a purchase that a delivery states. */
export async function isSkipped(
  { store, config }: Context,
  sellerId: string,
  fields: Fields,
  { orderId, occurredAt }: { orderId: string | number; occurredAt?: string | null | undefined },
): Promise<boolean> {
  const gaps = await readGaps(store, sellerId, config.TIME_ZONE);
  const stored =
    Object.keys(gaps).length > 0 ? await readStored(store, sellerId, 'order', `${orderId}`) : null;
  return isTooOld(gaps, fields.zone ?? config.TIME_ZONE, occurredAt ?? undefined, stored);
}

export function orderEvents(
  { sellerId, orderId, sale, events = [] }: OrderRead,
  stored: Order | null,
  revision: number,
): Outgoing[] {
  if (!sale) return [{ type: 'cancel', sellerId, orderId, revision }];
  const emptied = liveRefunds(stored).map(
    ({ refundId, revision: own, lines }): Outgoing => ({
      type: 'refund',
      sellerId,
      orderId,
      refundId,
      revision: Math.max(revision, own + 1),
      lines: lines.map(({ productId }) => ({ productId, quantity: 0, amount: 0 })),
    }),
  );
  return [{ type: 'purchase', sellerId, orderId, revision, ...sale }, ...emptied, ...events];
}

/** Whether the catalogue holds just this. */
export async function isCatalogued(
  { redis, keyspace }: Store,
  { entry, listed }: ProductRead,
): Promise<boolean> {
  const { base } = sellerKeys(keyspace, entry.sellerId);
  const [stored, listing] = await Promise.all([
    redis.hget(`${base}:catalogue`, entry.productId),
    redis.hget(`${base}:listing`, entry.productId),
  ]);
  const given = writeEntry({ ...delistQueue.schemas['product.set'].parse(entry), occurredAt: 0 });
  const isListed = Number(listing) % 2 === 0;
  return (
    JSON.stringify(readEntry(stored)) === JSON.stringify(readEntry(given)) &&
    (listed ?? isListed) === isListed
  );
}

export function productEvents({ entry, listed }: ProductRead, occurredAt: string): Outgoing[] {
  const { sellerId, productId } = entry;
  const events: Outgoing[] = [{ ...entry, occurredAt }];
  if (listed !== undefined)
    events.push({ type: listed ? 'relist' : 'delist', sellerId, productId, occurredAt });
  return events;
}

/** An operator's corrections: `uncancel` and `rezone`. */
import { ConflictError } from '../../runtime/errors.js';
import { DAY_MS } from '../../runtime/events/fields.js';
import { dayIn, isoDate } from '../../runtime/events/time-zone.js';
import type { Store } from '../../runtime/redis/store.js';
import { bucketOf, recordField, sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { noteMatched } from '../orders/anomalies.js';
import type { Order } from '../orders/order.js';
import { readRecord, writeRecord } from '../orders/record.js';
import { type Gaps, isClosed, parseGaps } from '../sellers/gaps.js';
import { holding } from '../sellers/hold.js';
import { noteFinished, noteUnfinished } from '../sellers/unfinished.js';
import { replaceOrders } from '../write/writer.js';
import { readSound } from './recount.js';
import { BUCKET_NAMES, type Edit, type SellerAccess, type WorkOptions, withLock } from './seller.js';
import { rebuild, verifySeller } from './verify.js';

const ORDERS_PER_LOCK = 500;
const BYTES_PER_STEP = 10_000;

export interface Uncancelled {
  /** The orders whose cancel was removed. */
  uncancelled: string[];
  notCancelled: string[];
  /** Never seen, or on a day that is closed. */
  unknown: string[];
}

async function uncancelSome(
  store: Store,
  sellerId: string,
  token: string,
  orderIds: string[],
  result: Uncancelled,
): Promise<void> {
  const { base, meta } = sellerKeys(store.keyspace, sellerId);
  const gaps = parseGaps(await store.redis.hget(meta, 'gaps'));
  const fields = orderIds.map((orderId) => recordField('order', orderId));
  const records = await Promise.all(
    fields.map((field) => store.redis.hget(`${base}:orders:${bucketOf(field)}`, field)),
  );
  const changes = fields.flatMap((field, index) => {
    const stored = records[index] ?? '';
    const order = readRecord(stored);
    const isGone = !stored || (order.purchase && isClosed(gaps, order.purchase.day));
    const outcome = isGone ? 'unknown' : order.cancelled === undefined ? 'notCancelled' : 'uncancelled';
    result[outcome].push(orderIds[index] as string);
    return outcome === 'uncancelled' ? [{ field, stored, after: { ...order, cancelled: undefined } }] : [];
  });
  for (let [from, to, bytes] = [0, 1, 0]; to <= changes.length; to++) {
    bytes += changes[to - 1]?.stored.length ?? 0;
    if (bytes < BYTES_PER_STEP && to < changes.length) continue;
    await store.read(() => replaceOrders(store, sellerId, token, changes.slice(from, to)));
    [from, bytes] = [to, 0];
  }
  // Of these, the cancel was all that was known.
  const emptied = changes.filter(({ after }) => writeRecord(after) === '');
  await noteMatched(
    store,
    emptied.map(({ field }) => ({ sellerId, field })),
  );
}

/** Removes the orders' cancels, final ones too. */
export async function uncancel(
  store: Store,
  sellerId: string,
  orderIds: string[],
  options: WorkOptions = {},
): Promise<Uncancelled> {
  const result: Uncancelled = { uncancelled: [], notCancelled: [], unknown: [] };
  const distinct = [...new Set(orderIds)];
  for (let from = 0; from < distinct.length; from += ORDERS_PER_LOCK) {
    options.signal?.throwIfAborted();
    const some = distinct.slice(from, from + ORDERS_PER_LOCK);
    await holding(store, sellerId, (token) => uncancelSome(store, sellerId, token, some, result));
    await sellersChanged(store, [sellerId]);
    options.onProgress?.((from + some.length) / distinct.length);
  }
  return result;
}

/** The same object if the order is on its day already. */
export function inZone(order: Order, zone: string): Order {
  const { purchase } = order;
  const day = purchase && dayIn(zone, purchase.occurredAt);
  return purchase && day !== purchase.day
    ? { ...order, purchase: { ...purchase, day: day as number } }
    : order;
}

/** Replaces each of a locked seller's records by what `change` gives. A `rebuild` must follow. */
export async function rewriteOrders(seller: SellerAccess, change: (order: Order) => Order): Promise<number> {
  let [count, edits]: [number, Edit[]] = [0, []];
  for await (const { name, pairs } of seller.read(BUCKET_NAMES)) {
    for (const [field, record] of pairs) {
      const before = readSound(record);
      const after = before && change(before);
      if (!after || after === before) continue;
      edits.push(['HSET', seller.key(name), field, writeRecord(after)]);
      count++;
    }
    if (edits.length >= 500) await seller.edit(edits.splice(0));
  }
  await seller.edit(edits);
  return count;
}

export interface Rezoned {
  timeZone: string;
  /** The orders and credits that this run put on another day. */
  moved: number;
  /** The days that had to be closed, since the new zone gives them hours whose orders are gone. */
  closedDays?: string[];
}

/** The gaps after a change of zone. Orders that are gone cannot be moved, so no open day may get any of their hours. */
function gapsAfter(gaps: Gaps, from: string, to: string): Gaps {
  const { closedBefore = -Infinity, sealed = [], closed = [] } = gaps;
  const [first, ...more] = [...closed, ...sealed].filter((day) => day >= closedBefore).sort((a, b) => a - b);
  const refusal = (why: string): Error => new ConflictError(`The zone cannot be changed: ${why}`);
  if (first !== undefined) {
    const days = `${isoDate(first)}${more.length > 0 ? ` and ${more.length} more are` : ' is'}`;
    throw refusal(`${days} sealed, and forgotten orders cannot be moved`);
  }
  if (gaps.closedBefore === undefined) return gaps;
  // Every zone's midnight falls on a quarter of an hour.
  let opensAt = (closedBefore - 1) * DAY_MS;
  while (dayIn(from, opensAt) < closedBefore) opensAt += 900_000;
  const firstOpen = dayIn(to, opensAt - 1) + 1;
  if (firstOpen > dayIn(to, Date.now())) throw refusal('today would get hours that RETENTION has closed');
  return { ...gaps, closedBefore: Math.max(closedBefore, firstOpen) };
}

/**
 * The zone changes first, so events that come after an interruption are counted on their right days. `filling` marks
 * the figures as incomplete until a run has reached its end.
 */
export async function rezone(
  store: Store,
  sellerId: string,
  zone: string,
  options: WorkOptions = {},
): Promise<Rezoned> {
  const { meta } = sellerKeys(store.keyspace, sellerId);
  // The rebuild would hide any damage, and spread that of the orders.
  if (!(await store.redis.hexists(meta, 'filling'))) {
    const { differences } = await verifySeller(store, sellerId, { signal: options.signal });
    if (differences.some(({ key, member }) => key !== meta || member !== 'zone'))
      throw new ConflictError(
        "The zone cannot be changed: the seller's figures differ; see `ordertally verify`",
      );
  }
  return withLock(store, sellerId, options, async (seller) => {
    const [fixed, stored] = await store.redis.hmget(meta, 'zone', 'gaps');
    const before = parseGaps(stored);
    const gaps = fixed === zone || !fixed ? before : gapsAfter(before, fixed, zone);
    const fields = ['wanted', zone, 'filling', 'rezone'];
    if (fixed || (await store.redis.exists(seller.key('days')))) fields.push('zone', zone);
    if (gaps !== before) fields.push('gaps', JSON.stringify(gaps));
    await noteUnfinished(store, [sellerId]);
    await seller.edit([['HSET', meta, ...fields]]);
    await sellersChanged(store, [sellerId]);

    const moved = await rewriteOrders(seller, (order) => inZone(order, zone));
    await rebuild(seller);
    await seller.edit([['HDEL', meta, 'filling']]);
    await sellersChanged(store, [sellerId]);
    await noteFinished(store, [sellerId]);
    const [from = 0, to = 0] = [before.closedBefore, gaps.closedBefore];
    const closedDays = Array.from({ length: to - from }, (_, n) => isoDate(from + n));
    return { timeZone: zone, moved, ...(to > from && { closedDays }) };
  });
}

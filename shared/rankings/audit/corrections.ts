/** An operator's corrections. They go through the write script, so each order changes together with its figures. */
import { ConflictError, OrdertallyError } from '../../runtime/errors.js';
import { dayIn, isoDate } from '../../runtime/events/time-zone.js';
import type { Store } from '../../runtime/redis/store.js';
import { BUCKETS, bucketOf, dayKey, recordField } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { noteMatched } from '../orders/anomalies.js';
import type { Order } from '../orders/order.js';
import { readValue, writeRecord } from '../orders/record.js';
import { holdLost } from '../sellers/hold.js';
import { readDays, readSealedDays } from '../sellers/stored.js';
import { TOTALS } from '../sellers/totals.js';
import { noteFinished, noteUnfinished } from '../sellers/unfinished.js';
import { effectsOf } from '../write/draft.js';
import { type Change, writeParts } from '../write/wire.js';
import { type Edit, type HeldSeller, type WorkOptions, withHeld } from './held.js';
import { readEntry, signOf } from './recount.js';

const EFFECTS_PER_STEP = 400;
const ORDERS_PER_HOLD = 500;

function changeOf(field: string, value: string, before: Order, after: Order): Change {
  return {
    bucket: `${bucketOf(field)}`,
    field,
    expected: value.slice(value.indexOf(' ') + 1),
    record: writeRecord(after),
    firstDay: '',
    day: after.purchase ? dayKey(after.purchase.day) : '',
    effects: effectsOf(before, after, signOf(field), undefined),
  };
}

async function rewrite(seller: HeldSeller, zone: string, all: Change[]): Promise<void> {
  const { store, sellerId, token, options } = seller;
  for (let next = 0; next < all.length; ) {
    options.signal?.throwIfAborted();
    const from = next;
    for (let size = 0; next < all.length && size < EFFECTS_PER_STEP; )
      size += all[next++]?.effects.length || 1;
    const part = { sellerId, zone, registered: true, changes: all.slice(from, next) };
    const [reply] = await writeParts(store, [part], { defaultZone: zone, holder: token }, Date.now());
    if (reply?.held) throw holdLost(sellerId);
    if (reply?.error) throw new OrdertallyError(`${reply.error}; see \`ordertally verify\``);
    if (reply?.zone || Object.values(reply?.verdicts ?? {}).some((verdict) => verdict !== 'repeat'))
      throw new ConflictError('An order changed while the seller was locked; try again');
  }
}

export interface Uncancelled {
  /** The orders whose cancel was removed. */
  uncancelled: string[];
  notCancelled: string[];
  /** Never seen, or forgotten. */
  unknown: string[];
}

async function uncancelSome(seller: HeldSeller, orderIds: string[], result: Uncancelled): Promise<void> {
  const { store, sellerId, keys } = seller;
  const fields = orderIds.map((orderId) => recordField('order', orderId));
  const bucketKey = (field: string): string => seller.key(`orders:${bucketOf(field)}`);
  const values = await Promise.all(fields.map((field) => store.redis.hget(bucketKey(field), field)));
  const changes = fields.flatMap((field, index) => {
    const value = values[index];
    const order = value ? readValue(value).order : undefined;
    const outcome = !order ? 'unknown' : order.cancelled === undefined ? 'notCancelled' : 'uncancelled';
    result[outcome].push(orderIds[index] as string);
    if (!value || order?.cancelled === undefined) return [];
    return [changeOf(field, value, order, { ...order, cancelled: undefined })];
  });
  const [fixed, wanted] = await store.redis.hmget(keys.meta, 'zone', 'wanted');
  await rewrite(
    seller,
    fixed ?? wanted ?? 'UTC',
    changes.filter(({ record }) => record),
  );

  // Of these, the cancel was all that was known.
  const emptied = changes.filter(({ record }) => !record).map(({ field }) => ({ sellerId, field }));
  if (emptied.length === 0) return;
  await seller.edit(
    emptied.flatMap(({ field }): Edit[] => [
      ['ZREM', seller.key('unmatched'), field],
      ['HDEL', bucketKey(field), field],
    ]),
  );
  await noteMatched(store, emptied);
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
  for (let from = 0; from < distinct.length; from += ORDERS_PER_HOLD) {
    const some = distinct.slice(from, from + ORDERS_PER_HOLD);
    await withHeld(store, sellerId, options, (seller) => uncancelSome(seller, some, result));
    await sellersChanged(store, [sellerId]);
    options.onProgress?.((from + some.length) / distinct.length);
  }
  return result;
}

/** Moves every order that is not on its day. Gives their number, and the days that orders are or were dated on. */
async function moveOrders(seller: HeldSeller, zone: string): Promise<{ moved: number; dated: Set<number> }> {
  const pass = { moved: 0, dated: new Set<number>() };
  for await (const { bucket, entries, wrongType, key } of seller.buckets()) {
    const damaged = (): Error => new OrdertallyError(`${key} is damaged; see \`ordertally verify\``);
    if (wrongType) throw damaged();
    const changes: Change[] = [];
    for (const [field, value] of entries) {
      const { order } = readEntry(bucket, field, value) ?? {};
      if (!order) throw damaged();
      if (!order.purchase) continue;
      const day = dayIn(zone, order.purchase.occurredAt);
      for (const each of [day, ...order.otherDays]) pass.dated.add(each);
      if (day !== order.purchase.day)
        changes.push(changeOf(field, value, order, { ...order, purchase: { ...order.purchase, day } }));
    }
    await rewrite(seller, zone, changes);
    pass.moved += changes.length;
    if (pass.moved > 0) seller.options.onProgress?.((bucket + 1) / BUCKETS);
  }
  return pass;
}

export interface Rezoned {
  timeZone: string;
  /** The orders and credits that this run put on another day. */
  moved: number;
}

/**
 * The zone changes first, so events that come after an interruption are counted on their right days. Each record
 * names the day that it is counted on, so a second run finds what the first has left.
 */
export function rezone(
  store: Store,
  sellerId: string,
  zone: string,
  options: WorkOptions = {},
): Promise<Rezoned> {
  return withHeld(store, sellerId, options, async (seller) => {
    const { meta } = seller.keys;
    const [first, ...more] = await readSealedDays(store, sellerId);
    if (first !== undefined) {
      const days = `${isoDate(first)}${more.length > 0 ? ` and ${more.length} more are` : ' is'}`;
      throw new ConflictError(
        `The zone cannot be changed: ${days} sealed, and forgotten orders cannot be moved`,
      );
    }
    const sold = (await store.redis.hexists(meta, 'zone')) || (await readDays(store, sellerId)).length > 0;
    await noteUnfinished(store, [sellerId]);
    await seller.edit([['HSET', meta, 'wanted', zone, ...(sold ? ['zone', zone, 'filling', 'rezone'] : [])]]);
    await sellersChanged(store, [sellerId]);

    let [moved, pass] = [0, await moveOrders(seller, zone)];
    // Until a pass finds nothing, since a failover may lose the last steps.
    for (; pass.moved > 0; pass = await moveOrders(seller, zone)) moved += pass.moved;
    const emptied = (await readDays(store, sellerId)).filter((day) => !pass.dated.has(day)).map(dayKey);
    await seller.edit([
      ...emptied.flatMap((day): Edit[] => [
        ['ZREM', seller.key('days'), day],
        ['HDEL', seller.key('totals'), ...TOTALS.map((name) => `${day}:${name}`)],
      ]),
      ['HDEL', meta, 'filling'],
    ]);
    await sellersChanged(store, [sellerId]);
    await noteFinished(store, [sellerId]);
    return { timeZone: zone, moved };
  });
}

/** An operator's corrections: `uncancel` and `rezone`. */

import { chunks } from '../runtime/batcher.js';
import { ConflictError, OrdertallyError } from '../runtime/errors.js';
import { DAY_MS } from '../runtime/events/fields.js';
import { dayIn, isoDate } from '../runtime/events/time-zone.js';
import type { Store } from '../runtime/redis/store.js';
import { moveOrders, rebuild } from './audit/rebuild.js';
import { verifySeller } from './audit/verify.js';
import { bucketKey, recordField, sellerKeys } from './keys.js';
import { sellersChanged } from './market/changes.js';
import { noteMatched } from './orders/anomalies.js';
import { readRecord } from './orders/record.js';
import { lockLost, type SellerAccess, type WorkOptions, withLock } from './sellers/access.js';
import { noteFinished, noteUnfinished } from './sellers/directory.js';
import { type Gaps, isClosed, parseGaps } from './sellers/gaps.js';
import { type Change, changeOf, settingsOf, writeParts } from './write/call.js';

const ORDERS_PER_LOCK = 500;
const BYTES_PER_WRITE = 10_000;

export interface Uncancelled {
  /** The orders whose cancel was removed. */
  uncancelled: string[];
  notCancelled: string[];
  /** Never seen, or on a day that is closed. */
  unknown: string[];
}

/** Removes the orders' cancels, final ones too. */
export async function uncancelOrders(
  store: Store,
  sellerId: string,
  orderIds: string[],
  { signal, onProgress }: WorkOptions = {},
): Promise<Uncancelled> {
  const result: Uncancelled = { uncancelled: [], notCancelled: [], unknown: [] };
  const distinct = new Set(orderIds);
  let done = 0;
  for (const some of chunks(distinct, ORDERS_PER_LOCK)) {
    signal?.throwIfAborted();
    await withLock(store, sellerId, (seller) => uncancelSome(seller, some, result));
    await sellersChanged(store, [sellerId]);
    done += some.length;
    onProgress?.(done / distinct.size);
  }
  return result;
}

async function uncancelSome(seller: SellerAccess, orderIds: string[], result: Uncancelled): Promise<void> {
  const { store, sellerId, keys } = seller;
  const gaps = parseGaps(await store.redis.hget(keys.meta, 'gaps'));
  const fields = orderIds.map((orderId) => recordField('order', orderId));
  const records = await Promise.all(
    fields.map((field) => store.redis.hget(bucketKey(keys.base, field), field)),
  );
  const changes = fields.flatMap((field, index) => {
    const stored = records[index] ?? '';
    const order = readRecord(stored);
    const isGone = !stored || (order.purchase && isClosed(gaps, order.purchase.day));
    const outcome = isGone ? 'unknown' : order.cancelled === undefined ? 'notCancelled' : 'uncancelled';
    result[outcome].push(orderIds[index] as string);
    return outcome === 'uncancelled'
      ? [changeOf(field, stored, order, { ...order, cancelled: undefined })]
      : [];
  });
  for (const some of chunks(changes, BYTES_PER_WRITE, ({ expected }) => expected.length))
    await store.read(() => writeChanges(seller, some));
  // An order of which only the cancel was known is gone now.
  const removed = changes.filter(({ record }) => record === '').map(({ field }) => ({ sellerId, field }));
  await noteMatched(store, removed);
}

async function writeChanges({ store, sellerId, token }: SellerAccess, changes: Change[]): Promise<void> {
  // Any zone will do: the script does not check the settings of the lock's holder, and each record has its day already.
  const settings = settingsOf({ zone: 'UTC' });
  const part = { sellerId, settings, currency: undefined, gaps: settings.gaps, registered: true, changes };
  const [reply] = await writeParts(store, [part], { defaultZone: settings.zone }, token);
  if (reply?.locked) throw lockLost(sellerId);
  const [fault] = Object.values(reply?.skipped ?? {}).filter((reason) => reason !== 'repeat');
  const error = reply?.error ?? fault?.error;
  if (error) throw new OrdertallyError(error);
  if (fault) throw new ConflictError('An order changed while the seller was locked; try again');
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
export async function rezoneSeller(
  store: Store,
  sellerId: string,
  zone: string,
  options: WorkOptions = {},
): Promise<Rezoned> {
  const { meta } = sellerKeys(store.keyspace, sellerId);
  // The rebuild would hide damage to the figures, and copy damage to the orders into them.
  if (!(await store.redis.hexists(meta, 'filling'))) {
    const { differences } = await verifySeller(store, sellerId, { signal: options.signal });
    if (differences.some(({ key, member }) => key !== meta || member !== 'zone'))
      throw new ConflictError(
        "The zone cannot be changed: the seller's figures differ; see `ordertally verify`",
      );
  }
  async function move(seller: SellerAccess): Promise<Rezoned> {
    const [fixed, stored] = await store.redis.hmget(meta, 'zone', 'gaps');
    const before = parseGaps(stored);
    const gaps = fixed === zone || !fixed ? before : gapsAfter(before, fixed, zone);
    const fields = ['wanted', zone, 'filling', 'rezone'];
    if (fixed || (await store.redis.exists(seller.key('days')))) fields.push('zone', zone);
    if (gaps !== before) fields.push('gaps', JSON.stringify(gaps));
    await noteUnfinished(store, [sellerId]);
    await seller.edit([['HSET', meta, ...fields]]);
    await sellersChanged(store, [sellerId]);

    const moved = await moveOrders(seller, zone);
    await rebuild(seller);
    await seller.edit([['HDEL', meta, 'filling']]);
    await sellersChanged(store, [sellerId]);
    await noteFinished(store, [sellerId]);
    const [from = 0, to = 0] = [before.closedBefore, gaps.closedBefore];
    const closedDays = Array.from({ length: to - from }, (_, n) => isoDate(from + n));
    return { timeZone: zone, moved, ...(to > from && { closedDays }) };
  }
  return withLock(store, sellerId, move, options);
}

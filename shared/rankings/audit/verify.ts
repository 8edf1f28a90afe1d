/** `verify`, as a person asks for it and as the scheduler runs it. */
import { DAY_MS } from '../../runtime/events/fields.js';
import { isoDate } from '../../runtime/events/time-zone.js';
import { readLoss } from '../../runtime/redis/loss.js';
import type { Store } from '../../runtime/redis/store.js';
import { fleetKeys, sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { listUnmatched } from '../orders/anomalies.js';
import { LostTrack, SellerAccess, type WorkOptions, withLock } from '../sellers/access.js';
import { isClosed, parseGaps } from '../sellers/gaps.js';
import { type Compared, compare, type Finding } from './compare.js';
import { applyFixes } from './rebuild.js';

/** A new or upgraded fleet has other work to do before the scheduler's first verify. */
const FIRST_AFTER_MS = 60_000;

export interface VerifyOptions extends WorkOptions {
  /** Fixes the differences whose right value is known. The seller's events wait meanwhile. */
  repair?: boolean;
}

export interface Difference extends Omit<Finding, 'fix'> {
  /** Whether a repair can tell the right value. */
  repairable: boolean;
  repaired: boolean;
}

export interface Verification {
  sellerId: string;
  /** The orders and credits that were recounted. */
  orders: number;
  differences: Difference[];
  /** Days whose orders are gone. What those added is kept as sums, which the recount has to trust. */
  uncheckable: {
    sealedDays: string[];
    /** Closed days, other than those before `closedBefore`. */
    droppedDays: string[];
    /** RETENTION has closed every earlier day. */
    closedBefore?: string;
  };
  /** Redis is known to have lost data, so figures may agree with the orders and still lack some. */
  incomplete?: 'loss';
}

/** Compares a seller's figures with a recount of its orders. It takes the lock only to repair, or if it must. */
export async function verifySeller(
  store: Store,
  sellerId: string,
  options: VerifyOptions = {},
): Promise<Verification> {
  const compared =
    (await checkSettings(store, sellerId)) ??
    (options.repair ? undefined : await compareUnlocked(store, sellerId, options)) ??
    (await withLock(store, sellerId, options.repair ? repair : compare, options));
  return conclude(store, sellerId, compared);
}

/**
 * Verifies the next seller in order of id, if one is due. It never takes the lock, so no event waits, and a seller that
 * cannot be verified without it loses its turn. One that differs is listed until it verifies.
 */
export async function verifyNext(
  store: Store,
  perDay: number,
  now: number,
  signal?: AbortSignal,
): Promise<Verification | undefined> {
  const { redis } = store;
  const { sellers, rounds, differing } = fleetKeys(store.keyspace);
  const count = await redis.zcard(sellers);
  if (perDay === 0 || count === 0) return undefined;
  const [at, turn] = await redis.hmget(rounds, 'at', 'turn');
  const pauseMs = Math.min(DAY_MS / perDay, turn ? Infinity : FIRST_AFTER_MS);
  if (at && now - Number(at) < pauseMs) return undefined;

  // The turn is noted first, so that a seller that cannot be verified delays no other.
  await store.forceWrite('HSET', rounds, 'at', now, ...(at ? ['turn', Number(turn) + 1] : []));
  const position = `${Number(turn) % count}`;
  const [sellerId] = at ? await redis.zrange(sellers, position, position) : [];
  if (sellerId === undefined) return undefined;
  const compared =
    (await checkSettings(store, sellerId)) ?? (await compareUnlocked(store, sellerId, { signal }));
  if (compared?.findings.length) {
    await store.forceWrite('ZADD', differing, 0, sellerId);
    // It may have been purged meanwhile.
    if (!(await redis.zscore(sellers, sellerId))) await redis.zrem(differing, sellerId);
  }
  return compared && conclude(store, sellerId, compared);
}

/** Whether its migration is unfinished or was lost. Then `:rest` may lack the orders that format 1 forgot. */
export async function isUnmigrated({ redis, keyspace }: Store, sellerId: string): Promise<boolean> {
  const { meta, base } = sellerKeys(keyspace, sellerId);
  const fields = await redis.hmget(meta, 'migrating', 'counted');
  return fields.some((field) => field !== null) || (await redis.exists(`${base}:sealed`)) === 1;
}

/** Gives the fault, if the seller's settings are too damaged for it to be locked or compared. */
async function checkSettings(store: Store, sellerId: string): Promise<Compared | undefined> {
  const { meta: key } = sellerKeys(store.keyspace, sellerId);
  const fault = (member: string | null, found: string | null, expected: string): Compared => {
    const what = 'settings, without which nothing can be checked';
    return { orders: 0, gaps: {}, safeToRepair: false, findings: [{ what, key, member, found, expected }] };
  };
  const type = await store.redis.type(key);
  if (type !== 'hash' && type !== 'none') return fault(null, `a ${type}`, 'a hash');
  if (await isUnmigrated(store, sellerId)) return fault(null, 'an unfinished migration', 'format 2');
  const gaps = await store.redis.hget(key, 'gaps');
  try {
    isClosed(parseGaps(gaps), 0);
  } catch {
    return fault('gaps', gaps, 'JSON');
  }
}

/** Undefined if it lost track of the seller's changes, or if the seller is locked or being verified already. */
async function compareUnlocked(
  store: Store,
  sellerId: string,
  options: WorkOptions,
): Promise<Compared | undefined> {
  const seller = new SellerAccess(store, sellerId, '', options);
  try {
    const compared = await compare(seller);
    await store.read(() => store.redis.unlink(seller.key('verifying')));
    return compared;
  } catch (error) {
    if (error instanceof LostTrack) return undefined;
    throw error;
  }
}

/** A difference counts as repaired only if a second comparison does not find it. */
async function repair(seller: SellerAccess): Promise<Compared> {
  const first = await compare(seller);
  if (!first.findings.some(({ fix }) => fix)) return first;
  await applyFixes(seller, first.findings);
  await listUnmatched(seller.store, seller.sellerId);
  await sellersChanged(seller.store, [seller.sellerId]);
  const { findings: left } = await compare(seller);
  const placeOf = ({ key, member }: Finding): string => JSON.stringify([key, member]);
  const places = new Set(left.map(placeOf));
  const gone = first.findings.filter((finding) => !places.has(placeOf(finding)));
  return { ...first, findings: [...gone.map((finding) => ({ ...finding, repaired: true })), ...left] };
}

async function conclude(
  store: Store,
  sellerId: string,
  { orders, gaps, findings }: Compared,
): Promise<Verification> {
  const differences = findings.map(({ fix, repaired = false, ...rest }) => ({
    ...rest,
    repairable: !!fix,
    repaired,
  }));
  if (differences.every(({ repaired }) => repaired))
    await store.redis.zrem(fleetKeys(store.keyspace).differing, sellerId);
  const { sealed = [], closed = [], closedBefore } = gaps;
  return {
    sellerId,
    orders,
    differences,
    uncheckable: {
      sealedDays: sealed.filter((day) => !isClosed(gaps, day)).map(isoDate),
      droppedDays: closed.map(isoDate),
      ...(closedBefore !== undefined && { closedBefore: isoDate(closedBefore) }),
    },
    ...((await readLoss(store)) !== null && { incomplete: 'loss' }),
  };
}

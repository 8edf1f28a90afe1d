import { isoDate } from '../../runtime/events/time-zone.js';
import { readLoss } from '../../runtime/redis/loss.js';
import type { Store } from '../../runtime/redis/store.js';
import { fleetKeys, sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { listUnmatched, noteMatched } from '../orders/anomalies.js';
import { type Gaps, isClosed, parseGaps } from '../sellers/gaps.js';
import { Comparison, type Difference, type Finding } from './compare.js';
import { LostTrack, SellerAccess, type WorkOptions, withLock } from './seller.js';

export interface VerifyOptions extends WorkOptions {
  /** Fixes the differences whose right value is known. The seller's events wait meanwhile. */
  repair?: boolean;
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

interface Checked {
  orders: number;
  gaps: Gaps;
  findings: (Finding & { repaired?: true })[];
}

async function check(seller: SellerAccess): Promise<Checked & { trusted: boolean }> {
  const comparison = new Comparison(seller);
  const findings: Finding[] = [];
  for await (const batch of comparison.run()) for (const finding of batch) findings.push(finding);
  if (!comparison.trusted) for (const finding of findings) finding.fix = undefined;
  return {
    orders: comparison.recount.records,
    gaps: comparison.recount.gaps,
    findings,
    trusted: comparison.trusted,
  };
}

async function applyFixes(seller: SellerAccess, findings: Finding[]): Promise<void> {
  const { store, sellerId } = seller;
  const fixes = findings.flatMap(({ fix }) => (fix ? [fix] : []));
  await seller.edit(fixes);
  const matched = fixes.filter(([command, key]) => command === 'ZREM' && key === seller.key('unmatched'));
  await noteMatched(
    store,
    matched.map(([, , field = '']) => ({ sellerId, field })),
  );
}

/** Makes all that follows from a locked seller's orders equal to their recount. */
export async function rebuild(seller: SellerAccess): Promise<void> {
  for await (const findings of new Comparison(seller).run()) await applyFixes(seller, findings);
  await listUnmatched(seller.store, seller.sellerId);
}

/** A difference counts as repaired only if a second check does not find it. */
async function repair(seller: SellerAccess): Promise<Checked> {
  const first = await check(seller);
  if (!first.findings.some(({ fix }) => fix)) return first;
  await applyFixes(seller, first.findings);
  await listUnmatched(seller.store, seller.sellerId);
  await sellersChanged(seller.store, [seller.sellerId]);
  const { findings: left } = await check(seller);
  const place = ({ key, member }: Finding): string => JSON.stringify([key, member]);
  const places = new Set(left.map(place));
  const gone = first.findings.filter((finding) => !places.has(place(finding)));
  return {
    ...first,
    findings: [...gone.map((finding) => ({ ...finding, repaired: true as const })), ...left],
  };
}

/** Undefined if it lost track of the seller's changes, or if the seller is locked or being verified already. */
async function checkLive(store: Store, sellerId: string, options: WorkOptions): Promise<Checked | undefined> {
  const seller = new SellerAccess(store, sellerId, options);
  try {
    const checked = await check(seller);
    await seller.stopFollowing();
    return checked;
  } catch (error) {
    if (error instanceof LostTrack) return undefined;
    throw error;
  }
}

/** Whether its migration is unfinished or was lost. Then `:rest` may lack the orders that format 1 forgot. */
export async function isUnmigrated({ redis, keyspace }: Store, sellerId: string): Promise<boolean> {
  const { meta, base } = sellerKeys(keyspace, sellerId);
  const signs = [...(await redis.hmget(meta, 'migrating', 'counted')), await redis.exists(`${base}:sealed`)];
  return signs.some((sign) => sign !== null && sign !== 0);
}

/** Whether a rebuild of a locked seller would keep all its sales. */
export const canRebuild = async (seller: SellerAccess): Promise<boolean> => (await check(seller)).trusted;

/** Without its settings a seller can be neither locked nor checked. */
async function checkSettings(store: Store, sellerId: string): Promise<Checked | undefined> {
  const { meta: key } = sellerKeys(store.keyspace, sellerId);
  const fault = (member: string | null, found: string | null, expected: string): Checked => ({
    orders: 0,
    gaps: {},
    findings: [{ what: 'settings, without which nothing can be checked', key, member, found, expected }],
  });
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

async function conclude(
  store: Store,
  sellerId: string,
  { orders, gaps, findings }: Checked,
): Promise<Verification> {
  const differences = findings.map(({ fix, repaired = false, ...rest }) => ({
    ...rest,
    repairable: Boolean(fix),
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

/** Compares a seller's figures with a recount of its orders. It takes the lock only to repair, or if it must. */
export async function verifySeller(
  store: Store,
  sellerId: string,
  options: VerifyOptions = {},
): Promise<Verification> {
  const checked =
    (await checkSettings(store, sellerId)) ??
    (options.repair ? undefined : await checkLive(store, sellerId, options)) ??
    (await withLock(store, sellerId, options, options.repair ? repair : check));
  return conclude(store, sellerId, checked);
}

/** Never takes the lock, so no event waits. Undefined if it could not do without. */
export async function verifyLive(
  store: Store,
  sellerId: string,
  options: WorkOptions,
): Promise<Verification | undefined> {
  const checked = (await checkSettings(store, sellerId)) ?? (await checkLive(store, sellerId, options));
  return checked && conclude(store, sellerId, checked);
}

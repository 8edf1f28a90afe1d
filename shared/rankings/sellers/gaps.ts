import { dayIn } from '../../runtime/events/time-zone.js';
import type { Store } from '../../runtime/redis/store.js';
import { fleetKeys, sellerKeys } from '../keys.js';

/** The days of which a seller lacks something, as days since 1970. It is the JSON in `gaps` in :meta. */
export interface Gaps {
  /** RETENTION has closed every earlier day. */
  closedBefore?: number;
  /** Days whose leaderboards format 1 had dropped. They are closed too. */
  closed?: number[];
  /** Days that keep their figures, but of which format 1 forgot orders. */
  sealed?: number[];
  /** Days whose number of orders is too low. */
  uncounted?: number[];
}

export const parseGaps = (text: string | false | null | undefined): Gaps => (text ? JSON.parse(text) : {});

/** A closed day has no orders or leaderboards of its own, and counts in all time only. */
export const isClosed = ({ closedBefore = -Infinity, closed }: Gaps, day: number): boolean =>
  day < closedBefore || closed?.includes(day) === true;

/** Why a purchase or credit dated on a day is refused, if it is. `known`: its order has a stored purchase. */
export function refusalOf(gaps: Gaps, day: number, known: boolean): 'closed' | 'sealed' | undefined {
  if (isClosed(gaps, day)) return 'closed';
  return !known && gaps.sealed?.includes(day) ? 'sealed' : undefined;
}

/**
 * Why an answer for some days, or for all time, is incomplete. It `needs` units and revenue alone, also the days'
 * numbers of orders, or the orders themselves.
 */
export function incompleteFor(
  gaps: Gaps,
  range: { from: number; to: number } | undefined,
  needs: 'figures' | 'counts' | 'orders',
): 'retention' | 'orders' | undefined {
  const hasAny = (days: number[] = []): boolean =>
    days.some((day) => !range || (day >= range.from && day <= range.to));
  if (range && (isClosed(gaps, range.from) || hasAny(gaps.closed))) return 'retention';
  if (needs === 'figures') return undefined;
  if (needs === 'counts') return hasAny(gaps.uncounted) ? 'orders' : undefined;
  if (!range && gaps.closedBefore !== undefined) return 'retention';
  return hasAny(gaps.sealed) || hasAny(gaps.closed) ? 'orders' : undefined;
}

/** Closes the days that ended before the instant `cutoff`. Gives the same object if that closes no more. */
export function closeUpTo(gaps: Gaps, zone: string, cutoff: number | undefined): Gaps {
  const closedBefore = cutoff === undefined ? -Infinity : dayIn(zone, cutoff);
  return closedBefore > (gaps.closedBefore ?? -Infinity) ? { ...gaps, closedBefore } : gaps;
}

/** What an event that is sent now would be judged by. */
export interface SellerFacts {
  zone: string;
  currency: string | null;
  hasSold: boolean;
  /** Those stored, and the days that the fleet's RETENTION is due to close. */
  gaps: Gaps;
}

export async function readSellerFacts(
  store: Store,
  sellerId: string,
  defaultZone: string,
): Promise<SellerFacts> {
  const [[fixed, wanted, currency = null, gaps], retentionMs] = await Promise.all([
    store.redis.hmget(sellerKeys(store.keyspace, sellerId).meta, 'zone', 'wanted', 'currency', 'gaps'),
    store.redis.get(fleetKeys(store.keyspace).retention),
  ]);
  const zone = fixed ?? wanted ?? defaultZone;
  const cutoff = retentionMs ? (await store.now()) - Number(retentionMs) : undefined;
  return { zone, currency, hasSold: Boolean(fixed), gaps: closeUpTo(parseGaps(gaps), zone, cutoff) };
}

import { ConflictError } from '../../runtime/errors.js';
import { isoDate, sameZone } from '../../runtime/events/time-zone.js';
import { announce } from '../../runtime/redis/changes.js';
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { BUCKETS, fleetKeys, sellerKeys } from '../keys.js';
import { forgetAnomalies } from '../orders/anomalies.js';
import { readDayToken } from '../orders/record.js';

const setZone = script<string>(import.meta.url, 'set-zone');
const purge = script<number>(import.meta.url, 'purge');

/** Each seller's zone as last heard. Scripts check the guess, so a stale one costs a round trip and no more. */
export class ZoneGuesses {
  readonly #zones = new Map<string, string>();

  constructor(readonly defaultZone: string) {}

  has(sellerId: string): boolean {
    return this.#zones.has(sellerId);
  }

  get(sellerId: string): string {
    return this.#zones.get(sellerId) ?? this.defaultZone;
  }

  set(sellerId: string, zone: string): void {
    if (this.#zones.size >= 100_000) this.#zones.clear();
    this.#zones.set(sellerId, zone);
  }
}

export async function registerSellers(store: Store, sellerIds: Iterable<string>): Promise<void> {
  const members = [...sellerIds].flatMap((sellerId) => [0, sellerId]);
  for (let from = 0; from < members.length; from += 2000) {
    await store.redis.zadd(fleetKeys(store.keyspace).sellers, ...members.slice(from, from + 2000));
  }
}

/** Seller ids in byte order, starting after `after`. */
export function listSellers(store: Store, after: string | undefined, limit: number): Promise<string[]> {
  const start = after ? `(${after}` : '-';
  return store.redis.zrangebylex(fleetKeys(store.keyspace).sellers, start, '+', 'LIMIT', 0, limit);
}

export interface Seller {
  sellerId: string;
  /** Null until a zone is set or fixed; the first sale then takes the fleet's `TIME_ZONE`. */
  timeZone: string | null;
  /** Whether a purchase or credit has fixed the zone. */
  timeZoneFixed: boolean;
  /** Days, such as `2026-12-25`, on which unknown purchases and credits are refused. */
  sealedDays: string[];
}

export async function readSeller(store: Store, sellerId: string): Promise<Seller> {
  const { meta, base } = sellerKeys(store.keyspace, sellerId);
  const [[zone, wanted], sealed] = await Promise.all([
    store.redis.hmget(meta, 'zone', 'wanted'),
    store.redis.smembers(`${base}:sealed`),
  ]);
  const sealedDays = sealed.map((token) => isoDate(readDayToken(token))).sort();
  return { sellerId, timeZone: zone ?? wanted ?? null, timeZoneFixed: Boolean(zone), sealedDays };
}

/** Gives the seller's zone from now on. With `ifUnset` another zone is left in place rather than refused. */
export async function setTimeZone(
  store: Store,
  sellerId: string,
  zone: string,
  ifUnset: boolean,
): Promise<string> {
  await registerSellers(store, [sellerId]);
  const actual = await setZone(store, [sellerKeys(store.keyspace, sellerId).meta], [zone, ifUnset ? 1 : 0]);
  if (ifUnset || sameZone(actual, zone)) return actual;
  throw new ConflictError(
    `The seller's sales are already counted in ${actual}; purge it to count them in ${zone}`,
  );
}

/** Removes all that is stored of a seller. False if there was nothing. */
export async function purgeSeller(store: Store, sellerId: string): Promise<boolean> {
  const { meta, board, base } = sellerKeys(store.keyspace, sellerId);
  const removed = await purge(store, [meta, board], [base, BUCKETS]);
  await store.redis.zrem(fleetKeys(store.keyspace).sellers, sellerId);
  // An event may have come in meanwhile.
  if (await store.redis.exists(meta)) await registerSellers(store, [sellerId]);
  await forgetAnomalies(store, sellerId);
  await announce(store, 'seller', [sellerId]);
  return removed > 0;
}

import type { Store } from '../../runtime/redis/store.js';
import { fleetKeys } from '../keys.js';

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

export async function registerSellers(
  { redis, keyspace }: Store,
  sellerIds: Iterable<string>,
): Promise<void> {
  const members = [...sellerIds].flatMap((sellerId) => [0, sellerId]);
  for (let from = 0; from < members.length; from += 2000)
    await redis.zadd(fleetKeys(keyspace).sellers, ...members.slice(from, from + 2000));
}

/** Seller ids in byte order, starting after `after`. */
export function listSellers(store: Store, after: string | undefined, limit: number): Promise<string[]> {
  const start = after ? `(${after}` : '-';
  return store.redis.zrangebylex(fleetKeys(store.keyspace).sellers, start, '+', 'LIMIT', 0, limit);
}

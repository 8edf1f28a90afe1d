import type { Store } from '../../runtime/redis/store.js';
import { fleetKeys } from '../keys.js';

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

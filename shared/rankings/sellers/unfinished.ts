/** The sellers in the middle of a restore or a rezone, which only a repeat of the command ends if it was cut short. */
import type { Store } from '../../runtime/redis/store.js';
import { fleetKeys } from '../keys.js';

export interface Listed {
  count: number;
  examples: string[];
}

/** Call it before the first step, and `noteFinished` after the last. */
export async function noteUnfinished(store: Store, sellerIds: string[]): Promise<void> {
  await store.forceWrite('ZADD', fleetKeys(store.keyspace).unfinished, ...sellerIds.flatMap((id) => [0, id]));
}

export async function noteFinished({ redis, keyspace }: Store, sellerIds: string[]): Promise<void> {
  if (sellerIds.length > 0) await redis.zrem(fleetKeys(keyspace).unfinished, sellerIds);
}

/** How many sellers are unfinished, or were found to differ by the scheduler, and the first few. */
export async function readListed(
  { redis, keyspace }: Store,
  list: 'unfinished' | 'differing',
): Promise<Listed> {
  const key = fleetKeys(keyspace)[list];
  const [count, examples] = await Promise.all([redis.zcard(key), redis.zrange(key, 0, '4')]);
  return { count, examples };
}

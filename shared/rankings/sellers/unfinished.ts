/** The sellers in the middle of a restore or a rezone, which only a repeat of the command ends if it was cut short. */
import { overdraw } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { fleetKeys } from '../keys.js';

export interface Unfinished {
  count: number;
  examples: string[];
}

/** Call it before the first step, and `noteFinished` after the last. */
export async function noteUnfinished({ redis, keyspace }: Store, sellerIds: string[]): Promise<void> {
  await overdraw(redis, 'ZADD', fleetKeys(keyspace).unfinished, ...sellerIds.flatMap((id) => [0, id]));
}

export async function noteFinished({ redis, keyspace }: Store, sellerIds: string[]): Promise<void> {
  if (sellerIds.length > 0) await redis.zrem(fleetKeys(keyspace).unfinished, sellerIds);
}

export async function readUnfinished({ redis, keyspace }: Store): Promise<Unfinished> {
  const key = fleetKeys(keyspace).unfinished;
  const [count, examples] = await Promise.all([redis.zcard(key), redis.zrange(key, 0, '4')]);
  return { count, examples };
}

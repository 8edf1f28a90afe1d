import { DAY_MS } from '../../runtime/events/fields.js';
import { overdraw } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { fleetKeys } from '../keys.js';
import { type Verification, verifySeller } from './verify.js';

/** A new or upgraded fleet has other work to do first. */
const FIRST_AFTER_MS = 60_000;

/** Verifies the next seller in order of id, if one is due. A seller that differs is listed until it verifies. */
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
  if (at && now - Number(at) < (turn ? DAY_MS / perDay : Math.min(DAY_MS / perDay, FIRST_AFTER_MS)))
    return undefined;

  // Noted first, so that a seller that cannot be verified holds up no other.
  await overdraw(redis, 'HSET', rounds, 'at', now, ...(at ? ['turn', Number(turn) + 1] : []));
  const position = `${Number(turn) % count}`;
  const [sellerId] = at ? await redis.zrange(sellers, position, position) : [];
  if (sellerId === undefined) return undefined;
  const verification = await verifySeller(store, sellerId, { signal });
  if (verification.differences.length > 0) {
    await overdraw(redis, 'ZADD', differing, 0, sellerId);
    // It may have been purged meanwhile.
    if (!(await redis.zscore(sellers, sellerId))) await redis.zrem(differing, sellerId);
  }
  return verification;
}

export interface Differing {
  count: number;
  examples: string[];
}

/** The sellers in which the scheduler has found a difference. */
export async function readDiffering({ redis, keyspace }: Store): Promise<Differing> {
  const key = fleetKeys(keyspace).differing;
  const [count, examples] = await Promise.all([redis.zcard(key), redis.zrange(key, 0, '4')]);
  return { count, examples };
}

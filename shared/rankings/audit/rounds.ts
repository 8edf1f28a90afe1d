import { DAY_MS } from '../../runtime/events/fields.js';
import type { Store } from '../../runtime/redis/store.js';
import { fleetKeys } from '../keys.js';
import { type Verification, verifyLive } from './verify.js';

/** A new or upgraded fleet has other work to do first. */
const FIRST_AFTER_MS = 60_000;

/**
 * Verifies the next seller in order of id, if one is due, and delays none of its events. A seller that is locked loses
 * its turn. One that differs is listed until it verifies.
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
  if (at && now - Number(at) < (turn ? DAY_MS / perDay : Math.min(DAY_MS / perDay, FIRST_AFTER_MS)))
    return undefined;

  // Noted first, so that a seller that cannot be verified holds up no other.
  await store.forceWrite('HSET', rounds, 'at', now, ...(at ? ['turn', Number(turn) + 1] : []));
  const position = `${Number(turn) % count}`;
  const [sellerId] = at ? await redis.zrange(sellers, position, position) : [];
  if (sellerId === undefined) return undefined;
  const verification = await verifyLive(store, sellerId, { signal });
  if (verification?.differences.length) {
    await store.forceWrite('ZADD', differing, 0, sellerId);
    // It may have been purged meanwhile.
    if (!(await redis.zscore(sellers, sellerId))) await redis.zrem(differing, sellerId);
  }
  return verification;
}

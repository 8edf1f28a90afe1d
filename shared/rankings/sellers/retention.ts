import { messageOf } from '../../runtime/errors.js';
import { DAY_MS } from '../../runtime/events/fields.js';
import { overdraw, script } from '../../runtime/redis/lua.js';
import { isOutage } from '../../runtime/redis/outage.js';
import type { Store } from '../../runtime/redis/store.js';
import { BUCKETS, fleetKeys, sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { pruneUnmatched } from '../orders/anomalies.js';
import { listSellers } from './sellers.js';

const forgetOrders = script<[bucket: number, cursor: string, forgotten: number] | null>(
  import.meta.url,
  'forget-orders',
);
const dropBoards = script<number>(import.meta.url, 'drop-boards');

export interface Retention {
  ordersMs: number;
  boardsMs: number;
}

export interface Swept {
  orders: number;
  days: number;
  /** Sellers that could not be swept, and why. */
  faults: { sellerId: string; reason: string }[];
}

async function sweepSeller(
  store: Store,
  sellerId: string,
  retention: Retention,
  now: number,
  swept: Swept,
): Promise<void> {
  const { meta, base } = sellerKeys(store.keyspace, sellerId);
  const before = swept.orders + swept.days;
  const secondsAgo = (ms: number): number => Math.floor((now - ms) / 1000);

  for (let bucket = 0, cursor = '0'; bucket < BUCKETS; ) {
    const step = await forgetOrders(
      store,
      [meta],
      [base, BUCKETS, bucket, cursor, secondsAgo(retention.ordersMs)],
    );
    // The next sweep comes back to a seller that is held.
    if (!step) return;
    [bucket, cursor] = step;
    swept.orders += step[2];
  }
  // Orders go first, and every event renews its day, so no board goes while one of its orders is remembered.
  const cutoff = secondsAgo(Math.max(retention.boardsMs, retention.ordersMs));
  for (let dropped = 1; dropped > 0; swept.days += dropped) {
    dropped = await dropBoards(store, [meta], [base, secondsAgo(0), cutoff]);
  }
  if (swept.orders + swept.days > before) await sellersChanged(store, [sellerId]);
}

/**
 * Goes through all sellers in small steps, once a day, or ten times per ORDER_RETENTION if that is more often.
 * Its place is kept in Redis, so a new scheduler goes on where the last one stopped.
 */
export async function sweep(
  store: Store,
  retention: Retention,
  now: number,
  signal?: AbortSignal,
): Promise<Swept> {
  const key = fleetKeys(store.keyspace).sweep;
  const swept: Swept = { orders: 0, days: 0, faults: [] };
  let [after, finishedAt] = await store.redis.hmget(key, 'after', 'finishedAt');
  if (!after && now - Number(finishedAt) < Math.min(DAY_MS, retention.ordersMs / 10)) return swept;

  for (;;) {
    const sellerIds = await listSellers(store, after ?? undefined, 50);
    if (sellerIds.length === 0) break;
    for (const sellerId of sellerIds) {
      if (signal?.aborted) return swept;
      await sweepSeller(store, sellerId, retention, now, swept).catch((error: unknown) => {
        if (isOutage(error)) throw error;
        swept.faults.push({ sellerId, reason: messageOf(error) });
      });
      after = sellerId;
    }
    await overdraw(store.redis, 'HSET', key, 'after', after as string);
  }
  await pruneUnmatched(store, now);
  await overdraw(store.redis, 'HSET', key, 'after', '', 'finishedAt', now);
  return swept;
}

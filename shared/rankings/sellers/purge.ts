import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { BUCKETS, fleetKeys, sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { forgetAnomalies } from '../orders/anomalies.js';
import { registerSellers } from './directory.js';

const purge = script<number>(import.meta.url, 'purge');

/** Removes all that is stored of a seller. False if there was nothing. */
export async function purgeSeller(store: Store, sellerId: string): Promise<boolean> {
  const { redis, keyspace } = store;
  const { meta, leaderboard, base } = sellerKeys(keyspace, sellerId);
  const removed = await purge(store, [meta, leaderboard], [base, BUCKETS]);
  // Only now, so that `rollup` finds the keys gone, and drops the seller from its file.
  await sellersChanged(store, [sellerId]);
  await forgetAnomalies(store, sellerId);
  const { differing, unfinished, sellers } = fleetKeys(keyspace);
  for (const list of [differing, unfinished, sellers]) await redis.zrem(list, sellerId);
  // An event may have come in meanwhile.
  if (await redis.exists(meta)) await registerSellers(store, [sellerId]);
  return removed > 0;
}

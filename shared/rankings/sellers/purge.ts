import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { BUCKETS, fleetKeys, sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { forgetAnomalies } from '../orders/anomalies.js';
import { registerSellers } from './sellers.js';
import { noteFinished } from './unfinished.js';

const purge = script<number>(import.meta.url, 'purge');

/** Removes all that is stored of a seller. False if there was nothing. */
export async function purgeSeller(store: Store, sellerId: string): Promise<boolean> {
  const { redis, keyspace } = store;
  const { meta, board, base } = sellerKeys(keyspace, sellerId);
  const removed = await purge(store, [meta, board], [base, BUCKETS]);
  // Only now, so that `rollup` finds the keys gone, and drops the seller from its file.
  await sellersChanged(store, [sellerId]);
  await forgetAnomalies(store, sellerId);
  await noteFinished(store, [sellerId]);
  await redis.zrem(fleetKeys(keyspace).sellers, sellerId);
  // An event may have come in meanwhile.
  if (await redis.exists(meta)) await registerSellers(store, [sellerId]);
  return removed > 0;
}

import { overdraw, script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { BUCKETS, fleetKeys, sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { forgetAnomalies } from '../orders/anomalies.js';
import { registerSellers } from './sellers.js';
import { noteFinished } from './unfinished.js';

const purge = script<number>(import.meta.url, 'purge');

/** A round that stands at the seller goes on from the one before it. */
async function leavePlaces({ redis, keyspace }: Store, sellerId: string): Promise<void> {
  const { sellers, sweep } = fleetKeys(keyspace);
  const [after, fault] = await redis.hmget(sweep, 'after', 'fault');
  if (fault?.startsWith(`seller ${sellerId}: `))
    await overdraw(redis, 'HSET', sweep, 'fault', 'a purged seller');
  if (after !== sellerId) return;
  const [before = ''] = await redis.zrevrangebylex(sellers, `(${sellerId}`, '-', 'LIMIT', 0, 1);
  await overdraw(redis, 'HSET', sweep, 'after', before);
}

/** Takes a seller out of the keys about all sellers. */
async function forgetSeller(store: Store, sellerId: string): Promise<void> {
  const { redis, keyspace } = store;
  await redis.zrem(fleetKeys(keyspace).sellers, sellerId);
  await forgetAnomalies(store, sellerId);
  await noteFinished(store, [sellerId]);
  await leavePlaces(store, sellerId);
  await sellersChanged(store, [sellerId]);
  // An event may have come in meanwhile.
  if (await redis.exists(sellerKeys(keyspace, sellerId).meta)) await registerSellers(store, [sellerId]);
}

/** Removes all that is stored of a seller. False if there was nothing. */
export async function purgeSeller(store: Store, sellerId: string): Promise<boolean> {
  const { meta, board, base } = sellerKeys(store.keyspace, sellerId);
  const removed = await purge(store, [meta, board], [base, BUCKETS]);
  await forgetSeller(store, sellerId);
  return removed > 0;
}

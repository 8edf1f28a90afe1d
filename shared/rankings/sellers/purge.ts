import { overdraw, script } from '../../runtime/redis/lua.js';
import { isOutage } from '../../runtime/redis/outage.js';
import type { Store } from '../../runtime/redis/store.js';
import { BUCKETS, fleetKeys, sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { forgetAnomalies } from '../orders/anomalies.js';
import { listSellers, registerSellers } from './sellers.js';
import { noteFinished } from './unfinished.js';

const purge = script<number>(import.meta.url, 'purge');
const finishPurge = script<null>(import.meta.url, 'finish-purge');

/** Removes what other parts of the store have of sellers that a client of 0.1 has purged. */
export type EraseLeftovers = (store: Store, sellerIds: string[]) => Promise<void>;

/** A round that stands at the seller goes on from the one before it. */
async function leavePlaces({ redis, keyspace }: Store, sellerId: string): Promise<void> {
  const { sellers, sweep, backfill } = fleetKeys(keyspace);
  for (const key of [sweep, backfill]) {
    const [after, fault] = await redis.hmget(key, 'after', 'fault');
    if (fault?.startsWith(`seller ${sellerId}: `))
      await overdraw(redis, 'HSET', key, 'fault', 'a purged seller');
    if (after !== sellerId) continue;
    const [before = ''] = await redis.zrevrangebylex(sellers, `(${sellerId}`, '-', 'LIMIT', 0, 1);
    await overdraw(redis, 'HSET', key, 'after', before);
  }
}

/** Takes a seller out of the keys about all sellers. `followed` goes last, so the scheduler ends what a crash cuts short. */
async function forgetSeller(store: Store, sellerId: string): Promise<void> {
  const { redis, keyspace } = store;
  await redis.zrem(fleetKeys(keyspace).sellers, sellerId);
  await forgetAnomalies(store, sellerId);
  await noteFinished(store, [sellerId]);
  await leavePlaces(store, sellerId);
  await sellersChanged(store, [sellerId]);
  await redis.zrem(fleetKeys(keyspace).followed, sellerId);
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

/** Whether a client of 0.1 has purged the seller. If so, the rest of its own keys are gone afterwards. */
async function wasPurged(store: Store, sellerId: string): Promise<boolean> {
  const { redis, keyspace } = store;
  const { meta, board, base } = sellerKeys(keyspace, sellerId);
  if (await redis.hexists(meta, 'epoch')) return false;
  await finishPurge(store, [meta], [base]);
  // It has been set up again, its backfill is still to come, or it has lost only its meta, which `verify` must find.
  if (await redis.exists(meta, board, `${base}:days`)) await sellersChanged(store, [sellerId], []);
  else if ((await redis.zscore(fleetKeys(keyspace).sellers, sellerId)) === null) return true;
  // One that is still listed has nothing elsewhere: its first write is under way, or its purge is at the last step.
  else await forgetSeller(store, sellerId);
  return false;
}

/** Retention reports a damaged seller. */
const unlessDamaged = (error: unknown): Promise<false> | false => isOutage(error) && Promise.reject(error);

/** Finds the sellers that a client of 0.1 has purged, which knows only some of their keys, and removes the rest. */
export async function finishPurges(
  store: Store,
  signal?: AbortSignal,
  eraseLeftovers?: EraseLeftovers,
): Promise<void> {
  for (let after: string | undefined; !signal?.aborted; ) {
    const sellerIds = await listSellers(store, after, 500, 'followed');
    if (sellerIds.length === 0) return;
    const found = await Promise.all(sellerIds.map((id) => wasPurged(store, id).catch(unlessDamaged)));
    const purged = sellerIds.filter((_, index) => found[index]);
    // Together, since it scans every key of the queues' server.
    if (purged.length > 0) await eraseLeftovers?.(store, purged);
    await Promise.all(purged.map((sellerId) => forgetSeller(store, sellerId)));
    after = sellerIds.at(-1);
  }
}

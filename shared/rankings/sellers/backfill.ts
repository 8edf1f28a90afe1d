import { messageOf } from '../../runtime/errors.js';
import { addCapability, readCapabilities } from '../../runtime/redis/format.js';
import { overdraw } from '../../runtime/redis/lua.js';
import { isOutage } from '../../runtime/redis/outage.js';
import type { Store } from '../../runtime/redis/store.js';
import { fleetKeys } from '../keys.js';
import { listUnmatched } from '../orders/anomalies.js';
import { listSellers } from './sellers.js';
import { fillTotals } from './totals.js';

/** Something that sellers stored by an earlier release lack. Filling it must be harmless to repeat. */
export interface Filler {
  /** Joins the store's capabilities once every seller has it. */
  capability: string;
  fill(store: Store, sellerId: string): Promise<void>;
}

export const fillers = (defaultCurrency?: string): Filler[] => [
  { capability: 'unmatched-index', fill: listUnmatched },
  { capability: 'totals', fill: (store, sellerId) => fillTotals(store, sellerId, defaultCurrency) },
];

export interface BackfillState {
  capabilities: string[];
  sellersDone: number;
  sellers: number;
  /** Why the last round left a seller out. */
  fault: string | null;
}

async function missing(store: Store, all: Filler[]): Promise<Filler[]> {
  const present = await readCapabilities(store);
  return all.filter(({ capability }) => !present.includes(capability));
}

/** The last seller done. A place reached in filling something else says nothing. */
async function readPlace(
  store: Store,
  wanted: Filler[],
): Promise<Record<'filling' | 'after' | 'fault', string>> {
  const filling = wanted.map(({ capability }) => capability).join(' ');
  const stored = await store.redis.hgetall(fleetKeys(store.keyspace).backfill);
  return { filling, after: '', fault: '', ...(stored.filling === filling && stored) };
}

/**
 * Gives every seller what the store's capabilities lack, in order of id. Its place is kept in Redis, so a new scheduler
 * goes on where the last one stopped. A seller that cannot be filled holds up no other, and the round then starts again.
 */
export async function backfill(store: Store, all: Filler[], signal?: AbortSignal): Promise<void> {
  const wanted = await missing(store, all);
  if (wanted.length === 0) return;
  const key = fleetKeys(store.keyspace).backfill;
  const place = await readPlace(store, wanted);
  if (!place.after) place.fault = '';
  const save = (): Promise<unknown> => overdraw(store.redis, 'HSET', key, ...Object.entries(place).flat());

  for (;;) {
    const sellerIds = await listSellers(store, place.after, 50);
    if (sellerIds.length === 0) break;
    for (const sellerId of sellerIds) {
      if (signal?.aborted) return;
      try {
        for (const filler of wanted) await filler.fill(store, sellerId);
      } catch (error) {
        if (isOutage(error)) throw error;
        place.fault = `seller ${sellerId}: ${messageOf(error)}`;
      }
      place.after = sellerId;
      await save();
    }
  }
  if (place.fault) {
    place.after = '';
    await save();
    throw new Error(`The backfill left out ${place.fault}`);
  }
  for (const { capability } of wanted) await addCapability(store, capability);
  await store.redis.del(key);
}

/** Null if nothing is left to fill. */
export async function readBackfill(store: Store): Promise<BackfillState | null> {
  const { sellers: key } = fleetKeys(store.keyspace);
  const [wanted, sellers] = await Promise.all([missing(store, fillers()), store.redis.zcard(key)]);
  if (wanted.length === 0 || sellers === 0) return null;
  const { filling, after, fault } = await readPlace(store, wanted);
  const sellersDone = after ? await store.redis.zlexcount(key, '-', `[${after}`) : 0;
  return { capabilities: filling.split(' '), sellersDone, sellers, fault: fault || null };
}

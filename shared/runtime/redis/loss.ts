// Noticing that Redis has gone back in time: flushed, restarted from an older file, or replaced by a replica that lagged.
import { Cluster, Command } from 'ioredis';
import { script } from './lua.js';
import type { Store } from './store.js';

const raiseCounter = script<number>(import.meta.url, 'raise-counter');

export const lossKey = (store: Store): string => store.keyspace.internal('loss');

export const LOSS_FIX =
  'Restore a backup with --merge, or send the missing events again, then run `ordertally doctor --acknowledge`.';

export const describeLoss = (noticedAt: number): string =>
  `Redis lost data, noticed at ${new Date(noticedAt).toISOString()}, so figures may be wrong`;

/** When the fleet last noticed a loss, or null if none awaits acknowledgement. */
export async function readLoss(store: Store): Promise<number | null> {
  const noticedAt = await store.redis.get(lossKey(store));
  return noticedAt === null ? null : Number(noticedAt);
}

/** Short beside the second that the fleet takes to notice a loss. */
const REUSE_MS = 250;
const checks = new WeakMap<Store, () => Promise<boolean>>();

/** Whether a loss awaits acknowledgement. For hot reads: it asks Redis at most four times a second. */
export function hasLoss(store: Store): Promise<boolean> {
  const check = checks.get(store) ?? store.cached(async () => (await readLoss(store)) !== null, REUSE_MS);
  checks.set(store, check);
  return check();
}

export async function acknowledgeLoss(store: Store): Promise<void> {
  await store.redis.del(lossKey(store));
  checks.delete(store);
}

/** A key on each master, since a Cluster's masters lose their data one by one. */
function counterKeys({ redis, keyspace }: Store): string[] {
  if (!(redis instanceof Cluster)) return [keyspace.internal('mark')];
  const lacking = new Set(redis.slots.flatMap(([master]) => master ?? []));
  const keys: string[] = [];
  // This ends, as the numbers below 110,000 reach every slot.
  for (let tag = 0; lacking.size > 0; tag++) {
    const key = keyspace.internal(`mark:{${tag}}`);
    const master = redis.slots[new Command('get', [key]).getSlot() as number]?.[0];
    if (master && lacking.delete(master)) keys.push(key);
  }
  return keys;
}

/**
 * Gives a check that raises a counter on each master and remembers its reading. Only a loss can take a counter below
 * that. Each check calls `onLoss` while a loss awaits acknowledgement.
 */
export function lossCheck(store: Store, onLoss: (noticedAt: number) => void): () => Promise<void> {
  // A counter is still checked after its slot has moved to another master.
  const readings = new Map<string, number>();

  async function raise(key: string): Promise<void> {
    const seen = readings.get(key) ?? 0;
    // A reading counts only once the required replicas have it, since a failover may drop a write until then.
    const reading = await store.write(async () => {
      const raised = await raiseCounter(store, [key], [seen, 0]);
      if (raised > 0) return raised;
      await store.forceWrite('SET', lossKey(store), Date.now());
      return raiseCounter(store, [key], [seen, 1]);
    });
    readings.set(key, reading);
  }

  return async () => {
    // All end before the next check starts, and one counter that cannot be raised does not stop the others.
    const raised = await Promise.allSettled(
      [...new Set([...readings.keys(), ...counterKeys(store)])].map(raise),
    );
    const noticedAt = await readLoss(store);
    if (noticedAt !== null) onLoss(noticedAt);
    for (const result of raised) if (result.status === 'rejected') throw result.reason;
  };
}

// The record that Redis lost data. ../process/loss-watch.ts writes it.
import type { Store } from './store.js';

export const lossKey = (store: Store): string => store.keyspace.internal('loss');

export const LOSS_FIX =
  'Restore a backup with --merge, or send the missing events again, then run `ordertally doctor --acknowledge`.';

export function describeLoss(noticedAt: number): string {
  return `Redis lost data, noticed at ${new Date(noticedAt).toISOString()}, so figures may be wrong`;
}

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
  let check = checks.get(store);
  if (!check) {
    check = store.cached(async () => (await readLoss(store)) !== null, REUSE_MS);
    checks.set(store, check);
  }
  return check();
}

export async function acknowledgeLoss(store: Store): Promise<void> {
  await store.redis.del(lossKey(store));
  checks.delete(store);
}

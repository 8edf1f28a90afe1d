// A seller's lock. It lives in :meta, where the scripts that write can check it, so a lock library would not do.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { BusyError, ConflictError, UnavailableError } from '../../runtime/errors.js';
import { later, type Outcome } from '../../runtime/jobs/job.js';
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { sellerKeys } from '../keys.js';

const hold = script<0 | 1 | 'restoring'>(import.meta.url, 'hold');

const LAPSE_MS = 10_000;
const RENEW_MS = 2000;
/** Long enough for the lock of a process that died to lapse. */
const PATIENCE_MS = 30_000;
const TRY_MS = 100;

/** The outcome of a locked seller's event. */
export const HELD: Outcome = later(250);

export const holdLost = (sellerId: string): Error =>
  new UnavailableError(
    `The lock on seller ${sellerId} lapsed, Redis lost writes, or the seller was purged; try again`,
  );

export const beingRestored = (sellerId: string): Error =>
  new ConflictError(
    `Seller ${JSON.stringify(sellerId)} is in the middle of a restore. Finish that first, or purge it.`,
  );

/** False if another has the lock, or if this holder has lost it. */
export async function changeLock(
  store: Store,
  sellerId: string,
  token: string,
  action: 'take' | 'renew' | 'end',
): Promise<boolean> {
  const { meta, base } = sellerKeys(store.keyspace, sellerId);
  const reply = await store.read(() => hold(store, [meta], [base, action, token, LAPSE_MS]));
  if (reply === 'restoring') throw beingRestored(sellerId);
  return reply === 1;
}

/**
 * Runs `work` while the seller's events wait and retention passes it by. Scripts that write for `work` check the
 * token. If the lock did not last, this throws, and what `work` read may not fit together.
 */
export async function holding<T>(
  store: Store,
  sellerId: string,
  work: (token: string) => Promise<T>,
): Promise<T> {
  const token = randomUUID();
  const change = changeLock.bind(null, store, sellerId, token);
  for (const deadline = Date.now() + PATIENCE_MS; !(await change('take')); await sleep(TRY_MS)) {
    if (Date.now() > deadline) throw new BusyError(`Seller ${sellerId} is locked by other work; try again`);
  }
  const renewal = setInterval(() => change('renew').catch(() => {}), RENEW_MS);
  try {
    const result = await work(token);
    if (!(await change('end'))) throw holdLost(sellerId);
    return result;
  } catch (error) {
    await change('end').catch(() => {});
    throw error;
  } finally {
    clearInterval(renewal);
  }
}

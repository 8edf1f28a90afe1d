import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { BusyError, ConflictError, messageOf, UnavailableError } from '../../runtime/errors.js';
import { later, type Outcome } from '../../runtime/jobs/job.js';
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { sellerKeys } from '../keys.js';

const hold = script<0 | 1 | 'restoring'>(import.meta.url, 'hold');

const LAPSE_MS = 10_000;
const RENEW_MS = 2000;
/** Long enough for the hold of one who died to lapse. */
const PATIENCE_MS = 30_000;
const TRY_MS = 100;

/** The outcome of a held seller's event. */
export const HELD: Outcome = later(250);

export const holdLost = (sellerId: string): Error =>
  new UnavailableError(`The hold on seller ${sellerId} lapsed, or the seller was purged; try again`);

/**
 * Runs `work` while the seller's events wait and retention passes it by. A script of `work` that writes takes the
 * token, and calls `requireHold` first. If the hold did not last, this throws, and what `work` read may not fit together.
 */
export async function holding<T>(
  store: Store,
  sellerId: string,
  work: (token: string) => Promise<T>,
): Promise<T> {
  const token = randomUUID();
  const { meta } = sellerKeys(store.keyspace, sellerId);
  async function ask(action: 'take' | 'renew' | 'end'): Promise<0 | 1> {
    const reply = await hold(store, [meta], [action, token, LAPSE_MS]);
    if (reply !== 'restoring') return reply;
    throw new ConflictError(
      `Seller ${JSON.stringify(sellerId)} is in the middle of a restore. Finish that first, or purge it.`,
    );
  }

  for (const deadline = Date.now() + PATIENCE_MS; !(await ask('take')); await sleep(TRY_MS)) {
    if (Date.now() > deadline) throw new BusyError(`Seller ${sellerId} is held by other work; try again`);
  }
  const renewal = setInterval(() => ask('renew').catch(() => {}), RENEW_MS);
  try {
    const result = await work(token);
    if (!(await ask('end'))) throw holdLost(sellerId);
    return result;
  } catch (error) {
    await ask('end').catch(() => {});
    throw messageOf(error).includes('HOLDLOST') ? holdLost(sellerId) : error;
  } finally {
    clearInterval(renewal);
  }
}

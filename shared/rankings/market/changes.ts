import { announce } from '../../runtime/redis/changes.js';
import type { Keyspace } from '../../runtime/redis/keyspace.js';
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';

const markSellers = script<null>(import.meta.url, 'mark-sellers');

const PER_CALL = 2000;

/** The market's keys share a slot. */
export const marketKey = (keyspace: Keyspace, name: string): string =>
  `${keyspace.group('market')}ordertally:market:${name}`;

/**
 * Call it after writing to sellers, and before the job or call is done. The market hears of all that were `touched`,
 * since what looks like a repeat may be the second try of a job that died here. Subscribers hear of the `changed`.
 */
export async function sellersChanged(
  store: Store,
  touched: string[],
  changed: Iterable<string> = touched,
): Promise<void> {
  const keys = [marketKey(store.keyspace, 'on'), marketKey(store.keyspace, 'marked')];
  const calls: Promise<unknown>[] = [announce(store, 'seller', changed)];
  for (let from = 0; from < touched.length; from += PER_CALL) {
    calls.push(markSellers(store, keys, touched.slice(from, from + PER_CALL)));
  }
  await Promise.all(calls);
}

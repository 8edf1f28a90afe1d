import { chunks } from '../../runtime/batcher.js';
import { announce } from '../../runtime/redis/changes.js';
import type { Keyspace } from '../../runtime/redis/keyspace.js';
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';

const markDirty = script<null>(import.meta.url, 'mark-dirty');

const PER_CALL = 2000;

/** The market's keys share a slot. */
export const marketKey = (keyspace: Keyspace, name: string): string =>
  `${keyspace.group('market')}ordertally:market:${name}`;

/**
 * Call it after writing to sellers, and before the job or call is done. Subscribers hear of the sellers that `changed`.
 * All that were `touched` become dirty, since what looks like a repeat may be the second try of a job that died here.
 */
export async function sellersChanged(
  store: Store,
  touched: string[],
  changed: Iterable<string> = touched,
): Promise<void> {
  const keys = [marketKey(store.keyspace, 'on'), marketKey(store.keyspace, 'marked')];
  const marking = chunks(touched, PER_CALL).map((sellerIds) => markDirty(store, keys, sellerIds));
  await Promise.all([announce(store, 'seller', changed), ...marking]);
}

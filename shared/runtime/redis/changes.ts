import { encodeId, type Keyspace } from './keyspace.js';
import { script } from './lua.js';
import type { Store } from './store.js';

export type ChangeKind = 'seller' | 'article' | 'row';

const publish = script<null>(import.meta.url, 'announce');
const PER_CALL = 1000;

/** The start of every channel of one kind; the encoded id follows. */
export function channelStart(keyspace: Keyspace, kind: ChangeKind): string {
  return `${keyspace.prefix}changed:${kind}:`;
}

/** Apart from the others, as a subscriber to all of those has heard of the change from its seller. */
export const marketChannel = (keyspace: Keyspace): string => `${keyspace.prefix}market:changed`;

/** Publishes each id once on its channel, with the id as the message. Call it once per batch. */
export async function announce(store: Store, kind: ChangeKind, ids: Iterable<string>): Promise<void> {
  const distinct = [...new Set(ids)];
  for (let from = 0; from < distinct.length; from += PER_CALL) {
    const changes = distinct.slice(from, from + PER_CALL).flatMap((id) => [encodeId(id), id]);
    await publish(store, [], [channelStart(store.keyspace, kind), JSON.stringify(changes)]);
  }
}

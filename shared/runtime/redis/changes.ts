import { chunks } from '../batcher.js';
import { encodeId, type Keyspace } from './keyspace.js';
import { script } from './lua.js';
import type { Store } from './store.js';

export type ChangeKind = 'seller' | 'article' | 'row';

const publish = script<null>(import.meta.url, 'announce');
const PER_CALL = 1000;

/** The start of every channel of one kind; the encoded id follows. */
export const channelStart = ({ prefix }: Keyspace, kind: ChangeKind): string => `${prefix}changed:${kind}:`;

/** Not under `changed:`, since a subscriber to all of those channels already hears of each seller's change. */
export const marketChannel = (keyspace: Keyspace): string => `${keyspace.prefix}market:changed`;

/** Publishes each id once on its channel, with the id as the message. Call it once per batch. */
export async function announce(store: Store, kind: ChangeKind, ids: Iterable<string>): Promise<void> {
  for (const some of chunks(new Set(ids), PER_CALL)) {
    const changes = some.flatMap((id) => [encodeId(id), id]);
    await publish(store, [], [channelStart(store.keyspace, kind), JSON.stringify(changes)]);
  }
}

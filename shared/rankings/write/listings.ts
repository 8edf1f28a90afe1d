import { announce } from '../../runtime/changes.js';
import { APPLIED, type Outcome, REPEAT } from '../../runtime/job.js';
import { script } from '../../runtime/lua.js';
import type { Store } from '../../runtime/store.js';
import type { ListingEvent } from '../events.js';
import { sellerKeys } from '../keys.js';
import { registerSellers } from '../sellers/sellers.js';

const write = script<number[]>(import.meta.url, 'write-listings');

const EVENTS_PER_CALL = 100;

/** Applies `delist` and `relist` events. */
export async function writeListings(store: Store, events: ListingEvent[]): Promise<Outcome[]> {
  const bySeller = new Map<string, ListingEvent[]>();
  for (const event of events) {
    if (!bySeller.get(event.sellerId)?.push(event)) bySeller.set(event.sellerId, [event]);
  }
  await registerSellers(store, bySeller.keys());

  const applied = new Set<ListingEvent>();
  await Promise.all(
    [...bySeller].map(async ([sellerId, own]) => {
      const { meta, board, base } = sellerKeys(store.keyspace, sellerId);
      for (let from = 0; from < own.length; from += EVENTS_PER_CALL) {
        const some = own.slice(from, from + EVENTS_PER_CALL);
        const args = some.flatMap(({ productId, occurredAt, type }) => [
          productId,
          2 * occurredAt + (type === 'delist' ? 1 : 0),
        ]);
        const latest = await write(store, [meta, board], [base, ...args]);
        for (const [index, event] of some.entries()) if (latest[index]) applied.add(event);
      }
    }),
  );
  await announce(
    store,
    'seller',
    [...applied].map(({ sellerId }) => sellerId),
  );
  return events.map((event) => (applied.has(event) ? APPLIED : REPEAT));
}

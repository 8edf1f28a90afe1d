import { APPLIED, type Outcome, REPEAT } from '../../runtime/jobs/job.js';
import { announce } from '../../runtime/redis/changes.js';
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import type { ListingEvent } from '../events.js';
import { sellerKeys } from '../keys.js';
import { registerSellers } from '../sellers/sellers.js';

const write = script<(keyof typeof OUTCOMES)[]>(import.meta.url, 'write-listings');

const EVENTS_PER_CALL = 100;
const OUTCOMES = {
  latest: APPLIED,
  repeat: REPEAT,
  lost: {
    kind: 'repeat',
    warning: 'it changed nothing: a later delist or relist of the product says otherwise',
  },
} satisfies Record<string, Outcome>;

/** Applies `delist` and `relist` events. */
export async function writeListings(store: Store, events: ListingEvent[], now: number): Promise<Outcome[]> {
  const bySeller = new Map<string, ListingEvent[]>();
  for (const event of events) {
    if (!bySeller.get(event.sellerId)?.push(event)) bySeller.set(event.sellerId, [event]);
  }
  await registerSellers(store, bySeller.keys());

  const outcomes = new Map<ListingEvent, Outcome>();
  await Promise.all(
    [...bySeller].map(async ([sellerId, own]) => {
      const { meta, board, base } = sellerKeys(store.keyspace, sellerId);
      for (let from = 0; from < own.length; from += EVENTS_PER_CALL) {
        const some = own.slice(from, from + EVENTS_PER_CALL);
        const args = some.flatMap(({ productId, occurredAt, type }) => [
          productId,
          2 * occurredAt + (type === 'delist' ? 1 : 0),
        ]);
        const results = await write(store, [meta, board], [base, Math.floor(now / 1000), ...args]);
        for (const [index, event] of some.entries())
          outcomes.set(event, OUTCOMES[results[index] ?? 'repeat']);
      }
    }),
  );
  await announce(
    store,
    'seller',
    events.filter((event) => outcomes.get(event) === APPLIED).map(({ sellerId }) => sellerId),
  );
  return events.map((event) => outcomes.get(event) as Outcome);
}

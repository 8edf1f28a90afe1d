import { APPLIED, type Outcome, REPEAT } from '../../runtime/jobs/job.js';
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import type { ProductEvent } from '../events.js';
import { sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { HELD } from '../sellers/hold.js';
import { registerSellers } from '../sellers/sellers.js';
import { writeEntry } from './entry.js';

type Verdict = 'latest' | 'repeat' | 'lost' | 'held';

const write = script<Verdict[]>(import.meta.url, 'write-products');

/** Keeps a call near a millisecond. */
const EVENTS_PER_CALL = 50;

function changeOf(event: ProductEvent): { productId: string } & ({ entry: string } | { listing: string }) {
  const { productId, occurredAt, type } = event;
  if (event.type === 'product.set') return { productId, entry: writeEntry(event) };
  return { productId, listing: `${2 * occurredAt + (type === 'delist' ? 1 : 0)}` };
}

function outcomeOf(event: ProductEvent, verdict: Verdict | undefined): Outcome {
  if (verdict === 'held') return HELD;
  if (verdict === 'latest') return APPLIED;
  // An implied entry is meant to give way.
  if (verdict === 'repeat' || (event.type === 'product.set' && event.implied)) return REPEAT;
  return {
    kind: 'repeat',
    warning: `the ${event.type} changed nothing: a later event for the product says otherwise`,
  };
}

/** Applies `product.set`, `delist` and `relist` events. */
export async function writeProducts(store: Store, events: ProductEvent[]): Promise<Outcome[]> {
  const bySeller = new Map<string, ProductEvent[]>();
  for (const event of events) {
    if (!bySeller.get(event.sellerId)?.push(event)) bySeller.set(event.sellerId, [event]);
  }
  const sellerIds = [...bySeller.keys()];
  await registerSellers(store, sellerIds);

  const outcomes = new Map<ProductEvent, Outcome>();
  await Promise.all(
    [...bySeller].map(async ([sellerId, own]) => {
      const { meta, board, base } = sellerKeys(store.keyspace, sellerId);
      for (let from = 0; from < own.length; from += EVENTS_PER_CALL) {
        const some = own.slice(from, from + EVENTS_PER_CALL);
        const args = [base, JSON.stringify(some.map(changeOf))];
        const verdicts = await write(store, [meta, board], args);
        for (const [index, event] of some.entries()) outcomes.set(event, outcomeOf(event, verdicts[index]));
      }
    }),
  );
  const changed = events.filter((event) => outcomes.get(event) === APPLIED).map(({ sellerId }) => sellerId);
  // Again after the write: a purge in between would leave a seller that is not listed.
  await Promise.all([registerSellers(store, sellerIds), sellersChanged(store, sellerIds, changed)]);
  return events.map((event) => outcomes.get(event) as Outcome);
}

/** Products' details and listing: how they are stored, and the handler of the `delist` queue. */

import { chunks } from '../runtime/batcher.js';
import { APPLIED, later, type Outcome, REPEAT } from '../runtime/jobs/job.js';
import { script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';
import type { DetailsEvent, ProductEvent } from './events.js';
import { sellerKeys } from './keys.js';
import { sellersChanged } from './market/changes.js';
import { LOCKED_EVENT_MS } from './sellers/access.js';
import { registerSellers } from './sellers/directory.js';

type Result = 'applied' | 'repeat' | 'lost' | 'locked';

const write = script<Result[]>(import.meta.url, 'write-products');

/** Keeps a call near a millisecond. */
const EVENTS_PER_CALL = 50;
/** Above any time in milliseconds, so that details which were set beat all that were inferred from an order. */
const SET_PRECEDENCE = 1e14;

export interface Details {
  name?: string | undefined;
  parentId?: string | undefined;
  categories?: string[] | undefined;
  url?: string | undefined;
  imageUrl?: string | undefined;
}

/** Details are stored in `:catalogue` as "<precedence> <JSON>". The greater precedence wins, then the greater JSON. */
export function writeDetails(event: Omit<DetailsEvent, 'queuedAt'>): string {
  const details: Details = {
    name: event.name || undefined,
    parentId: event.parentId ?? undefined,
    categories: event.categories?.length ? [...new Set(event.categories)] : undefined,
    url: event.url ?? undefined,
    imageUrl: event.imageUrl ?? undefined,
  };
  return `${event.occurredAt + (event.implied ? 0 : SET_PRECEDENCE)} ${JSON.stringify(details)}`;
}

/** Empty for a product that has none. */
export function readDetails(value: string | false | null | undefined): Details {
  return value ? JSON.parse(value.slice(value.indexOf(' ') + 1)) : {};
}

/** A listing is stored in `:listing` as twice its time, plus 1 if the product is delisted. */
export const isDelisted = (listing: unknown): boolean => Math.abs(Number(listing)) % 2 === 1;

export interface Label {
  name: string | null;
  url?: string;
  imageUrl?: string;
}

/** How a row is shown. `soldAs` is the name that purchases gave. */
export function labelOf({ name, url, imageUrl }: Details, soldAs: string | false | null | undefined): Label {
  return { name: name ?? (soldAs || null), ...(url && { url }), ...(imageUrl && { imageUrl }) };
}

function changeOf(event: ProductEvent): { productId: string; details?: string; listing?: string } {
  const { productId, occurredAt, type } = event;
  if (event.type === 'product.set') return { productId, details: writeDetails(event) };
  return { productId, listing: `${2 * occurredAt + (type === 'delist' ? 1 : 0)}` };
}

function outcomeOf(event: ProductEvent, result: Result | undefined): Outcome {
  if (result === 'locked') return later(LOCKED_EVENT_MS);
  if (result === 'applied') return APPLIED;
  // Inferred details are meant to give way, so their loss needs no warning.
  if (result === 'repeat' || (event.type === 'product.set' && event.implied)) return REPEAT;
  const warning = `the ${event.type} changed nothing: a later event for the product says otherwise`;
  return { kind: 'repeat', warning };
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
      const { meta, leaderboard, base } = sellerKeys(store.keyspace, sellerId);
      for (const some of chunks(own, EVENTS_PER_CALL)) {
        const results = await write(store, [meta, leaderboard], [base, JSON.stringify(some.map(changeOf))]);
        for (const [index, event] of some.entries()) outcomes.set(event, outcomeOf(event, results[index]));
      }
    }),
  );
  const changed = events.filter((event) => outcomes.get(event) === APPLIED).map(({ sellerId }) => sellerId);
  // The sellers are registered again, as a purge during the write would have taken one off the list.
  await Promise.all([registerSellers(store, sellerIds), sellersChanged(store, sellerIds, changed)]);
  return events.map((event) => outcomes.get(event) as Outcome);
}

/** Remembers each product's variants, so that they can be delisted: a shop's deletion names only the product. */
import { script } from '../runtime/redis/lua.js';
import { readPairs } from '../runtime/redis/scan.js';
import type { Store } from '../runtime/redis/store.js';
import { isoTime, keysOf } from './connection.js';
import type { Outgoing } from './mapping.js';

const note = script<[type: 'delist' | 'relist', id: string, at: number][]>(import.meta.url, 'note-variants');

/** What was learnt of a product's variants. A product that has none is its own variant. */
export interface VariantNews {
  /**
   * These were `sold`; they are `some` or `all` that it has; or the product was `deleted`. `found` is `all` as read
   * from the shop itself, which undoes a deletion: a shop can be restored from a backup.
   */
  kind: 'sold' | 'some' | 'all' | 'found' | 'deleted';
  productId: string;
  variantIds: string[];
  /** When that was so. With 0, a variant is not taken for removed just because no list has had it. */
  at: number;
  /** Where sales count by SKU: those of its variants. Products can share a SKU, so its listing is worked out here. */
  skus?: [sku: string, variantId: string][];
  /** With `skus`: whether the product is on sale. */
  isListed?: boolean;
}

/** Stores the news, and gives the events with the listings that follow from it, in whatever sequence news came. */
export async function withListings(
  store: Store,
  sellerId: string,
  events: Outgoing[],
  news: VariantNews[],
): Promise<Outgoing[]> {
  if (news.length === 0) return events;
  const { meta, base } = keysOf(store, sellerId);
  const listings = await note(store, [meta], [base, JSON.stringify(news)]);
  const decided = new Set(listings.map(([, id]) => id));
  return [
    ...events.filter((event) => event.type !== 'relist' || !decided.has(`${event.productId}`)),
    ...listings.map(([type, productId, at]) => ({ type, sellerId, productId, occurredAt: isoTime(at) })),
  ];
}

/** The products that the shop has not listed since `time`, or since a new variant of theirs was sold. */
export async function productsNotSeenSince(store: Store, sellerId: string, time: number): Promise<string[]> {
  const all = await readPairs(store, 'HSCAN', `${keysOf(store, sellerId).base}:shop:products`);
  return [...all].flatMap(([productId, text]) => {
    if (productId.startsWith('sku ')) return [];
    const { statedAt, deletedAt, variants } = JSON.parse(text);
    return !deletedAt && statedAt < Math.max(time, ...Object.values<number>(variants)) ? [productId] : [];
  });
}

import { sellerKeys } from '../rankings/keys.js';
import { script } from '../runtime/redis/lua.js';
import { readPairs } from '../runtime/redis/scan.js';
import type { Store } from '../runtime/redis/store.js';
import type { ProductInput } from './reading.js';
import { isoTime } from './stored.js';

const note = script<[type: 'delist' | 'relist', id: string, at: number][]>(import.meta.url, 'note-products');

/** What was learnt of a product's variants. A product that has none is its own. */
export interface News {
  /**
   * These were `sold`; they are `some` or `all` that it has; or the product was `deleted`. `found` is `all` as read
   * from the shop itself, which undoes a deletion: a shop can be restored from a backup.
   */
  kind: 'sold' | 'some' | 'all' | 'found' | 'deleted';
  productId: string;
  variantIds: string[];
  /** When that was so. With 0, a variant is not taken for removed just because no list has had it. */
  at: number;
  /** Where sales count by SKU: those of its variants. Products can share one, so its listing is worked out here. */
  skus?: [sku: string, variantId: string][];
  /** With `skus`: whether the product is on sale. */
  isListed?: boolean;
}

/** What a platform's order or product comes to. */
export interface Reading<Event = ProductInput> {
  events: Event[];
  news: News[];
}

/** Stores the news, and gives the events with the listings that follow from it, in whatever sequence news came. */
export async function withDelists<Event extends { type: string; productId?: unknown }>(
  store: Store,
  sellerId: string,
  { events, news }: Reading<Event>,
): Promise<(Event | ProductInput)[]> {
  if (news.length === 0) return events;
  const { meta, base } = sellerKeys(store.keyspace, sellerId);
  const listings = await note(store, [meta], [base, JSON.stringify(news)]);
  const decided = new Set(listings.map(([, id]) => id));
  return [
    ...events.filter(({ type, productId }) => type !== 'relist' || !decided.has(`${productId}`)),
    ...listings.map(([type, productId, at]) => ({ type, sellerId, productId, occurredAt: isoTime(at) })),
  ];
}

/** As `note-products.lua` stores it. */
interface Known {
  statedAt: number;
  deletedAt?: number;
  variants: Record<string, number>;
}

/** The products whose variants have not been listed since `time`, or since a new one was sold. */
export async function unstatedProducts(store: Store, sellerId: string, time: number): Promise<string[]> {
  const all = await readPairs(store, 'HSCAN', `${sellerKeys(store.keyspace, sellerId).base}:shop:products`);
  return [...all].flatMap(([productId, text]) => {
    if (productId.startsWith('sku ')) return [];
    const { statedAt, deletedAt, variants }: Known = JSON.parse(text);
    return !deletedAt && statedAt < Math.max(time, ...Object.values(variants)) ? [productId] : [];
  });
}

import { z } from 'zod';
import { byBytes, expecting, folded, integer } from '../../runtime/events/fields.js';
import { scanPairs } from '../../runtime/redis/scan.js';
import type { Store } from '../../runtime/redis/store.js';
import { allTimeBoards, sellerKeys } from '../keys.js';
import { label, MAX_LIMIT } from '../read/queries.js';
import { readPairs } from '../sellers/stored.js';
import { labelOf, readEntry } from './entry.js';

export const searchQuery = z.object({
  search: z
    .string(expecting('a string'))
    .max(256)
    .default('')
    .describe('The start of an id or name, in any case'),
  limit: integer(1, MAX_LIMIT).default(50),
  offset: integer(0, 1e9).default(0),
});

export const foundProducts = z.object({
  total: z.number(),
  items: z.array(
    z.object({
      productId: z.string(),
      ...label.shape,
      parentId: z.string().nullable(),
      categories: z.array(z.string()),
    }),
  ),
});

export const categoryList = z.object({ items: z.array(z.string()).describe('In byte order') });

export type SearchQuery = z.input<typeof searchQuery>;
export type FoundProducts = z.output<typeof foundProducts>;
export type CategoryList = z.output<typeof categoryList>;

/** The categories that the seller's entries list. */
export async function readCategories(store: Store, sellerId: string): Promise<CategoryList> {
  const counts = await readPairs(store, 'HSCAN', `${sellerKeys(store.keyspace, sellerId).base}:categories`);
  return { items: [...counts.keys()].sort(byBytes) };
}

/**
 * The products, sold, delisted or only entered, whose id or name starts with the text. It reads all the seller's
 * products, which spares every write and every product the cost of an index. `beforeStep` may delay or end that.
 */
export async function searchProducts(
  store: Store,
  sellerId: string,
  { search, limit, offset }: z.output<typeof searchQuery>,
  beforeStep: (entriesRead: number) => Promise<void>,
): Promise<FoundProducts> {
  const keys = sellerKeys(store.keyspace, sellerId);
  const start = folded(search);
  const matches = (text: string | undefined): boolean => text !== undefined && folded(text).startsWith(start);
  const found = new Set<string>();
  const walk = async (
    command: 'HSCAN' | 'ZSCAN',
    key: string,
    visit: (id: string, value: string) => void,
  ): Promise<void> => {
    for await (const pairs of scanPairs(store, command, key)) {
      for (const [id, value] of pairs) {
        visit(id, value);
        if (matches(id)) found.add(id);
      }
      await beforeStep(pairs.length);
    }
  };

  // A product that is delisted or relisted meanwhile changes boards, but is in the listings.
  for (const key of allTimeBoards(keys, 'revenue')) await walk('ZSCAN', key, () => {});
  await walk('HSCAN', `${keys.base}:listing`, () => {});
  await walk('HSCAN', `${keys.base}:names`, (id, name) => matches(name) && found.add(id));
  await walk('HSCAN', `${keys.base}:catalogue`, (id, value) => {
    const { name } = readEntry(value);
    if (matches(name)) found.add(id);
    else if (name !== undefined) found.delete(id);
  });

  const ids = [...found].sort(byBytes).slice(offset, offset + limit);
  if (ids.length === 0) return { total: found.size, items: [] };
  const [names, entries] = await Promise.all([
    store.redis.hmget(`${keys.base}:names`, ...ids),
    store.redis.hmget(`${keys.base}:catalogue`, ...ids),
  ]);
  const items = ids.map((productId, index) => {
    const entry = readEntry(entries[index]);
    const { parentId = null, categories = [] } = entry;
    return { productId, ...labelOf(entry, names[index]), parentId, categories };
  });
  return { total: found.size, items };
}

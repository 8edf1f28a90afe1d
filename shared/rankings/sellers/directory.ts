import { z } from 'zod';
import { expecting, id, integer } from '../../runtime/events/fields.js';
import type { Store } from '../../runtime/redis/store.js';
import { fleetKeys, sellerKeys } from '../keys.js';
import { listSellers } from './sellers.js';

/** Names have no index, so a search reads them, this many at a time, until its page is full. */
const SEARCH_STEP = 500;

export const sellersQuery = z.object({
  search: z
    .string(expecting('text of up to 1,000 characters'))
    .trim()
    .max(1000)
    .optional()
    .describe('Text anywhere in the id or name, ignoring case and accents. That very id comes first.'),
  names: z.boolean(expecting('true or false')).default(false).describe('Gives each id with its name'),
  after: z
    .preprocess((given) => (given === '' ? undefined : given), id.optional())
    .optional()
    .describe('The last id of the page before'),
  limit: integer(1, 1000).default(100),
});

export const namedSeller = z.object({ sellerId: z.string(), name: z.string().nullable() });

export type SellersQuery = Omit<z.input<typeof sellersQuery>, 'after'> & { after?: string };
export type NamedSeller = z.output<typeof namedSeller>;

/** Without case, accents, or the invisible characters that come along when text is pasted. */
const fold = (text: string): string =>
  text
    .normalize('NFKD')
    .replace(/[\p{Mn}\p{Cf}]/gu, '')
    .replace(/\s+/g, ' ')
    .toUpperCase();

function withNames({ redis, keyspace }: Store, sellerIds: string[]): Promise<NamedSeller[]> {
  return Promise.all(
    sellerIds.map(async (sellerId) => {
      // A seller whose key is damaged is still listed, since that is the one the operator looks for.
      const name = await redis.hget(sellerKeys(keyspace, sellerId).meta, 'name').catch((error: Error) => {
        if (!error.message.startsWith('WRONGTYPE')) throw error;
        return null;
      });
      return { sellerId, name: name || null };
    }),
  );
}

async function searchSellers(
  store: Store,
  search: string,
  after: string | undefined,
  limit: number,
): Promise<NamedSeller[]> {
  const isId = after === undefined && (await store.redis.zscore(fleetKeys(store.keyspace).sellers, search));
  const found = await withNames(store, isId ? [search] : []);
  const wanted = fold(search).trim();
  // That very id stands before all others, so the page after it starts from the beginning.
  let from = after === search ? undefined : after;
  while (found.length < limit) {
    const sellerIds = await listSellers(store, from, SEARCH_STEP);
    for (const seller of await withNames(store, sellerIds)) {
      const matches = [seller.sellerId, seller.name ?? ''].some((text) => fold(text).includes(wanted));
      if (matches && seller.sellerId !== search) found.push(seller);
    }
    if (sellerIds.length < SEARCH_STEP) break;
    from = sellerIds.at(-1);
  }
  return found.slice(0, limit);
}

/** A page of sellers, in the byte order of their ids. */
export async function findSellers(
  store: Store,
  { search, names, after, limit }: z.output<typeof sellersQuery>,
): Promise<string[] | NamedSeller[]> {
  if (search) {
    const found = await searchSellers(store, search, after, limit);
    return names ? found : found.map(({ sellerId }) => sellerId);
  }
  const sellerIds = await listSellers(store, after, limit);
  return names ? withNames(store, sellerIds) : sellerIds;
}

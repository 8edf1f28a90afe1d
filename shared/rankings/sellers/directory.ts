/**
 * Which sellers there are: adding, finding and removing them, and the lists of those with an unfinished restore or
 * rezone, and of those whose figures differ from a recount.
 */
import { z } from 'zod';
import { chunks } from '../../runtime/batcher.js';
import { expecting, id, integer } from '../../runtime/events/fields.js';
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { BUCKETS, fleetKeys, sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { forgetAnomalies } from '../orders/anomalies.js';

const purge = script<number>(import.meta.url, 'purge');

/** Names have no index, so a search reads them, this many at a time, until its page is full. */
const SEARCH_STEP = 500;

/** A seller is registered before its first write, or a crash could leave one that nothing finds. */
export async function registerSellers(store: Store, sellerIds: Iterable<string>): Promise<void> {
  for (const some of chunks(sellerIds, 1000))
    await store.redis.zadd(fleetKeys(store.keyspace).sellers, ...some.flatMap((id) => [0, id]));
}

/** Removes all that is stored of a seller. False if there was nothing. */
export async function purgeSeller(store: Store, sellerId: string): Promise<boolean> {
  const { redis, keyspace } = store;
  const { meta, leaderboard, base } = sellerKeys(keyspace, sellerId);
  const removed = await purge(store, [meta, leaderboard], [base, BUCKETS]);
  // Only now, so that `rollup` finds the keys gone, and drops the seller from its file.
  await sellersChanged(store, [sellerId]);
  await forgetAnomalies(store, sellerId);
  const { differing, unfinished, sellers } = fleetKeys(keyspace);
  for (const list of [differing, unfinished, sellers]) await redis.zrem(list, sellerId);
  // An event may have come in meanwhile.
  if (await redis.exists(meta)) await registerSellers(store, [sellerId]);
  return removed > 0;
}

/** Seller ids in byte order, starting after `after`. */
export function listSellers(store: Store, after: string | undefined, limit: number): Promise<string[]> {
  const start = after ? `(${after}` : '-';
  return store.redis.zrangebylex(fleetKeys(store.keyspace).sellers, start, '+', 'LIMIT', 0, limit);
}

export async function* sellerPages(store: Store, size: number, after?: string): AsyncGenerator<string[]> {
  let page = await listSellers(store, after, size);
  for (; page.length > 0; page = await listSellers(store, page.at(-1), size)) yield page;
}

/** Call it before the first step of a restore or rezone, and `noteFinished` after the last. */
export async function noteUnfinished(store: Store, sellerIds: string[]): Promise<void> {
  await store.forceWrite('ZADD', fleetKeys(store.keyspace).unfinished, ...sellerIds.flatMap((id) => [0, id]));
}

export async function noteFinished({ redis, keyspace }: Store, sellerIds: string[]): Promise<void> {
  if (sellerIds.length > 0) await redis.zrem(fleetKeys(keyspace).unfinished, sellerIds);
}

export interface Listed {
  count: number;
  examples: string[];
}

export async function readListed(store: Store, list: 'unfinished' | 'differing'): Promise<Listed> {
  const key = fleetKeys(store.keyspace)[list];
  const [count, examples] = await Promise.all([store.redis.zcard(key), store.redis.zrange(key, 0, '4')]);
  return { count, examples };
}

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
  text: string,
  limit: number,
  after?: string,
): Promise<NamedSeller[]> {
  const isId = after === undefined && (await store.redis.zscore(fleetKeys(store.keyspace).sellers, text));
  const found = await withNames(store, isId ? [text] : []);
  const wanted = fold(text).trim();
  // The seller whose id is the text comes before all others, so the page after it starts from the beginning.
  for await (const sellerIds of sellerPages(store, SEARCH_STEP, after === text ? undefined : after)) {
    for (const seller of await withNames(store, sellerIds)) {
      const matches = [seller.sellerId, seller.name ?? ''].some((each) => fold(each).includes(wanted));
      if (matches && seller.sellerId !== text) found.push(seller);
    }
    if (found.length >= limit) break;
  }
  return found.slice(0, limit);
}

/** A page of sellers, in the byte order of their ids. */
export async function findSellers(
  store: Store,
  { search, names, after, limit }: z.output<typeof sellersQuery>,
): Promise<string[] | NamedSeller[]> {
  if (search) {
    const found = await searchSellers(store, search, limit, after);
    return names ? found : found.map(({ sellerId }) => sellerId);
  }
  const sellerIds = await listSellers(store, after, limit);
  return names ? withNames(store, sellerIds) : sellerIds;
}

/** Sellers in an export. It has what a seller has told us, and none of the figures that follow from that. */
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { type BackupPart, clash, type Restoring, texts } from '../../runtime/backup/part.js';
import { ConflictError, OrdertallyError } from '../../runtime/errors.js';
import { script } from '../../runtime/redis/lua.js';
import { type Pair, pairsOf } from '../../runtime/redis/scan.js';
import type { Store } from '../../runtime/redis/store.js';
import { BUCKET_NAMES, SellerAccess, withLock } from '../audit/seller.js';
import { fleetKeys, sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { beingRestored } from '../sellers/hold.js';
import { listSellers, registerSellers } from '../sellers/sellers.js';
import { noteFinished, noteUnfinished } from '../sellers/unfinished.js';
import { SellerRestore } from './restore.js';

const reserveSeller = script<'free' | 'done' | 'taken'>(import.meta.url, 'reserve');

const SETTINGS = ['zone', 'wanted', 'name', 'currency', 'currencyImplied', 'public', 'inMarket', 'gaps'];
/** As in ../lua/seller.lua. */
export const KEY_NAMES = ['rest', 'listing', 'catalogue', 'named', 'names', 'unmatched', ...BUCKET_NAMES];
const BYTES_PER_ENTRY = 16_000;

/** A seller is an entry with its `meta`, any number with `pieces` of its keys, and one with its `conflicts`. */
export const sellerEntry = z.object({
  id: z.string().min(1),
  meta: z.record(z.string(), z.string()).optional(),
  hasRest: z.boolean().optional(),
  pieces: z
    .array(z.object({ name: z.string().regex(new RegExp(`^(${KEY_NAMES.join('|')})$`)), values: texts }))
    .optional(),
  /** Conflict, when it was seen, conflict, ... */
  conflicts: texts.optional(),
});

export type SellerEntry = z.output<typeof sellerEntry>;

/** False if nothing is stored of the seller. */
function exportSeller(
  store: Store,
  id: string,
  conflicts: Pair[],
  emit: (entry: SellerEntry) => Promise<void>,
): Promise<boolean> {
  return withLock(store, id, {}, async (seller) => {
    const { redis } = store;
    const [stored, hasRest] = await store.read(() =>
      Promise.all([redis.hgetall(seller.keys.meta), redis.exists(seller.key('rest'))]),
    );
    if (stored.filling)
      throw new ConflictError(
        `Seller ${JSON.stringify(id)} is in the middle of a rezone. Finish that first, or purge it.`,
      );
    const meta = Object.fromEntries(Object.entries(stored).filter(([field]) => SETTINGS.includes(field)));
    let [begun, size, pieces]: [boolean, number, NonNullable<SellerEntry['pieces']>] = [false, 0, []];
    async function flush(): Promise<void> {
      if (!begun) await emit({ id, meta, hasRest: hasRest === 1 });
      if (size > 0) await emit({ id, pieces });
      [begun, size, pieces] = [true, 0, []];
    }

    for await (const { name, type, pairs } of seller.read(KEY_NAMES)) {
      if (type !== 'none' && type !== (name === 'unmatched' ? 'zset' : 'hash'))
        throw new OrdertallyError(`${seller.key(name)} is a ${type}; see \`ordertally verify\``);
      if (pairs.length > 0) pieces.push({ name, values: pairs.flat() });
      for (const [field, value] of pairs) size += field.length + value.length;
      if (size >= BYTES_PER_ENTRY) await flush();
    }
    if (!begun && size + Object.keys(meta).length === 0) return false;
    await flush();
    await emit({ id, conflicts: conflicts.flat() });
    return true;
  });
}

function reserve(store: Store, id: string, { exportId, merge }: Restoring, token = ''): Promise<string> {
  const { meta, board, base } = sellerKeys(store.keyspace, id);
  return reserveSeller(store, [meta, board], [base, exportId, Number(merge), token]);
}

/** Locks sellers, and lists them as unfinished. Gives what ./lua/reserve.lua says of each. */
async function reserveAll(
  store: Store,
  ids: string[],
  restoring: Restoring,
  token: string,
): Promise<string[]> {
  await noteUnfinished(store, ids);
  const states = await Promise.all(ids.map((id) => reserve(store, id, restoring, token)));
  const taken = ids.filter((_, index) => states[index] === 'taken');
  // In a merge, a seller is taken only by another restore, which is still unfinished.
  if (restoring.merge && taken[0]) throw beingRestored(taken[0]);
  await Promise.all([
    noteFinished(
      store,
      ids.filter((_, index) => states[index] !== 'free'),
    ),
    registerSellers(store, ids),
    sellersChanged(store, ids),
  ]);
  if (taken.length > 0) throw clash('sellers', taken);
  return states;
}

/** The seller that each restore is at, unless an earlier run has finished it. */
const current = new WeakMap<Restoring, SellerRestore>();

async function restoreEntry(store: Store, entry: SellerEntry, restoring: Restoring): Promise<void> {
  const { id, meta, hasRest = false, pieces, conflicts } = entry;
  if (meta) {
    const token = randomUUID();
    const [state] = await reserveAll(store, [id], restoring, token);
    if (state === 'free')
      current.set(restoring, new SellerRestore(new SellerAccess(store, id, {}, token), restoring));
  }
  const restore = current.get(restoring);
  if (restore?.seller.sellerId !== id) return;
  if (meta && !(await restore.begin(meta, hasRest))) return void current.delete(restoring);
  if (pieces) await restore.add(pieces);
  if (!conflicts) return;
  const seen = pairsOf(conflicts).flatMap(([conflict, at]) => [at, conflict]);
  if (seen.length > 0) await store.redis.zadd(fleetKeys(store.keyspace).conflicts, 'NX', ...seen);
  await restore.end();
  current.delete(restoring);
}

const OF_SELLER = 'seller:rank:[^:]+';

export const sellersPart: BackupPart<SellerEntry> = {
  name: 'sellers',
  entry: sellerEntry,
  keys: {
    exported: new RegExp(`^(${OF_SELLER}:(meta|${KEY_NAMES.join('|')})|ordertally:(sellers|conflicts))$`),
    derived: new RegExp(
      `^${OF_SELLER}($|:(revenue|hidden|\\d{8}|days|totals|categories|log|changes|verifying|cached|derived)(:|$))|` +
        '^ordertally:(sellers:unfinished|unmatched|retention|verify|market|cached)(:|$)',
    ),
  },
  isIn: () => true,
  count: async ({ redis, keyspace }, { sellerId }) =>
    sellerId ? 1 : redis.zcard(fleetKeys(keyspace).sellers),

  async read(store, emit, { sellerId }) {
    const conflicts = new Map<string, Pair[]>();
    for (const pair of pairsOf(
      await store.redis.zrange(fleetKeys(store.keyspace).conflicts, 0, '-1', 'WITHSCORES'),
    )) {
      const { sellerId: id } = JSON.parse(pair[0]);
      if (!conflicts.get(id)?.push(pair)) conflicts.set(id, [pair]);
    }
    const one = (id: string): Promise<boolean> => exportSeller(store, id, conflicts.get(id) ?? [], emit);
    if (sellerId) {
      if (await one(sellerId)) return;
      throw new OrdertallyError(`Nothing is stored for seller ${JSON.stringify(sellerId)}`);
    }
    for (
      let ids = await listSellers(store, '', 500);
      ids.length > 0;
      ids = await listSellers(store, ids.at(-1), 500)
    )
      for (const id of ids) await one(id);
  },

  async clashes(store, ids, restoring) {
    const states = await Promise.all(ids.map((id) => reserve(store, id, restoring)));
    return ids.filter((_, index) => states[index] === 'taken');
  },

  async reserve(store, ids, restoring) {
    await reserveAll(store, ids, restoring, randomUUID());
  },

  async write(store, entries, restoring) {
    for (const entry of entries) await store.read(() => restoreEntry(store, entry, restoring));
  },
};

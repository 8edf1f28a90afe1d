/** Sellers in an export. It has what a seller has told us, and none of the figures that follow from that. */
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { type BackupPart, clash, type Restoring, type Selection, texts } from '../../runtime/backup/part.js';
import { OrdertallyError } from '../../runtime/errors.js';
import { script } from '../../runtime/redis/lua.js';
import { type Pair, pairsOf } from '../../runtime/redis/scan.js';
import type { Store } from '../../runtime/redis/store.js';
import { BUCKET_NAMES, fleetKeys, keyType, sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { SellerAccess, stillUnfinished, withLock } from '../sellers/access.js';
import { noteFinished, noteUnfinished, registerSellers, sellerPages } from '../sellers/directory.js';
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

type Emit = (entry: SellerEntry) => Promise<void>;

/** False if nothing is stored of the seller. */
async function exportSeller(seller: SellerAccess, conflicts: Pair[], emit: Emit): Promise<boolean> {
  const { store, sellerId: id } = seller;
  const exists = (names: string[]): Promise<number> =>
    store.read(() => store.redis.exists(names.map((name) => seller.key(name))));
  const [stored, hasRest] = await Promise.all([
    store.read(() => store.redis.hgetall(seller.keys.meta)),
    exists(['rest']),
  ]);
  if (stored.filling) throw stillUnfinished(id, 'rezone');
  const settings = Object.entries(stored).filter(([field]) => SETTINGS.includes(field));
  if (settings.length === 0 && !(await exists(KEY_NAMES))) return false;
  await emit({ id, meta: Object.fromEntries(settings), hasRest: hasRest === 1 });

  const pieces: NonNullable<SellerEntry['pieces']> = [];
  let size = 0;
  for await (const { name, type, pairs } of seller.read(KEY_NAMES)) {
    if (type !== 'none' && type !== keyType(name))
      throw new OrdertallyError(`${seller.key(name)} is a ${type}; see \`ordertally verify\``);
    if (pairs.length > 0) pieces.push({ name, values: pairs.flat() });
    for (const [field, value] of pairs) size += field.length + value.length;
    if (size < BYTES_PER_ENTRY) continue;
    await emit({ id, pieces: pieces.splice(0) });
    size = 0;
  }
  if (pieces.length > 0) await emit({ id, pieces });
  await emit({ id, conflicts: conflicts.flat() });
  return true;
}

async function exportSellers(store: Store, emit: Emit, { sellerId }: Selection): Promise<void> {
  const key = fleetKeys(store.keyspace).conflicts;
  const conflicts = pairsOf(await store.redis.zrange(key, 0, '-1', 'WITHSCORES'));
  const owners = conflicts.map(([conflict]) => JSON.parse(conflict).sellerId);
  for await (const ids of sellerId ? [[sellerId]] : sellerPages(store, 500)) {
    for (const id of ids) {
      const own = conflicts.filter((_, index) => owners[index] === id);
      const found = await withLock(store, id, (seller) => exportSeller(seller, own, emit));
      if (sellerId && !found) throw new OrdertallyError(`Nothing is stored for seller ${JSON.stringify(id)}`);
    }
  }
}

/** Gives what ./lua/reserve.lua says of each seller. Without a `token` it only asks. */
function reserve(store: Store, ids: string[], { exportId, merge }: Restoring, token = ''): Promise<string[]> {
  return Promise.all(
    ids.map((id) => {
      const { meta, leaderboard, base } = sellerKeys(store.keyspace, id);
      return reserveSeller(store, [meta, leaderboard], [base, exportId, Number(merge), token]);
    }),
  );
}

/** Locks sellers, and lists them as unfinished. Gives the lock's token, unless an earlier run has restored them all. */
async function lockForRestore(
  store: Store,
  ids: string[],
  restoring: Restoring,
): Promise<string | undefined> {
  const token = randomUUID();
  await noteUnfinished(store, ids);
  const states = await reserve(store, ids, restoring, token);
  const taken = ids.filter((_, index) => states[index] === 'taken');
  // In a merge, a seller is taken only by another restore, which is still unfinished.
  if (restoring.merge && taken[0]) throw stillUnfinished(taken[0], 'restore');
  const unlocked = ids.filter((_, index) => states[index] !== 'free');
  await Promise.all([noteFinished(store, unlocked), registerSellers(store, ids), sellersChanged(store, ids)]);
  if (taken.length > 0) throw clash('sellers', taken);
  return states.includes('free') ? token : undefined;
}

/** A seller spans many entries, so each restore keeps the seller that it is on. None if an earlier run finished that seller. */
const current = new WeakMap<Restoring, SellerRestore>();

async function restoreEntry(store: Store, entry: SellerEntry, restoring: Restoring): Promise<void> {
  const { id, meta, hasRest = false, pieces, conflicts } = entry;
  if (meta) {
    const token = await lockForRestore(store, [id], restoring);
    if (token) current.set(restoring, new SellerRestore(new SellerAccess(store, id, token), restoring));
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
  read: exportSellers,

  async clashes(store, ids, restoring) {
    const states = await reserve(store, ids, restoring);
    return ids.filter((_, index) => states[index] === 'taken');
  },

  async reserve(store, ids, restoring) {
    await lockForRestore(store, ids, restoring);
  },

  async write(store, entries, restoring) {
    for (const entry of entries) await store.read(() => restoreEntry(store, entry, restoring));
  },
};

import { type BackupPart, clash, type Restoring } from '../../runtime/backup/part.js';
import { readPieces } from '../../runtime/backup/pieces.js';
import { ConflictError, OrdertallyError } from '../../runtime/errors.js';
import { script } from '../../runtime/redis/lua.js';
import { type Pair, pairsOf } from '../../runtime/redis/scan.js';
import type { Store } from '../../runtime/redis/store.js';
import { dayKey, fleetKeys, sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { listUnmatched } from '../orders/anomalies.js';
import { holding } from '../sellers/hold.js';
import { listSellers, registerSellers } from '../sellers/sellers.js';
import { readDays } from '../sellers/stored.js';
import { fillTotals } from '../sellers/totals.js';
import { noteFinished, noteUnfinished } from '../sellers/unfinished.js';
import { KEY_NAME, KEY_NAMES, keyNamed, type SellerEntry, sellerEntry } from './entry.js';

const reserveSeller = script<0 | 1>(import.meta.url, 'reserve');
const restoreStep = script<0 | 1>(import.meta.url, 'restore');

/** Fields of a seller's meta that mean something only in the store that has them. */
const LOCAL = /^(epoch|hold|holdUntil|logged|watched|readBy|viewedAt|views|restoredFrom)$/;

async function readMeta(store: Store, sellerId: string): Promise<Record<string, string>> {
  const meta = await store.read(() => store.redis.hgetall(sellerKeys(store.keyspace, sellerId).meta));
  if (!meta.filling) return meta;
  throw new ConflictError(
    `Seller ${JSON.stringify(sellerId)} is in the middle of a rezone. Finish that first, or purge it.`,
  );
}

/** False if nothing is stored of the seller. */
async function exportSeller(
  store: Store,
  id: string,
  allConflicts: Map<string, Pair[]>,
  emit: (entry: SellerEntry) => Promise<void>,
): Promise<boolean> {
  return holding(store, id, async () => {
    const stored = await readMeta(store, id);
    const days = (await store.read(() => readDays(store, id))).map(dayKey);
    const names = [...KEY_NAMES];
    names.push(...days.flatMap((day) => [day, `${day}:revenue`]));
    const own = sellerKeys(store.keyspace, id);
    const keys = names.map((name): Pair => [name, keyNamed(own, name)]);

    let step = 0;
    for await (const pieces of readPieces(store, keys)) await emit({ id, step: ++step, pieces });
    const meta = Object.entries(stored).filter(([field]) => !LOCAL.test(field));
    if (step + meta.length === 0) return false;
    await emit({ id, step: ++step, meta: Object.fromEntries(meta), conflicts: allConflicts.get(id)?.flat() });
    return true;
  });
}

async function conflictsBySeller({ redis, keyspace }: Store): Promise<Map<string, Pair[]>> {
  const all = new Map<string, Pair[]>();
  for (const pair of pairsOf(await redis.zrange(fleetKeys(keyspace).conflicts, 0, '-1', 'WITHSCORES'))) {
    const { sellerId } = JSON.parse(pair[0]);
    if (!all.get(sellerId)?.push(pair)) all.set(sellerId, [pair]);
  }
  return all;
}

/** Gives the sellers that the store has from elsewhere. With `reserve` the others show as filling, and their events wait. */
async function claim(
  store: Store,
  ids: string[],
  exportId: string,
  action: 'ask' | 'reserve',
): Promise<string[]> {
  const free = await Promise.all(
    ids.map((id) => {
      const { meta, board, base } = sellerKeys(store.keyspace, id);
      return reserveSeller(store, [meta, board], [base, exportId, action]);
    }),
  );
  return ids.filter((_, index) => !free[index]);
}

async function restoreEntry(store: Store, entry: SellerEntry, restoring: Restoring): Promise<void> {
  const { id, conflicts = [], ...given } = entry;
  const { meta, board, base } = sellerKeys(store.keyspace, id);
  if (!(await restoreStep(store, [meta, board], [base, restoring.exportId, JSON.stringify(given)]))) {
    throw new OrdertallyError(
      `Seller ${JSON.stringify(id)} was purged, or Redis lost some of it, during the restore. Restore the file again.`,
    );
  }
  if (!entry.meta) return;

  const seen = pairsOf(conflicts).flatMap(([conflict, at]) => [at, conflict]);
  if (seen.length > 0) await store.redis.zadd(fleetKeys(store.keyspace).conflicts, 'NX', ...seen);
  // The target's own backfill may be long over.
  await listUnmatched(store, id);
  await fillTotals(store, id, restoring.defaultCurrency);
  await noteFinished(store, [id]);
}

const OF_SELLER = 'seller:rank:[^:]+';

export const sellersPart: BackupPart<SellerEntry> = {
  name: 'sellers',
  entry: sellerEntry,
  keys: {
    exported: new RegExp(`^(${OF_SELLER}(:meta|:${KEY_NAME})?|ordertally:(sellers|conflicts))$`),
    derived: new RegExp(
      `^(${OF_SELLER}:(log|derived|view)|ordertally:(sellers:(followed|unfinished)|unmatched|sweep|backfill|verify|market))(:|$)`,
    ),
  },
  isIn: () => true,
  count: async ({ redis, keyspace }, { sellerId }) =>
    sellerId ? 1 : redis.zcard(fleetKeys(keyspace).sellers),

  async read(store, emit, { sellerId }) {
    const conflicts = await conflictsBySeller(store);
    if (sellerId) {
      if (await exportSeller(store, sellerId, conflicts, emit)) return;
      throw new OrdertallyError(`Nothing is stored for seller ${JSON.stringify(sellerId)}`);
    }
    for (
      let ids = await listSellers(store, '', 500);
      ids.length > 0;
      ids = await listSellers(store, ids.at(-1), 500)
    )
      for (const id of ids) await exportSeller(store, id, conflicts, emit);
  },

  clashes: (store, ids, { exportId }) => claim(store, ids, exportId, 'ask'),

  async reserve(store, ids, { exportId }) {
    await noteUnfinished(store, ids);
    const clashes = await claim(store, ids, exportId, 'reserve');
    await noteFinished(store, clashes);
    await registerSellers(store, ids);
    await sellersChanged(store, ids);
    if (clashes.length > 0) throw clash('sellers', clashes);
  },

  async write(store, entries, restoring) {
    for (const entry of entries) await restoreEntry(store, entry, restoring);
  },
};

/**
 * Files of version 1 differ only in their sellers: these have every key of format 1 in `pieces`, and then their `meta`.
 * A seller is gathered in memory, converted as a stored one is, and restored as if the file were of today.
 */
import { z } from 'zod';
import { KEY_NAMES, type SellerEntry, sellerEntry, sellersPart } from '../rankings/backup/part.js';
import { upgradeRecord } from '../rankings/orders/record.js';
import { type BackupPart, texts } from '../runtime/backup/part.js';
import { chunks } from '../runtime/batcher.js';
import { type Pair, pairsOf } from '../runtime/redis/scan.js';
import { convertSeller } from './format-1.js';

const FIELDS_PER_ENTRY = 500;

const oldPiece = z.object({ name: z.string(), type: z.enum(['hash', 'set', 'zset']), values: texts });
const oldEntry = sellerEntry.extend({ pieces: z.array(oldPiece).optional() });

type Keys = Map<string, Map<string, string>>;

async function* convert(id: string, keys: Keys, currency?: string): AsyncGenerator<SellerEntry> {
  const { meta, rest } = await convertSeller(
    async (name) => keys.get(name || 'units') ?? new Map(),
    currency,
  );
  yield { id, meta: { ...Object.fromEntries(keys.get('meta') ?? []), ...meta }, hasRest: rest.size > 0 };
  keys.set('rest', rest);
  const pieces = KEY_NAMES.flatMap((name) => {
    const upgrade = ([field, value]: Pair): Pair => [
      field,
      name.startsWith('orders:') ? upgradeRecord(value) : value,
    ];
    const pairs = chunks(keys.get(name) ?? [], FIELDS_PER_ENTRY);
    return pairs.map((some) => ({ name, values: some.flatMap(upgrade) }));
  });
  for (const some of chunks(pieces, FIELDS_PER_ENTRY, ({ values }) => values.length / 2))
    yield { id, pieces: some };
}

/** One for each restore. Sellers that have no currency get the fleet's. */
export function oldSellersPart(currency: string | undefined): BackupPart<z.output<typeof oldEntry>> {
  const keys: Keys = new Map();
  return {
    ...(sellersPart as BackupPart),
    entry: oldEntry,
    async write(store, entries, restoring) {
      for (const { id, pieces = [], meta, conflicts = [] } of entries) {
        for (const { name, type, values } of pieces) {
          const key = keys.get(name) ?? new Map();
          for (const [member, value] of type === 'set' ? values.map((each) => [each, '']) : pairsOf(values))
            key.set(member, value);
          keys.set(name, key);
        }
        if (!meta) continue;
        keys.set('meta', new Map(Object.entries(meta)));
        for await (const entry of convert(id, keys, currency))
          await sellersPart.write(store, [entry], restoring);
        await sellersPart.write(store, [{ id, conflicts }], restoring);
        keys.clear();
      }
    },
  };
}

/**
 * Files of version 1 differ only in their sellers: these have every key of format 1 in `pieces`, and then their `meta`.
 * A seller is gathered in memory, converted as a stored one is, and restored as if the file were of today.
 */
import { z } from 'zod';
import { convertSeller } from '../../migrations/format-1.js';
import { KEY_NAMES, type SellerEntry, sellersPart } from '../../rankings/backup/part.js';
import { convertValue } from '../../rankings/orders/record.js';
import { type BackupPart, texts } from '../../runtime/backup/part.js';
import { pairsOf } from '../../runtime/redis/scan.js';

const VALUES_PER_ENTRY = 1000;

const oldEntry = z.object({
  id: z.string().min(1),
  pieces: z
    .array(z.object({ name: z.string(), type: z.enum(['hash', 'set', 'zset']), values: texts }))
    .optional(),
  meta: z.record(z.string(), z.string()).optional(),
  conflicts: texts.optional(),
});

type Keys = Map<string, Map<string, string>>;

async function* convert(
  id: string,
  keys: Keys,
  conflicts: string[],
  currency?: string,
): AsyncGenerator<SellerEntry> {
  const { meta, rest } = await convertSeller(
    async (name) => keys.get(name || 'units') ?? new Map(),
    currency,
  );
  yield { id, meta: { ...Object.fromEntries(keys.get('meta') ?? []), ...meta }, hasRest: rest.size > 0 };
  keys.set('rest', rest);
  const pieces: NonNullable<SellerEntry['pieces']> = [];
  let size = 0;
  for (const name of KEY_NAMES) {
    for (const [field, value] of keys.get(name) ?? []) {
      if (pieces.at(-1)?.name !== name) pieces.push({ name, values: [] });
      pieces.at(-1)?.values.push(field, name.startsWith('orders:') ? convertValue(value) : value);
      size += 2;
      if (size % VALUES_PER_ENTRY === 0) yield { id, pieces: pieces.splice(0) };
    }
  }
  yield { id, pieces, conflicts };
}

/** One for each restore. */
export function oldSellersPart(): BackupPart<z.output<typeof oldEntry>> {
  let keys: Keys = new Map();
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
        for await (const entry of convert(id, keys, conflicts, restoring.defaultCurrency))
          await sellersPart.write(store, [entry], restoring);
        keys = new Map();
      }
    },
  };
}

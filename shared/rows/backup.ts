import { z } from 'zod';
import type { BackupPart } from '../runtime/backup/part.js';
import { announce } from '../runtime/redis/changes.js';
import { DomainScript } from '../runtime/redis/domain.js';
import { scanPairs } from '../runtime/redis/scan.js';
import { rowKeys } from './keys.js';
import { scheduleRows, writeScript } from './write.js';

const readScript = new DomainScript(import.meta.url, 'rows', 'read');

/** Numbers stay text, as Redis gives them. `lua/keys.lua` says what each means. */
const entry = z.object({
  id: z.string(),
  stamp: z.string().optional(),
  delay: z.string().optional(),
  due: z.string().optional(),
  value: z.string().optional(),
  /** For a row that has been uncached. */
  forgetAt: z.string().optional(),
});

type Entry = z.output<typeof entry>;

export const rowsPart: BackupPart<Entry> = {
  name: 'rows',
  entry,
  keys: {
    exported: /^(schedule:|delay:|inv:.*|rows:(stamps|uncached))$/s,
    derived: /^rows:(retries|leases|alone|slow)$/,
  },
  isIn: ({ sellerId }) => !sellerId,
  count: ({ redis, keyspace }) => redis.zcard(rowKeys(keyspace).delay),

  async read(store, emit) {
    const { delay, uncached } = rowKeys(store.keyspace);
    for (const key of [delay, uncached]) {
      for await (const pairs of scanPairs(store, 'ZSCAN', key)) {
        const ids = pairs.map(([id]) => id);
        for await (const row of readScript.export<Entry>(store, ids)) await emit(row);
      }
    }
  },

  async write(store, entries, { merge }) {
    const hasValue = await writeScript.each<boolean>(store, 'restore', entries, entries.length);
    const filled = entries.filter((_, index) => hasValue[index]).map(({ id }) => id);
    await announce(store, 'row', filled);
    if (!merge) return;
    // For a row that was known here already, the later event wins.
    const events = entries.flatMap(({ id, stamp }) => {
      const [occurredAt = 0, delay = 0] = stamp?.split(' ').map(Number) ?? [];
      return stamp ? [{ rowId: id, occurredAt, delay }] : [];
    });
    await scheduleRows(store, events, Date.now());
  },
};

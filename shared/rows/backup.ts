import { z } from 'zod';
import type { BackupPart } from '../runtime/backup/part.js';
import { announce } from '../runtime/redis/changes.js';
import { scanPairs } from '../runtime/redis/scan.js';
import { rowKeys, rowScript } from './keys.js';
import { scheduleRows } from './schedule.js';

const readRows = rowScript<[done: number, json: string]>('export');
const restoreRows = rowScript<string[]>('restore');

/** Numbers stay text, as Redis gives them. lua/rows.lua says what each means. */
const rowEntry = z.object({
  id: z.string(),
  stamp: z.string().optional(),
  delay: z.string().optional(),
  due: z.string().optional(),
  value: z.string().optional(),
  /** For a row that has been uncached. */
  forgetAt: z.string().optional(),
});

export const rowsPart: BackupPart<z.output<typeof rowEntry>> = {
  name: 'rows',
  entry: rowEntry,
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
        for (let ids = pairs.map(([id]) => id); ids.length > 0; ) {
          const [done, json] = await store.read(() => readRows(store, Date.now(), ids));
          ids = ids.slice(done);
          for (const entry of JSON.parse(json)) await emit(entry);
        }
      }
    }
  },

  async write(store, entries, { merge }) {
    await announce(store, 'row', await restoreRows(store, Date.now(), [JSON.stringify(entries)]));
    if (!merge) return;
    // For a row that was known here already, the later event stands.
    const events = entries.flatMap(({ id, stamp }) => {
      const [occurredAt = 0, delay = 0] = stamp?.split(' ').map(Number) ?? [];
      return stamp ? [{ rowId: id, occurredAt, delay }] : [];
    });
    await scheduleRows(store, events, Date.now());
  },
};

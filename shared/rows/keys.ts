import { encodeId, type Keyspace } from '../runtime/redis/keyspace.js';
import { script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';

/** The sorted sets in which rows wait for their next load. */
export const WAITING_LISTS = ['slow', 'retries', 'schedule', 'alone'] as const;
export type WaitingList = (typeof WAITING_LISTS)[number];

/** The row cache's keys, all in one slot. `lua/rows.lua` says what each holds, and takes them in this order. */
export function rowKeys(
  keyspace: Keyspace,
): Record<WaitingList | 'delay' | 'leases' | 'stamps' | 'uncached', string> {
  const start = keyspace.group('rows');
  return {
    schedule: `${start}schedule:`,
    delay: `${start}delay:`,
    retries: `${start}rows:retries`,
    leases: `${start}rows:leases`,
    stamps: `${start}rows:stamps`,
    uncached: `${start}rows:uncached`,
    alone: `${start}rows:alone`,
    slow: `${start}rows:slow`,
  };
}

export function valueKey(keyspace: Keyspace, rowId: string): string {
  return `${keyspace.group('rows')}inv:${encodeId(rowId)}`;
}

/** Rows per script call, which keeps a call to a few milliseconds. */
export const STEP = 200;

type RowScript<Result> = (store: Store, now: number, args: (string | number)[]) => Promise<Result>;

/** Loads a script that includes `lua/rows.lua`, and passes the keys and arguments that it expects. */
export function rowScript<Result>(name: string): RowScript<Result> {
  const run = script<Result>(import.meta.url, name);
  return (store, now, args) =>
    run(store, Object.values(rowKeys(store.keyspace)), [valueKey(store.keyspace, ''), now / 1000, ...args]);
}

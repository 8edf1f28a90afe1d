import { encodeId, type Keyspace } from '../runtime/keyspace.js';

/** The two sorted sets in which rows wait for their next load. */
export type WaitingList = 'schedule' | 'retries';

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
  };
}

export function valueKey(keyspace: Keyspace, rowId: string): string {
  return `${keyspace.group('rows')}inv:${encodeId(rowId)}`;
}

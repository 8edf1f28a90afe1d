import { encodeId, type Keyspace } from '../runtime/redis/keyspace.js';

/** The sorted sets in which rows wait for their next load. */
export const WAITING_LISTS = ['slow', 'retries', 'schedule', 'alone'] as const;
export type WaitingList = (typeof WAITING_LISTS)[number];

/** The keys that are read outside the scripts. `lua/keys.lua` says what each holds. */
export function rowKeys(keyspace: Keyspace): Record<WaitingList | 'delay' | 'uncached', string> {
  const base = keyspace.group('rows');
  return {
    schedule: `${base}schedule:`,
    delay: `${base}delay:`,
    uncached: `${base}rows:uncached`,
    retries: `${base}rows:retries`,
    alone: `${base}rows:alone`,
    slow: `${base}rows:slow`,
  };
}

export function valueKey(keyspace: Keyspace, rowId: string): string {
  return `${keyspace.group('rows')}inv:${encodeId(rowId)}`;
}

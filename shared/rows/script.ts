import { script } from '../runtime/lua.js';
import type { Store } from '../runtime/store.js';
import { rowKeys, valueKey } from './keys.js';

/** Rows per script call, which keeps a call to a few milliseconds. */
export const STEP = 200;

type RowScript<Result> = (store: Store, now: number, args: (string | number)[]) => Promise<Result>;

/** Loads a script that includes `lua/rows.lua`, and passes the keys and arguments that it expects. */
export function rowScript<Result>(name: string): RowScript<Result> {
  const run = script<Result>(import.meta.url, name);
  return (store, now, args) =>
    run(store, Object.values(rowKeys(store.keyspace)), [valueKey(store.keyspace, ''), now / 1000, ...args]);
}

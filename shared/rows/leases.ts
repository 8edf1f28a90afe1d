import { randomUUID } from 'node:crypto';
import { announce } from '../runtime/changes.js';
import type { Store } from '../runtime/store.js';
import type { WaitingList } from './keys.js';
import { rowScript } from './script.js';
import { type Loaded, MAX_ROW_BYTES } from './source.js';

/** `discarded`: the load no longer held its lease, and wrote nothing. */
export type Settled = 'changed' | 'unchanged' | 'failed' | 'discarded';

const claim = rowScript<[rows: string[], dueTimes: string[], removed: string[], more: number]>('claim');
const settle = rowScript<Settled[]>('settle');

/** A row keeps its beat unless it was this late. Then it shifts, which spreads rows that fall due together. */
const SLACK_MS = 50;
/** Another program may write 0 or -inf for "now", which is not decades of lateness. */
const MAX_LATENESS_MS = 3_600_000;

/** The right to load some rows and write the results, for a time. */
export interface Lease {
  token: string;
  takenAt: number;
  rows: { rowId: string; dueAt: number }[];
  /** Whether the list may hold more due rows. */
  more: boolean;
}

export interface Terms {
  list: WaitingList;
  limit: number;
  leaseMs: number;
}

export async function leaseRows(store: Store, { list, limit, leaseMs }: Terms, now: number): Promise<Lease> {
  const token = `${(now + leaseMs) / 1000} ${randomUUID()}`;
  const [rowIds, dueTimes, removed, more] = await claim(store, now, [list, limit, token]);
  await announce(store, 'row', removed);
  const rows = rowIds.map((rowId, index) => ({
    rowId,
    dueAt: Math.max(Number(dueTimes[index]) * 1000 || 0, now - MAX_LATENESS_MS),
  }));
  return { token, takenAt: now, rows, more: more === 1 };
}

/** Writes one result per leased row, in calls of bounded size, and announces the rows that changed. */
export async function settleRows(
  store: Store,
  { token, takenAt, rows }: Lease,
  results: Loaded[],
  now: number,
): Promise<Settled[]> {
  const settled: Settled[] = [];
  let args: (string | number)[] = [];
  let size = 0;
  for (const [index, { rowId, dueAt }] of rows.entries()) {
    const loaded = results[index] as Loaded;
    const json = loaded.kind === 'found' ? loaded.json : '';
    // Rows that failed together are retried apart, so that the one at fault ends up alone.
    const number =
      loaded.kind === 'failed' ? 1 + Math.random() / 2 : Math.max(dueAt, takenAt - SLACK_MS) / 1000;
    args.push(rowId, loaded.kind, number, json);
    size += json.length;
    if (size < MAX_ROW_BYTES && index < rows.length - 1) continue;
    settled.push(...(await settle(store, now, [token, ...args])));
    args = [];
    size = 0;
  }
  const changed = rows.filter((_row, index) => settled[index] === 'changed').map(({ rowId }) => rowId);
  await announce(store, 'row', changed);
  return settled;
}

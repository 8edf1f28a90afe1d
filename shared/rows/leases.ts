import { randomUUID } from 'node:crypto';
import { announce } from '../runtime/redis/changes.js';
import type { Store } from '../runtime/redis/store.js';
import type { WaitingList } from './keys.js';
import { rowScript } from './keys.js';
import { type Loaded, MAX_ROW_BYTES, TIMED_OUT } from './sources/source.js';

/**
 * `deferred`: the load was cut short, and the row is due in another list. `discarded`: the load no longer held
 * its lease, and wrote nothing.
 */
export type Settled = 'changed' | 'unchanged' | 'failed' | 'deferred' | 'discarded';

const claim = rowScript<[rows: string[], dueTimes: string[], removed: string[], more: number]>('claim');
const settle = rowScript<Settled[]>('settle');

/** A row keeps its beat unless it was this late. Then it shifts, which spreads rows that fall due together. */
const SLACK_MS = 50;
/** Another program may write 0 or -inf for "now", which is not decades of lateness. */
const MAX_LATENESS_MS = 3_600_000;

/** The right to load some rows and write the results, for a time. */
export interface Lease {
  token: string;
  list: WaitingList;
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
  return { token, list, takenAt: now, rows, more: more === 1 };
}

interface Next {
  list: WaitingList;
  kind: Loaded['kind'] | 'deferred';
  /** `lua/settle.lua` says what it means for each kind. */
  number: number;
}

/** A timeout is held against a row only once the row has had a request to itself, and all of ROW_TIMEOUT. */
function nextFor({ list, takenAt }: Lease, dueAt: number, loaded: Loaded, wasSlow: boolean): Next {
  if (loaded === TIMED_OUT && list !== 'slow') {
    return { list: list === 'alone' ? 'slow' : 'alone', kind: 'deferred', number: dueAt / 1000 };
  }
  if (loaded.kind === 'failed') {
    return { list: wasSlow ? 'slow' : 'retries', kind: 'failed', number: 1 + Math.random() / 2 };
  }
  const number = Math.max(dueAt, takenAt - SLACK_MS) / 1000;
  return { list: wasSlow ? 'slow' : 'schedule', kind: loaded.kind, number };
}

/**
 * Writes one result per leased row, in calls of bounded size, and announces the rows that changed. With
 * `wasSlow` the rows go on being loaded apart from the others.
 */
export async function settleRows(
  store: Store,
  lease: Lease,
  results: Loaded[],
  now: number,
  wasSlow = false,
): Promise<Settled[]> {
  const { token, rows } = lease;
  const settled: Settled[] = [];
  let args: (string | number)[] = [];
  let size = 0;
  for (const [index, { rowId, dueAt }] of rows.entries()) {
    const loaded = results[index] as Loaded;
    const json = loaded.kind === 'found' ? loaded.json : '';
    const { list, kind, number } = nextFor(lease, dueAt, loaded, wasSlow);
    args.push(rowId, list, kind, number, json);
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

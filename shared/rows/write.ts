import { randomUUID } from 'node:crypto';
import { APPLIED, type Outcome, REPEAT } from '../runtime/jobs/job.js';
import { announce } from '../runtime/redis/changes.js';
import { DomainScript } from '../runtime/redis/domain.js';
import type { Store } from '../runtime/redis/store.js';
import type { WaitingList } from './keys.js';
import { type Loaded, MAX_ROW_BYTES, TIMED_OUT } from './sources/source.js';

export const writeScript = new DomainScript(import.meta.url, 'rows', 'write');

const PER_CALL = 200;

type ScheduleEvent = { rowId: string; delay: number; occurredAt: number };

/** An event as `lua/write.lua` takes it. */
function encode({ rowId, delay, occurredAt }: ScheduleEvent): object {
  return { row: rowId, at: occurredAt, delay: `${Math.max(0, delay)}` };
}

/** Makes rows due now, or uncaches them. */
export async function scheduleRows(store: Store, events: ScheduleEvent[], now: number): Promise<Outcome[]> {
  const statuses = await writeScript.each(store, 'row.schedule', events.map(encode), PER_CALL, {
    now: now / 1000,
  });
  const removed = events.filter((_, index) => statuses[index] === 'removed').map(({ rowId }) => rowId);
  await announce(store, 'row', removed);
  return statuses.map((status) => (status === 'repeat' ? REPEAT : APPLIED));
}

export async function forgetUncached(store: Store, now: number, signal?: AbortSignal): Promise<void> {
  for (let forgotten = PER_CALL; forgotten === PER_CALL && !signal?.aborted; )
    forgotten = await writeScript.run(store, 'forget', { now: now / 1000, limit: PER_CALL });
}

/** The right to load some rows and write the results, for a time. */
export interface Lease {
  token: string;
  list: WaitingList;
  takenAt: number;
  rows: { rowId: string; dueAt: number }[];
  /** Whether the list may hold more due rows. */
  more: boolean;
}

export async function leaseRows(
  store: Store,
  { list, limit, leaseMs }: { list: WaitingList; limit: number; leaseMs: number },
  now: number,
): Promise<Lease> {
  type Leased = { rows?: Lease['rows']; removed?: string[]; more: boolean };
  const token = `${(now + leaseMs) / 1000} ${randomUUID()}`;
  const params = { list, limit, token, now: now / 1000 };
  const { rows = [], removed = [], more } = await writeScript.run<Leased>(store, 'lease', params);
  await announce(store, 'row', removed);
  return { token, list, takenAt: now, rows, more };
}

/** `deferred`: the load was cut short, and is due in another list. `discarded`: it had lost its lease. */
export const LOAD_OUTCOMES = ['changed', 'unchanged', 'failed', 'deferred', 'discarded'] as const;
export type LoadOutcome = (typeof LOAD_OUTCOMES)[number];

/**
 * A row's next load is one delay after it was due. If it was leased more than this late, the delay counts from about
 * the lease instead, which spreads out rows that fell due together.
 */
const SLACK_MS = 50;

/**
 * Stores one result per leased row, in calls of bounded size, and sets each row's next load. With `wasSlow` the
 * rows go on being loaded apart from the others.
 */
export async function finishLoads(
  store: Store,
  { token, list, takenAt, rows }: Lease,
  results: Loaded[],
  now: number,
  wasSlow = false,
): Promise<LoadOutcome[]> {
  const params = { token, list, wasSlow, now: now / 1000, countFrom: takenAt - SLACK_MS };
  const outcomes: LoadOutcome[] = [];
  let [loads, values, size]: [object[], string[], number] = [[], [], 0];
  for (const [index, loaded] of results.entries()) {
    const json = loaded.kind === 'found' ? loaded.json : '';
    loads.push({
      ...rows[index],
      ...(loaded.kind === 'failed' && { failed: true, timedOut: loaded === TIMED_OUT }),
    });
    values.push(json);
    size += json.length;
    if (size < MAX_ROW_BYTES && index < results.length - 1) continue;
    outcomes.push(...(await writeScript.run<LoadOutcome[]>(store, 'finish', { ...params, loads }, values)));
    [loads, values, size] = [[], [], 0];
  }
  const changed = rows.filter((_, index) => outcomes[index] === 'changed').map(({ rowId }) => rowId);
  await announce(store, 'row', changed);
  return outcomes;
}

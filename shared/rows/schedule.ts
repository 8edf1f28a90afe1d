import { APPLIED, type Outcome, REPEAT } from '../runtime/jobs/job.js';
import { announce } from '../runtime/redis/changes.js';
import type { Store } from '../runtime/redis/store.js';
import { rowScript, STEP } from './keys.js';

const schedule = rowScript<[applied: number[], removed: string[]]>('schedule');
const forget = rowScript<number>('forget');

export interface Scheduling {
  rowId: string;
  delay: number;
  occurredAt: number;
}

/** Makes rows due now, or uncaches them. */
export async function scheduleRows(store: Store, events: Scheduling[], now: number): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  const changed: string[] = [];
  for (let from = 0; from < events.length; from += STEP) {
    const args = events
      .slice(from, from + STEP)
      .flatMap(({ rowId, occurredAt, delay }) => [rowId, occurredAt, Math.max(0, delay)]);
    const [applied, removed] = await schedule(store, now, args);
    outcomes.push(...applied.map((won) => (won ? APPLIED : REPEAT)));
    changed.push(...removed);
  }
  await announce(store, 'row', changed);
  return outcomes;
}

export async function forgetUncached(store: Store, now: number, signal?: AbortSignal): Promise<void> {
  for (let forgotten = STEP; forgotten === STEP && !signal?.aborted; ) {
    forgotten = await forget(store, now, [STEP]);
  }
}

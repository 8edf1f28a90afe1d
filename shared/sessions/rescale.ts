import { script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';
import { sessionKeys } from './write-sessions.js';

const step = script<'more' | 'finished' | 'idle'>(import.meta.url, 'rescale');

export const RESCALE_PERIOD_MS = 5 * 60_000;
export const POPULAR_ITEMS = 20_000;

const periodOf = (now: number): number => Math.floor(now / RESCALE_PERIOD_MS);

export interface Rescaled {
  /** Whether this call took the last step of a rescaling. */
  finished: boolean;
  /** False if it stopped with steps left. */
  done: boolean;
}

/**
 * Keeps the most viewed items and halves their scores, unless that was done in the period of `now`. A rescaling
 * that was cut short is finished first. It takes at least one step.
 */
export async function rescale(
  store: Store,
  keep: number,
  now: number,
  signal?: AbortSignal,
): Promise<Rescaled> {
  const { recent, base } = sessionKeys(store.keyspace);
  const rescaled: Rescaled = { finished: false, done: false };
  do {
    const state = await step(store, [recent], [base, periodOf(now), keep]);
    rescaled.finished ||= state === 'finished';
    rescaled.done = state === 'idle';
  } while (!rescaled.done && !signal?.aborted);
  return rescaled;
}

/** Whether `rescale` has work to do. A new installation waits for its first full period. */
export async function isRescaleDue(store: Store, now: number): Promise<boolean> {
  const { upkeep } = sessionKeys(store.keyspace);
  const [period, cursor] = await store.redis.hmget(upkeep, 'period', 'cursor');
  if (period) return cursor !== null || Number(period) < periodOf(now);
  await store.redis.hsetnx(upkeep, 'period', periodOf(now));
  return false;
}

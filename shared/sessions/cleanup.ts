/** The work of the `session-cleanup` process. Each function takes at least one step, and stops when its signal aborts. */
import { DomainScript } from '../runtime/redis/domain.js';
import type { Store } from '../runtime/redis/store.js';
import { keyOf } from './read.js';

const script = new DomainScript(import.meta.url, 'sessions', 'cleanup');

const SESSIONS_PER_STEP = 200;
export const RESCALE_PERIOD_MS = 5 * 60_000;
export const POPULAR_ITEMS = 20_000;

/** How many were removed, and whether that was all. */
type Cleaned = { sessions: number; logouts: number; done: boolean };

/** Removes idle sessions, the oldest above the limit, and old logouts. */
export async function cleanUp(
  store: Store,
  { idleMs, limit }: { idleMs: number; limit: number },
  now: number,
  signal?: AbortSignal,
): Promise<Cleaned> {
  const params = { now: now / 1000, idleUpTo: (now - idleMs) / 1000, limit, step: SESSIONS_PER_STEP };
  const cleaned: Cleaned = { sessions: 0, logouts: 0, done: false };
  do {
    const { sessions, logouts } = await script.run<Omit<Cleaned, 'done'>>(store, 'clean', params);
    cleaned.sessions += sessions;
    cleaned.logouts += logouts;
    cleaned.done = sessions < SESSIONS_PER_STEP && logouts < SESSIONS_PER_STEP;
  } while (!cleaned.done && !signal?.aborted);
  return cleaned;
}

const periodOf = (now: number): number => Math.floor(now / RESCALE_PERIOD_MS);

/** `finished`: this call took the last step of a rescaling. `done`: no steps are left. */
type Rescaled = { finished: boolean; done: boolean };

/**
 * Keeps the most viewed items and halves their scores, unless that was done in the period of `now`. A rescaling
 * that was cut short is finished first.
 */
export async function rescale(
  store: Store,
  keep: number,
  now: number,
  signal?: AbortSignal,
): Promise<Rescaled> {
  const rescaled: Rescaled = { finished: false, done: false };
  do {
    const state = await script.run(store, 'rescale', { period: periodOf(now), keep });
    rescaled.finished ||= state === 'finished';
    rescaled.done = state === 'idle';
  } while (!rescaled.done && !signal?.aborted);
  return rescaled;
}

/** Whether `rescale` has work to do. A new installation waits for its first full period. */
export async function isRescaleDue(store: Store, now: number): Promise<boolean> {
  const upkeep = keyOf(store, 'sessions:upkeep');
  const [period, cursor] = await store.redis.hmget(upkeep, 'period', 'cursor');
  if (period) return cursor !== null || Number(period) < periodOf(now);
  await store.redis.hsetnx(upkeep, 'period', periodOf(now));
  return false;
}

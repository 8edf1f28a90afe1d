import { script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';
import { sessionKeys } from './write-sessions.js';

const clean = script<[sessions: number, logouts: number]>(import.meta.url, 'clean');

const STEP = 200;

export interface SessionLimits {
  idleMs: number;
  /** The most sessions to keep. */
  limit: number;
}

export interface Cleaned {
  sessions: number;
  logouts: number;
  /** False if it stopped with more to remove. */
  done: boolean;
}

/** Removes idle sessions, the oldest above the limit, and old logouts. It takes at least one step. */
export async function cleanUp(
  store: Store,
  { idleMs, limit }: SessionLimits,
  now: number,
  signal?: AbortSignal,
): Promise<Cleaned> {
  const { recent, base } = sessionKeys(store.keyspace);
  const args = [base, now / 1000, (now - idleMs) / 1000, limit, STEP];
  const cleaned: Cleaned = { sessions: 0, logouts: 0, done: false };
  do {
    const [sessions, logouts] = await clean(store, [recent], args);
    cleaned.sessions += sessions;
    cleaned.logouts += logouts;
    cleaned.done = sessions < STEP && logouts < STEP;
  } while (!cleaned.done && !signal?.aborted);
  return cleaned;
}

import type { Store } from '../store.js';

/** How far a job has come. `gone` was removed, whether or not a worker had finished it. */
export type Standing =
  | { state: 'unfinished'; progress: unknown }
  | { state: 'failed'; reason: string }
  | { state: 'completed' | 'gone' };

/** Unlike BullMQ's getters, this reads no job's data and searches no list. */
export async function readStanding(store: Store, name: string, jobId: string): Promise<Standing> {
  const fields = ['timestamp', 'finishedOn', 'returnvalue', 'failedReason', 'progress'];
  const [added, finished, result, reason, progress] = await store.redis.hmget(
    store.queue(name).toKey(jobId),
    ...fields,
  );
  if (!added) return { state: 'gone' };
  if (!finished) return { state: 'unfinished', progress: JSON.parse(progress ?? '0') };
  // A job keeps the reason of an attempt that failed even if the next succeeds.
  return result ? { state: 'completed' } : { state: 'failed', reason: reason ?? '' };
}

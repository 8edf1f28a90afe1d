// Reads of BullMQ's keys. Its own getters load a job's data, which may be of any size, or search whole lists.
import type { FinishedStatus } from 'bullmq';
import type { Store } from '../redis/store.js';

/** How far a job has come. `gone` was removed, whether or not a worker had finished it. */
export type JobState =
  | { state: 'unfinished'; progress: unknown }
  | { state: 'failed'; reason: string }
  | { state: 'completed' | 'gone' };

export async function readJobState(store: Store, name: string, jobId: string): Promise<JobState> {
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

/** Whether a job is stored and no worker has ever taken it. */
export async function isUnstarted(store: Store, queue: string, jobId: string): Promise<boolean> {
  const [added, started] = await store.redis.hmget(
    store.queue(queue).toKey(jobId),
    'timestamp',
    'processedOn',
  );
  return Boolean(added) && !started;
}

export interface JobFacts {
  name: string;
  reason: string;
  addedAt: number;
  attempts: number;
  bytes: number;
  /** Its data, or null if that is over `mostBytes`. */
  text: string | null;
}

export async function readFacts(
  store: Store,
  queue: string,
  jobId: string,
  mostBytes: number,
): Promise<JobFacts> {
  const key = store.queue(queue).toKey(jobId);
  const [name, reason, addedAt, attempts] = await store.redis.hmget(
    key,
    'name',
    'failedReason',
    'timestamp',
    'atm',
  );
  const bytes = await store.redis.hstrlen(key, 'data');
  const text = bytes > mostBytes ? null : await store.redis.hget(key, 'data');
  return {
    name: name ?? '',
    reason: reason ?? '',
    addedAt: Number(addedAt),
    attempts: Number(attempts),
    bytes,
    text,
  };
}

export const readFailedReason = (store: Store, queue: string, jobId: string): Promise<string | null> =>
  store.redis.hget(store.queue(queue).toKey(jobId), 'failedReason');

/** Null unless the job is among the failed. */
export async function readFailedAt(store: Store, queue: string, jobId: string): Promise<number | null> {
  const time = await store.redis.zscore(store.queue(queue).toKey('failed'), jobId);
  return time === null ? null : Number(time);
}

export interface Failure {
  queue: string;
  id: string;
  failedAt: number;
}

const PAGE = 500;

/** Pages by time of failure, since ranks shift while workers add and trim. Ends at the newest failure of its start. */
export async function* finishedPages(
  store: Store,
  queue: string,
  state: FinishedStatus,
): AsyncGenerator<Failure[]> {
  const key = store.queue(queue).toKey(state);
  const [, newest] = await store.use(() => store.redis.zrevrange(key, 0, 0, 'WITHSCORES'));
  let from = 0;
  let seenAtFrom = 0;
  while (newest) {
    const reply = await store.use(() =>
      store.redis.zrangebyscore(key, from, newest, 'WITHSCORES', 'LIMIT', seenAtFrom, PAGE),
    );
    const page = reply.flatMap((id, at) => (at % 2 ? [] : [{ queue, id, failedAt: Number(reply[at + 1]) }]));
    yield page;
    if (page.length < PAGE) return;
    for (const { failedAt } of page) {
      seenAtFrom = failedAt === from ? seenAtFrom + 1 : 1;
      from = failedAt;
    }
  }
}

// Reads and writes of jobs that BullMQ's own calls are unfit for. They parse a job's data, which rounds large numbers
// and may be of any size, and some search whole lists.
import { type FinishedStatus, Job, type JobJson, type Queue } from 'bullmq';
import { script } from '../redis/lua.js';
import { pairsOf } from '../redis/scan.js';
import type { Store } from '../redis/store.js';

class TextJob extends Job<string> {
  override asJSON(): JobJson {
    return { ...super.asJSON(), data: this.data };
  }
}

/** Adds jobs whose `data` is JSON text already, and stores it unchanged. */
export async function addAsText(queue: Queue, jobs: Parameters<Queue<string>['addBulk']>[0]): Promise<void> {
  await TextJob.createBulk(queue, jobs);
}

const FIELDS = ['name', 'opts', 'timestamp', 'delay', 'processedOn', 'finishedOn', 'atm'] as const;
const RESULTS = ['progress', 'returnvalue', 'failedReason'] as const;
type Fields = Partial<Record<(typeof FIELDS | typeof RESULTS)[number], string>>;

/** A job's hash without its data. An absent field is undefined, as all are once the job is gone. */
async function readJob(store: Store, queue: string, jobId: string): Promise<Fields> {
  const names = [...FIELDS, ...RESULTS];
  const values = await store.redis.hmget(store.queue(queue).toKey(jobId), ...names);
  return Object.fromEntries(names.map((name, at) => [name, values[at] ?? undefined]));
}

export const readField = (store: Store, queue: string, jobId: string, name: string): Promise<string | null> =>
  store.redis.hget(store.queue(queue).toKey(jobId), name);

export const dataBytes = (store: Store, queue: string, jobId: string): Promise<number> =>
  store.redis.hstrlen(store.queue(queue).toKey(jobId), 'data');

/** What is shown of a job, with empty data. */
export async function readWithoutData(store: Store, queue: string, jobId: string): Promise<JobJson> {
  const job = await readJob(store, queue, jobId);
  return {
    name: job.name ?? '',
    data: '',
    opts: Job.optsFromJSON(job.opts),
    failedReason: job.failedReason ?? '',
    timestamp: Number(job.timestamp ?? 0),
    processedOn: Number(job.processedOn ?? 0),
    finishedOn: Number(job.finishedOn ?? 0),
    delay: Number(job.delay ?? 0),
    attemptsMade: Number(job.atm ?? 0),
  } as JobJson;
}

/** How far a job has come. `done` is completed or removed, whether or not a worker had finished it. */
type JobState =
  { state: 'unfinished'; progress: unknown } | { state: 'failed'; reason: string } | { state: 'done' };

export async function readJobState(store: Store, queue: string, jobId: string): Promise<JobState> {
  const { timestamp, finishedOn, progress, returnvalue, failedReason } = await readJob(store, queue, jobId);
  if (!timestamp) return { state: 'done' };
  if (!finishedOn) return { state: 'unfinished', progress: JSON.parse(progress ?? '0') };
  // A job keeps the reason of an attempt that failed even if the next succeeds.
  return returnvalue ? { state: 'done' } : { state: 'failed', reason: failedReason ?? '' };
}

/** Whether a job is stored and no worker has ever taken it. */
export async function isUnstarted(store: Store, queue: string, jobId: string): Promise<boolean> {
  const job = await readJob(store, queue, jobId);
  return Boolean(job.timestamp) && !job.processedOn;
}

export interface Failure {
  queue: string;
  id: string;
  failedAt: number;
}

/** Undefined unless the job is among the failed. */
export async function readFailure(store: Store, queue: string, id: string): Promise<Failure | undefined> {
  const time = await store.redis.zscore(store.queue(queue).toKey('failed'), id);
  return time === null ? undefined : { queue, id, failedAt: Number(time) };
}

const PAGE = 500;

/** Pages by time, since ranks shift while workers add and trim. Jobs that finish after its start are left out. */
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
    const page = pairsOf(reply).map(([id, time]) => ({ queue, id, failedAt: Number(time) }));
    yield page;
    if (page.length < PAGE) return;
    for (const { failedAt } of page) {
      seenAtFrom = failedAt === from ? seenAtFrom + 1 : 1;
      from = failedAt;
    }
  }
}

const count = script<number[]>(import.meta.url, 'count-jobs');

/** While a Cluster slot moves this is refused, whereas BullMQ's own count runs on the master that lacks the jobs, and gives 0. */
export async function countJobs<State extends string>(
  store: Store,
  name: string,
  states: State[],
): Promise<Record<State, number>> {
  const queue = store.queue(name);
  const keys = states.map((state) => queue.toKey(state === 'waiting' ? 'wait' : state));
  const counts = await count(store, [queue.toKey('meta')], keys);
  return Object.fromEntries(states.map((state, at) => [state, counts[at]])) as Record<State, number>;
}

export interface Backlog {
  name: string;
  paused: boolean;
  waiting: number;
  active: number;
  delayed: number;
  failed: number;
  /** How long the oldest waiting job has waited; 0 if none waits. */
  lagSeconds: number;
}

/** When a job began to wait. One that was delayed has waited since its last run, or since its delay ended. */
async function waitingSince(store: Store, queue: string, jobId: string): Promise<number> {
  const { timestamp, processedOn, opts = '{}' } = await readJob(store, queue, jobId);
  // A worker may have finished and removed the job by now.
  if (!timestamp) return Number.POSITIVE_INFINITY;
  return processedOn ? Number(processedOn) : Number(timestamp) + (JSON.parse(opts).delay ?? 0);
}

export async function readBacklog(store: Store, name: string, now: number): Promise<Backlog> {
  const { redis } = store;
  const queue = store.queue(name);
  const [counts, paused, ...ends] = await Promise.all([
    // Producers on BullMQ 5 add to the list `paused` while the queue is paused.
    countJobs(store, name, ['waiting', 'prioritized', 'paused', 'active', 'delayed', 'failed']),
    queue.isPaused(),
    // The oldest job stands at an end of one of these, unless producers mix priorities.
    redis.lindex(queue.toKey('wait'), 0),
    redis.lindex(queue.toKey('wait'), -1),
    redis.lindex(queue.toKey('paused'), -1),
    redis.zrange(queue.toKey('prioritized'), '0', '0'),
    redis.zrange(queue.toKey('prioritized'), '-1', '-1'),
  ]);
  const jobIds = ends.flat().filter((jobId) => jobId !== null);
  const times = await Promise.all(jobIds.map((jobId) => waitingSince(store, name, jobId)));
  const lagSeconds = (now - Math.min(now, ...times)) / 1000;
  const { active, delayed, failed } = counts;
  const waiting = counts.waiting + counts.prioritized + counts.paused;
  return { name, paused, waiting, active, delayed, failed, lagSeconds };
}

import type { Queue } from 'bullmq';
import type { Store } from '../redis/store.js';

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

/** When a job began to wait. One that was put off has waited since its last run, or since its delay ended. */
async function waitingSince({ redis }: Store, queue: Queue, jobId: string): Promise<number> {
  const [added, lastRun, options] = await redis.hmget(queue.toKey(jobId), 'timestamp', 'processedOn', 'opts');
  // A worker may have finished and removed the job by now.
  if (!added) return Number.POSITIVE_INFINITY;
  return lastRun ? Number(lastRun) : Number(added) + (JSON.parse(options ?? '{}').delay ?? 0);
}

/** Looks only at the ends of each line, where the oldest job stands unless producers mix priorities. */
async function lagSeconds(store: Store, queue: Queue, now: number): Promise<number> {
  const { redis } = store;
  const ends = await Promise.all([
    redis.lindex(queue.toKey('wait'), 0),
    redis.lindex(queue.toKey('wait'), -1),
    redis.lindex(queue.toKey('paused'), -1),
    redis.zrange(queue.toKey('prioritized'), '0', '0'),
    redis.zrange(queue.toKey('prioritized'), '-1', '-1'),
  ]);
  const jobIds = ends.flat().filter((jobId) => jobId !== null);
  const times = await Promise.all(jobIds.map((jobId) => waitingSince(store, queue, jobId)));
  return (now - Math.min(now, ...times)) / 1000;
}

export async function readBacklog(store: Store, name: string, now: number): Promise<Backlog> {
  const queue = store.queue(name);
  // While the slot moves, BullMQ's count may run on the master that lacks the keys, and give 0. Two absent keys are refused.
  await store.redis.exists(queue.toKey('%fence'), queue.toKey('%fence:2'));
  const [counts, parked, paused, lag] = await Promise.all([
    queue.getJobCounts('waiting', 'prioritized', 'active', 'delayed', 'failed'),
    // Producers on BullMQ 5 add to a list of this name while the queue is paused.
    store.redis.llen(queue.toKey('paused')),
    queue.isPaused(),
    lagSeconds(store, queue, now),
  ]);
  const { waiting = 0, prioritized = 0, active = 0, delayed = 0, failed = 0 } = counts;
  return { name, paused, waiting: waiting + prioritized + parked, active, delayed, failed, lagSeconds: lag };
}

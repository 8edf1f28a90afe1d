import { createHash } from 'node:crypto';
import { addAsText } from '../bullmq/job-text.js';
import { JsonScanner } from '../events/json-text.js';
import type { Store } from '../redis/store.js';
import type { StoredJob } from './job.js';

/** An event that left its array for a job of its own: its position there, and the new job's id. */
export type Split = [position: number, jobId: string];

const KEEP_SECONDS = 3600;

const splitsKey = (store: Store, queue: string, jobId: string): string =>
  store.keyspace.internal(`splits:${queue}:${jobId}`);

/** A split job holds one event even if its data is an array, or a nested array would be applied. */
export const isSplit = (jobId: string): boolean => /^split-[0-9a-f]{20}-\d+$/.test(jobId);

/** The ids are derived, so a redelivery adds no job twice. */
function splitsOf(job: StoredJob, positions: number[]): Split[] {
  const parent = createHash('sha1').update(`${job.timestamp} ${job.id}`).digest('hex').slice(0, 20);
  return positions.map((position) => [position, `split-${parent}-${position}`]);
}

/** Gives the events at `positions` jobs of their own, and lists them with those that earlier visits split off. */
export async function splitOff(
  store: Store,
  queue: string,
  job: StoredJob,
  positions: number[],
): Promise<void> {
  // Each event goes on as it was written: parsing would round a large id.
  const items = Array.from(new JsonScanner(job.text).spans(), ({ start, end }) => job.text.slice(start, end));
  const splits = splitsOf(job, positions);
  const earlier = new Set(job.report?.split);
  const added = splits
    .filter(([position]) => !earlier.has(position))
    .map(([position, jobId]) => ({
      name: job.name,
      data: items[position] as string,
      opts: { jobId, timestamp: job.dueAt },
    }));
  if (added.length > 0) await addAsText(store.queue(queue), added);
  await store.redis.set(splitsKey(store, queue, job.id), JSON.stringify(splits), 'EX', KEEP_SECONDS);
}

/** For a producer that waits: which events of a job went on alone. */
export async function readSplits(store: Store, queue: string, jobId: string): Promise<Split[]> {
  return JSON.parse((await store.redis.get(splitsKey(store, queue, jobId))) ?? '[]');
}

export async function forgetSplits(store: Store, queue: string, jobId: string): Promise<void> {
  await store.redis.del(splitsKey(store, queue, jobId));
}

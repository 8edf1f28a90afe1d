import { createHash } from 'node:crypto';
import type { Store } from './store.js';
import type { StoredJob } from './unpack.js';

/** An event that left its array for a job of its own: its position there, and the new job's id. */
export type Split = [index: number, jobId: string];

const KEEP_SECONDS = 3600;

const splitsKey = (store: Store, queue: string, jobId: string): string =>
  store.keyspace.internal(`splits:${queue}:${jobId}`);

/** A split job holds one event even if its data is an array, or a nested array would be applied. */
export const isSplit = (jobId: string): boolean => /^split-[0-9a-f]{20}-\d+$/.test(jobId);

/** Gives some events of an array jobs of their own. The ids are derived, so a redelivery adds none twice. */
export async function splitOff(
  store: Store,
  queue: string,
  job: StoredJob,
  indexes: number[],
): Promise<void> {
  const items: unknown[] = JSON.parse(job.text);
  const parent = createHash('sha1').update(`${job.timestamp} ${job.id}`).digest('hex').slice(0, 20);
  const splits = indexes.map((index): Split => [index, `split-${parent}-${index}`]);
  await store.queue(queue).addBulk(
    splits.map(([index, jobId]) => ({
      name: job.name,
      data: items[index],
      opts: { jobId, timestamp: job.timestamp },
    })),
  );
  await store.redis.set(splitsKey(store, queue, job.id), JSON.stringify(splits), 'EX', KEEP_SECONDS);
}

/** For a producer that waits: which events of a finished job went on alone. */
export async function readSplits(store: Store, queue: string, jobId: string): Promise<Split[]> {
  return JSON.parse((await store.redis.get(splitsKey(store, queue, jobId))) ?? '[]');
}

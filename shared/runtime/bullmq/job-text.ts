// BullMQ parses a job's data whenever it reads or writes the job. That rounds large numbers, and has no bound.
import { type BulkJobOptions, Job, type JobJson, type Queue } from 'bullmq';
import type { Store } from '../redis/store.js';

class TextJob extends Job<string> {
  override asJSON(): JobJson {
    return { ...super.asJSON(), data: this.data };
  }
}

/** Adds jobs whose `data` is JSON text already, and stores it unchanged. */
export async function addAsText(
  queue: Queue,
  jobs: { name: string; data: string; opts: BulkJobOptions }[],
): Promise<void> {
  await TextJob.createBulk(queue, jobs);
}

export const dataBytes = (store: Store, queue: string, jobId: string): Promise<number> =>
  store.redis.hstrlen(store.queue(queue).toKey(jobId), 'data');

/** What is shown of a job, with empty data. */
export async function readWithoutData(store: Store, queue: string, jobId: string): Promise<JobJson> {
  const fields = ['name', 'opts', 'failedReason', 'timestamp', 'processedOn', 'finishedOn', 'delay', 'atm'];
  const [name, opts, failedReason, timestamp, processedOn, finishedOn, delay, attempts] =
    await store.redis.hmget(store.queue(queue).toKey(jobId), ...fields);
  return {
    name,
    data: '',
    opts: Job.optsFromJSON(opts ?? undefined),
    failedReason,
    timestamp: Number(timestamp),
    processedOn: Number(processedOn),
    finishedOn: Number(finishedOn),
    delay: Number(delay),
    attemptsMade: Number(attempts),
  } as JobJson;
}

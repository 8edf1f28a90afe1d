import { readFacts } from '../runtime/bullmq/stored.js';
import { MAX_JOB_BYTES } from '../runtime/events/events.js';
import type { Store } from '../runtime/redis/store.js';
import { type FailedJob, locate } from './failed-jobs.js';
import { redactJobText } from './redact.js';

export interface JobDetails extends FailedJob {
  name: string;
  addedAt: number;
  attempts: number;
  bytes: number;
  /** With tokens hidden. Absent if it is over the limit for a job, as reading it would hold Redis. */
  data?: unknown;
}

export async function inspectFailed(store: Store, id: string, queue?: string): Promise<JobDetails> {
  const entry = await locate(store, id, queue);
  const { text, ...facts } = await store.use(() => readFacts(store, entry.queue, id, MAX_JOB_BYTES));
  return { ...entry, ...facts, data: text === null ? undefined : redactJobText(entry.queue, text) };
}

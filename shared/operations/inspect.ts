import { MAX_JOB_BYTES } from '../runtime/events.js';
import type { Store } from '../runtime/store.js';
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
  const key = store.queue(entry.queue).toKey(id);
  return store.use(async () => {
    const [name, reason, addedAt, attempts] = await store.redis.hmget(
      key,
      'name',
      'failedReason',
      'timestamp',
      'atm',
    );
    const bytes = await store.redis.hstrlen(key, 'data');
    const text = bytes > MAX_JOB_BYTES ? null : await store.redis.hget(key, 'data');
    return {
      ...entry,
      name: name ?? '',
      reason: reason ?? '',
      addedAt: Number(addedAt),
      attempts: Number(attempts),
      bytes,
      data: text === null ? undefined : redactJobText(entry.queue, text),
    };
  });
}

// What `dead` and Bull Board do with failed jobs, once failed-jobs.ts has found them.
import { ErrorCode, Job, type Queue } from 'bullmq';
import { readFacts, readFailedAt } from '../runtime/bullmq/stored.js';
import { MAX_JOB_BYTES } from '../runtime/events/events.js';
import type { Store } from '../runtime/redis/store.js';
import { type FailedJob, findFailed, locate, type Selector } from './failed-jobs.js';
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

/** Calls under way at once. Each is a short script, so other clients get their turns between them. */
const AT_ONCE = 100;

/** Gives how many jobs `change` applied to. One that someone else has changed meanwhile does not count. */
async function changeEach(
  store: Store,
  selector: Selector,
  change: (queue: Queue, id: string) => Promise<boolean>,
): Promise<number> {
  // Selected in full first, or a job that fails again at once would be met again.
  const selected: { queue: string; id: string }[] = [];
  for await (const { queue, id } of findFailed(store, selector)) selected.push({ queue, id });

  let changed = 0;
  for (let from = 0; from < selected.length; from += AT_ONCE) {
    const page = selected.slice(from, from + AT_ONCE);
    const results = await store.write(() =>
      Promise.all(page.map(({ queue, id }) => change(store.queue(queue), id))),
    );
    changed += results.filter(Boolean).length;
  }
  return changed;
}

/** Puts failed jobs back in line, each with all its attempts again. */
export function retryFailed(store: Store, selector: Selector): Promise<number> {
  return changeEach(store, selector, async (queue, id) => {
    try {
      // The id is all that retrying needs; loading the job would read its data.
      await new Job(queue, '', {}, {}, id).retry(selector.state ?? 'failed', {
        resetAttemptsMade: true,
        resetAttemptsStarted: true,
      });
      return true;
    } catch (error) {
      const { code } = error as { code?: ErrorCode };
      if (code === ErrorCode.JobNotExist || code === ErrorCode.JobNotInState) return false;
      throw error;
    }
  });
}

/** Removes failed jobs for good. */
export function discardFailed(store: Store, selector: Selector): Promise<number> {
  return changeEach(store, selector, async (queue, id) => {
    // BullMQ removes a job in any state, and this one may have been retried since it was selected.
    if ((await readFailedAt(store, queue.name, id)) === null) return false;
    return (await queue.remove(id, { removeChildren: false })) === 1;
  });
}

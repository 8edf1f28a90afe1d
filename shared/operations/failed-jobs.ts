// What `dead` and Bull Board do with failed jobs: find, group, inspect, retry and discard them.
import { ErrorCode, type FinishedStatus, Job } from 'bullmq';
import { QUEUE_NAMES } from '../queues.js';
import { chunks } from '../runtime/batcher.js';
import {
  dataBytes,
  type Failure,
  finishedPages,
  readFailure,
  readField,
  readWithoutData,
} from '../runtime/bullmq/stored.js';
import { OrdertallyError } from '../runtime/errors.js';
import { MAX_JOB_BYTES } from '../runtime/events/events.js';
import { matchesParts } from '../runtime/events/fields.js';
import type { Store } from '../runtime/redis/store.js';
import { redactJobText } from './redact.js';

/** A failed job without its data, which may be of any size. */
export interface FailedJob extends Failure {
  reason: string;
}

/** A job is selected if it meets every condition given. */
export interface Selector {
  queue?: string | undefined;
  reason?: string | undefined;
  ids?: string[] | undefined;
  /** Selects among the completed jobs that a producer asked to keep, in place of the failed ones. */
  state?: FinishedStatus | undefined;
  /** At most this many: queue by queue, the oldest failures first. */
  limit?: number | undefined;
}

/** Whether a reason contains the text, in any case. `*` is any text, so a group's pattern selects its jobs. */
export const reasonMatches = (reason: string, text: string): boolean =>
  matchesParts(`*${text.toLowerCase()}*`.split('*'), reason.toLowerCase());

/** Stock producers number their jobs per queue, so an id alone may be ambiguous. */
async function locate(store: Store, id: string, queue?: string): Promise<Failure> {
  const queues = queue ? [queue] : QUEUE_NAMES;
  const failures = await store.use(() => Promise.all(queues.map((name) => readFailure(store, name, id))));
  const found = failures.filter((failure) => failure !== undefined);
  if (found.length === 1) return found[0] as Failure;
  throw new OrdertallyError(
    found.length > 1
      ? `Failed jobs in ${found.map((job) => job.queue).join(' and ')} have the id ${JSON.stringify(id)}; choose with --queue`
      : `No failed job${queue ? ` in ${queue}` : ''} has the id ${JSON.stringify(id)}`,
  );
}

async function* candidates(store: Store, { queue, ids, state }: Selector): AsyncGenerator<Failure[]> {
  if (ids) yield await Promise.all([...new Set(ids)].map((id) => locate(store, id, queue)));
  else for (const name of queue ? [queue] : QUEUE_NAMES) yield* finishedPages(store, name, state ?? 'failed');
}

export async function* findFailed(store: Store, selector: Selector): AsyncGenerator<FailedJob> {
  let left = selector.limit ?? Number.POSITIVE_INFINITY;
  for await (const page of candidates(store, selector)) {
    const reasons = await store.use(() =>
      Promise.all(page.map(({ queue, id }) => readField(store, queue, id, 'failedReason'))),
    );
    for (const [at, failure] of page.entries()) {
      const reason = reasons[at] ?? '';
      if (!reasonMatches(reason, selector.reason ?? '')) continue;
      if (left-- === 0) return;
      yield { ...failure, reason };
    }
  }
}

export interface FailureGroup {
  queue: string;
  /** With `*` where the jobs' reasons differ. */
  reason: string;
  count: number;
  firstFailedAt: number;
  lastFailedAt: number;
  /** The job that failed last. */
  exampleId: string;
}

/** What differs between failures of one kind: quoted text, and words with a digit, such as ids and dates. */
const VARIABLE = /("(?:[^"\\]|\\.)*"|(?<![\w.:%-])[\w.:%-]*\d(?:[\w.:%-]*\w)?)/;
const LONGEST = 500;
const MAX_GROUPS = 200;

/** Groups by queue and kind of reason, the largest group first. Past 200 kinds, a queue's others share `*`. */
export async function groupFailed(jobs: AsyncIterable<FailedJob>): Promise<FailureGroup[]> {
  // A reason is split into fixed text, at even positions, and variable parts. The fixed text decides its group.
  const groups = new Map<string, Omit<FailureGroup, 'reason'> & { reason: string[] }>();
  for await (const { queue, id, failedAt, reason } of jobs) {
    const keyOf = (parts: string[]): string => JSON.stringify([queue, parts.filter((_, at) => at % 2 === 0)]);
    const own = reason.slice(0, LONGEST).split(VARIABLE);
    const parts = groups.size < MAX_GROUPS || groups.has(keyOf(own)) ? own : ['*'];
    const group = groups.get(keyOf(parts));
    groups.set(keyOf(parts), {
      queue,
      reason: parts.map((part, at) => (group && group.reason[at] !== part ? '*' : part)),
      count: (group?.count ?? 0) + 1,
      firstFailedAt: Math.min(failedAt, group?.firstFailedAt ?? failedAt),
      lastFailedAt: Math.max(failedAt, group?.lastFailedAt ?? failedAt),
      exampleId: group && group.lastFailedAt > failedAt ? group.exampleId : id,
    });
  }
  const largestFirst = [...groups.values()].sort((a, b) => b.count - a.count);
  return largestFirst.map((group) => ({ ...group, reason: group.reason.join('') }));
}

export interface JobDetails extends FailedJob {
  name: string;
  addedAt: number;
  attempts: number;
  bytes: number;
  /** With tokens hidden. Absent if it is over the limit for a job, as reading it would block Redis. */
  data?: unknown;
}

export async function inspectFailed(store: Store, id: string, inQueue?: string): Promise<JobDetails> {
  const { queue, failedAt } = await locate(store, id, inQueue);
  return store.use(async () => {
    const { name, failedReason, timestamp, attemptsMade } = await readWithoutData(store, queue, id);
    const bytes = await dataBytes(store, queue, id);
    const text = bytes > MAX_JOB_BYTES ? null : await readField(store, queue, id, 'data');
    const data = text === null ? undefined : redactJobText(queue, text);
    return {
      queue,
      id,
      failedAt,
      name,
      reason: failedReason,
      addedAt: timestamp,
      attempts: attemptsMade,
      bytes,
      data,
    };
  });
}

/** Calls under way at once. Each is a short script, so other clients get their turns between them. */
const AT_ONCE = 100;

/** Gives how many jobs `change` applied to. One that someone else has changed meanwhile does not count. */
async function changeEach(
  store: Store,
  selector: Selector,
  change: (job: Failure) => Promise<boolean>,
): Promise<number> {
  // Selected in full first, or a job that fails again at once would be met again.
  const selected: Failure[] = [];
  for await (const { reason, ...job } of findFailed(store, selector)) selected.push(job);

  let changed = 0;
  for (const jobs of chunks(selected, AT_ONCE))
    changed += (await store.write(() => Promise.all(jobs.map(change)))).filter(Boolean).length;
  return changed;
}

/** Puts failed jobs back in line, each with all its attempts again. */
export function retryFailed(store: Store, selector: Selector): Promise<number> {
  return changeEach(store, selector, async ({ queue, id }) => {
    // The id is all that retrying needs; loading the job would read its data.
    const job = new Job(store.queue(queue), '', {}, {}, id);
    try {
      await job.retry(selector.state ?? 'failed', { resetAttemptsMade: true, resetAttemptsStarted: true });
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
  return changeEach(store, selector, async ({ queue, id }) => {
    // BullMQ removes a job in any state, and this one may have been retried since it was selected.
    if (!(await readFailure(store, queue, id))) return false;
    return (await store.queue(queue).remove(id, { removeChildren: false })) === 1;
  });
}

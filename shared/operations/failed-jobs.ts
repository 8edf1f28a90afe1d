import type { FinishedStatus } from 'bullmq';
import { QUEUE_NAMES } from '../catalogue.js';
import { OrdertallyError } from '../runtime/errors.js';
import type { Store } from '../runtime/store.js';
import { ReasonPattern, reasonMatches } from './reasons.js';

/** A failed job without its data, which may be of any size. */
export interface FailedJob {
  queue: string;
  id: string;
  failedAt: number;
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

type Entry = Omit<FailedJob, 'reason'>;

const PAGE = 500;

/** Pages by time of failure, since ranks shift while workers add and trim. Ends at the newest failure of its start. */
async function* pagesOf(store: Store, queue: string, state: FinishedStatus): AsyncGenerator<Entry[]> {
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

/** Stock producers number their jobs per queue, so an id alone may be ambiguous. */
export async function locate(store: Store, id: string, queue?: string): Promise<Entry> {
  const queues = queue ? [queue] : QUEUE_NAMES;
  const times = await store.use(() =>
    Promise.all(queues.map((name) => store.redis.zscore(store.queue(name).toKey('failed'), id))),
  );
  const found = queues.flatMap((name, at) =>
    times[at] ? [{ queue: name, id, failedAt: Number(times[at]) }] : [],
  );
  const [only, another] = found;
  if (only && !another) return only;
  throw new OrdertallyError(
    only
      ? `Failed jobs in ${found.map((entry) => entry.queue).join(' and ')} have the id ${JSON.stringify(id)}; choose with --queue`
      : `No failed job${queue ? ` in ${queue}` : ''} has the id ${JSON.stringify(id)}`,
  );
}

async function* candidates(
  store: Store,
  { queue, ids, state = 'failed' }: Selector,
): AsyncGenerator<Entry[]> {
  if (ids) {
    yield await Promise.all([...new Set(ids)].map((id) => locate(store, id, queue)));
    return;
  }
  for (const name of queue ? [queue] : QUEUE_NAMES) yield* pagesOf(store, name, state);
}

export async function* findFailed(store: Store, selector: Selector): AsyncGenerator<FailedJob> {
  let left = selector.limit ?? Number.POSITIVE_INFINITY;
  for await (const page of candidates(store, selector)) {
    const reasons = await store.use(() =>
      Promise.all(
        page.map(({ queue, id }) => store.redis.hget(store.queue(queue).toKey(id), 'failedReason')),
      ),
    );
    for (const [at, entry] of page.entries()) {
      const reason = reasons[at] ?? '';
      if (!reasonMatches(reason, selector.reason ?? '')) continue;
      if (left-- === 0) return;
      yield { ...entry, reason };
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

const MAX_GROUPS = 200;

/** Groups by queue and kind of reason, the largest group first. Past 200 kinds, a queue's others share `*`. */
export async function groupFailed(jobs: AsyncIterable<FailedJob>): Promise<FailureGroup[]> {
  const groups = new Map<string, Omit<FailureGroup, 'reason'> & { reason: ReasonPattern }>();
  for await (const { queue, id, failedAt, reason } of jobs) {
    let pattern = new ReasonPattern(reason);
    if (groups.size >= MAX_GROUPS && !groups.has(`${queue} ${pattern.kind}`))
      pattern = new ReasonPattern('*');
    const key = `${queue} ${pattern.kind}`;
    const group = groups.get(key);
    group?.reason.widen(pattern);
    groups.set(key, {
      queue,
      reason: group?.reason ?? pattern,
      count: (group?.count ?? 0) + 1,
      firstFailedAt: Math.min(failedAt, group?.firstFailedAt ?? failedAt),
      lastFailedAt: Math.max(failedAt, group?.lastFailedAt ?? failedAt),
      exampleId: group && group.lastFailedAt > failedAt ? group.exampleId : id,
    });
  }
  return [...groups.values()]
    .map((group) => ({ ...group, reason: group.reason.toString() }))
    .sort((a, b) => b.count - a.count);
}

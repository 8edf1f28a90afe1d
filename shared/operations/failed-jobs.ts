import type { FinishedStatus } from 'bullmq';
import { QUEUE_NAMES } from '../queues.js';
import { type Failure, finishedPages, readFailedAt, readFailedReason } from '../runtime/bullmq/stored.js';
import { OrdertallyError } from '../runtime/errors.js';
import type { Store } from '../runtime/redis/store.js';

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
export function reasonMatches(reason: string, text: string): boolean {
  const lower = reason.toLowerCase();
  let from = 0;
  for (const piece of text.toLowerCase().split('*')) {
    const at = lower.indexOf(piece, from);
    if (at < 0) return false;
    from = at + piece.length;
  }
  return true;
}

/** Stock producers number their jobs per queue, so an id alone may be ambiguous. */
export async function locate(store: Store, id: string, queue?: string): Promise<Failure> {
  const queues = queue ? [queue] : QUEUE_NAMES;
  const times = await store.use(() => Promise.all(queues.map((name) => readFailedAt(store, name, id))));
  const found = queues.flatMap((name, at) => (times[at] ? [{ queue: name, id, failedAt: times[at] }] : []));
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
): AsyncGenerator<Failure[]> {
  if (ids) {
    yield await Promise.all([...new Set(ids)].map((id) => locate(store, id, queue)));
    return;
  }
  for (const name of queue ? [queue] : QUEUE_NAMES) yield* finishedPages(store, name, state);
}

export async function* findFailed(store: Store, selector: Selector): AsyncGenerator<FailedJob> {
  let left = selector.limit ?? Number.POSITIVE_INFINITY;
  for await (const page of candidates(store, selector)) {
    const reasons = await store.use(() =>
      Promise.all(page.map(({ queue, id }) => readFailedReason(store, queue, id))),
    );
    for (const [at, entry] of page.entries()) {
      const reason = reasons[at] ?? '';
      if (!reasonMatches(reason, selector.reason ?? '')) continue;
      if (left-- === 0) return;
      yield { ...entry, reason };
    }
  }
}

/** What differs between failures of one kind: quoted text, and words with a digit, such as ids and dates. */
const VARIABLE = /("(?:[^"\\]|\\.)*"|(?<![\w.:%-])[\w.:%-]*\d(?:[\w.:%-]*\w)?)/;
const LONGEST = 500;

/** A failure's reason as fixed text (even positions) around variable parts (odd positions). */
class ReasonPattern {
  readonly #parts: string[];

  constructor(reason: string) {
    this.#parts = reason.slice(0, LONGEST).split(VARIABLE);
  }

  /** Equal for reasons of one kind. */
  get kind(): string {
    return JSON.stringify(this.#parts.filter((_, index) => index % 2 === 0));
  }

  /** Takes in another reason of the same kind, keeping what the two agree on. */
  widen(other: ReasonPattern): void {
    for (const [index, part] of this.#parts.entries()) {
      if (part !== other.#parts[index]) this.#parts[index] = '*';
    }
  }

  toString(): string {
    return this.#parts.join('');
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

// A job's life, from its stored text to its verdict. `Executor.run` names the steps, which follow in that order.
import type { ZodType } from 'zod';
import { Batcher } from '../batcher.js';
import { addAsText } from '../bullmq/job-text.js';
import { InvalidInputError, messageOf } from '../errors.js';
import {
  type BaseEvent,
  ERASED,
  MAX_JOB_BYTES,
  MAX_JOB_EVENTS,
  parseEvent,
  type QueueEvents,
  type Received,
} from '../events/events.js';
import { faultInTime } from '../events/fields.js';
import { JsonScanner } from '../events/json-text.js';
import { describeLookalikes, findLookalikes } from '../events/lookalikes.js';
import type { Context } from '../process/context.js';
import { masters } from '../redis/connection.js';
import type { Store } from '../redis/store.js';
import {
  APPLIED,
  type Handler,
  isDone,
  type JobDefinition,
  later,
  type Outcome,
  REPEAT,
  type Report,
  rejected,
  retry,
  type StoredJob,
} from './job.js';
import type { JobMetrics } from './job-metrics.js';
import { type Finished, fileReports, isSplit, reportOn, SENT, splitId } from './reports.js';

type Event = Received<BaseEvent>;

/** One run of one job. */
export interface Attempt {
  job: StoredJob;
  isArray: boolean;
  isJson: boolean;
  /** The valid events. */
  events: Event[];
  /** One per event, or one in all for a job that is refused whole. A valid event's is `PENDING` until it is applied. */
  outcomes: Outcome[];
  /** About misspelt fields, by position in `outcomes`. */
  warnings?: Map<number, string> | undefined;
}

const PENDING = retry('not applied yet');

export class Executor {
  /** Events applied since the start, and when the last were. */
  handled = 0;
  progressAt = Date.now();
  readonly handler: Handler<BaseEvent>;
  /** Joins the events of concurrent runs into batches. */
  readonly #apply: (events: Event[]) => Promise<Outcome[]>;

  constructor(
    private readonly definition: JobDefinition,
    private readonly context: Context,
    private readonly metrics: JobMetrics,
  ) {
    const { queue, batchSize } = definition;
    this.handler = definition.open(context);
    const applyNow = (events: Event[]): Promise<Outcome[]> =>
      apply(this.handler, events, context, queue.subject[0]);
    const batcher = new Batcher(batchSize, applyNow);
    this.#apply = batchSize > 0 ? (events) => batcher.add(events) : applyNow;
  }

  /** Works off some jobs, and gives the verdict on each. It is harmless to repeat. */
  async run(jobs: StoredJob[], onUnpacked?: (attempts: Attempt[]) => Promise<void>): Promise<Outcome[]> {
    const { queue } = this.definition;

    const attempts = jobs.map((job) => unpack(queue, job));
    await onUnpacked?.(attempts);

    const events = ([] as Event[]).concat(...attempts.map((attempt) => attempt.events));
    const outcomes = events.length > 0 ? await this.#apply(events) : [];

    assignOutcomes(attempts, outcomes);
    this.#count(attempts);

    return settle(queue.name, attempts, this.context);
  }

  #count(attempts: Attempt[]): void {
    this.progressAt = Date.now();
    for (const { job, events, outcomes } of attempts) {
      this.handled += events.length;
      this.metrics.done(job, outcomes);
    }
  }
}

const isErased = (item: unknown): boolean =>
  (item as { erased?: unknown } | null)?.erased === true && JSON.stringify(item) === ERASED;

/** Reads a job's events, validates them and gives each a time. */
function unpack({ schemas }: QueueEvents, job: StoredJob): Attempt {
  const { text, dueAt } = job;
  const refused = (reason: string, isJson = true): Attempt => {
    return { job, isArray: false, isJson, events: [], outcomes: [rejected(reason)] };
  };
  const oversized = text.length > MAX_JOB_BYTES / 3 && Buffer.byteLength(text) > MAX_JOB_BYTES;
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch {}
  if (oversized) return refused('job data is larger than 4 MB', data !== undefined);
  if (data === undefined) return refused('job data is not JSON', false);

  const isArray = Array.isArray(data) && !isSplit(job.id);
  const all = isArray ? (data as unknown[]) : [data];
  if (all.length > MAX_JOB_EVENTS) return refused(`job holds more than ${MAX_JOB_EVENTS} events`);

  const items = job.report?.held.map((position) => all[position]) ?? all;
  const events: Attempt['events'] = [];
  let warnings: Attempt['warnings'];
  const outcomes = items.map((item, at) => {
    const { event, issues } = parseEvent(schemas, item, job.name);
    if (issues && isErased(item)) return REPEAT;
    if (issues) return rejected(`invalid event: ${new InvalidInputError(issues).message}`);
    const fault = typeof event.occurredAt === 'number' ? undefined : faultInTime(dueAt);
    if (fault) return rejected(`invalid event: occurredAt: is missing, and the job's timestamp ${fault}`);
    event.occurredAt ??= dueAt;
    const received = event as Event;
    received.queuedAt = dueAt;
    events.push(received);
    const lookalikes = findLookalikes(schemas[event.type] as ZodType, item);
    if (lookalikes) warnings = (warnings ?? new Map()).set(at, describeLookalikes(lookalikes));
    return PENDING;
  });
  return { job, isArray, isJson: true, events, outcomes, warnings };
}

/** How many events of a failed batch are tried alone before the failure is taken to be no event's fault. */
const PROBES = 16;

class Timeout extends Error {}

/** Gives up on `work` after JOB_TIMEOUT, and tells it so. */
async function inTime<T>(work: (signal: AbortSignal) => Promise<T>, { config, store }: Context): Promise<T> {
  const stop = new AbortController();
  const timer = setTimeout(
    () => stop.abort(new Timeout(`timed out after ${config.JOB_TIMEOUT} ms`)),
    config.JOB_TIMEOUT,
  );
  try {
    return await new Promise<T>((resolve, reject) => {
      stop.signal.addEventListener('abort', () => reject(stop.signal.reason));
      work(stop.signal).then(resolve, reject);
    });
  } catch (error) {
    // If it is Redis that hangs, this fails as an outage, and the job is not to blame.
    if (error instanceof Timeout) await Promise.all(masters(store.redis).map((node) => node.ping()));
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

function spread<T>(items: T[]): T[] {
  const count = Math.min(PROBES, items.length);
  return Array.from({ length: count }, (_, n) => items[Math.floor((n * items.length) / count)] as T);
}

/** Events as unlike as can be found, so that one seller's broken key does not pass for everybody's. */
function probesOf<E extends BaseEvent>(events: E[], owner = ''): Set<E> {
  const kinds = new Map(events.map((event) => [`${event.type} ${Reflect.get(event, owner)}`, event]));
  return new Set([...spread([...kinds.values()]), ...spread(events)].slice(0, PROBES));
}

const blame = (reason: string): Outcome => (reason.includes('WRONGTYPE') ? rejected(reason) : retry(reason));

/**
 * Runs a handler on a batch and never throws. An outage is waited out here, so it uses up no attempts. After any
 * other error, some events are tried alone. If all fail as the batch did, it is retried whole. Otherwise it is
 * halved until the events at fault stand alone, and the rest are applied. `owner` is the field that says whose
 * an event is.
 *
 * Halving keeps one bad key from failing its neighbours. Probing keeps a fault that is no event's from costing two
 * calls and a failed job for every event: for a batch of 24,000, 17 calls in place of 48,000.
 */
export async function apply<E extends BaseEvent>(
  handler: Handler<E>,
  events: Received<E>[],
  context: Context,
  owner?: string,
): Promise<Outcome[]> {
  const { store, outage } = context;
  const tryBatch = (some: Received<E>[]): Promise<Outcome[] | Error> =>
    outage
      .outlast(() =>
        store.write(() => inTime(async (signal) => handler.handle(some, await store.now(), signal), context)),
      )
      .catch((error: unknown) => (error instanceof Timeout ? error : new Error(messageOf(error))));

  const failure = await tryBatch(events);
  if (Array.isArray(failure)) return failure;
  const retryAll = ({ message }: Error): Outcome[] => events.map(() => retry(message));
  if (failure instanceof Timeout) return retryAll(failure);
  if (events.length === 1) return [blame(failure.message)];

  const probed = new Map<E, Outcome>();
  if (events.length > 2 * PROBES) {
    let alike = true;
    for (const event of probesOf(events, owner)) {
      const result = await tryBatch([event]);
      if (result instanceof Timeout) return retryAll(result);
      probed.set(event, Array.isArray(result) ? (result[0] as Outcome) : blame(result.message));
      alike = !Array.isArray(result) && result.message === failure.message;
      if (!alike) break;
    }
    if (alike) return retryAll(failure);
  }

  const rest = events.filter((event) => !probed.has(event));
  const half = Math.ceil(rest.length / 2);
  const first = await apply(handler, rest.slice(0, half), context, owner);
  const outcomes = first.concat(await apply(handler, rest.slice(half), context, owner));
  let next = 0;
  return events.map((event) => probed.get(event) ?? (outcomes[next++] as Outcome));
}

/** Hands the handler's outcomes back to their jobs, with the warnings about their events' fields. */
function assignOutcomes(attempts: Attempt[], handled: Outcome[]): void {
  let next = 0;
  for (const attempt of attempts) {
    const outcomes = attempt.outcomes.map((each) => (each === PENDING ? (handled[next++] as Outcome) : each));
    for (const [at, warning] of attempt.warnings ?? []) {
      const outcome = outcomes[at] as Outcome;
      if (isDone(outcome))
        outcomes[at] = { ...outcome, warning: `${warning} ${outcome.warning ?? ''}`.trimEnd() };
    }
    attempt.outcomes = outcomes;
  }
}

/** A job that was put off comes back less often as it ages, so that a long wait leaves the workers to everyone else. */
const MAX_STRETCH = 10;
const MAX_STRETCHED_MS = 5000;

/** What becomes of the job itself. The events of an array that fail go on alone, unless all are to be retried. */
function verdictOn({ job, isArray, outcomes }: Attempt): Outcome {
  if (outcomes.every(isDone)) return APPLIED;
  const delays = outcomes.flatMap((outcome) => (outcome.kind === 'later' ? [outcome.delayMs] : []));
  if (delays.length > 0) {
    const asked = Math.min(...delays);
    const patience = Math.min(
      Math.floor((Date.now() - job.dueAt) / 4),
      MAX_STRETCH * asked,
      MAX_STRETCHED_MS,
    );
    return later(Math.max(asked, patience));
  }
  const asOne = !isArray || (!job.report && outcomes.every(({ kind }) => kind === 'retry'));
  return asOne ? (outcomes[0] as Outcome) : APPLIED;
}

/** Gives failed events jobs of their own, and notes in the job which events a later attempt is still to apply. */
async function carryOver(store: Store, queue: string, job: StoredJob, report: Report): Promise<void> {
  const earlier = new Set(job.report?.split);
  const positions = report.split.filter((position) => !earlier.has(position));
  if (positions.length > 0) {
    // Each event goes on as it was written: parsing would round a large id.
    const items = Array.from(new JsonScanner(job.text).spans(), ({ start, end }) =>
      job.text.slice(start, end),
    );
    const jobs = positions.map((position) => ({
      name: job.name,
      data: items[position] as string,
      opts: { jobId: splitId(job, position), timestamp: job.dueAt },
    }));
    await addAsText(store.queue(queue), jobs);
  }
  if (report.held.length > 0) await store.queue(queue).updateJobProgress(job.id, report);
}

/** Stores all that must outlive these attempts, and gives each job's verdict. */
async function settle(queue: string, attempts: Attempt[], context: Context): Promise<Outcome[]> {
  const { store, outage } = context;
  const finished: Finished[] = [];
  const writes: Promise<void>[] = [];
  const verdicts = attempts.map((attempt) => {
    const { job, outcomes } = attempt;
    const verdict = verdictOn(attempt);
    if (verdict.kind === 'retry' || verdict.kind === 'rejected') return verdict;
    const hasReceipt = job.id.startsWith(SENT) || isSplit(job.id);
    if (!hasReceipt && !job.report && outcomes.every(isDone)) return verdict;

    const report = reportOn(outcomes, job.report);
    if (report.split.length > 0 || (report.held.length > 0 && report.held.length < outcomes.length)) {
      writes.push(outage.outlast(() => store.write(() => carryOver(store, queue, job, report))));
    }
    if (hasReceipt && isDone(verdict)) finished.push({ jobId: job.id, report });
    return verdict;
  });
  await Promise.all(writes);
  // Reports are in the queue's slot, so a replica that has a job's completion has its report.
  if (finished.length > 0) await outage.outlast(() => store.use(() => fileReports(store, queue, finished)));
  return verdicts;
}

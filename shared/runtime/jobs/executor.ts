// A job's life, from its stored text to its outcome. `Executor.run` names the steps, which follow in that order.
import pTimeout, { TimeoutError } from 'p-timeout';
import type { ZodType } from 'zod';
import { Batcher } from '../batcher.js';
import { addAsText } from '../bullmq/stored.js';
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
  rejected,
  retry,
  type StoredJob,
} from './job.js';
import type { JobMetrics } from './job-metrics.js';
import { fileReports, isSplit, parseReport, type Report, reportOn, SENT, splitId } from './reports.js';

type Event = Received<BaseEvent>;

/** One run of one job. */
interface Attempt {
  job: StoredJob;
  isArray: boolean;
  /** From earlier attempts, if they finished some of its events and delayed others. */
  earlier?: Report | undefined;
  /** The valid events. */
  events: Event[];
  /** One per event, or one in all for a job that is refused whole. A valid event's is `PENDING` until it is applied. */
  outcomes: Outcome[];
  /** About misspelt fields, by position in `outcomes`. */
  warnings?: Map<number, string> | undefined;
}

const PENDING = retry('not applied yet');

export class Executor {
  readonly handler: Handler<BaseEvent>;
  readonly #queue: QueueEvents;
  /** Joins the events of concurrent runs into batches. */
  readonly #apply: (events: Event[]) => Promise<Outcome[]>;

  constructor(
    { queue, batchSize, open }: JobDefinition,
    private readonly context: Context,
    private readonly metrics: JobMetrics,
  ) {
    this.#queue = queue;
    this.handler = open(context);
    const applyNow = (events: Event[]): Promise<Outcome[]> =>
      apply(this.handler, events, context, queue.subject[0]);
    const batcher = new Batcher(batchSize, applyNow);
    this.#apply = batchSize > 0 ? (events) => batcher.add(events) : applyNow;
  }

  /** Runs some jobs, and gives the outcome of each. It is harmless to repeat. */
  async run(jobs: StoredJob[], onUnpacked?: (events: number) => void): Promise<Outcome[]> {
    const attempts = jobs.map((job) => unpack(this.#queue, job));
    const events = ([] as Event[]).concat(...attempts.map((attempt) => attempt.events));
    // Invalid events count too, since they took memory to parse.
    onUnpacked?.(attempts.reduce((count, { outcomes }) => count + outcomes.length, 0));

    if (events.length > 0) assignOutcomes(attempts, await this.#apply(events));
    for (const attempt of attempts) this.metrics.count(attempt.job, attempt.events.length, attempt.outcomes);

    return settle(this.#queue.name, attempts, this.context);
  }
}

const isErased = (item: unknown): boolean =>
  (item as { erased?: unknown } | null)?.erased === true && JSON.stringify(item) === ERASED;

/** Reads a job's events, validates them and gives each a time. */
function unpack({ schemas }: QueueEvents, job: StoredJob): Attempt {
  const { text, dueAt } = job;
  const earlier = parseReport(job.progress);
  const refused = (reason: string): Attempt => ({
    job,
    isArray: false,
    events: [],
    outcomes: [rejected(reason)],
  });
  // A character takes at most three bytes, so most jobs need no measuring.
  if (text.length > MAX_JOB_BYTES / 3 && Buffer.byteLength(text) > MAX_JOB_BYTES)
    return refused('job data is larger than 4 MB');
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch {
    return refused('job data is not JSON');
  }
  const isArray = Array.isArray(data) && !isSplit(job.id);
  const all = isArray ? (data as unknown[]) : [data];
  if (all.length > MAX_JOB_EVENTS) return refused(`job holds more than ${MAX_JOB_EVENTS} events`);

  const items = earlier?.held.map((position) => all[position]) ?? all;
  const events: Event[] = [];
  let warnings: Attempt['warnings'];
  const outcomes = items.map((item, at) => {
    const { event, issues } = parseEvent(schemas, item, job.name);
    if (issues && isErased(item)) return REPEAT;
    if (issues) return rejected(`invalid event: ${new InvalidInputError(issues).message}`);
    const fault = typeof event.occurredAt === 'number' ? undefined : faultInTime(dueAt);
    if (fault) return rejected(`invalid event: occurredAt: is missing, and the job's timestamp ${fault}`);
    const received = event as Event;
    received.occurredAt ??= dueAt;
    received.queuedAt = dueAt;
    events.push(received);
    const lookalikes = findLookalikes(schemas[event.type] as ZodType, item);
    if (lookalikes.length > 0) warnings = (warnings ?? new Map()).set(at, describeLookalikes(lookalikes));
    return PENDING;
  });
  return { job, isArray, earlier, events, outcomes, warnings };
}

/** Calls the handler, and gives its outcomes or its error. An outage is waited out here, so it uses up no attempt. */
function tryBatch(
  handler: Handler<BaseEvent>,
  events: Event[],
  context: Context,
): Promise<Outcome[] | Error> {
  const { store, outage, config } = context;
  async function call(): Promise<Outcome[]> {
    const stop = new AbortController();
    return pTimeout(handler.handle(events, await store.now(), stop.signal), {
      milliseconds: config.JOB_TIMEOUT,
      async fallback() {
        stop.abort(new TimeoutError(`timed out after ${config.JOB_TIMEOUT} ms`));
        // If it is Redis that hangs, this fails as an outage, and the job is not to blame.
        await Promise.all(masters(store.redis).map((node) => node.ping()));
        throw stop.signal.reason;
      },
    });
  }
  return outage
    .outlast(() => store.write(call))
    .catch((error: unknown) => (error instanceof TimeoutError ? error : new Error(messageOf(error))));
}

/** How many events of a failed batch are tried alone before the failure is taken to be no event's fault. */
const PROBES = 16;

/** Events as unlike as can be found, so that one seller's broken key does not pass for everybody's. */
function probesOf(events: Event[], ownerField: string): Set<Event> {
  const spread = (all: Event[]): Event[] =>
    Array.from({ length: PROBES }, (_, n) => all[Math.floor((n * all.length) / PROBES)] as Event);
  const kinds = new Map(events.map((event) => [`${event.type} ${Reflect.get(event, ownerField)}`, event]));
  return new Set([...new Set([...spread([...kinds.values()]), ...spread(events)])].slice(0, PROBES));
}

/** A key of the wrong type stays until an operator removes it, so trying again is of no use. */
const outcomeOfError = ({ message }: Error): Outcome =>
  (message.includes('WRONGTYPE') ? rejected : retry)(message);

/**
 * Runs a handler on a batch, and never throws. A batch that fails is halved until the events at fault stand alone,
 * so that one bad key fails no neighbour. But first some events are tried alone, and if all fail as the batch did,
 * it is retried whole. For a batch of 24,000 that no event is to blame for, that takes 17 calls in place of 48,000.
 */
export async function apply(
  handler: Handler<BaseEvent>,
  events: Event[],
  context: Context,
  ownerField = '',
): Promise<Outcome[]> {
  const failure = await tryBatch(handler, events, context);
  if (Array.isArray(failure)) return failure;
  const retryAll = ({ message }: Error): Outcome[] => events.map(() => retry(message));
  if (failure instanceof TimeoutError) return retryAll(failure);
  if (events.length === 1) return [outcomeOfError(failure)];

  const probed = new Map<Event, Outcome>();
  const probes = events.length > 2 * PROBES ? probesOf(events, ownerField) : new Set<Event>();
  for (const event of probes) {
    const result = await tryBatch(handler, [event], context);
    if (result instanceof TimeoutError) return retryAll(result);
    probed.set(event, Array.isArray(result) ? (result[0] as Outcome) : outcomeOfError(result));
    if (Array.isArray(result) || result.message !== failure.message) break;
    if (probed.size === probes.size) return retryAll(failure);
  }

  const rest = events.filter((event) => !probed.has(event));
  const half = Math.ceil(rest.length / 2);
  const first = await apply(handler, rest.slice(0, half), context, ownerField);
  const outcomes = first.concat(await apply(handler, rest.slice(half), context, ownerField));
  let next = 0;
  return events.map((event) => probed.get(event) ?? (outcomes[next++] as Outcome));
}

/** Hands the handler's outcomes back to their jobs, with the warnings about their events' fields. */
function assignOutcomes(attempts: Attempt[], handled: Outcome[]): void {
  let next = 0;
  for (const attempt of attempts) {
    attempt.outcomes = attempt.outcomes.map((before, at) => {
      const outcome = before === PENDING ? (handled[next++] as Outcome) : before;
      const warning = attempt.warnings?.get(at);
      if (!warning || !isDone(outcome)) return outcome;
      return { ...outcome, warning: `${warning} ${outcome.warning ?? ''}`.trimEnd() };
    });
  }
}

/** A delayed job comes back less often as it ages, so that a long wait leaves the workers to everyone else. */
const MAX_STRETCH = 10;
const MAX_STRETCHED_MS = 5000;

/** What becomes of the job itself. The events of an array that fail go on alone, unless all are to be retried. */
function outcomeOfJob({ job, isArray, earlier, outcomes }: Attempt): Outcome {
  if (outcomes.every(isDone)) return APPLIED;
  const delays = outcomes.flatMap((outcome) => (outcome.kind === 'later' ? [outcome.delayMs] : []));
  if (delays.length > 0) {
    const [asked, age] = [Math.min(...delays), Date.now() - job.dueAt];
    return later(Math.max(asked, Math.min(Math.floor(age / 4), MAX_STRETCH * asked, MAX_STRETCHED_MS)));
  }
  const asOne = !isArray || (!earlier && outcomes.every(({ kind }) => kind === 'retry'));
  return asOne ? (outcomes[0] as Outcome) : APPLIED;
}

/** Gives failed events jobs of their own, and notes in the job which events a later attempt is still to apply. */
async function carryOver(
  store: Store,
  queue: string,
  { job, earlier }: Attempt,
  report: Report,
): Promise<void> {
  const positions = report.split.slice(earlier?.split.length);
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

/** Stores all that must outlive these attempts, and gives each job's outcome. */
async function settle(queue: string, attempts: Attempt[], { store, outage }: Context): Promise<Outcome[]> {
  const finished: { jobId: string; report: Report }[] = [];
  const writes: Promise<void>[] = [];
  const jobOutcomes = attempts.map((attempt) => {
    const { job, earlier, outcomes } = attempt;
    const outcome = outcomeOfJob(attempt);
    if (outcome.kind === 'retry' || outcome.kind === 'rejected') return outcome;
    const hasReceipt = job.id.startsWith(SENT) || isSplit(job.id);
    if (!hasReceipt && !earlier && outcomes.every(isDone)) return outcome;

    const report = reportOn(outcomes, earlier);
    if (report.split.length > 0 || (report.held.length > 0 && report.held.length < outcomes.length))
      writes.push(outage.outlast(() => store.write(() => carryOver(store, queue, attempt, report))));
    if (hasReceipt && isDone(outcome)) finished.push({ jobId: job.id, report });
    return outcome;
  });
  await Promise.all(writes);
  // This waits for no replica: reports are in the queue's slot, so one that has a job's completion has its report.
  if (finished.length > 0) await outage.outlast(() => store.use(() => fileReports(store, queue, finished)));
  return jobOutcomes;
}

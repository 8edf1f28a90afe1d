import type { ZodType } from 'zod';
import { InvalidInputError } from '../errors.js';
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
import { describeLookalikes, findLookalikes } from '../events/lookalikes.js';
import { isDone, type Outcome, REPEAT, rejected, type StoredJob } from './job.js';
import { isSplit } from './splits.js';

export interface Unpacked {
  isArray: boolean;
  isJson: boolean;
  /** The valid events. */
  events: Received<BaseEvent>[];
  /** One place per event, filled for the invalid ones. A job that is refused whole counts as one event. */
  outcomes: (Outcome | undefined)[];
  /** By place in `outcomes`. */
  warnings?: Map<number, string> | undefined;
}

const isErased = (item: unknown): boolean =>
  (item as { erased?: unknown } | null)?.erased === true && JSON.stringify(item) === ERASED;

function refused(reason: string, isJson = true): Unpacked {
  return { isArray: false, isJson, events: [], outcomes: [rejected(reason)] };
}

/** Reads a job's events, validates them and gives each a time. */
export function unpack({ schemas }: QueueEvents, job: StoredJob): Unpacked {
  const { text, dueAt } = job;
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
  const events: Unpacked['events'] = [];
  let warnings: Unpacked['warnings'];
  const outcomes = items.map((item, at) => {
    const { event, issues } = parseEvent(schemas, item, job.name);
    if (issues && isErased(item)) return REPEAT;
    if (issues) return rejected(`invalid event: ${new InvalidInputError(issues).message}`);
    const fault = typeof event.occurredAt === 'number' ? undefined : faultInTime(dueAt);
    if (fault) return rejected(`invalid event: occurredAt: is missing, and the job's timestamp ${fault}`);
    event.occurredAt ??= dueAt;
    const received = event as Received<BaseEvent>;
    received.queuedAt = dueAt;
    events.push(received);
    const lookalikes = findLookalikes(schemas[event.type] as ZodType, item);
    if (lookalikes) warnings = (warnings ?? new Map()).set(at, describeLookalikes(lookalikes));
    return undefined;
  });
  return { isArray, isJson: true, events, outcomes, warnings };
}

/** Puts the handler's outcomes of the valid events in their places, with the warnings about their fields. */
export function mergeOutcomes({ outcomes, warnings }: Unpacked, handled: Outcome[], from: number): Outcome[] {
  let next = from;
  const merged = outcomes.map((outcome) => outcome ?? (handled[next++] as Outcome));
  for (const [at, warning] of warnings ?? []) {
    const outcome = merged[at] as Outcome;
    if (isDone(outcome))
      merged[at] = { ...outcome, warning: `${warning} ${outcome.warning ?? ''}`.trimEnd() };
  }
  return merged;
}

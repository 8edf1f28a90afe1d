import { InvalidInputError } from './errors.js';
import {
  type BaseEvent,
  MAX_JOB_BYTES,
  MAX_JOB_EVENTS,
  parseEvent,
  type QueueEvents,
  type Received,
} from './events.js';
import { faultInTime } from './fields.js';
import { type Outcome, rejected } from './job.js';
import { isSplit } from './splits.js';

/** A job as it is in Redis, and so untrusted. */
export interface StoredJob {
  id: string;
  name: string;
  /** Its data. It stays text because parsed data, held for a whole batch, doubles a worker's memory. */
  text: string;
  timestamp: number;
}

export interface Unpacked {
  isArray: boolean;
  isJson: boolean;
  /** The valid events. */
  events: Received<BaseEvent>[];
  /** One place per event, filled for the invalid ones. A job that is refused whole counts as one event. */
  outcomes: (Outcome | undefined)[];
}

function refused(reason: string, isJson = true): Unpacked {
  return { isArray: false, isJson, events: [], outcomes: [rejected(reason)] };
}

/** Reads a job's events, validates them and gives each a time. */
export function unpack({ schemas }: QueueEvents, job: StoredJob): Unpacked {
  const { text, timestamp } = job;
  const oversized = text.length > MAX_JOB_BYTES / 3 && Buffer.byteLength(text) > MAX_JOB_BYTES;
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch {}
  if (oversized) return refused('job data is larger than 4 MB', data !== undefined);
  if (data === undefined) return refused('job data is not JSON', false);

  const isArray = Array.isArray(data) && !isSplit(job.id);
  const items = isArray ? (data as unknown[]) : [data];
  if (items.length > MAX_JOB_EVENTS) return refused(`job holds more than ${MAX_JOB_EVENTS} events`);

  const events: Unpacked['events'] = [];
  const outcomes = items.map((item) => {
    const { event, issues } = parseEvent(schemas, item, job.name);
    if (issues) return rejected(`invalid event: ${new InvalidInputError(issues).message}`);
    const fault = typeof event.occurredAt === 'number' ? undefined : faultInTime(timestamp);
    if (fault) return rejected(`invalid event: occurredAt: is missing, and the job's timestamp ${fault}`);
    event.occurredAt ??= timestamp;
    const received = event as Received<BaseEvent>;
    received.queuedAt = timestamp;
    events.push(received);
    return undefined;
  });
  return { isArray, isJson: true, events, outcomes };
}

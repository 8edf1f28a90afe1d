import type { ZodType } from 'zod';
import { type Event, QUEUE_OF, SCHEMAS } from '../queues.js';
import { InvalidInputError, type Issue, messageOf } from '../runtime/errors.js';
import { MAX_JOB_BYTES, parseEvent, type QueueEvents } from '../runtime/events/events.js';
import { findLookalikes, STAMPED, stripUnknownFields } from '../runtime/events/lookalikes.js';

/** A valid, stamped copy of a caller's event. */
export interface Prepared {
  event: Event;
  queue: string;
  /** Its size in a job, at most. */
  bytes: number;
}

export const MAX_ISSUES = 10_000;
const STAMP_AND_PUNCTUATION_BYTES = 80;

function copy(input: unknown): Prepared | Issue[] {
  let text: string;
  try {
    // What is validated is what a worker will read, whatever the caller does to its object afterwards.
    text = JSON.stringify(input) ?? 'null';
  } catch (error) {
    return [{ field: '', message: `cannot be written as JSON: ${messageOf(error)}` }];
  }
  const bytes = Buffer.byteLength(text) + STAMP_AND_PUNCTUATION_BYTES;
  if (bytes > MAX_JOB_BYTES) return [{ field: '', message: 'is larger than 4 MB' }];
  const event: Event = JSON.parse(text);
  const { issues } = parseEvent(SCHEMAS, event);
  if (issues) return issues;
  stripUnknownFields(SCHEMAS[event.type] as ZodType, event);
  return { event, queue: queueOf(event).name, bytes };
}

const queueOf = (event: Event): QueueEvents => QUEUE_OF[event.type] as QueueEvents;

/** No character takes more than six bytes as JSON, and no field's name or number more than 32 with its punctuation. */
function mostBytes(value: unknown): number {
  if (typeof value === 'string') return 6 * value.length + 32;
  if (typeof value !== 'object' || value === null) return 64;
  let bytes = 32;
  for (const item of Array.isArray(value) ? value : Object.values(value)) bytes += mostBytes(item);
  return bytes;
}

/** Takes an event without copying or checking it, from code that makes valid ones. Workers check it all the same. */
export function adopt(event: Event): Prepared {
  const bytes = mostBytes(event);
  if (bytes <= MAX_JOB_BYTES) return { event, queue: queueOf(event).name, bytes };
  const exact = copy(event);
  if (Array.isArray(exact)) throw new InvalidInputError(exact);
  return exact;
}

function subjectOf(event: Event): string {
  const { subject } = queueOf(event);
  return subject.map((field) => Reflect.get(event, field)).join(' ');
}

/** Validates all the events, naming their faults, and stamps those that have no time. */
export function prepare(inputs: readonly unknown[], stamps: Stamps): Prepared[] {
  const prepared: Prepared[] = [];
  const issues: Issue[] = [];
  for (const [index, input] of inputs.entries()) {
    const result = copy(input);
    if (Array.isArray(result)) issues.push(...result.map((issue) => ({ index, ...issue })));
    else prepared.push(result);
    if (issues.length >= MAX_ISSUES) break;
  }
  if (issues.length > 0) throw new InvalidInputError(issues);

  const now = Date.now();
  for (const { event } of prepared) {
    if (event.occurredAt != null) continue;
    const lookalikes = findLookalikes(SCHEMAS[event.type] as ZodType, event);
    if (lookalikes.some(({ field }) => field === 'occurredAt')) Object.assign(event, { [STAMPED]: true });
    event.occurredAt = new Date(stamps.next(() => subjectOf(event), now)).toISOString();
  }
  return prepared;
}

/** How far ahead of the clock the one sequence of stamps may run: enough for a full job. */
const MAX_LEAD_MS = 1000;
/** A few events about one subject run a little further ahead than the sequence. */
const SLACK_MS = 10;
/** In every time zone, midnight falls on a quarter of an hour. */
const QUARTER_MS = 900_000;
/** Kept at the end of each quarter, so that this many events about one subject can still be ordered. */
const RESERVE_MS = 100;

const quarterEnd = (now: number): number => (Math.floor(now / QUARTER_MS) + 1) * QUARTER_MS;

/**
 * Times for events that have none. They increase strictly, so the order of sending decides between two
 * events. Past 1,000 events a second that would run ever further ahead of the clock, so beyond a small lead
 * they increase strictly only within a subject, which is all that the rules compare. No stamp passes the end of
 * the clock's quarter of an hour, since it might then fall on the seller's next day.
 */
export class Stamps {
  #latest = 0;
  /** Subjects whose last stamp the sequence has not passed yet. */
  readonly #ahead = new Map<string, number>();

  next(subject: () => string, now: number): number {
    const end = quarterEnd(now);
    const ceiling = Math.min(now + MAX_LEAD_MS, end - RESERVE_MS);
    const hasRoom = this.#latest < ceiling;
    if (hasRoom) {
      this.#latest = Math.min(ceiling, Math.max(now, this.#latest + 1));
      for (const [key, stamp] of this.#ahead) if (stamp < this.#latest) this.#ahead.delete(key);
      if (this.#ahead.size === 0) return this.#latest;
    }
    const key = subject();
    const earliest = Math.max(hasRoom ? this.#latest : this.#latest + 1, (this.#ahead.get(key) ?? 0) + 1);
    const stamp = Math.min(earliest, end - 1);
    this.#ahead.set(key, stamp);
    return stamp;
  }

  /** How long until the clock has passed the sequence, so that another producer's stamps are later. */
  leadMs(now: number): number {
    const end = quarterEnd(this.#latest);
    const passed = this.#latest + SLACK_MS < end - RESERVE_MS ? this.#latest : end;
    return Math.min(Math.max(0, passed + SLACK_MS - now), MAX_LEAD_MS + RESERVE_MS + 2 * SLACK_MS);
  }
}

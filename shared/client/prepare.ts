import type { ZodType } from 'zod';
import { type Event, QUEUE_OF, SCHEMAS } from '../queues.js';
import { InvalidInputError, type Issue, messageOf } from '../runtime/errors.js';
import { MAX_JOB_BYTES, parseEvent, type QueueEvents } from '../runtime/events/events.js';
import { findLookalikes, STAMPED, stripUnknownFields } from '../runtime/events/lookalikes.js';
import type { Stamps } from './stamps.js';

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

/** For an event that is valid as made, and that its maker lets go of: spares copying it. Workers check it all the same. */
export function adopt(event: Event): Prepared {
  const bytes = mostBytes(event);
  if (bytes <= MAX_JOB_BYTES) return { event, queue: queueOf(event).name, bytes };
  const exact = copy(event);
  if (Array.isArray(exact)) throw new InvalidInputError(exact);
  return exact;
}

function subjectOf(event: Event): string {
  const fields: Record<string, unknown> = event;
  return queueOf(event)
    .subject.map((field) => fields[field])
    .join(' ');
}

/** Validates all the events, naming their faults, and stamps those that state no time. */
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
    if (lookalikes?.some(({ field }) => field === 'occurredAt')) Object.assign(event, { [STAMPED]: true });
    event.occurredAt = new Date(stamps.next(() => subjectOf(event), now)).toISOString();
  }
  return prepared;
}

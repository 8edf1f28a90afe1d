import { z } from 'zod';
import type { Issue } from '../errors.js';
import { issuesOf } from './fields.js';

export const MAX_JOB_EVENTS = 1000;
export const MAX_JOB_BYTES = 4 * 1024 * 1024;

/** Stands in a job in the place of an event that a purge has taken out. */
export const ERASED = '{"erased":true}';

export interface BaseEvent {
  type: string;
  occurredAt?: number | null | undefined;
}

/** An event as a handler gets it: valid, and with a time. */
export type Received<Event extends BaseEvent> = Event & {
  occurredAt: number;
  /** When its job was first due. */
  queuedAt: number;
};

type Schemas = Record<string, z.ZodType<BaseEvent>>;

/** What producers and workers agree on for one queue. */
export interface QueueEvents<S extends Schemas = Schemas> {
  name: string;
  /** By event type. */
  schemas: S;
  /** The fields that say what an event is about. Only events that agree in them are ordered by their times. */
  subject: readonly string[];
}

export type EventOf<Queue extends QueueEvents> = z.output<Queue['schemas'][keyof Queue['schemas']]>;
export type InputOf<Queue extends QueueEvents> = z.input<Queue['schemas'][keyof Queue['schemas']]>;

export const defineQueue = <S extends Schemas>(queue: QueueEvents<S>): QueueEvents<S> => queue;

/** Compiled on first use: several times faster, and a process meets only some of the types. */
const compiled = new WeakMap<z.ZodType<BaseEvent>, z.ZodType<BaseEvent>>();

export type Parsed<Event> = { event: Event; issues?: undefined } | { event?: undefined; issues: Issue[] };

/** Validates untrusted data as one of the given event types. */
export function parseEvent(schemas: Schemas, data: unknown, defaultType?: string): Parsed<BaseEvent> {
  if (typeof data !== 'object' || data === null || Array.isArray(data)) {
    return { issues: [{ field: '', message: 'an event must be a JSON object' }] };
  }
  const given = (data as { type?: unknown }).type;
  const type = given ?? defaultType;
  const schema = typeof type === 'string' && Object.hasOwn(schemas, type) ? schemas[type] : undefined;
  if (!schema) {
    return { issues: [{ field: 'type', message: `must be one of ${Object.keys(schemas).join(', ')}` }] };
  }
  let parser = compiled.get(schema);
  if (!parser) {
    parser = z.compile(schema);
    compiled.set(schema, parser);
  }
  const result = parser.safeParse(given === type ? data : { ...data, type });
  return result.success ? { event: result.data } : { issues: issuesOf(result.error) };
}

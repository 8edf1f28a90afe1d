import { QUEUE_OF, QUEUES } from '../catalogue.js';
import { cleanupQueue, sessionQueue } from '../sessions/events.js';

export const HIDDEN = '[hidden]';

const SESSION_QUEUES: string[] = [sessionQueue.name, cleanupQueue.name];
/** A failed event may have its token under any name, so in a session's event only these are shown. */
const SESSION_FIELDS = new Set(['type', 'user', 'item', 'count', 'occurredAt']);
const FIELD_NAME = /^[a-z_.-]{1,24}$/i;
const SECRET_NAME = /token|session|cookie|authorization|password|secret/i;
/** A token's field inside text: JSON that was encoded twice, a query string. */
const TOKEN_IN_TEXT = /token[\\"'\s]*[:=]/i;
const MAX_DEPTH = 16;

function isSessionEvent({ type }: { type?: unknown }): boolean {
  return typeof type === 'string' && QUEUE_OF[type] === sessionQueue;
}

function redactSessionEvent(event: object): object {
  const entries = Object.entries(event);
  const secrets = new Set(entries.filter(([name]) => SECRET_NAME.test(name)).map(([, value]) => value));
  return Object.fromEntries(
    entries.map(([name, value], index) => {
      const shown = SESSION_FIELDS.has(name) && typeof value !== 'object' && !secrets.has(value);
      return [FIELD_NAME.test(name) ? name : `${HIDDEN} ${index}`, shown ? redact(value, false, 0) : HIDDEN];
    }),
  );
}

function redact(value: unknown, inSessionQueue: boolean, depth: number): unknown {
  if (value === null || value === undefined) return value;
  if (inSessionQueue && typeof value !== 'object') return HIDDEN;
  if (typeof value !== 'object') return TOKEN_IN_TEXT.test(String(value)) ? HIDDEN : value;
  if (depth > MAX_DEPTH) return HIDDEN;
  if (Array.isArray(value)) return value.map((item) => redact(item, inSessionQueue, depth + 1));
  if (inSessionQueue || isSessionEvent(value)) return redactSessionEvent(value);
  return Object.fromEntries(
    Object.entries(value).map(([name, field]) => [
      name,
      SECRET_NAME.test(name) ? HIDDEN : redact(field, false, depth + 1),
    ]),
  );
}

/** Text where an event should be could be a bare token, so it is shown only if it is plainly the queue's own. */
function isOwnText(queueName: string, text: string): boolean {
  const subject = QUEUES.find(({ name }) => name === queueName)?.subject ?? [];
  return subject.some((field) => text.includes(field)) && !SECRET_NAME.test(text);
}

/** A copy of a job's data that is safe to show. The data may be anything: failed jobs are the malformed ones. */
export function redactJobData(queueName: string, data: unknown): unknown {
  const redactEvent = (event: unknown): unknown =>
    typeof event === 'string' && !isOwnText(queueName, event)
      ? HIDDEN
      : redact(event, SESSION_QUEUES.includes(queueName), 0);
  return Array.isArray(data) ? data.map(redactEvent) : redactEvent(data);
}

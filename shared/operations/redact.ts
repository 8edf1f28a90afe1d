import { z } from 'zod';
import { QUEUE_OF, QUEUES, SCHEMAS } from '../queues.js';
import { parseKeepingDigits } from '../runtime/events/json-text.js';
import { cleanupQueue, sessionQueue } from '../sessions/events.js';

export const HIDDEN = '[hidden]';

export const SESSION_QUEUES: string[] = [sessionQueue.name, cleanupQueue.name];
/** A failed event may have its token under any name, so in a session's event only these are shown. */
const SESSION_FIELDS = new Set(['type', 'user', 'item', 'count', 'occurredAt']);
const FIELD_NAME = /^[a-z_.-]{1,24}$/i;
/** Words that name a secret in a field, in a query string and in text alike. */
const SECRET =
  'token|secret|passw(?:or)?d|passphrase|authorization|credentials?|(?:api|access|private|consumer|signing|auth)[\\s_.-]?key';
const SECRET_NAME = new RegExp(`${SECRET}|session|cookie|bearer|jwt|signature|^(?:key|auth|pass|pwd)$`, 'i');
const PASSWORD_IN_URL = '://[^\\s/:@]*:[^\\s/@]+@';
/** A secret's field inside text of any notation. */
const SECRET_IN_TEXT = new RegExp(`(?:${SECRET})[\\\\"'\\s]*[:=]|${PASSWORD_IN_URL}`, 'i');
/** The same in JSON or an address alone: "Gift token: £10" is a product's name. */
const SECRET_IN_CODE = new RegExp(
  `(?:${SECRET})\\\\*":\\s*\\\\*"|[?&][\\w-]*(?:${SECRET})=|${PASSWORD_IN_URL}`,
  'i',
);
const MAX_DEPTH = 16;

/** The fields that events are meant to have, at any depth. Their text is written by people. */
const OWN_FIELDS = new Set<string>();
for (const schema of Object.values(SCHEMAS)) {
  z.toJSONSchema(schema, {
    io: 'input',
    override({ jsonSchema }) {
      for (const name of Object.keys(jsonSchema.properties ?? {})) OWN_FIELDS.add(name);
    },
  });
}

const isSessionEvent = ({ type }: { type?: unknown }): boolean =>
  typeof type === 'string' && QUEUE_OF[type] === sessionQueue;

function redactSessionEvent(event: object): object {
  const entries = Object.entries(event);
  const secrets = new Set(entries.filter(([name]) => SECRET_NAME.test(name)).map(([, value]) => value));
  return Object.fromEntries(
    entries.map(([name, value], index) => {
      const shown = SESSION_FIELDS.has(name) && typeof value !== 'object' && !secrets.has(value);
      const label = FIELD_NAME.test(name) ? name : `${HIDDEN} ${index}`;
      return [label, shown ? redact(value, false, 0, name) : HIDDEN];
    }),
  );
}

function redact(value: unknown, inSessionQueue: boolean, depth: number, field = ''): unknown {
  if (value === null || value === undefined) return value;
  if (inSessionQueue && typeof value !== 'object') return HIDDEN;
  const secret = OWN_FIELDS.has(field) ? SECRET_IN_CODE : SECRET_IN_TEXT;
  if (typeof value !== 'object') return secret.test(String(value)) ? HIDDEN : value;
  if (depth > MAX_DEPTH) return HIDDEN;
  if (Array.isArray(value)) return value.map((item) => redact(item, inSessionQueue, depth + 1, field));
  if (inSessionQueue || isSessionEvent(value)) return redactSessionEvent(value);
  return Object.fromEntries(
    Object.entries(value).map(([name, inner]) => [
      name,
      SECRET_NAME.test(name) ? HIDDEN : redact(inner, false, depth + 1, name),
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

/** The same from the stored text, which some other program may have left as no JSON at all. Rounds no number. */
export function redactJobText(queueName: string, text: string): unknown {
  let data: unknown = text;
  try {
    data = parseKeepingDigits(text);
  } catch {}
  return redactJobData(queueName, data);
}

import { z } from 'zod';
import { InvalidInputError, type Issue } from '../errors.js';

export const DAY_MS = 86_400_000;
const MAX_ID_BYTES = 256;
const EARLIEST = Date.UTC(1900, 0, 1);

/** Ends a zod transform with this message. */
export function refuse(context: z.RefinementCtx, message: string): never {
  context.addIssue({ code: 'custom', message });
  return z.NEVER;
}

/** A schema's error option that tells a missing field from a wrong one. */
export function expecting(what: string): { error: (issue: { input?: unknown }) => string } {
  return { error: ({ input }) => (input === undefined ? 'is required' : `must be ${what}`) };
}

/** An id, token or group name. The integer 123 is the id "123". */
export const id = z
  .union([z.string(), z.number()], expecting('a string or an integer'))
  .transform((value, context): string => {
    if (typeof value === 'number') {
      if (Number.isSafeInteger(value)) return String(value);
      return refuse(context, 'is a number but not a safe integer; send the id as a string');
    }
    if (value === '') return refuse(context, 'must not be empty');
    if (value.length > MAX_ID_BYTES / 3 && Buffer.byteLength(value) > MAX_ID_BYTES) {
      return refuse(context, `must be at most ${MAX_ID_BYTES} bytes`);
    }
    return value.isWellFormed() ? value : refuse(context, 'must be well-formed Unicode');
  })
  .describe(`A non-empty string of up to ${MAX_ID_BYTES} bytes, or a safe integer`);

export function integer(min: number, max: number): z.ZodInt {
  return z
    .int(expecting(`an integer from ${min} to ${max}`))
    .min(min)
    .max(max);
}

const RFC_3339 = /^\d{4}-\d\d-\d\d[Tt ]([01]\d|2[0-3]):\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)$/;

const AS_JAVASCRIPT_WRITES = /^.{10}T([01]\d|2[0-3]):[0-5]\d:[0-5]\d\.\d{3}Z$/;
const digit = (text: string, at: number): number => text.charCodeAt(at) - '0'.charCodeAt(0);
const twoDigits = (text: string, at: number): number => 10 * digit(text, at) + digit(text, at + 1);
let [lastDate, lastMidnight] = ['1970-01-01', 0];

/** Most times are in JavaScript's form and share the previous one's date. This shortcut parses an event a tenth faster. */
function parseInstant(text: string): number {
  if (!AS_JAVASCRIPT_WRITES.test(text)) return parseAnyInstant(text);
  if (!text.startsWith(lastDate)) {
    lastDate = text.slice(0, 10);
    lastMidnight = parseAnyInstant(`${lastDate}T00:00:00Z`);
  }
  const seconds = 3600 * twoDigits(text, 11) + 60 * twoDigits(text, 14) + twoDigits(text, 17);
  return lastMidnight + 1000 * seconds + 10 * twoDigits(text, 20) + digit(text, 22);
}

function parseAnyInstant(text: string): number {
  if (!RFC_3339.test(text)) return Number.NaN;
  // Date.parse rolls 30 February over into March.
  const day = Number(text.slice(8, 10));
  if (day > 28 && new Date(text.slice(0, 10)).getUTCDate() !== day) return Number.NaN;
  // It is lax about a time that follows a space, and knows no leap second.
  const strict = text[10] === ' ' ? text.replace(' ', 'T') : text;
  return Date.parse(text.startsWith('60', 17) ? strict.replace(/:60(\.\d+)?/, ':59.999') : strict);
}

export function faultInTime(time: number): string | undefined {
  if (!(time >= EARLIEST)) return 'is before 1900';
  return time > Date.now() + DAY_MS ? 'is more than a day ahead' : undefined;
}

const INSTANT = 'an RFC 3339 time with an offset, such as 2026-12-25T10:00:00Z';

/** Parses to milliseconds since the epoch. */
export const occurredAt = z
  .string(expecting(INSTANT))
  .meta({ format: 'date-time' })
  .transform((text, context): number => {
    const time = parseInstant(text);
    if (Number.isNaN(time)) return refuse(context, `must be ${INSTANT}`);
    const fault = faultInTime(time);
    return fault ? refuse(context, fault) : time;
  })
  .nullish();

export function issuesOf(error: z.ZodError): Issue[] {
  const issues = error.issues.map(({ path, message }) => ({ field: z.core.toDotPath(path), message }));
  // One value can break two checks that share their message.
  return issues.filter(
    ({ field, message }, n) => field !== issues[n - 1]?.field || message !== issues[n - 1]?.message,
  );
}

/** Parses a caller's arguments, or throws an error that names each bad field. */
export function parseInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  throw new InvalidInputError(issuesOf(result.error));
}

/** The same for one argument. */
export function parseField<T>(field: string, schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new InvalidInputError(issuesOf(result.error).map((issue) => ({ ...issue, field })));
}

export const parseId = (field: string, value: unknown): string => parseField(field, id, value);

const MAX_NAME_LENGTH = 256;

/** Text for display is cut rather than refused. */
export const shortName = (name: string): string => name.slice(0, MAX_NAME_LENGTH).toWellFormed();

export const displayName = z.string(expecting('a string')).overwrite(shortName);

const CURRENCY = 'an ISO 4217 currency code, such as EUR';

let currencies: Set<string> | undefined;

function isCurrency(code: string): boolean {
  currencies ??= new Set(Intl.supportedValuesOf('currency'));
  return currencies.has(code);
}

export const currency = z.string(expecting(CURRENCY)).toUpperCase().refine(isCurrency, `must be ${CURRENCY}`);

/** Two texts match "in any case" if this makes them equal. */
export const folded = (text: string): string => text.normalize('NFKC').toLowerCase();

/** Whether a text is these parts in order, with anything between them: a pattern that was split at its stars. */
export function matchesParts([first = '', ...rest]: string[], text: string): boolean {
  const last = rest.pop();
  if (last === undefined) return text === first;
  let from = first.length;
  for (const part of rest) {
    const found = text.indexOf(part, from);
    if (found < 0) return false;
    from = found + part.length;
  }
  return text.startsWith(first) && text.slice(from).endsWith(last);
}

/** Redis's order of ids. JavaScript's own puts an emoji before U+E000 to U+FFFF. */
export function byBytes(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}

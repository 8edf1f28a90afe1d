import { InvalidInputError, type Issue } from '../runtime/errors.js';

export interface EventText {
  /** Parsed, but not yet validated. */
  events: unknown[];
  /** For NDJSON: the line of each event, from 1. */
  lines?: number[];
}

const MAX_ISSUES = 100;

// The parser's own message is never passed on: it quotes the text, which may hold a session token.
function parse(text: string): { value: unknown; failedAt?: undefined } | { failedAt: number } {
  try {
    return { value: JSON.parse(text) };
  } catch (error) {
    return { failedAt: Number(/ JSON at position (\d+)/.exec((error as Error).message)?.[1] ?? Number.NaN) };
  }
}

const fault = (message: string): Issue => ({ field: '', message });

function parseLines(rows: string[]): EventText {
  const [events, lines, issues]: [unknown[], number[], Issue[]] = [[], [], []];
  for (const [index, row] of rows.entries()) {
    if (row.trim() === '') continue;
    const parsed = parse(row);
    if (parsed.failedAt === undefined) {
      for (const event of Array.isArray(parsed.value) ? parsed.value : [parsed.value]) {
        events.push(event);
        lines.push(index + 1);
      }
    } else if (issues.push(fault(`line ${index + 1} is not valid JSON`)) === MAX_ISSUES) break;
  }
  if (issues.length > 0) throw new InvalidInputError(issues);
  return { events, lines };
}

/** Reads one JSON event or an array of them, laid out in any way, or NDJSON. Blank text holds no events. */
export function parseEventText(text: string): EventText {
  const body = text.replace(/^\uFEFF/, '');
  const whole = parse(body);
  if (whole.failedAt === undefined)
    return { events: Array.isArray(whole.value) ? whole.value : [whole.value] };

  const rows = body.split(/\r\n?|\n/);
  const first = rows.findIndex((row) => row.trim() !== '');
  if (first === -1) return { events: [] };
  if (/^\s*[{[].*[\]}]\s*$/s.test(rows[first] as string)) return parseLines(rows);

  const place = Number.isNaN(whole.failedAt)
    ? `the text from line ${first + 1}`
    : `line ${body.slice(0, whole.failedAt).split(/\r\n?|\n/).length}`;
  throw new InvalidInputError([
    fault(`${place} is not valid JSON; send one event, an array of events, or one event a line`),
  ]);
}

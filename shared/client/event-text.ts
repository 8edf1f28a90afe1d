// Finds events in a body or a file. Neither JSON.parse nor lossless-json reads a series of values, such as jq's
// output, or can pause between two for other requests; json-text.ts has the measurements.
import { InvalidInputError, type Issue, invalidField } from '../runtime/errors.js';
import { JsonFault, JsonScanner } from '../runtime/events/json-text.js';

interface EventText {
  /** Parsed, but not yet validated. */
  events: unknown[];
  /** If the text is a series of values: the line on which each event's value starts, from 1. */
  lines?: number[];
}

/** One event's JSON, checked but not parsed. */
export interface EventSource {
  json: string;
  /** The line on which it starts, or the array that holds it. */
  line: number;
  /** Whether the text has another top-level value before the one that this is in. */
  inSeries: boolean;
}

/** Fifty for each line of the longest order. Parsing takes time and memory by the value, not by the byte. */
export const MAX_EVENT_VALUES = 100_000;
const MAX_ISSUES = 100;
const LAYOUTS = 'send one event, an array of events, or one event a line';

/** Gives the line of each of a rising series of positions. */
function lineCounter(text: string): (position: number) => number {
  let [at, line] = [0, 1];
  return (position) => {
    for (; at < position; at++) if (text[at] === '\n' || (text[at] === '\r' && text[at + 1] !== '\n')) line++;
    return line;
  };
}

function faultOf(error: unknown): JsonFault {
  if (error instanceof JsonFault) return error;
  throw error;
}

/**
 * Finds the events in one JSON event or an array of them, laid out in any way; NDJSON; or indented events or
 * arrays one after another, as jq prints them. It reads only as far as it is asked. The text is sound only if
 * it gets to the end: otherwise it throws an `InvalidInputError`.
 */
export function* findEvents(given: string): Generator<EventSource> {
  const text = given.replace(/^\uFEFF/, '');
  const lineAt = lineCounter(text);
  const scanner = new JsonScanner(text, MAX_EVENT_VALUES);
  let fault: JsonFault;
  try {
    for (const { start, end } of scanner.spans()) {
      const line = lineAt(scanner.outerStart);
      yield { json: text.slice(start, end), line, inSeries: scanner.outerCount > 1 };
    }
    return;
  } catch (error) {
    fault = faultOf(error);
  }

  const firstLine = lineAt(scanner.outerStart);
  if (fault.kind === 'size') {
    throw invalidField(
      '',
      `the event on line ${lineAt(fault.position)} holds more than ${MAX_EVENT_VALUES} values`,
    );
  }
  const firstRow = /\S.*/.exec(text)?.[0].trim() ?? '';
  if (!/^[{[]/.test(firstRow) || !/[\]}]$/.test(firstRow)) {
    const place =
      fault.position < text.length ? `line ${lineAt(fault.position)}` : `the text from line ${firstLine}`;
    throw invalidField('', `${place} is not valid JSON; ${LAYOUTS}`);
  }

  // In NDJSON a fault spoils only its line, so the later lines' faults can be named as well.
  const issues: Issue[] = [{ field: '', message: `line ${firstLine} is not valid JSON` }];
  const rows = /\S[^\r\n]*/g;
  rows.lastIndex = scanner.outerStart;
  rows.exec(text);
  for (let row = rows.exec(text); row && issues.length < MAX_ISSUES; row = rows.exec(text)) {
    const line = lineAt(row.index);
    try {
      for (const { start, end } of new JsonScanner(row[0], MAX_EVENT_VALUES).spans())
        yield { json: row[0].slice(start, end), line, inSeries: true };
    } catch (error) {
      if (faultOf(error).kind === 'syntax')
        issues.push({ field: '', message: `line ${line} is not valid JSON` });
    }
  }
  throw new InvalidInputError(issues);
}

export const parseEvents = (sources: EventSource[]): unknown[] => sources.map(({ json }) => JSON.parse(json));

/** Reads all the events that `findEvents` finds. Blank text holds none. */
export function parseEventText(text: string): EventText {
  const sources = [...findEvents(text)];
  const events = parseEvents(sources);
  return sources.at(-1)?.inSeries ? { events, lines: sources.map(({ line }) => line) } : { events };
}

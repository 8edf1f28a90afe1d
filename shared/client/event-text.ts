import { InvalidInputError, type Issue } from '../runtime/errors.js';

export interface EventText {
  /** Parsed, but not yet validated. */
  events: unknown[];
  /** If the text is a series of values: the line on which each event starts, from 1. */
  lines?: number[];
}

const MAX_ISSUES = 100;

/** V8 gives either a position, or the text from ten characters before the fault. NaN if it gives neither. */
function positionIn(text: string, message: string): number {
  const excerpt = /^Unexpected token '.', \.\.\."(.*)"(?:\.\.\.)? is not valid JSON$/s.exec(message)?.[1];
  if (excerpt !== undefined) return text.indexOf(excerpt) + 10;
  return Number(/ JSON at position (\d+)/.exec(message)?.[1]);
}

// The parser's own message is never passed on: it quotes the text, which may hold a session token.
function parse(text: string): { value: unknown; failedAt?: undefined } | { failedAt: number } {
  try {
    return { value: JSON.parse(text) };
  } catch (error) {
    return { failedAt: positionIn(text, (error as Error).message) };
  }
}

const LINE_END = /\r\n?|\n/;

/** Parses one value from each piece of the text. */
function parsePieces(pieces: string[], hint: string, limit: number): EventText {
  const [events, lines, issues]: [unknown[], number[], Issue[]] = [[], [], []];
  let next = 1;
  for (const piece of pieces) {
    if (events.length > limit) break;
    const first = next;
    const lineAt = (position: number): number => first + piece.slice(0, position).split('\n').length - 1;
    next = lineAt(piece.length) + 1;
    if (piece.trim() === '') continue;

    const [parsed, start] = [parse(piece), lineAt(piece.search(/\S/))];
    if (parsed.failedAt === undefined) {
      for (const event of Array.isArray(parsed.value) ? parsed.value : [parsed.value]) {
        events.push(event);
        lines.push(start);
      }
      continue;
    }
    const known = !Number.isNaN(parsed.failedAt) || next === first + 1;
    const place = known ? `line ${lineAt(parsed.failedAt)}` : `the text from line ${start}`;
    if (issues.push({ field: '', message: `${place} is not valid JSON${hint}` }) === MAX_ISSUES) break;
  }
  if (issues.length > 0) throw new InvalidInputError(issues);
  return { events, lines };
}

/**
 * Reads one JSON event or an array of them, laid out in any way; NDJSON; or indented events or arrays one after
 * another, as jq prints them. Blank text holds no events. Reading may stop once it is past `limit` events.
 */
export function parseEventText(text: string, limit = Number.POSITIVE_INFINITY): EventText {
  const body = text.replace(/^\uFEFF/, '');
  const whole = parse(body);
  if (whole.failedAt === undefined) {
    return { events: Array.isArray(whole.value) ? whole.value : [whole.value] };
  }
  const rows = body.split(LINE_END);
  const first = rows.find((row) => row.trim() !== '')?.trim() ?? '';
  if (/^[{[]/.test(first) && /[\]}]$/.test(first)) return parsePieces(rows, '', limit);
  const indented = rows.join('\n').split(first.startsWith('[') ? /(?<=\n\])\n/ : /(?<=\n\})\n/);
  return parsePieces(indented, '; send one event, an array of events, or one event a line', limit);
}

import type { Client } from '../../../shared/client/client.js';
import { type EventSource, findEvents, parseEvents } from '../../../shared/client/event-text.js';
import { MAX_ISSUES, prepare } from '../../../shared/client/prepare.js';
import { Receipt } from '../../../shared/client/receipt.js';
import { Stamps } from '../../../shared/client/stamps.js';
import type { Event } from '../../../shared/queues.js';
import { InvalidInputError, type Issue } from '../../../shared/runtime/errors.js';
import { MAX_JOB_EVENTS } from '../../../shared/runtime/events/events.js';
import { inTurn } from '../http/load.js';
import { HttpError } from '../http/routes.js';

export const MAX_BODY_EVENTS = 50_000;
const SLICE_CHARACTERS = 256 * 1024;

/** As many events as are parsed at once. Between its turns a body is only text, whatever it would parse to. */
interface Slice {
  /** The first one's position in the body. */
  first: number;
  sources: EventSource[];
}

async function sliceBody(text: string): Promise<Slice[]> {
  const found = findEvents(text);
  const slices: Slice[] = [];
  let count = 0;

  /** False at the end of the text. */
  function readSlice(): boolean {
    const slice: Slice = { first: count, sources: [] };
    for (let size = 0; size < SLICE_CHARACTERS && slice.sources.length < MAX_JOB_EVENTS; ) {
      const { value: source, done } = found.next();
      if (done) return false;
      if (++count > MAX_BODY_EVENTS) {
        throw new HttpError(413, `The body holds too many events; send at most ${MAX_BODY_EVENTS}`);
      }
      if (slice.sources.push(source) === 1) slices.push(slice);
      size += source.json.length;
    }
    return true;
  }

  while (await inTurn(readSlice));
  return slices;
}

/** The issues of a slice's error, placed in the whole body. Any other error is thrown on. */
function issuesIn(error: unknown, { first, sources }: Slice, hasLines: boolean): Issue[] {
  if (!(error instanceof InvalidInputError)) throw error;
  return error.issues.map(({ index = 0, ...issue }) => ({
    index: first + index,
    ...issue,
    ...(hasLines && { line: sources[index]?.line }),
  }));
}

async function validate(slices: Slice[], hasLines: boolean): Promise<void> {
  let issues: Issue[] = [];
  for (const slice of slices) {
    if (issues.length >= MAX_ISSUES) break;
    await inTurn(() => void prepare(parseEvents(slice.sources), new Stamps())).catch((error: unknown) => {
      issues = issues.concat(issuesIn(error, slice, hasLines));
    });
  }
  if (issues.length > 0) throw new InvalidInputError(issues.slice(0, MAX_ISSUES));
}

/** Queues a body's events, or none if any is invalid. Other requests are served in between. */
export async function enqueue(client: Client, text: string): Promise<Receipt> {
  if (text.trim() === '') throw new InvalidInputError([{ field: '', message: 'the body is empty' }]);
  const slices = await sliceBody(text);
  const hasLines = slices.at(-1)?.sources.at(-1)?.inSeries ?? false;
  // Sending validates too, which is enough for one slice.
  if (slices.length > 1) await validate(slices, hasLines);

  const receipts: Receipt[] = [];
  for (const slice of slices) {
    try {
      receipts.push(await inTurn(() => client.send(parseEvents(slice.sources) as Event[])));
    } catch (error) {
      throw new InvalidInputError(issuesIn(error, slice, hasLines));
    }
  }
  const [first = await client.send([]), ...rest] = receipts;
  return Receipt.join(first, ...rest);
}

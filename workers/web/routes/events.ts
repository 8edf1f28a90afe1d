/** POST /v1/events. A large body is parsed a slice at a time, so that other requests are served in between. */
import { z } from 'zod';
import type { Client } from '../../../shared/client/client.js';
import { type EventSource, findEvents, parseEvents } from '../../../shared/client/event-text.js';
import { MAX_ISSUES, prepare, Stamps } from '../../../shared/client/prepare.js';
import { Receipt, type WaitResult } from '../../../shared/client/receipt.js';
import type { Event } from '../../../shared/queues.js';
import { InvalidInputError, type Issue, invalidField } from '../../../shared/runtime/errors.js';
import { MAX_JOB_EVENTS } from '../../../shared/runtime/events/events.js';
import { expecting, integer } from '../../../shared/runtime/events/fields.js';
import { bodyText, queryOf } from '../http/input.js';
import { paced } from '../http/load.js';
import { HttpError, type Routes } from '../http/routes.js';

export const MAX_BODY_BYTES = 10 * 2 ** 20;
export const MAX_BODY_EVENTS = 50_000;
const MEDIA_TYPES = ['application/json', 'application/x-ndjson', 'application/ndjson', 'application/jsonl'];
const SLICE_CHARACTERS = 256 * 1024;
const WAIT_STEP_MS = 1000;

/** The events that are parsed at once. They are kept as text, since parsed JSON can take many times the memory. */
interface Slice {
  /** The first one's position in the body. */
  first: number;
  sources: EventSource[];
  characters: number;
}

/** Gives at least one slice, which is empty for `[]`. */
function* slicesOf(text: string): Generator<Slice> {
  let slice: Slice = { first: 0, sources: [], characters: 0 };
  for (const source of findEvents(text)) {
    const position = slice.first + slice.sources.length;
    if (position === MAX_BODY_EVENTS) {
      throw new HttpError(413, `The body holds too many events; send at most ${MAX_BODY_EVENTS}`);
    }
    if (slice.characters >= SLICE_CHARACTERS || slice.sources.length === MAX_JOB_EVENTS) {
      yield slice;
      slice = { first: position, sources: [], characters: 0 };
    }
    slice.sources.push(source);
    slice.characters += source.json.length;
  }
  yield slice;
}

/** Queues a body's events, or none if any is invalid. */
async function enqueue(client: Client, text: string): Promise<Receipt> {
  if (text.trim() === '') throw invalidField('', 'the body is empty');
  const slices: Slice[] = [];
  const reader = slicesOf(text);
  const nextSlice = (): Promise<Slice | undefined> => paced(() => reader.next().value);
  for (let slice = await nextSlice(); slice; slice = await nextSlice()) slices.push(slice);
  const hasLines = slices.at(-1)?.sources.at(-1)?.inSeries;

  /** Runs `work` on the events of each slice. Then throws the issues that it found, placed in the whole body. */
  async function forEachSlice<Result>(work: (events: Event[]) => Result): Promise<Awaited<Result>[]> {
    const results: Awaited<Result>[] = [];
    const issues: Issue[] = [];
    for (const { first, sources } of slices) {
      try {
        results.push(await paced(() => work(parseEvents(sources) as Event[])));
      } catch (error) {
        if (!(error instanceof InvalidInputError)) throw error;
        for (const { index = 0, ...issue } of error.issues) {
          issues.push({ index: first + index, ...issue, ...(hasLines && { line: sources[index]?.line }) });
        }
        if (issues.length >= MAX_ISSUES) break;
      }
    }
    if (issues.length > 0) throw new InvalidInputError(issues.slice(0, MAX_ISSUES));
    return results;
  }

  // Sending validates too, which is enough for one slice.
  if (slices.length > 1) await forEachSlice((events) => void prepare(events, new Stamps()));
  const receipts = await forEachSlice((events) => client.send(events));
  return Receipt.join(...(receipts as [Receipt, ...Receipt[]]));
}

/** Waits in steps, so that a shutdown or a caller who has left ends the wait. */
async function outcomeOf(receipt: Receipt, seconds: number, givenUp: () => boolean): Promise<WaitResult> {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    const result = await receipt.wait(WAIT_STEP_MS);
    if (result.pending.length === 0 || Date.now() >= deadline || givenUp()) return result;
  }
}

const options = z.object({
  wait: z.boolean(expecting('true or false')).default(false).describe('Answer once applied'),
  timeout: integer(1, 300).default(30).describe('How many seconds to wait at most'),
});
const rejection = z.object({ index: z.int(), reason: z.string() });
const warning = z.object({ index: z.int(), message: z.string() });
const queued = z.object({ accepted: z.int().describe('How many events were queued') });
const waited = queued.extend({
  applied: z.int(),
  rejected: z.array(rejection).describe('Failed jobs, or removed from the queue'),
  pending: z.array(z.int()).describe('The indexes of the events that are still queued'),
  unchanged: z.array(z.int()).describe('The indexes of the applied events that altered nothing'),
  warnings: z.array(warning).describe('Applied, but probably not as meant'),
});

/** The client validates the body, so that every producer gets the same messages. openapi.ts describes it. */
const schema = {
  summary: 'Queue events',
  description: 'One event, an array, or one event a line. If any is invalid, none is queued.',
  tags: ['events'],
  querystring: queryOf(options),
  response: {
    200: waited.describe('With wait: all are applied'),
    202: z.union([waited, queued]).describe('Queued; with wait, some are still pending'),
    422: waited.describe('With wait: a worker rejected some'),
  },
};

export const eventRoutes: Routes = async (app, { client, closing }) => {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser(MEDIA_TYPES, { parseAs: 'buffer' }, bodyText);

  app.post('/v1/events', { schema, bodyLimit: MAX_BODY_BYTES }, async ({ body = '', query }, reply) => {
    const receipt = await enqueue(client, body as string);
    const { accepted } = receipt;
    if (!query.wait) return reply.code(202).send({ accepted });

    const result = await outcomeOf(receipt, query.timeout, () => closing.aborted || reply.raw.destroyed);
    const { rejected, pending } = result;
    const outcome = { accepted, applied: accepted - rejected.length - pending.length, ...result };
    if (rejected.length > 0) return reply.code(422).send(outcome);
    return reply.code(pending.length > 0 ? 202 : 200).send(outcome);
  });
};

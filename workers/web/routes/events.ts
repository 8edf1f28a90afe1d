import { z } from 'zod';
import type { Receipt, WaitResult } from '../../../shared/client/receipt.js';
import { expecting, integer } from '../../../shared/runtime/events/fields.js';
import { bodyText, queryFlag, queryNumber } from '../http/input.js';
import type { Routes } from '../http/routes.js';
import { enqueue } from './enqueue.js';

export const MAX_BODY_BYTES = 10 * 2 ** 20;
const MEDIA_TYPES = ['application/json', 'application/x-ndjson', 'application/ndjson', 'application/jsonl'];
const WAIT_STEP_MS = 1000;

const querystring = z.object({
  wait: queryFlag(z.boolean(expecting('true or false')).default(false).describe('Answer once applied')),
  timeout: queryNumber(integer(1, 300).default(30).describe('How many seconds to wait at most')),
});

const queued = z.object({ accepted: z.int().describe('How many events were queued') });
const waited = queued.extend({
  applied: z.int(),
  rejected: z
    .array(z.object({ index: z.int(), reason: z.string() }))
    .describe('Failed jobs, or removed from the queue'),
  pending: z.array(z.int()).describe('The indexes of the events that are still queued'),
  unchanged: z.array(z.int()).describe('The indexes of the applied events that altered nothing'),
  warnings: z
    .array(z.object({ index: z.int(), message: z.string() }))
    .describe('Applied, but probably not as meant'),
});

/** Waits in steps, so that a shutdown or a caller who has left ends the wait. */
async function outcomeOf(receipt: Receipt, seconds: number, givenUp: () => boolean): Promise<WaitResult> {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    const result = await receipt.wait(WAIT_STEP_MS);
    if (result.pending.length === 0 || Date.now() >= deadline || givenUp()) return result;
  }
}

export const eventRoutes: Routes = async (app, { client, closing }) => {
  // The client validates the body, so that every producer gets the same messages. See openapi.ts for its schema.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser(MEDIA_TYPES, { parseAs: 'buffer' }, bodyText);

  app.post(
    '/v1/events',
    {
      bodyLimit: MAX_BODY_BYTES,
      schema: {
        summary: 'Queue events',
        description: 'One event, an array, or one event a line. If any is invalid, none is queued.',
        tags: ['events'],
        querystring,
        response: {
          200: waited.describe('With wait: all are applied'),
          202: z.union([waited, queued]).describe('Queued; with wait, some are still pending'),
          422: waited.describe('With wait: a worker rejected some'),
        },
      },
    },
    async ({ body = '', query }, reply) => {
      const receipt = await enqueue(client, body as string);
      const { accepted } = receipt;
      if (!query.wait) return reply.code(202).send({ accepted });

      const givenUp = (): boolean => closing.aborted || reply.raw.destroyed;
      const result = await outcomeOf(receipt, query.timeout, givenUp);
      const { rejected, pending } = result;
      return reply
        .code(rejected.length > 0 ? 422 : pending.length > 0 ? 202 : 200)
        .send({ accepted, applied: accepted - rejected.length - pending.length, ...result });
    },
  );
};

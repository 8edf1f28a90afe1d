import { z } from 'zod';
import { expecting, id, integer } from '../../../shared/runtime/events/fields.js';
import { timeZone } from '../../../shared/runtime/events/time-zone.js';
import { sellerParams as params, queryNumber } from '../http/input.js';
import type { Routes } from '../http/routes.js';

const tags = ['sellers'];

const seller = z.object({
  sellerId: z.string(),
  timeZone: z.string().nullable().describe('Null until a zone is set or the first sale fixes one'),
  timeZoneFixed: z.boolean(),
  sealedDays: z.array(z.iso.date()).describe('Days on which unknown purchases and credits are refused'),
});

export const sellerRoutes: Routes = async (app, { client }) => {
  app.get(
    '/v1/sellers',
    {
      schema: {
        summary: 'List seller ids, in byte order',
        tags,
        querystring: z.object({ after: id.optional(), limit: queryNumber(integer(1, 1000).default(100)) }),
        response: { 200: z.object({ items: z.array(z.string()) }) },
      },
    },
    async ({ query }) => ({ items: await client.sellers(query) }),
  );

  app.get(
    '/v1/sellers/:id',
    { schema: { summary: "A seller's time zone and sealed days", tags, params, response: { 200: seller } } },
    (request) => client.seller(request.params.id),
  );

  app.put(
    '/v1/sellers/:id',
    {
      schema: {
        summary: "Set the zone in which a seller's days are counted",
        description: 'Answers 409 once a sale has fixed another zone.',
        tags,
        params,
        body: z.object({ timeZone }, expecting('a JSON object with timeZone')),
        response: { 200: seller.pick({ sellerId: true, timeZone: true }) },
      },
    },
    async ({ params: { id: sellerId }, body }) => ({
      sellerId,
      timeZone: await client.setTimeZone(sellerId, body.timeZone),
    }),
  );
};

import { z } from 'zod';
import { seller, sellerSettings } from '../../../shared/rankings/sellers/settings.js';
import { id, integer } from '../../../shared/runtime/events/fields.js';
import { sellerParams as params, queryNumber } from '../http/input.js';
import type { Routes } from '../http/routes.js';

const tags = ['sellers'];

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
    { schema: { summary: "A seller's settings and closed days", tags, params, response: { 200: seller } } },
    (request) => client.seller(request.params.id),
  );

  app.put(
    '/v1/sellers/:id',
    {
      schema: {
        summary: "Set a seller's time zone, name, currency or visibility",
        description:
          'A field left out keeps its value. After a sale, another zone is 409, and so is another currency without `relabel`.',
        tags,
        params,
        body: sellerSettings,
        response: { 200: seller },
      },
    },
    ({ params, body }) => client.setSeller(params.id, body),
  );
};

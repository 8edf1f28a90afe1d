import { z } from 'zod';
import { namedSeller, sellersQuery } from '../../../shared/rankings/sellers/directory.js';
import { seller, sellerSettings } from '../../../shared/rankings/sellers/settings.js';
import { sellerParams as params, queryOf } from '../http/input.js';
import type { Routes } from '../http/routes.js';

const tags = ['sellers'];

export const sellerRoutes: Routes = async (app, { client }) => {
  app.get(
    '/v1/sellers',
    {
      schema: {
        summary: 'List or search sellers, in the byte order of their ids',
        tags,
        querystring: queryOf(sellersQuery),
        response: { 200: z.object({ items: z.array(z.union([z.string(), namedSeller])) }) },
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

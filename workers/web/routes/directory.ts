import { z } from 'zod';
import { namedSeller, sellersQuery } from '../../../shared/rankings/sellers/directory.js';
import { queryOf } from '../http/input.js';
import type { Routes } from '../http/routes.js';

export const directoryRoutes: Routes = async (app, { client }) => {
  app.get(
    '/v1/sellers',
    {
      schema: {
        summary: 'List or search sellers, in the byte order of their ids',
        tags: ['sellers'],
        querystring: queryOf(sellersQuery),
        response: { 200: z.object({ items: z.array(z.union([z.string(), namedSeller])) }) },
      },
    },
    async ({ query }) => ({ items: await client.sellers(query) }),
  );
};

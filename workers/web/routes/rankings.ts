import { z } from 'zod';
import { rankingCsv } from '../../../shared/rankings/read/csv.js';
import {
  countedOrder,
  productQuery,
  productStanding,
  ranking,
  topQuery,
} from '../../../shared/rankings/read/queries.js';
import { id, integer } from '../../../shared/runtime/events/fields.js';
import { queryFlag, queryNumber, sellerParams } from '../http/input.js';
import { HttpError, onBehalf, type Routes } from '../http/routes.js';

const tags = ['rankings'];

const { includeDelisted, limit, offset, compare } = topQuery.shape;
const productParameters = productQuery.extend({ includeDelisted: queryFlag(includeDelisted) });
const pageParameters = productParameters.extend({ limit: queryNumber(limit), offset: queryNumber(offset) });

function notFound(message: string): never {
  throw new HttpError(404, message);
}

export const rankingRoutes: Routes = async (app, { client }) => {
  app.get(
    '/v1/sellers/:id/top',
    {
      schema: {
        summary: "A seller's best sellers",
        tags,
        params: sellerParams,
        querystring: pageParameters.extend({ compare: queryFlag(compare) }),
        response: { 200: ranking },
      },
    },
    ({ params, query }, reply) => client.top(params.id, query, onBehalf(reply)),
  );

  app.get(
    '/v1/sellers/:id/top.csv',
    {
      schema: {
        summary: 'The same rows as CSV',
        tags,
        params: sellerParams,
        querystring: pageParameters.extend({
          decimals: queryNumber(integer(0, 6).default(0).describe('With 2, a revenue of 2990 is 29.90')),
        }),
        response: { 200: { description: 'The rows', content: { 'text/csv': { schema: z.string() } } } },
      },
    },
    async ({ params, query }, reply) => {
      const top = await client.top(params.id, query, onBehalf(reply));
      if (top.incomplete) reply.header('ordertally-incomplete', top.incomplete);
      return reply.type('text/csv; charset=utf-8').send(rankingCsv(top, query.decimals));
    },
  );

  app.get(
    '/v1/sellers/:id/products/:productId',
    {
      schema: {
        summary: "One product's rank, figures, neighbours and days",
        tags,
        params: sellerParams.extend({ productId: id }),
        querystring: productParameters,
        response: { 200: productStanding },
      },
    },
    async ({ params, query }, reply) =>
      (await client.product(params.id, params.productId, query, onBehalf(reply))) ??
      notFound('The seller has no such product'),
  );

  app.get(
    '/v1/sellers/:id/orders/:orderId',
    {
      schema: {
        summary: 'How an order was counted',
        tags,
        params: sellerParams.extend({ orderId: id }),
        response: { 200: countedOrder },
      },
    },
    async ({ params }) =>
      (await client.order(params.id, params.orderId)) ??
      notFound('The order is unknown, or has been forgotten'),
  );
};

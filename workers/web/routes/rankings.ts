import { z } from 'zod';
import { categoryList, foundProducts, searchQuery } from '../../../shared/rankings/catalogue/read.js';
import { columnsFor, rankingCsv } from '../../../shared/rankings/read/csv.js';
import { orderPage, orderPageQuery } from '../../../shared/rankings/read/order.js';
import {
  countedOrder,
  movers,
  moversQuery,
  productQuery,
  productStanding,
  rankedIds,
  ranking,
  ranks,
  ranksQuery,
  summary,
  summaryQuery,
  topQuery,
} from '../../../shared/rankings/read/queries.js';
import { id, integer } from '../../../shared/runtime/events/fields.js';
import { queryList, queryOf, sellerParams } from '../http/input.js';
import { HttpError, onBehalf, type Routes } from '../http/routes.js';
import { sharedReads } from '../http/shared-reads.js';

const tags = ['rankings'];

export const csvDecimals = integer(0, 6).default(0).describe('With 2, a revenue of 2990 is 29.90');
export const csvResponse = {
  200: { description: 'The rows', content: { 'text/csv': { schema: z.string() } } },
};
const csvQuery = topQuery.safeExtend({ decimals: csvDecimals });

function notFound(message: string): never {
  throw new HttpError(404, message);
}

export const rankingRoutes: Routes = async (app, { client }) => {
  const answer = sharedReads();

  app.get(
    '/v1/sellers/:id/top',
    {
      schema: {
        summary: "A seller's best sellers",
        tags,
        params: sellerParams,
        querystring: queryOf(topQuery),
        response: { 200: ranking },
      },
    },
    ({ params, query }, reply) => answer(reply, (options) => client.top(params.id, query, options)),
  );

  app.get(
    '/v1/sellers/:id/top.csv',
    {
      schema: {
        summary: 'The same rows as CSV',
        tags,
        params: sellerParams,
        querystring: queryOf(csvQuery),
        response: csvResponse,
      },
    },
    async ({ params, query }, reply) => {
      const top = await client.top(params.id, query, onBehalf(reply));
      if (top.incomplete) reply.header('ordertally-incomplete', top.incomplete);
      return reply.type('text/csv; charset=utf-8').send(rankingCsv(top, query.decimals, columnsFor(query)));
    },
  );

  app.get(
    '/v1/sellers/:id/summary',
    {
      schema: {
        summary: 'What a seller sold in all, and on each day',
        tags,
        params: sellerParams,
        querystring: queryOf(summaryQuery),
        response: { 200: summary },
      },
    },
    ({ params, query }, reply) => answer(reply, () => client.summary(params.id, query)),
  );

  app.get(
    '/v1/sellers/:id/movers',
    {
      schema: {
        summary: 'The rows that gained most on the period before',
        tags,
        params: sellerParams,
        querystring: queryOf(moversQuery),
        response: { 200: movers },
      },
    },
    ({ params, query }, reply) => answer(reply, (options) => client.movers(params.id, query, options)),
  );

  app.get(
    '/v1/sellers/:id/ranks',
    {
      schema: {
        summary: 'The ranks of up to 200 products, in the order asked',
        tags,
        params: sellerParams,
        querystring: queryOf(ranksQuery.extend({ product: queryList(rankedIds) })),
        response: { 200: ranks },
      },
    },
    ({ params, query }, reply) => client.ranks(params.id, query.product, query, onBehalf(reply)),
  );

  app.get(
    '/v1/sellers/:id/categories',
    {
      schema: {
        summary: 'The categories in use',
        tags,
        params: sellerParams,
        response: { 200: categoryList },
      },
    },
    ({ params }) => client.categories(params.id),
  );

  app.get(
    '/v1/sellers/:id/products',
    {
      schema: {
        summary: 'The products whose id or name starts with a text, by id',
        tags,
        params: sellerParams,
        querystring: queryOf(searchQuery),
        response: { 200: foundProducts },
      },
    },
    ({ params, query }, reply) => client.products(params.id, query, onBehalf(reply)),
  );

  app.get(
    '/v1/sellers/:id/products/:productId',
    {
      schema: {
        summary: "One product's entry, rank, figures, neighbours and days",
        tags,
        params: sellerParams.extend({ productId: id }),
        querystring: queryOf(productQuery),
        response: { 200: productStanding },
      },
    },
    async ({ params, query }, reply) =>
      (await client.product(params.id, params.productId, query, onBehalf(reply))) ??
      notFound('The seller has no such product'),
  );

  app.get(
    '/v1/sellers/:id/orders',
    {
      schema: {
        summary: 'The remembered orders and credits, as counted',
        tags,
        params: sellerParams,
        querystring: queryOf(orderPageQuery),
        response: { 200: orderPage },
      },
    },
    ({ params, query }) => client.orderPage(params.id, query),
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

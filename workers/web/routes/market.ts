import {
  marketCategories,
  marketCategoriesQuery,
  marketColumns,
  marketCurrencies,
  marketMovers,
  marketMoversQuery,
  marketRanking,
  marketRanks,
  marketRanksQuery,
  marketSummary,
  marketSummaryQuery,
  marketTopQuery,
} from '../../../shared/rankings/market/queries.js';
import { rankingCsv } from '../../../shared/rankings/read/csv.js';
import { rankedIds } from '../../../shared/rankings/read/queries.js';
import { InvalidInputError } from '../../../shared/runtime/errors.js';
import { queryList, queryOf } from '../http/input.js';
import { onBehalf, type Routes } from '../http/routes.js';
import { sharedReads } from '../http/shared-reads.js';
import { csvDecimals, csvResponse } from './rankings.js';

const tags = ['market'];

const csvQuery = marketTopQuery.safeExtend({ decimals: csvDecimals });
const pairsQuery = marketRanksQuery.extend({ seller: queryList(rankedIds), product: queryList(rankedIds) });

export const marketRoutes: Routes = async (app, { client: { market } }) => {
  const answer = sharedReads();

  app.get(
    '/v1/market/top',
    {
      schema: {
        summary: 'The best-selling products, parents, items, categories or sellers of the whole market',
        tags,
        querystring: queryOf(marketTopQuery),
        response: { 200: marketRanking },
      },
    },
    ({ query }, reply) => answer(reply, (options) => market.top(query, options)),
  );

  app.get(
    '/v1/market/top.csv',
    {
      schema: {
        summary: 'The same rows as CSV',
        tags,
        querystring: queryOf(csvQuery),
        response: csvResponse,
      },
    },
    async ({ query }, reply) => {
      const top = await market.top(query, onBehalf(reply));
      if (top.incomplete) reply.header('ordertally-incomplete', top.incomplete);
      reply.header('ordertally-lag-ms', top.lagMs);
      return reply
        .type('text/csv; charset=utf-8')
        .send(rankingCsv(top, query.decimals, marketColumns(query)));
    },
  );

  app.get(
    '/v1/market/summary',
    {
      schema: {
        summary: 'What the market sold in all, and on each day',
        tags,
        querystring: queryOf(marketSummaryQuery),
        response: { 200: marketSummary },
      },
    },
    ({ query }, reply) => answer(reply, (options) => market.summary(query, options)),
  );

  app.get(
    '/v1/market/movers',
    {
      schema: {
        summary: 'The rows that gained most on the period before',
        tags,
        querystring: queryOf(marketMoversQuery),
        response: { 200: marketMovers },
      },
    },
    ({ query }, reply) => answer(reply, (options) => market.movers(query, options)),
  );

  app.get(
    '/v1/market/ranks',
    {
      schema: {
        summary: 'The ranks of up to 200 pairs of seller and product, in the order asked',
        tags,
        querystring: queryOf(pairsQuery),
        response: { 200: marketRanks },
      },
    },
    ({ query: { seller, product, ...query } }, reply) => {
      if (seller.length !== product.length) {
        throw new InvalidInputError([{ field: 'seller', message: 'must be given once for each product' }]);
      }
      const pairs = product.map((productId, index) => ({ sellerId: seller[index] as string, productId }));
      return market.ranks(pairs, query, onBehalf(reply));
    },
  );

  app.get(
    '/v1/market/categories',
    {
      schema: {
        summary: 'The categories in use',
        tags,
        querystring: queryOf(marketCategoriesQuery),
        response: { 200: marketCategories },
      },
    },
    ({ query }, reply) => market.categories(query, onBehalf(reply)),
  );

  app.get(
    '/v1/market/currencies',
    {
      schema: {
        summary: 'The currencies in which sellers have sold, each a market of its own',
        tags,
        response: { 200: marketCurrencies },
      },
    },
    (_request, reply) => market.currencies(onBehalf(reply)),
  );
};

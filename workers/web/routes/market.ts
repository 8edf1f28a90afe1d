import * as read from '../../../shared/rankings/market/queries.js';
import { attributeList, rankedIds } from '../../../shared/rankings/read/queries.js';
import { InvalidInputError } from '../../../shared/runtime/errors.js';
import { queryList } from '../http/input.js';
import { readRoutes } from '../http/read-routes.js';
import type { Routes } from '../http/routes.js';

export const pairs = { seller: queryList(rankedIds), product: queryList(rankedIds) };

export function pairsOf({ seller, product }: Record<keyof typeof pairs, string[]>): read.SellersProduct[] {
  if (seller.length !== product.length) {
    throw new InvalidInputError([{ field: 'seller', message: 'must be given once for each product' }]);
  }
  return product.map((productId, index) => ({ sellerId: seller[index] as string, productId }));
}

export const marketRoutes: Routes = async (app, { client: { market } }) => {
  const add = readRoutes(app, 'market');

  add(
    '/v1/market/top',
    {
      summary: "The whole market's best sellers",
      query: read.marketTopQuery,
      answer: read.marketRanking,
      csv: [],
    },
    (_, query, options) => market.top(query, options),
  );
  add(
    '/v1/market/summary',
    {
      summary: 'What the market sold in all, and on each day',
      query: read.marketSummaryQuery,
      answer: read.marketSummary,
    },
    (_, query, options) => market.summary(query, options),
  );
  add(
    '/v1/market/movers',
    {
      summary: 'The rows that gained most on the period before',
      query: read.marketMoversQuery,
      answer: read.marketMovers,
      csv: ['previousRank', 'gain'],
    },
    (_, query, options) => market.movers(query, options),
  );
  const ranksQuery = read.marketRanksQuery.extend(pairs);
  add(
    '/v1/market/ranks',
    {
      summary: 'The ranks of up to 200 pairs of seller and product, in the order asked',
      query: ranksQuery,
      body: ranksQuery.strict().meta({ examples: [{ seller: ['123'], product: ['tea'] }] }),
      answer: read.marketRanks,
    },
    (_, query, options) => market.ranks(pairsOf(query), query, options),
  );
  add(
    '/v1/market/products',
    {
      summary: 'The products and parents with a text in their id or name, by id',
      query: read.marketSearchQuery,
      answer: read.marketProducts,
    },
    (_, query, options) => market.products(query, options),
  );
  add(
    '/v1/market/categories',
    { summary: 'The categories in use', query: read.marketQuery, answer: read.marketCategories },
    (_, query, options) => market.categories(query, options),
  );
  add(
    '/v1/market/attributes',
    {
      summary: "The orders' attributes, each with its values of most orders",
      query: read.marketQuery,
      answer: attributeList,
    },
    (_, query, options) => market.attributes(query, options),
  );
  add(
    '/v1/market/currencies',
    {
      summary: 'The currencies in which sellers have sold, each a market of its own',
      answer: read.marketCurrencies,
    },
    (_, _query, options) => market.currencies(options),
  );
};

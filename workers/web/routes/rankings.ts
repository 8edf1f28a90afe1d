/** The reads of a seller's figures, and of the market's. */
import * as market from '../../../shared/rankings/market/queries.js';
import { countedOrder, orderPage, orderPageQuery } from '../../../shared/rankings/read/order.js';
import * as seller from '../../../shared/rankings/read/queries.js';
import { invalidField } from '../../../shared/runtime/errors.js';
import { queryList } from '../http/input.js';
import { addRead } from '../http/reads.js';
import { notFound, type Routes } from '../http/routes.js';

export const idList = queryList(seller.rankedIds);

/** The market's `ranks` takes a `seller` for each `product`. */
export function pairsOf(query: { seller: string[]; product: string[] }): market.SellersProduct[] {
  const { seller, product } = query;
  if (seller.length !== product.length) throw invalidField('seller', 'must be given once for each product');
  return product.map((productId, index) => ({ sellerId: seller[index] as string, productId }));
}

export const rankingRoutes: Routes = async (app, { client }) => {
  addRead(app, '/v1/sellers/:id/top', {
    summary: "A seller's best sellers",
    query: seller.topQuery,
    answer: seller.ranking,
    csv: [],
    read: ({ id }, query, options) => client.top(id, query, options),
  });
  addRead(app, '/v1/sellers/:id/summary', {
    summary: 'What a seller sold in all, and on each day',
    query: seller.summaryQuery,
    answer: seller.summary,
    read: ({ id }, query, options) => client.summary(id, query, options),
  });
  addRead(app, '/v1/sellers/:id/movers', {
    summary: 'The rows that gained most on the period before',
    query: seller.moversQuery,
    answer: seller.movers,
    csv: ['previousRank', 'gain'],
    read: ({ id }, query, options) => client.movers(id, query, options),
  });
  addRead(app, '/v1/sellers/:id/ranks', {
    summary: 'The ranks of up to 200 products, in the order asked',
    query: seller.ranksQuery.extend({ product: idList }),
    answer: seller.ranks,
    examplePost: { product: ['tea'], inCategories: true },
    read: ({ id }, query, options) => client.ranks(id, query.product, query, options),
  });
  addRead(app, '/v1/sellers/:id/categories', {
    summary: 'The categories in use',
    answer: seller.categoryList,
    read: ({ id }) => client.categories(id),
  });
  addRead(app, '/v1/sellers/:id/attributes', {
    summary: "The orders' attributes, each with its values of most orders",
    answer: seller.attributeList,
    read: ({ id }, _query, options) => client.attributes(id, options),
  });
  addRead(app, '/v1/sellers/:id/products', {
    summary: 'The products and parents with a text in their id or name, by id',
    query: seller.searchQuery,
    answer: seller.foundProducts,
    read: ({ id }, query, options) => client.products(id, query, options),
  });
  addRead(app, '/v1/sellers/:id/products/:productId', {
    summary: "One product's details, rank, figures, neighbours and days",
    query: seller.productQuery,
    answer: seller.productStanding,
    read: async ({ id, productId }, query, options) =>
      (await client.product(id, productId, query, options)) ?? notFound('The seller has no such product'),
  });
  addRead(app, '/v1/sellers/:id/products/:productId/together', {
    summary: 'What is bought with a product',
    query: seller.togetherQuery,
    answer: seller.together,
    csv: [],
    read: ({ id, productId }, query, options) => client.together(id, productId, query, options),
  });
  addRead(app, '/v1/sellers/:id/orders', {
    summary: 'The orders and credits, as counted',
    query: orderPageQuery,
    answer: orderPage,
    read: ({ id }, query) => client.orderPage(id, query),
  });
  addRead(app, '/v1/sellers/:id/orders/:orderId', {
    summary: 'How an order was counted',
    answer: countedOrder,
    read: async ({ id, orderId }) =>
      (await client.order(id, orderId)) ?? notFound('The order is unknown, or its day is closed'),
  });

  addRead(app, '/v1/market/top', {
    summary: "The whole market's best sellers",
    query: market.marketTopQuery,
    answer: market.marketRanking,
    csv: [],
    read: (_, query, options) => client.market.top(query, options),
  });
  addRead(app, '/v1/market/summary', {
    summary: 'What the market sold in all, and on each day',
    query: market.marketSummaryQuery,
    answer: market.marketSummary,
    read: (_, query, options) => client.market.summary(query, options),
  });
  addRead(app, '/v1/market/movers', {
    summary: 'The rows that gained most on the period before',
    query: market.marketMoversQuery,
    answer: market.marketMovers,
    csv: ['previousRank', 'gain'],
    read: (_, query, options) => client.market.movers(query, options),
  });
  addRead(app, '/v1/market/ranks', {
    summary: 'The ranks of up to 200 pairs of seller and product, in the order asked',
    query: market.marketRanksQuery.extend({ seller: idList, product: idList }),
    answer: market.marketRanks,
    examplePost: { seller: ['123'], product: ['tea'] },
    read: (_, query, options) => client.market.ranks(pairsOf(query), query, options),
  });
  addRead(app, '/v1/market/products', {
    summary: 'The products and parents with a text in their id or name, by id',
    query: market.marketSearchQuery,
    answer: market.marketProducts,
    read: (_, query, options) => client.market.products(query, options),
  });
  addRead(app, '/v1/market/categories', {
    summary: 'The categories in use',
    query: market.marketQuery,
    answer: market.marketCategories,
    read: (_, query, options) => client.market.categories(query, options),
  });
  addRead(app, '/v1/market/attributes', {
    summary: "The orders' attributes, each with its values of most orders",
    query: market.marketQuery,
    answer: seller.attributeList,
    read: (_, query, options) => client.market.attributes(query, options),
  });
  addRead(app, '/v1/market/currencies', {
    summary: 'The currencies in which sellers have sold, each a market of its own',
    answer: market.marketCurrencies,
    read: (_, _query, options) => client.market.currencies(options),
  });
};

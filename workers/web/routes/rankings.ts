import { countedOrder, orderPage, orderPageQuery } from '../../../shared/rankings/read/order.js';
import * as read from '../../../shared/rankings/read/queries.js';
import { id } from '../../../shared/runtime/events/fields.js';
import { sellerParams as params, queryList } from '../http/input.js';
import { readRoutes } from '../http/read-routes.js';
import { HttpError, type Routes } from '../http/routes.js';

const SELLER = '/v1/sellers/:id';
export const productParams = params.extend({ productId: id });

function notFound(message: string): never {
  throw new HttpError(404, message);
}

export const rankingRoutes: Routes = async (app, { client }) => {
  const add = readRoutes(app, 'rankings');

  add(
    `${SELLER}/top`,
    { summary: "A seller's best sellers", params, query: read.topQuery, answer: read.ranking, csv: [] },
    ({ id }, query, options) => client.top(id, query, options),
  );
  add(
    `${SELLER}/summary`,
    {
      summary: 'What a seller sold in all, and on each day',
      params,
      query: read.summaryQuery,
      answer: read.summary,
    },
    ({ id }, query, options) => client.summary(id, query, options),
  );
  add(
    `${SELLER}/movers`,
    {
      summary: 'The rows that gained most on the period before',
      params,
      query: read.moversQuery,
      answer: read.movers,
      csv: ['previousRank', 'gain'],
    },
    ({ id }, query, options) => client.movers(id, query, options),
  );
  const ranksQuery = read.ranksQuery.extend({ product: queryList(read.rankedIds) });
  add(
    `${SELLER}/ranks`,
    {
      summary: 'The ranks of up to 200 products, in the order asked',
      params,
      query: ranksQuery,
      body: ranksQuery.strict().meta({ examples: [{ product: ['tea'], inCategories: true }] }),
      answer: read.ranks,
    },
    ({ id }, query, options) => client.ranks(id, query.product, query, options),
  );
  add(
    `${SELLER}/categories`,
    { summary: 'The categories in use', params, answer: read.categoryList },
    ({ id }) => client.categories(id),
  );
  add(
    `${SELLER}/attributes`,
    {
      summary: "The orders' attributes, each with its values of most orders",
      params,
      answer: read.attributeList,
    },
    ({ id }, _query, options) => client.attributes(id, options),
  );
  add(
    `${SELLER}/products`,
    {
      summary: 'The products and parents with a text in their id or name, by id',
      params,
      query: read.searchQuery,
      answer: read.foundProducts,
    },
    ({ id }, query, options) => client.products(id, query, options),
  );
  add(
    `${SELLER}/products/:productId`,
    {
      summary: "One product's details, rank, figures, neighbours and days",
      params: productParams,
      query: read.productQuery,
      answer: read.productStanding,
    },
    async ({ id, productId }, query, options) =>
      (await client.product(id, productId, query, options)) ?? notFound('The seller has no such product'),
  );
  add(
    `${SELLER}/products/:productId/together`,
    {
      summary: 'What is bought with a product',
      params: productParams,
      query: read.togetherQuery,
      answer: read.together,
      csv: [],
    },
    ({ id, productId }, query, options) => client.together(id, productId, query, options),
  );
  add(
    `${SELLER}/orders`,
    { summary: 'The orders and credits, as counted', params, query: orderPageQuery, answer: orderPage },
    ({ id }, query) => client.orderPage(id, query),
  );
  add(
    `${SELLER}/orders/:orderId`,
    { summary: 'How an order was counted', params: params.extend({ orderId: id }), answer: countedOrder },
    async ({ id, orderId }) =>
      (await client.order(id, orderId)) ?? notFound('The order is unknown, or its day is closed'),
  );
};

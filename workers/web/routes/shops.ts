import { z } from 'zod';
import { shop, shopSettings } from '../../../shared/shops/settings.js';
import { sellerParams as params } from '../http/input.js';
import { HttpError, type Routes } from '../http/routes.js';

const tags = ['shops'];
const PATH = '/v1/sellers/:id/shop';

const notConnected = (): HttpError => new HttpError(404, 'The seller is not connected to a shop');

export const shopRoutes: Routes = async (app, { client }) => {
  app.put(
    PATH,
    {
      schema: {
        summary: 'Connect a seller to its Shopify or WooCommerce shop',
        description:
          'The seller must have a time zone, or the answer is 409. The shop then delivers to `/hooks/{platform}/{id}`.',
        tags,
        params,
        body: shopSettings.meta({ examples: [{ platform: 'shopify', secret: 'from-the-webhooks-page' }] }),
        response: { 200: shop },
      },
    },
    ({ params, body }) => client.shops.connect(params.id, body),
  );

  app.get(
    PATH,
    { schema: { summary: "The state of a seller's connection", tags, params, response: { 200: shop } } },
    async ({ params }) => (await client.shops.get(params.id)) ?? Promise.reject(notConnected()),
  );

  app.delete(
    PATH,
    { schema: { summary: 'End a connection; the figures stay', tags, params, response: { 204: z.null() } } },
    async ({ params }, reply) => {
      if (!(await client.shops.disconnect(params.id))) throw notConnected();
      return reply.code(204).send(null);
    },
  );

  app.get(
    '/v1/shops',
    {
      schema: {
        summary: 'List all connections',
        tags,
        response: { 200: z.object({ items: z.array(shop) }) },
      },
    },
    async () => ({ items: await client.shops.list() }),
  );
};

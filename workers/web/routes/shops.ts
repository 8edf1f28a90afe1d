import { z } from 'zod';
import { shop, shopSettings, source, state } from '../../../shared/shops/schemas.js';
import { sellerParams as params } from '../http/input.js';
import { notFound, type Routes } from '../http/routes.js';

const tags = ['shops'];
const PATH = '/v1/sellers/:id/shop';

const NO_SHOP = 'The seller is not connected to a shop';
const NO_SOURCE = 'No shop process has run with ORDER_SOURCE';

export const shopRoutes: Routes = async (app, { client }) => {
  app.put(
    PATH,
    {
      schema: {
        summary: 'Connect a seller to its Shopify or WooCommerce shop',
        description:
          'The seller must have a time zone and the fleet a SECRET_KEY, or the answer is 409. The shop then delivers to `/hooks/{platform}/{id}`.',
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
    async ({ params, grant }) => {
      const found = (await client.shops.get(params.id)) ?? notFound(NO_SHOP);
      // An error may name the operator's hosts, which are not for a seller's link.
      return grant ? { ...found, lastError: null } : found;
    },
  );

  app.get(
    '/v1/sellers/:id/intake',
    {
      schema: {
        summary: "Whether a seller's orders are coming in",
        description: 'The states of its shop and of the database source; null where there is none.',
        tags,
        params,
        response: { 200: z.object({ shop: state.nullable(), source: state.nullable() }) },
      },
    },
    async ({ params }) => {
      const [shop, source] = await Promise.all([client.shops.get(params.id), client.source.get()]);
      return { shop: shop?.state ?? null, source: source?.state ?? null };
    },
  );

  app.delete(
    PATH,
    { schema: { summary: 'End a connection; the figures stay', tags, params, response: { 204: z.null() } } },
    async ({ params }, reply) => {
      if (!(await client.shops.disconnect(params.id))) notFound(NO_SHOP);
      return reply.code(204).send(null);
    },
  );

  app.get(
    '/v1/shops',
    {
      schema: {
        summary: 'List all connections, and the database source',
        tags,
        response: { 200: z.object({ items: z.array(shop), source: source.nullable() }) },
      },
    },
    async () => ({ items: await client.shops.list(), source: await client.source.get() }),
  );

  app.get(
    '/v1/source',
    { schema: { summary: 'How far the database source has been read', tags, response: { 200: source } } },
    async () => (await client.source.get()) ?? notFound(NO_SOURCE),
  );

  app.delete(
    '/v1/source',
    {
      schema: {
        summary: "Forget the database source's state; the figures stay",
        description: 'While ORDER_SOURCE is set, all of it is then read again.',
        tags,
        response: { 204: z.null() },
      },
    },
    async (_request, reply) => {
      if (!(await client.source.forget())) notFound(NO_SOURCE);
      return reply.code(204).send(null);
    },
  );
};

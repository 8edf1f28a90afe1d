import { createHash } from 'node:crypto';
import { join } from 'node:path';
import fastifyStatic from '@fastify/static';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { marketQuery } from '../../../shared/rankings/market/queries.js';
import {
  completeness,
  label,
  productRank,
  rankedIds,
  ranksQuery,
} from '../../../shared/rankings/read/queries.js';
import { InvalidInputError, OrdertallyError, UnavailableError } from '../../../shared/runtime/errors.js';
import { expecting, integer } from '../../../shared/runtime/events/fields.js';
import { queryList, queryOf, sellerParams } from '../http/input.js';
import { packageFolder } from '../http/manifest.js';
import { FRESH_MS, PublicCache } from '../http/public-cache.js';
import { HttpError, type Routes } from '../http/routes.js';
import { pairs, pairsOf } from './market.js';
import { productParams } from './rankings.js';

const MAX_ROWS = 100;
/** Fewer orders could show what one buyer bought. */
const MIN_TOGETHER = 3;
const PUBLIC = { storefront: true };
const PERIODS = ['all', 'today', 'week', 'month', '24h', '7d', '30d', '90d'] as const;

const period = z.enum(PERIODS, expecting(`one of ${PERIODS.join(', ')}`));
const filter = ranksQuery.pick({ category: true, group: true, where: true }).extend({
  period: period.default('all'),
  by: z.enum(['units', 'orders'], expecting('units or orders')).default('units'),
});
const topQuery = filter.extend({ limit: integer(1, MAX_ROWS).default(50) });
const moversQuery = topQuery.extend({
  period: period.exclude(['all'], expecting(`one of ${PERIODS.slice(1).join(', ')}`)).default('7d'),
});
const togetherQuery = topQuery.omit({ by: true }).extend({ period: period.default('90d') });
const badgesQuery = filter.extend({
  inCategories: ranksQuery.shape.inCategories,
  product: queryList(rankedIds),
});

// All that the public may see. Parsing an answer with one of these drops the rest.
const row = z.object({
  rank: z.number(),
  productId: z.string(),
  ...label.shape,
  previousRank: z.number().nullable().optional(),
});
const heading = completeness.extend({ period: z.string(), lagMs: z.number().optional() });
const sellerList = heading.extend({ items: z.array(row) });
const sellerRanks = heading.extend({ items: z.array(productRank) });
const marketHeading = heading.extend({ currency: z.string() });
const marketList = marketHeading.extend({
  items: z.array(row.extend({ sellerId: z.string(), sellerName: z.string().nullable() })),
});
const marketRanks = marketHeading.extend({ items: z.array(productRank.extend({ sellerId: z.string() })) });

export type PublicList = z.output<typeof sellerList> | z.output<typeof marketList>;
type List = { items: unknown[]; lagMs?: number | undefined };

const FOR_ANY_SITE = {
  'access-control-allow-origin': '*',
  'access-control-allow-headers': 'content-type, if-none-match',
  'access-control-expose-headers': 'etag, retry-after',
  'cross-origin-resource-policy': 'cross-origin',
};

/** Where Redis is, and what is wrong with it, is not the public's business. */
function hideCause(error: unknown): never {
  const isOurs = error instanceof UnavailableError || (error as Error).name === OrdertallyError.name;
  throw isOurs ? new UnavailableError('The list is out of reach; try again') : error;
}

function send(reply: FastifyReply, list: List, readAt: number): FastifyReply {
  const ageMs = Math.ceil(performance.now() - readAt);
  const tag = `"${createHash('sha256')
    .update(JSON.stringify({ ...list, lagMs: 0 }))
    .digest('base64url')}"`;
  const secondsLeft = Math.max(0, Math.floor((FRESH_MS - ageMs) / 1000));
  reply.headers({ etag: `W/${tag}`, 'cache-control': `public, max-age=${secondsLeft}` });
  if (reply.request.headers['if-none-match']?.includes(tag)) return reply.code(304).send();
  return reply.send(list.lagMs === undefined ? list : { ...list, lagMs: list.lagMs + ageMs });
}

export const storefrontRoutes: Routes = async (app, { client, config }) => {
  await app.register(fastifyStatic, { root: join(packageFolder, 'dist/page'), serve: false });
  const cache = new PublicCache<List>();
  const hidden = { schema: { hide: true } };
  app.addHook('onRequest', async (_, reply) => void reply.headers(FOR_ANY_SITE));
  app.options('/public/*', hidden, (_, reply) => reply.code(204).send());
  app.get('/public/top.js', hidden, (_, reply) => reply.sendFile('top.js', { maxAge: '1h' }));

  /** Adds a seller's list, or without `params` the market's. A list is read whole, so that all limits share it. */
  function add<Params extends { id: string }, Query extends { where?: string[] | undefined; limit?: number }>(
    path: string,
    route: {
      summary: string;
      params?: z.ZodType<Params>;
      query: z.ZodObject & z.ZodType<Query>;
      answer: z.ZodType<List>;
    },
    read: (query: Query & { min: number }, params: Params) => Promise<unknown>,
  ): void {
    const { summary, params, query, answer } = route;
    async function respond(reply: FastifyReply, given: Params, { limit, ...asked }: Query): Promise<void> {
      if (!params && !config.PUBLIC_MARKET) throw new HttpError(404, 'The market is not public');
      if (
        asked.where?.some(
          (condition) => !config.PUBLIC_ATTRIBUTES.includes(condition.split(':')[0] as string),
        )
      ) {
        throw new InvalidInputError([{ field: 'where', message: 'names an attribute that is not public' }]);
      }
      const whole = { ...asked, limit: MAX_ROWS, min: config.PUBLIC_MIN } as Query & { min: number };
      const { list, readAt } = await cache
        .get(JSON.stringify([path, given, asked]), async () =>
          !params || (await client.seller(given.id)).public ? answer.parse(await read(whole, given)) : null,
        )
        .catch(hideCause);
      if (!list) throw new HttpError(404, 'The seller is unknown or not public');
      await send(reply, { ...list, items: list.items.slice(0, limit) }, readAt);
    }
    const description = params
      ? 'Answers 404 unless the seller is public.'
      : 'Answers 404 unless PUBLIC_MARKET is true.';
    const schema = {
      summary: `${summary}, with no figures`,
      description,
      tags: ['storefronts'],
      ...(params && { params }),
      response: { 200: answer },
    };
    app.get(path, { schema: { ...schema, querystring: queryOf(query) } }, (request, reply) =>
      respond(reply, request.params as Params, request.query as Query),
    );
    if (path.endsWith('/ranks')) {
      app.post(
        path,
        {
          schema: {
            ...schema,
            body: query.meta({
              examples: [{ ...(!params && { seller: ['123'] }), product: ['tea'] }] as never,
            }),
          },
          bodyLimit: 2 ** 18,
        },
        (request, reply) => respond(reply, request.params as Params, request.body as Query),
      );
    }
  }

  const [SELLER, params, { market }] = ['/public/sellers/:id', sellerParams, client];
  add(
    `${SELLER}/top`,
    { summary: "A seller's best sellers", params, query: topQuery, answer: sellerList },
    (query, { id }) => client.top(id, query, PUBLIC),
  );
  add(
    `${SELLER}/movers`,
    { summary: "A seller's trending products", params, query: moversQuery, answer: sellerList },
    (query, { id }) => client.movers(id, { ...query, compare: 'sofar' }, PUBLIC),
  );
  add(
    `${SELLER}/ranks`,
    { summary: "The ranks of a seller's products", params, query: badgesQuery, answer: sellerRanks },
    (query, { id }) => client.ranks(id, query.product, query, PUBLIC),
  );
  add(
    `${SELLER}/products/:productId/together`,
    {
      summary: 'What is bought with a product',
      params: productParams,
      query: togetherQuery,
      answer: sellerList,
    },
    (query, { id, productId }) =>
      client.together(id, productId, { ...query, min: Math.max(query.min, MIN_TOGETHER) }, PUBLIC),
  );

  const { shape } = marketQuery;
  add(
    '/public/market/top',
    { summary: "The public sellers' best sellers", query: topQuery.extend(shape), answer: marketList },
    (query) => market.top(query, PUBLIC),
  );
  add(
    '/public/market/movers',
    {
      summary: "The public sellers' trending products",
      query: moversQuery.extend(shape),
      answer: marketList,
    },
    (query) => market.movers({ ...query, compare: 'sofar' }, PUBLIC),
  );
  add(
    '/public/market/ranks',
    {
      summary: "The ranks of public sellers' products",
      query: badgesQuery.extend({ ...shape, ...pairs }),
      answer: marketRanks,
    },
    (query) => market.ranks(pairsOf(query), query, PUBLIC),
  );
};

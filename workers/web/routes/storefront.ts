/** The lists under /public, which any site may show. They need no credential, and give ranks but no figures. */
import { createHash } from 'node:crypto';
import fastifyStatic from '@fastify/static';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { marketQuery } from '../../../shared/rankings/market/queries.js';
import { completeness, label, productRank, ranksQuery } from '../../../shared/rankings/read/queries.js';
import { invalidField, OrdertallyError, UnavailableError } from '../../../shared/runtime/errors.js';
import { expecting, integer } from '../../../shared/runtime/events/fields.js';
import { ASSETS } from '../http/html.js';
import { type PathIds, paramsOf, queryOf } from '../http/input.js';
import { FRESH_MS, type List, PublicCache } from '../http/public-cache.js';
import { notFound, type Routes } from '../http/routes.js';
import { idList, pairsOf } from './rankings.js';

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
const badgesQuery = filter.extend({ inCategories: ranksQuery.shape.inCategories, product: idList });

// All that the public may see. Parsing an answer with one of these drops the rest.
const row = z.object({
  rank: z.number(),
  productId: z.string(),
  ...label.shape,
  previousRank: z.number().nullable().optional(),
});
const heading = completeness.extend({ period: z.string(), lagMs: z.number().optional() });
const sellerList = heading.extend({ items: z.array(row) });
const marketHeading = heading.extend({ currency: z.string() });
const marketList = marketHeading.extend({
  items: z.array(row.extend({ sellerId: z.string(), sellerName: z.string().nullable() })),
});

export type PublicList = z.output<typeof sellerList> | z.output<typeof marketList>;

type Filter = { where?: string[] | undefined; limit?: number };

interface PublicRoute<Query> {
  summary: string;
  query: z.ZodObject & z.ZodType<Query>;
  answer: z.ZodType<List>;
  /** Also takes the query as the JSON body of a POST, like this one. */
  examplePost?: object;
  read(ids: PathIds, query: Query & { min: number }): Promise<unknown>;
}

const FOR_ANY_SITE = {
  'access-control-allow-origin': '*',
  'access-control-allow-headers': 'content-type, if-none-match',
  'access-control-expose-headers': 'etag, retry-after',
  'cross-origin-resource-policy': 'cross-origin',
};

/** A public reader must not learn where Redis is, or what is wrong with it. */
function hideCause(error: unknown): never {
  const isOurs = error instanceof UnavailableError || (error as Error).name === OrdertallyError.name;
  throw isOurs ? new UnavailableError('The list is out of reach; try again') : error;
}

/** Browsers and CDNs may keep the list for as long as the cache here still will. */
function send(reply: FastifyReply, list: List, readAt: number): FastifyReply {
  const ageMs = Math.ceil(performance.now() - readAt);
  const content = JSON.stringify({ ...list, lagMs: 0 });
  const tag = `"${createHash('sha256').update(content).digest('base64url')}"`;
  const secondsLeft = Math.max(0, Math.floor((FRESH_MS - ageMs) / 1000));
  reply.headers({ etag: `W/${tag}`, 'cache-control': `public, max-age=${secondsLeft}` });
  if (reply.request.headers['if-none-match']?.includes(tag)) return reply.code(304).send();
  return reply.send(list.lagMs === undefined ? list : { ...list, lagMs: list.lagMs + ageMs });
}

export const storefrontRoutes: Routes = async (app, { client, config }) => {
  await app.register(fastifyStatic, { root: ASSETS, serve: false });
  const cache = new PublicCache();
  const hidden = { schema: { hide: true } };
  app.addHook('onRequest', async (_, reply) => void reply.headers(FOR_ANY_SITE));
  app.options('/public/*', hidden, (_, reply) => reply.code(204).send());
  app.get('/public/top.js', hidden, (_, reply) => reply.sendFile('top.js', { maxAge: '1h' }));

  const isPublic = (condition: string): boolean =>
    config.PUBLIC_ATTRIBUTES.some((key) => condition.startsWith(`${key}:`));

  function add<Query extends Filter>(path: string, route: PublicRoute<Query>): void {
    const { summary, query, answer, examplePost, read } = route;
    const isMarket = path.startsWith('/public/market/');

    async function respond(request: FastifyRequest, reply: FastifyReply): Promise<void> {
      const ids = request.params as PathIds;
      const { limit, ...asked } = (request.body ?? request.query) as Query;
      if (isMarket && !config.PUBLIC_MARKET) notFound('The market is not public');
      if (asked.where && !asked.where.every(isPublic)) {
        throw invalidField('where', 'names an attribute that is not public');
      }
      // The longest list is read and cached, so that all limits share it.
      const longest = { ...(asked as Query), limit: MAX_ROWS, min: config.PUBLIC_MIN };
      const readList = async (): Promise<List | null> =>
        isMarket || (await client.seller(ids.id)).public ? answer.parse(await read(ids, longest)) : null;
      const { list, readAt } = await cache.get(JSON.stringify([path, ids, asked]), readList).catch(hideCause);
      if (!list) notFound('The seller is unknown or not public');
      await send(reply, { ...list, items: list.items.slice(0, limit) }, readAt);
    }

    const schema = {
      summary: `${summary}, with no figures`,
      description: `Answers 404 unless ${isMarket ? 'PUBLIC_MARKET is true' : 'the seller is public'}.`,
      tags: ['storefronts'],
      params: paramsOf(path),
      response: { 200: answer },
    };
    app.get(path, { schema: { ...schema, querystring: queryOf(query) } }, respond);
    if (!examplePost) return;
    const body = query.meta({ examples: [examplePost] as never });
    app.post(path, { schema: { ...schema, body }, bodyLimit: 2 ** 18 }, respond);
  }

  add('/public/sellers/:id/top', {
    summary: "A seller's best sellers",
    query: topQuery,
    answer: sellerList,
    read: ({ id }, query) => client.top(id, query, PUBLIC),
  });
  add('/public/sellers/:id/movers', {
    summary: "A seller's trending products",
    query: moversQuery,
    answer: sellerList,
    read: ({ id }, query) => client.movers(id, { ...query, compare: 'sofar' }, PUBLIC),
  });
  add('/public/sellers/:id/ranks', {
    summary: "The ranks of a seller's products",
    query: badgesQuery,
    answer: heading.extend({ items: z.array(productRank) }),
    examplePost: { product: ['tea'] },
    read: ({ id }, query) => client.ranks(id, query.product, query, PUBLIC),
  });
  add('/public/sellers/:id/products/:productId/together', {
    summary: 'What is bought with a product',
    query: topQuery.omit({ by: true }).extend({ period: period.default('90d') }),
    answer: sellerList,
    read: ({ id, productId }, query) =>
      client.together(id, productId, { ...query, min: Math.max(query.min, MIN_TOGETHER) }, PUBLIC),
  });

  add('/public/market/top', {
    summary: "The public sellers' best sellers",
    query: topQuery.extend(marketQuery.shape),
    answer: marketList,
    read: (_, query) => client.market.top(query, PUBLIC),
  });
  add('/public/market/movers', {
    summary: "The public sellers' trending products",
    query: moversQuery.extend(marketQuery.shape),
    answer: marketList,
    read: (_, query) => client.market.movers({ ...query, compare: 'sofar' }, PUBLIC),
  });
  add('/public/market/ranks', {
    summary: "The ranks of public sellers' products",
    query: badgesQuery.extend({ ...marketQuery.shape, seller: idList }),
    answer: marketHeading.extend({ items: z.array(productRank.extend({ sellerId: z.string() })) }),
    examplePost: { seller: ['123'], product: ['tea'] },
    read: (_, query) => client.market.ranks(pairsOf(query), query, PUBLIC),
  });
};

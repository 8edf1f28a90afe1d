import { createHash } from 'node:crypto';
import { join } from 'node:path';
import fastifyStatic from '@fastify/static';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { marketRanking, marketRanksQuery } from '../../../shared/rankings/market/queries.js';
import { label, ranking, ranksQuery } from '../../../shared/rankings/read/queries.js';
import { UnavailableError } from '../../../shared/runtime/errors.js';
import { expecting, integer } from '../../../shared/runtime/events/fields.js';
import { queryOf, sellerParams } from '../http/input.js';
import { packageFolder } from '../http/manifest.js';
import { FRESH_MS, PublicCache } from '../http/public-cache.js';
import { HttpError, type Routes } from '../http/routes.js';

const tags = ['storefronts'];
const MAX_ROWS = 100;
const STRANGER = { storefront: true };
const PERIODS = ['all', 'today', 'week', 'month', '7d', '30d'] as const;

const listQuery = ranksQuery.pick({ category: true, group: true }).extend({
  period: z.enum(PERIODS, expecting(`one of ${PERIODS.join(', ')}`)).default('all'),
  by: z.enum(['units'], expecting('units')).default('units'),
  limit: integer(1, MAX_ROWS).default(50),
});

const marketQuery = listQuery.extend({ currency: marketRanksQuery.shape.currency });

// All that a stranger may see. Parsing an answer with one of these drops the rest.
const row = z.object({ rank: z.number(), productId: z.string(), ...label.shape });
const sellerList = ranking
  .pick({ period: true, complete: true, incomplete: true })
  .extend({ items: z.array(row) });
const marketList = marketRanking
  .pick({ period: true, currency: true, complete: true, incomplete: true, lagMs: true })
  .extend({ items: z.array(row.extend({ sellerId: z.string(), sellerName: z.string().nullable() })) });

export type PublicList = z.output<typeof sellerList> | z.output<typeof marketList>;

const FOR_ANY_SITE = {
  'access-control-allow-origin': '*',
  'access-control-allow-headers': 'if-none-match',
  'access-control-expose-headers': 'etag, retry-after',
  'cross-origin-resource-policy': 'cross-origin',
};

/** Where Redis is, is no business of a stranger's. */
function hideCause(error: unknown): never {
  throw error instanceof UnavailableError
    ? new UnavailableError('The list is out of reach; try again')
    : error;
}

export const storefrontRoutes: Routes = async (app, { client, config }) => {
  await app.register(fastifyStatic, { root: join(packageFolder, 'dist/page'), serve: false });
  const cache = new PublicCache<PublicList>();

  /** Answers with the first rows of a list that is read whole, so that all limits share it. */
  async function send(
    reply: FastifyReply,
    key: unknown[],
    limit: number,
    read: () => Promise<PublicList | null>,
  ): Promise<void> {
    const { list, readAt } = await cache.get(JSON.stringify(key), read).catch(hideCause);
    if (!list) throw new HttpError(404, 'The seller is unknown or not public');
    const ageMs = Math.ceil(performance.now() - readAt);
    const shown = { ...list, items: list.items.slice(0, limit) };
    const tag = `"${createHash('sha256')
      .update(JSON.stringify({ ...shown, lagMs: 0 }))
      .digest('base64url')}"`;
    const secondsLeft = Math.max(0, Math.floor((FRESH_MS - ageMs) / 1000));
    reply.headers({ etag: `W/${tag}`, 'cache-control': `public, max-age=${secondsLeft}` });
    if (reply.request.headers['if-none-match']?.includes(tag)) return reply.code(304).send();
    return reply.send('lagMs' in list ? { ...shown, lagMs: list.lagMs + ageMs } : shown);
  }

  const hidden = { schema: { hide: true } };
  app.addHook('onRequest', async (_, reply) => void reply.headers(FOR_ANY_SITE));
  app.options('/public/*', hidden, (_, reply) => reply.code(204).send());
  app.get('/public/top.js', hidden, (_, reply) => reply.sendFile('top.js', { maxAge: '1h' }));

  app.get(
    '/public/sellers/:id/top',
    {
      schema: {
        summary: "A public seller's best sellers, with no figures",
        tags,
        params: sellerParams,
        querystring: queryOf(listQuery),
        response: { 200: sellerList },
      },
    },
    ({ params: { id }, query: { limit, ...query } }, reply) =>
      send(reply, [id, query], limit, async () =>
        (await client.seller(id)).public
          ? sellerList.parse(await client.top(id, { ...query, limit: MAX_ROWS }, STRANGER))
          : null,
      ),
  );

  app.get(
    '/public/market/top',
    {
      schema: {
        summary: "The public sellers' best sellers, ranked among themselves, with no figures",
        description: 'Answers 404 unless PUBLIC_MARKET is true.',
        tags,
        querystring: queryOf(marketQuery),
        response: { 200: marketList },
      },
    },
    ({ query: { limit, ...query } }, reply) => {
      if (!config.PUBLIC_MARKET) throw new HttpError(404, 'The market is not public');
      return send(reply, [query], limit, async () => {
        const { period, category, currency } = query;
        // A made-up category must not become a question that `rollup` keeps in place of a real one.
        const known = category && (await client.market.categories({ currency }, STRANGER));
        if (known && !known.items.includes(category))
          return marketList.parse({ ...known, period, items: [] });
        return marketList.parse(await client.market.top({ ...query, limit: MAX_ROWS }, STRANGER));
      });
    },
  );
};

import { createHash } from 'node:crypto';
import { join } from 'node:path';
import fastifyStatic from '@fastify/static';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { label, ranking, ranksQuery } from '../../../shared/rankings/read/queries.js';
import { UnavailableError } from '../../../shared/runtime/errors.js';
import { expecting, integer } from '../../../shared/runtime/events/fields.js';
import { queryOf, sellerParams } from '../http/input.js';
import { packageFolder } from '../http/manifest.js';
import { FRESH_MS, PublicCache } from '../http/public-cache.js';
import { HttpError, type Routes } from '../http/routes.js';

const tags = ['storefronts'];
const MAX_ROWS = 100;
const PERIODS = ['all', 'today', 'week', 'month', '7d', '30d'] as const;

const listQuery = ranksQuery.pick({ category: true, group: true }).extend({
  period: z.enum(PERIODS, expecting(`one of ${PERIODS.join(', ')}`)).default('all'),
  by: z.enum(['units'], expecting('units')).default('units'),
  limit: integer(1, MAX_ROWS).default(50),
});

/** All that a stranger may see. Parsing an answer with it drops the rest. */
const publicList = ranking.pick({ period: true, complete: true, incomplete: true }).extend({
  items: z.array(z.object({ rank: z.number(), productId: z.string(), ...label.shape })),
});

export type PublicList = z.output<typeof publicList>;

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

function send(reply: FastifyReply, list: PublicList, ageMs: number): FastifyReply {
  const tag = `"${createHash('sha256').update(JSON.stringify(list)).digest('base64url')}"`;
  const secondsLeft = Math.max(0, Math.floor((FRESH_MS - ageMs) / 1000));
  reply.headers({ etag: `W/${tag}`, 'cache-control': `public, max-age=${secondsLeft}` });
  return reply.request.headers['if-none-match']?.includes(tag) ? reply.code(304).send() : reply.send(list);
}

export const storefrontRoutes: Routes = async (app, { client }) => {
  await app.register(fastifyStatic, { root: join(packageFolder, 'dist/page'), serve: false });
  const cache = new PublicCache<PublicList>();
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
        response: { 200: publicList },
      },
    },
    async ({ params: { id }, query: { limit, ...query } }, reply) => {
      const read = async (): Promise<PublicList | null> =>
        (await client.seller(id)).public
          ? publicList.parse(await client.top(id, { ...query, limit: MAX_ROWS }, { storefront: true }))
          : null;
      const { list, readAt } = await cache.get(JSON.stringify([id, query]), read).catch(hideCause);
      if (!list) throw new HttpError(404, 'The seller is unknown or not public');
      return send(reply, { ...list, items: list.items.slice(0, limit) }, performance.now() - readAt);
    },
  );
};

import { z } from 'zod';
import { expecting } from '../../../shared/runtime/events/fields.js';
import {
  popularItems,
  popularQuery,
  session,
  visitors,
  visitorsQuery,
} from '../../../shared/sessions/read.js';
import { queryNumber } from '../http/input.js';
import { HttpError, type Routes } from '../http/routes.js';

const tags = ['sessions'];

const tokenHeader = z.looseObject({ 'x-session-token': z.string(expecting('a token')) });
const popularParams = z.object({
  limit: queryNumber(popularQuery.shape.limit).optional(),
  offset: queryNumber(popularQuery.shape.offset).optional(),
});

export const sessionRoutes: Routes = async (app, { client }) => {
  app.get(
    '/v1/session',
    {
      schema: {
        summary: "A session's user, cart and recently viewed items",
        tags,
        headers: tokenHeader,
        response: { 200: session },
      },
    },
    async (request, reply) => {
      // Every session has this one URL, so no cache may keep the answer.
      reply.header('cache-control', 'no-store');
      // Node gives a header's bytes as Latin-1; tokens are UTF-8.
      const token = Buffer.from(request.headers['x-session-token'], 'latin1').toString();
      const found = await client.sessions.get(token);
      if (!found) throw new HttpError(404, 'No session has this token');
      return found;
    },
  );

  app.get(
    '/v1/items/popular',
    {
      schema: {
        summary: 'The most viewed items',
        tags,
        querystring: popularParams,
        response: { 200: popularItems },
      },
    },
    (request) => client.sessions.popular(request.query),
  );

  app.get(
    '/v1/visitors',
    {
      schema: {
        summary: 'The number of distinct users on a day',
        tags,
        querystring: visitorsQuery,
        response: { 200: visitors },
      },
    },
    (request) => client.sessions.visitors(request.query),
  );
};

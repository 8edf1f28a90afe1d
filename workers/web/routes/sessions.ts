import { z } from 'zod';
import { expecting } from '../../../shared/runtime/events/fields.js';
import * as schemas from '../../../shared/sessions/read.js';
import { addRead } from '../http/reads.js';
import { notFound, type Routes } from '../http/routes.js';

const tag = 'sessions';

export const sessionRoutes: Routes = async (app, { client: { sessions } }) => {
  const schema = {
    summary: "A session's user, cart and recently viewed items",
    tags: [tag],
    headers: z.looseObject({ 'x-session-token': z.string(expecting('a token')) }),
    response: { 200: schemas.session },
  };
  // Every session has this one URL, so its callers must not share a read, and no cache may keep the answer.
  app.get('/v1/session', { schema }, async ({ headers }, reply) => {
    reply.header('cache-control', 'no-store');
    // Node gives a header's bytes as Latin-1; tokens are UTF-8.
    const token = Buffer.from(headers['x-session-token'], 'latin1').toString();
    return (await sessions.get(token)) ?? notFound('No session has this token');
  });

  addRead(app, '/v1/items/popular', {
    summary: 'The most viewed items',
    tag,
    query: schemas.popularQuery,
    answer: schemas.popularItems,
    read: (_ids, query) => sessions.popular(query),
  });
  addRead(app, '/v1/visitors', {
    summary: 'The number of distinct users on a day',
    tag,
    query: schemas.visitorsQuery,
    answer: schemas.visitors,
    read: (_ids, query) => sessions.visitors(query),
  });
};

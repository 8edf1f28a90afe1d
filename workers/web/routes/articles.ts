import { z } from 'zod';
import { id } from '../../../shared/runtime/events/fields.js';
import { newArticle } from '../../../shared/votes/events.js';
import { article, articlePage, articleQuery } from '../../../shared/votes/read.js';
import { queryNumber } from '../http/input.js';
import { HttpError, type Routes } from '../http/routes.js';

const tags = ['articles'];

const listQuery = articleQuery.extend({ page: queryNumber(articleQuery.shape.page).optional() });

export const articleRoutes: Routes = async (app, { client }) => {
  app.post(
    '/v1/articles',
    {
      schema: {
        summary: 'Post an article under the next free id',
        tags,
        body: newArticle.meta({ examples: [{ user: 'ann', title: 'Tea', link: 'https://example.com/tea' }] }),
        response: { 201: article },
      },
    },
    async ({ body }, reply) => {
      const posted = await client.votes.post(body);
      return reply.code(201).header('location', `/v1/articles/${posted.id}`).send(posted);
    },
  );

  app.get(
    '/v1/articles',
    {
      schema: {
        summary: 'A page of articles, by score or time',
        tags,
        querystring: listQuery,
        response: { 200: articlePage },
      },
    },
    ({ query }) => client.votes.list(query),
  );

  app.get(
    '/v1/articles/:id',
    { schema: { summary: 'One article', tags, params: z.object({ id }), response: { 200: article } } },
    async ({ params }) => {
      const found = await client.votes.get(params.id);
      if (!found) throw new HttpError(404, 'No article has this id');
      return found;
    },
  );
};

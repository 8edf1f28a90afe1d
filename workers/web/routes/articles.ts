import { newArticle } from '../../../shared/votes/events.js';
import { article, articlePage, articleQuery } from '../../../shared/votes/read.js';
import { addRead } from '../http/reads.js';
import { notFound, type Routes } from '../http/routes.js';

const tag = 'articles';

export const articleRoutes: Routes = async (app, { client: { votes } }) => {
  const schema = {
    summary: 'Post an article under the next free id',
    tags: [tag],
    body: newArticle.meta({ examples: [{ user: 'ann', title: 'Tea', link: 'https://example.com/tea' }] }),
    response: { 201: article },
  };
  app.post('/v1/articles', { schema }, async ({ body }, reply) => {
    const posted = await votes.post(body);
    return reply.code(201).header('location', `/v1/articles/${posted.id}`).send(posted);
  });

  addRead(app, '/v1/articles', {
    summary: 'A page of articles, by score or time',
    tag,
    query: articleQuery,
    answer: articlePage,
    read: (_ids, query) => votes.list(query),
  });
  addRead(app, '/v1/articles/:id', {
    summary: 'One article',
    tag,
    answer: article,
    read: async ({ id }) => (await votes.get(id)) ?? notFound('No article has this id'),
  });
};

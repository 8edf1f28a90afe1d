import { expect, test } from 'vitest';
import { migrateArticles } from '../../shared/migrations/articles.js';
import { writeArticles } from '../../shared/votes/write.js';
import { testFleet } from '../support/fleet.js';

test('a recount that was interrupted is ended, even if the voter records have expired since', async () => {
  const { store, redis, context, client } = await testFleet();
  const [occurredAt, base] = [Date.now(), store.keyspace.group('votes')];
  await writeArticles(store, [
    { type: 'article.post', articleId: 'a', user: 'cy', title: 'Tea', link: '/tea', occurredAt },
    { type: 'vote', articleId: 'a', user: 'di', occurredAt },
  ]);
  await redis.hset(`${base}posted:a`, 'cursor', 0);
  await redis.del(`${base}ballots:a`);
  expect(await client.votes.get('a')).toMatchObject({ votes: 2, recounting: true });

  await migrateArticles(context);
  const article = await client.votes.get('a');
  expect([article.votes, Boolean(article.recounting)]).toEqual([2, false]);
});

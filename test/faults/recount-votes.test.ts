import { expect, test } from 'vitest';
import { sessionJobs } from '../../shared/sessions/jobs.js';
import { voteJobs } from '../../shared/votes/jobs.js';
import { testFleet } from '../support/fleet.js';
import { compareCarts, compareVotes } from './recount-votes.js';

test('the recounts notice a vote and a cart change that were never applied', async () => {
  const fleet = await testFleet();
  fleet.work(voteJobs);
  fleet.work(sessionJobs);
  const occurredAt = new Date().toISOString();
  const post = { type: 'article.post', articleId: 'a', user: 'u1', title: 'T', link: 'L', occurredAt };
  const late = [
    { type: 'vote', articleId: 'a', user: 'u2', direction: 'down', occurredAt },
    { type: 'cart.set', token: 't', item: 'p', count: 2, occurredAt },
  ];
  const differing = async () => {
    const all = [post, ...late];
    const pairs = [...(await compareVotes(fleet.store, all)), ...(await compareCarts(fleet.store, all))];
    return pairs.filter(({ expected, found }) => expected !== found).map(({ key }) => key);
  };

  await fleet.apply(post);
  expect(await differing()).toEqual(['article:a', 'cart:t']);
  await fleet.apply(late);
  expect(await differing()).toEqual([]);
});

import { followJobs } from '../../../shared/people/jobs.js';
import { voteJobs } from '../../../shared/votes/jobs.js';
import { askBoth, peopleModel, readsOf } from '../../people/model.js';
import { iso, type Stage, times, type Work } from './stage.js';

const START = Date.now() - 60_000;
const follow = (user: string, target: string) => ({ type: 'follow', user, target, occurredAt: iso(START) });
const post = (n: number) => ({
  type: 'article.post',
  articleId: `a${n}`,
  user: `u${n % 60}`,
  title: 'Tea',
  link: '/tea',
  occurredAt: iso(START + n),
});
const EVENTS = [...times(60, (n) => follow('me', `u${n}`)), ...times(900, post)];

async function compare(stage: Stage, events, reads) {
  for (const { key, found, expected } of await askBoth(stage.client.people, peopleModel(events), reads))
    stage.same(key, found, expected);
}

export const followAndRead: Work = async (stage) => {
  const events = [...EVENTS, ...times(6000, (n) => follow(`u${n % 60}`, `v${n % 211}`))];
  await stage.apply(EVENTS, [followJobs, voteJobs]);
  await stage.interrupted(() => stage.apply(events.slice(EVENTS.length), [followJobs]));
  for (const read of [
    ['suggestions', 'me', { limit: 1000 }],
    ['timeline', 'me', { page: 20 }],
  ]) {
    await stage.interrupted(() => compare(stage, events, [read]));
  }
  await compare(stage, events, [...readsOf('u1', 'u2'), ...readsOf('v1', 'me')]);
};

import { followJobs } from '../../../shared/people/jobs.js';
import { voteJobs } from '../../../shared/votes/jobs.js';
import { indexArticles } from '../../../shared/votes/timeline.js';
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

export const fillTimelines: Work = async (stage) => {
  const events: object[] = [...EVENTS];
  await stage.apply(events, [followJobs, voteJobs]);
  // As version 0.1 leaves them.
  await stage.store.redis.del(await stage.keys('*bylines:*'));
  // Removing the newest moves articles that have not been reached to positions that have been passed.
  async function meanwhile(steps: number) {
    const removals = times(3, (n) => ({ type: 'article.remove', articleId: `a${899 - 3 * steps - n}` }));
    events.push(...removals);
    await voteJobs.open(stage.context).handle(removals, Date.now());
  }
  await stage.interrupted(() => indexArticles(stage.store), { meanwhile });
  await compare(
    stage,
    events,
    times(4, (n) => ['timeline', 'me', { page: 1 + 11 * n }]),
  );
};

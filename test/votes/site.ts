import { voteJobs } from '../../shared/votes/jobs.js';
import { testFleet } from '../support/fleet.js';

export const DAY = 86_400_000;
export const WEEK = 7 * DAY;
/** When articles are posted unless a test says otherwise: long enough ago for a vote to be late. */
export const POSTED = Math.floor(Date.now() / 1000) * 1000 - 8 * DAY;

const at = (afterMs) => new Date(POSTED + afterMs).toISOString();

export const post = (articleId, more = {}, afterMs = 0) => ({
  type: 'article.post',
  articleId,
  user: 'poster',
  title: 'Tea',
  link: 'https://example.com/tea',
  occurredAt: at(afterMs),
  ...more,
});
export const vote = (articleId, user, direction = 'up', afterMs = 1000) => ({
  type: 'vote',
  articleId,
  user,
  direction,
  occurredAt: at(afterMs),
});
export const group = (articleId, change, afterMs = 1000) => ({
  type: 'article.group',
  articleId,
  ...change,
  occurredAt: at(afterMs),
});
export const remove = (articleId, afterMs = 1000) => ({
  type: 'article.remove',
  articleId,
  occurredAt: at(afterMs),
});

/** A fleet with a vote worker running, and short ways to read articles. */
export async function site(target = 'standalone', settings = {}) {
  const fleet = await testFleet(target, settings);
  fleet.work(voteJobs);
  const handler = voteJobs.open(fleet.context);
  return {
    ...fleet,
    votes: fleet.client.votes,
    key: (name) => fleet.store.keyspace.group('votes') + name,
    /** An article's up-votes and down-votes. */
    async counts(articleId) {
      const { votes, downvotes } = await fleet.client.votes.get(articleId);
      return [votes, downvotes];
    },
    ids: async (query = {}) => (await fleet.client.votes.list(query)).items.map(({ id }) => id),
    /** Hands one batch to the handler at a time of the test's choosing, and gives the outcomes. */
    handle: (events, now = Date.now(), queuedAt = now) =>
      handler.handle(
        events.map((event) => ({ ...event, occurredAt: Date.parse(event.occurredAt), queuedAt })),
        now,
      ),
  };
}

import { DAY_MS } from '../runtime/events/fields.js';
import { APPLIED, defineJobs, later, type Outcome, REPEAT, rejected } from '../runtime/jobs/job.js';
import type { Context } from '../runtime/process/context.js';
import { announce } from '../runtime/redis/changes.js';
import { type ArticleEvent, voteQueue } from './events.js';
import { recount, type Status, writeGroups, writePosts, writeRemovals, writeVotes } from './write.js';

const MIN_PAUSE_MS = 100;
const MAX_PAUSE_MS = 60_000;

const CHANGES = new Set<Status | undefined>(['changed', 'replaced', 'recount']);

// No reason names its article, so that `dead list` can group failed jobs by reason.
const OUTCOMES: Partial<Record<Status, Outcome>> = {
  changed: APPLIED,
  recorded: APPLIED,
  replaced: APPLIED,
  recount: APPLIED,
  repeat: REPEAT,
  removed: REPEAT,
  taken: rejected('articleId: a different article was posted first under this id'),
  closed: rejected('voting closed 7 days after the article was posted'),
  expired: rejected("the article's voter records have expired"),
  crowded: rejected("an article's group changes may name at most 200 different groups"),
};

/** The pause grows with the wait: a post that is just behind is noticed soon, and one that never comes costs little. */
function awaitArticle(waitedMs: number): Outcome {
  if (waitedMs >= DAY_MS) return rejected('articleId: no such article was posted within a day');
  return later(Math.min(Math.max(Math.ceil(waitedMs / 4), MIN_PAUSE_MS), MAX_PAUSE_MS));
}

/** The events of one type, those of an article side by side so that a script loads it once. */
function ofType<Type extends ArticleEvent['type']>(
  events: ArticleEvent[],
  type: Type,
): Extract<ArticleEvent, { type: Type }>[] {
  const byArticle = new Map<string, ArticleEvent[]>();
  for (const event of events) {
    if (event.type === type && !byArticle.get(event.articleId)?.push(event))
      byArticle.set(event.articleId, [event]);
  }
  return [...byArticle.values()].flat() as Extract<ArticleEvent, { type: Type }>[];
}

/** Applies a batch, removals and posts first, so that no event waits for an article in its own batch. */
async function applyBatch({ store, log }: Context, events: ArticleEvent[], now: number): Promise<Outcome[]> {
  const statuses = new Map<ArticleEvent, Status | undefined>();
  const note = (some: ArticleEvent[], answers: Status[]): void => {
    for (const [index, event] of some.entries()) statuses.set(event, answers[index]);
  };

  const removals = ofType(events, 'article.remove');
  note(removals, await writeRemovals(store, removals));
  // Earliest first, so that a later post of the same id fails intact instead of being overwritten.
  const posts = ofType(events, 'article.post').sort((a, b) => a.occurredAt - b.occurredAt);
  note(posts, await writePosts(store, posts));
  for (const post of posts) {
    const [{ articleId }, status] = [post, statuses.get(post)];
    if (status === 'replaced')
      log.warn({ articleId }, 'conflict: an earlier post replaced a different article');
    if (status === 'replaced' || status === 'recount') await recount(store, articleId);
  }
  const [groups, votes] = [ofType(events, 'article.group'), ofType(events, 'vote')];
  note(groups, await writeGroups(store, groups));
  note(votes, await writeVotes(store, votes));

  const changed = events
    .filter((event) => CHANGES.has(statuses.get(event)))
    .map(({ articleId }) => articleId);
  await announce(store, 'article', changed);
  return events.map((event) => {
    const status = statuses.get(event) as Status;
    return status === 'missing' ? awaitArticle(now - event.queuedAt) : (OUTCOMES[status] ?? rejected(status));
  });
}

export const voteJobs = defineJobs({
  queue: voteQueue,
  batchSize: 4000,
  open: (context) => ({ handle: (events, now) => applyBatch(context, events, now) }),
});

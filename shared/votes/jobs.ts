import { DAY_MS } from '../runtime/events/fields.js';
import { APPLIED, defineJobs, later, type Outcome, REPEAT, rejected } from '../runtime/jobs/job.js';
import type { Context } from '../runtime/process/context.js';
import { announce } from '../runtime/redis/changes.js';
import { type ArticleEvent, voteQueue } from './events.js';
import { recount, type Status, writeArticles } from './write.js';

const MIN_PAUSE_MS = 100;
const MAX_PAUSE_MS = 60_000;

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

async function handle({ store, log }: Context, events: ArticleEvent[], now: number): Promise<Outcome[]> {
  const statuses = await writeArticles(store, events, (articleId) =>
    log.warn({ articleId }, 'conflict: an earlier post replaced a different article'),
  );
  const idsWith = (...wanted: Status[]): string[] =>
    events.filter((_, index) => wanted.includes(statuses[index] as Status)).map(({ articleId }) => articleId);

  for (const articleId of idsWith('replaced', 'recount')) await recount(store, articleId);
  await announce(store, 'article', idsWith('changed', 'replaced', 'recount'));

  return events.map(({ queuedAt }, index) => {
    const status = statuses[index] as Status;
    return status === 'missing' ? awaitArticle(now - queuedAt) : (OUTCOMES[status] ?? rejected(status));
  });
}

export const voteJobs = defineJobs({
  queue: voteQueue,
  batchSize: 4000,
  open: (context) => ({ handle: (events, now) => handle(context, events, now) }),
});

import { createHash } from 'node:crypto';
import type { z } from 'zod';
import { byBytes } from '../runtime/events/fields.js';
import { announce } from '../runtime/redis/changes.js';
import { DomainScript } from '../runtime/redis/domain.js';
import { encodeId } from '../runtime/redis/keyspace.js';
import type { Store } from '../runtime/redis/store.js';
import type { ArticleEvent, newArticle } from './events.js';

export const writeScript = new DomainScript(import.meta.url, 'votes', 'write');

/** What became of an event. Those that `jobs.ts` rejects are explained there. */
export type Status =
  | 'changed'
  | 'recorded' // It was stored, but nothing that a reader sees has changed.
  | 'recount' // The post was stored with an earlier time, so `recount` must run.
  | 'replaced' // The same, and a different post had the id until now.
  | 'repeat'
  | 'removed'
  | 'missing' // The article has not been posted yet.
  | 'taken'
  | 'expired'
  | 'closed'
  | 'crowded'
  | `WRONGTYPE ${string}`;

/** How many events of each type go in a call. A batch is applied in this order, so that none waits for a post in it. */
const PER_CALL: Record<ArticleEvent['type'], number> = {
  'article.remove': 50,
  'article.post': 50,
  'article.group': 50,
  vote: 300,
};

const TIE_RANK = { up: 0, down: 1, none: 2 };

function encodePost({ user, title, link, groups }: z.output<typeof newArticle>): object {
  const content = {
    user,
    // Redis's JSON parser refuses half a surrogate pair, which a title cut to length may end in.
    title: title.toWellFormed(),
    link: link.toWellFormed(),
    groups: [...new Set(groups)].sort().map(encodeId).join(':'),
  };
  const digest = createHash('sha1').update(JSON.stringify(content)).digest().readUIntBE(0, 6);
  return { ...content, digest };
}

/** An event as `lua/write.lua` takes it. `lua/keys.lua` and `lua/article.lua` explain the stamps. */
function encode(event: ArticleEvent): object {
  const [id, at] = [encodeId(event.articleId), event.occurredAt];
  switch (event.type) {
    case 'article.remove':
      return { id };
    case 'article.post':
      // A post that states no time has its job's, which it may share with posts queued before it.
      return { id, at, undated: at === event.queuedAt, ...encodePost(event) };
    case 'article.group': {
      const added = (event.add ?? []).map((group) => [encodeId(group), 2 * at]);
      const removed = (event.remove ?? []).map((group) => [encodeId(group), 2 * at + 1]);
      return { id, stamps: Object.fromEntries([...added, ...removed]) };
    }
    case 'vote':
      return { id, user: event.user, stamp: 3 * at + TIE_RANK[event.direction ?? 'up'] };
  }
}

export function writeEncoded(store: Store, type: ArticleEvent['type'], events: object[]): Promise<Status[]> {
  return writeScript.each(store, type, events, PER_CALL[type]);
}

/** Gives a status for each event. The caller runs the recounts that posts ask for. */
export async function writeArticles(
  store: Store,
  events: ArticleEvent[],
  onReplaced?: (articleId: string) => void,
): Promise<Status[]> {
  const statuses = new Map<ArticleEvent, Status>();
  for (const type of Object.keys(PER_CALL) as ArticleEvent['type'][]) {
    const some = events.filter((event) => event.type === type);
    // The earliest post goes first, so that a later one of its id fails intact instead of being overwritten.
    // Other events go by article, so that a call loads each article once.
    if (type === 'article.post') some.sort((a, b) => a.occurredAt - b.occurredAt);
    else some.sort((a, b) => byBytes(a.articleId, b.articleId));
    const answers = await writeEncoded(store, type, some.map(encode));
    for (const [index, event] of some.entries()) {
      statuses.set(event, answers[index] as Status);
      // Only the first try gets this answer, so it is told before a later call can fail.
      if (answers[index] === 'replaced') onReplaced?.(event.articleId);
    }
  }
  return events.map((event) => statuses.get(event) as Status);
}

/** Completes the recount that a post asked for. If the worker dies first, the redelivered post asks again. */
export async function recount(store: Store, articleId: string): Promise<void> {
  let done = false;
  while (!done) done = await writeScript.run(store, 'recount', { id: encodeId(articleId) });
}

/** Posts an article under the next free number, and gives that id. */
export async function postNext(store: Store, article: z.output<typeof newArticle>): Promise<string> {
  // The poster is told the id, so the post is `final`: no event may take it over.
  const post = { ...encodePost(article), at: Date.now(), final: true };
  for (;;) {
    const id = await writeScript.run<string | null>(store, 'nextId', {});
    if (id === null) continue;
    const [status] = await writeEncoded(store, 'article.post', [{ id, ...post }]);
    // An event may have used the number between the two calls, or removed it at any time.
    if (status === 'taken' || status === 'removed') continue;
    if (status !== 'changed' && status !== 'repeat') throw new Error(status);
    await announce(store, 'article', [id]);
    return id;
  }
}

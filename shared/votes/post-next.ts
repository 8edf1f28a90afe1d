import type { z } from 'zod';
import { announce } from '../runtime/redis/changes.js';
import { script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';
import type { newArticle } from './events.js';
import { counterKey, writePosts } from './write.js';

const nextId = script<number>(import.meta.url, 'next-id');

/** Posts an article under the next free number, and gives that id. */
export async function postNext(
  store: Store,
  article: z.output<typeof newArticle>,
  now: number,
): Promise<string> {
  for (;;) {
    const number = await nextId(store, [counterKey(store.keyspace)], []);
    if (number === 0) continue;
    const articleId = String(number);
    const [status] = await writePosts(store, [{ ...article, articleId, occurredAt: now, final: true }]);
    // An event may have used the number between the two scripts, or removed it at any time.
    if (status === 'taken' || status === 'removed') continue;
    if (status !== 'changed' && status !== 'repeat') throw new Error(status);
    await announce(store, 'article', [articleId]);
    return articleId;
  }
}

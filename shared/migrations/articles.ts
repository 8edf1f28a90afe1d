/** The earlier release of format 1 had no timelines, and could take a recount of votes for done after Redis restarted. */
import { messageOf } from '../runtime/errors.js';
import type { Context } from '../runtime/process/context.js';
import { script } from '../runtime/redis/lua.js';
import { scanPairs } from '../runtime/redis/scan.js';
import { counterKey, recount } from '../votes/write.js';

const addBylines = script<0 | 1>(import.meta.url, 'add-bylines');
const checkBallots = script<string>(import.meta.url, 'check-ballots');

async function checkArticle({ store, log }: Context, encodedId: string): Promise<void> {
  let cursor = '0';
  do cursor = await checkBallots(store, [counterKey(store.keyspace)], [encodedId, cursor]);
  while (cursor !== '0' && cursor !== 'recount');
  if (cursor === '0') return;
  const articleId = decodeURIComponent(encodedId);
  await recount(store, articleId);
  log.warn({ articleId }, 'counted again the votes of an article whose recount was not complete');
}

export async function migrateArticles(context: Context): Promise<void> {
  const { store, log } = context;
  const base = store.keyspace.group('votes');
  for await (const pairs of scanPairs(store, 'ZSCAN', `${base}time:`)) {
    await addBylines(store, [counterKey(store.keyspace)], pairs.flat());
    const ids = pairs.map(([member]) => member.slice('article:'.length));
    const hasBallots = await Promise.all(ids.map((id) => store.redis.exists(`${base}ballots:${id}`)));
    for (const id of ids.filter((_, at) => hasBallots[at])) {
      await checkArticle(context, id).catch((error: unknown) => {
        if (!messageOf(error).includes('WRONGTYPE')) throw error;
        log.error({ articleId: id, reason: messageOf(error) }, 'could not check the votes of an article');
      });
    }
  }
}

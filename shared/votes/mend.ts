import { messageOf } from '../runtime/errors.js';
import type { PeriodicTask } from '../runtime/jobs/job.js';
import type { Context } from '../runtime/process/context.js';
import { announce } from '../runtime/redis/changes.js';
import { addCapability, readCapabilities } from '../runtime/redis/format.js';
import { script } from '../runtime/redis/lua.js';
import { scanPairs } from '../runtime/redis/scan.js';
import { counterKey, recount } from './write.js';

const CAPABILITY = 'checked-ballots';

const checkStep = script<string>(import.meta.url, 'check-ballots');

async function mendArticle({ store, log }: Context, encodedId: string): Promise<void> {
  let cursor = '0';
  do cursor = await checkStep(store, [counterKey(store.keyspace)], [encodedId, cursor]);
  while (cursor !== '0' && cursor !== 'recount');
  if (cursor === '0') return;

  const articleId = decodeURIComponent(encodedId);
  await recount(store, articleId);
  await announce(store, 'article', [articleId]);
  log.warn({ articleId }, 'counted again the votes of an article whose recount was not complete');
}

/** Once for each store: completes the recounts that 0.1 took for done after Redis restarted in the middle. */
async function mendArticles(context: Context, signal: AbortSignal): Promise<void> {
  const { store, log } = context;
  if ((await readCapabilities(store)).includes(CAPABILITY)) return;
  const base = store.keyspace.group('votes');
  for await (const pairs of scanPairs(store, 'ZSCAN', `${base}time:`)) {
    const ids = pairs.map(([member]) => member.slice('article:'.length));
    const hasBallots = await Promise.all(ids.map((id) => store.redis.exists(`${base}ballots:${id}`)));
    for (const id of ids.filter((_, at) => hasBallots[at])) {
      if (signal.aborted) return;
      await mendArticle(context, id).catch((error: unknown) => {
        if (!messageOf(error).includes('WRONGTYPE')) throw error;
        log.error({ articleId: id, reason: messageOf(error) }, 'could not check the votes of an article');
      });
    }
  }
  await addCapability(store, CAPABILITY);
}

export const ballotCheck = (context: Context): PeriodicTask => ({
  name: 'ballots',
  everyMs: 60_000,
  run: (_now, signal) => mendArticles(context, signal),
});

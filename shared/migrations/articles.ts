/**
 * The earlier release of format 1 had no timelines, and could take a recount of votes for complete after Redis
 * restarted. So each article is listed under its poster, and counted again unless its voter records have expired.
 */
import type { Context } from '../runtime/process/context.js';
import { DomainScript } from '../runtime/redis/domain.js';
import { scanPairs } from '../runtime/redis/scan.js';

const script = new DomainScript(import.meta.url, 'votes', 'migrate-articles');

export async function migrateArticles({ store, log }: Context): Promise<void> {
  for await (const pairs of scanPairs(store, 'ZSCAN', `${store.keyspace.group('votes')}time:`)) {
    const statuses = await script.each<string>(store, 'migrate', pairs, 100);
    for (const [index, [member]] of pairs.entries()) {
      const [id, status] = [member.slice('article:'.length), statuses[index]];
      if (status?.includes('WRONGTYPE'))
        log.error({ articleId: id, reason: status }, 'could not check the votes of an article');
      let done = status !== 'recount';
      while (!done) done = await script.run(store, 'recount', { id });
    }
  }
}

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { createClient } from '../../../shared/client/index.js';
import { purchaseJobs } from '../../../shared/rankings/jobs.js';
import { bucketOf } from '../../../shared/rankings/keys.js';
import { voteJobs } from '../../../shared/votes/jobs.js';
import { cancel, purchase } from '../../rankings/events.js';
import { tempFolder } from '../../support/servers.js';
import { type Stage, times, type Work } from './stage.js';

/** Exports a seller and an article that each take several steps, and restores them under another prefix. */
async function copy(stage: Stage, interrupted: 'export' | 'restore' | 'merge') {
  const run = (name, work) => (name === interrupted ? stage.interrupted(work) : work());
  const orderIds = times(100_000, (n) => `o${n}`).filter((id) => bucketOf(id) === 0);
  const sales = orderIds.map((id, n) =>
    purchase(id, { [`p${n}`]: 1 }, { occurredAt: '2024-07-01T12:00:00Z' }),
  );
  const { id: articleId } = await stage.client.votes.post({ user: 'ann', title: 'T', link: '/t' });
  const votes = times(1500, (n) => ({ type: 'vote', articleId, user: `u${n}` }));
  await stage.apply([...sales, ...votes], [purchaseJobs, voteJobs]);

  const folder = tempFolder();
  const target = createClient({ redisUrl: stage.context.config.REDIS_URL, keyPrefix: 'copy:' });
  try {
    await target.sellers();
    await run('export', () => stage.client.backup.export(join(folder, 'file')));
    await run('restore', () => target.backup.restore(join(folder, 'file')));
    if (interrupted === 'merge') {
      const cancels = orderIds.slice(0, 700).map((id) => cancel(id));
      await stage.apply(
        [...cancels, ...votes.map((vote) => ({ ...vote, direction: 'down' }))],
        [purchaseJobs, voteJobs],
      );
      await stage.client.backup.export(join(folder, 'file'));
      await stage.interrupted(() => target.backup.restore(join(folder, 'file'), { merge: true }));
    }
    const read = (client) =>
      Promise.all([
        client.summary('s'),
        client.top('s', { limit: 1000, offset: 500 }),
        client.votes.get(articleId),
        ...orderIds.map((id) => client.order('s', id)),
      ]);
    stage.same('the copy', await read(target), await read(stage.client));
  } finally {
    await target.close();
    rmSync(folder, { recursive: true });
  }
}

export const exportAll: Work = (stage) => copy(stage, 'export');
export const restoreAll: Work = (stage) => copy(stage, 'restore');
export const mergeAll: Work = (stage) => copy(stage, 'merge');

export const eraseJobs: Work = async (stage) => {
  const queue = stage.store.queue('purchase');
  const sale = (n: number, sellerId: string) => purchase(`o${n}`, { A: 1 }, { sellerId });
  const dataOf = (n: number) =>
    n % 20 ? sale(n, 'kept') : [sale(n, 'gone'), sale(n, n % 40 ? 'kept' : 'gone')];
  await queue.addBulk(times(4000, (n) => ({ name: 'purchase', data: dataOf(n) })));
  await stage.interrupted(() => stage.client.purge('gone'));
  const left = JSON.stringify((await queue.getWaiting()).map(({ data }) => data));
  stage.same('events left', [left.split('"gone"').length - 1, left.split('"kept"').length - 1], [0, 3900]);
};

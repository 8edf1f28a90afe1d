import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { followJobs } from '../../shared/people/jobs.js';
import { delistJobs, purchaseJobs } from '../../shared/rankings/jobs.js';
import { rowJobs } from '../../shared/rows/jobs.js';
import { sessionJobs } from '../../shared/sessions/jobs.js';
import { voteJobs } from '../../shared/votes/jobs.js';
import { delist, purchase } from '../rankings/events.js';
import { testFleet } from '../support/fleet.js';

const TOKEN = 'very-secret';

test.each([
  ['purchase', purchaseJobs, purchase('o1', { A: [1, 100] })],
  ['delist', delistJobs, delist('A')],
  [
    'product',
    delistJobs,
    { type: 'product.set', sellerId: 's', productId: 'A', name: 'Tea', categories: ['c'] },
  ],
  ['post', voteJobs, { type: 'article.post', articleId: 1, user: 'u', title: 'T', link: 'l', groups: ['g'] }],
  ['follow', followJobs, { type: 'follow', user: 'u', target: 'v' }],
  ['view', sessionJobs, { type: 'session.touch', token: TOKEN, user: 'u', item: 'A' }],
  ['cart', sessionJobs, { type: 'cart.set', token: TOKEN, item: 'A', count: 1 }],
  ['row', rowJobs, { type: 'row.schedule', rowId: 1, delay: 5 }],
])('a %s that meets a key of the wrong type names that key, but no token', async (_, jobs, event) => {
  const rows = createServer((_, response) => response.writeHead(404).end());
  await once(rows.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void rows.close());
  const ROW_SOURCE = `http://127.0.0.1:${rows.address().port}/{id}`;
  const { work, apply, keys, redis, prefix, context } = await testFleet('standalone', { ROW_SOURCE });
  work(jobs === rowJobs ? await rowJobs(context.config) : jobs);
  const before = await keys();
  expect(await apply(event)).toEqual([]);
  const written = (await keys()).filter((key) => !before.includes(key)).map((key) => prefix + key);

  const [reasons, expected] = [[], []];
  for (const key of written) {
    await redis.del(written);
    // Nothing outside the queues is a list.
    await redis.lpush(key, 'foreign');
    for (const { reason } of await apply(event)) {
      reasons.push(reason);
      expected.push(expect.stringContaining(` ${key.replace(TOKEN, '<token>')} `));
      expect(reason).not.toMatch(/script|very-secret/);
    }
  }
  expect(reasons).not.toEqual([]);
  expect(reasons).toEqual(expected);
});

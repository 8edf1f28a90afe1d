import { expect, onTestFinished, test } from 'vitest';
import { olderWorkers } from '../../shared/runtime/process/presence.js';
import { TARGETS, testFleet } from '../support/fleet.js';
import { spawnWorker } from '../support/processes.js';
import { buildCommit, importReleased, spawnReleasedWorker } from '../support/released.js';
import { ask, fixtureRowSource } from './fixture.js';
import { LATER_ORDERS, ODD, ORDERS, purchase, QUESTIONS } from './history.js';

const APPLIED = { rejected: [], pending: [] };

test.each(TARGETS)('the released client sends, waits, reads and purges on %s', async (target) => {
  const { createClient } = await importReleased();
  const source = await fixtureRowSource();
  onTestFinished(() => void source.close());
  const fleet = await testFleet(target, { ROW_SOURCE: source.url });
  await Promise.all(
    ['purchase', 'delist', 'vote', 'session', 'cache-row', 'scheduler'].map(async (name) => {
      const worker = await spawnWorker(name, fleet.env);
      onTestFinished(() => worker.stop('SIGKILL'));
    }),
  );
  const old = createClient({ redisUrl: fleet.env.REDIS_URL, keyPrefix: fleet.prefix });
  onTestFinished(() => old.close());
  const apply = async (events) => (await old.send(events)).wait();
  const units = async (client, period) =>
    (await client.top('shop', { period })).items.map((item) => `${item.productId} ${item.units}`);

  const changes = [];
  await old.subscribe('seller:shop', (change) => changes.push(change));
  await old.setTimeZone(ODD, 'Asia/Tokyo');
  expect(await apply(ORDERS)).toEqual(APPLIED);
  await expect.poll(() => changes.length).toBeGreaterThan(0);
  // The view that this read builds must follow the fleet's later writes.
  expect(await units(old, '2024-07')).toContain('spoon 4');
  expect(await apply(LATER_ORDERS)).toEqual(APPLIED);
  expect(await units(old, '2024-07')).toEqual([`${ODD} 10000000`, 'tea 6', 'mug 3', 'lid 2', 'pot 1']);

  const article = { user: 'ann', title: 'Tea', link: '/tea', groups: ['tea'] };
  const { id } = await old.votes.post(article);
  await old.sessions.login('t:1', 'ann');
  const closed = '2024-07-01T00:00:00Z';
  const { rejected, pending } = await apply([
    { type: 'vote', articleId: id, user: 'bob' },
    { type: 'article.post', articleId: 'first', ...article, occurredAt: closed },
    { type: 'vote', articleId: 'first', user: 'bob' },
    { type: 'cart.set', token: 't:1', item: 'tea', count: 2 },
    { type: 'row.schedule', rowId: ODD, delay: 3600 },
  ]);
  expect({ rejected, pending }).toMatchObject({ rejected: [{ index: 2 }], pending: [] });
  expect(await old.votes.get(id)).toMatchObject({ votes: 2 });
  expect(await old.sessions.get('t:1')).toMatchObject({ user: 'ann', cart: [{ item: 'tea', count: 2 }] });
  await expect.poll(() => old.rows.json(ODD)).toContain('9007199254740993');
  for (const question of QUESTIONS) {
    const answer = await ask(old, question);
    expect({ ...question, answer: await ask(fleet.client, question) }).toMatchObject({ answer });
  }

  // Nothing of a purged seller comes back, not even the memory of an order.
  expect(await old.purge('shop')).toBe(true);
  expect(await fleet.client.sellers()).toEqual([ODD]);
  expect(await units(fleet.client, '2024-07')).toEqual([]);
  expect(await apply(purchase('cancelled', '2024-07-09', { hidden: [1, 10] }))).toEqual(APPLIED);
  for (const client of [old, fleet.client]) {
    for (const period of ['all', '2024-07', '2024-07-09']) {
      expect(await units(client, period)).toEqual(['hidden 1']);
    }
  }
});

test('the fleet takes over from a released worker, and counts none of its orders again', async () => {
  const { env, client, apply } = await testFleet();
  const first = purchase('first', '2024-07-09', { tea: [2, 200] });
  const old = await spawnReleasedWorker('purchase', env);
  onTestFinished(() => old.stop('SIGKILL'));
  expect(await apply(first)).toEqual([]);
  await old.stop();

  const worker = await spawnWorker('purchase', env);
  onTestFinished(() => worker.stop('SIGKILL'));
  expect(await apply([first, purchase('second', '2024-07-09', { tea: [1, 50] })])).toEqual([]);
  expect((await client.top('shop')).items).toMatchObject([{ productId: 'tea', units: 3, revenue: 250 }]);
});

test('a receipt does not call removed what a released worker applied', async () => {
  const { env, client, store } = await testFleet();
  const old = await spawnReleasedWorker('purchase', env);
  onTestFinished(() => old.stop('SIGKILL'));
  const receipt = await client.send(purchase('first', '2024-07-09', { tea: [2, 200] }));
  const queue = store.queue('purchase');
  await expect.poll(() => queue.clean(0, 0, 'completed')).toHaveLength(1);
  await expect.poll(() => olderWorkers(store, Date.now())).toHaveLength(1);
  expect((await receipt.wait()).rejected).toEqual([
    { index: 0, reason: expect.stringMatching(/^cannot tell/) },
  ]);
});

test('a commit that the clone lacks is named, with the remedy', async () => {
  await expect(buildCommit('0000000')).rejects.toThrow(/0000000 is not in this clone.*--unshallow/);
});

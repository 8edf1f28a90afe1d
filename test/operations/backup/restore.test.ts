import { readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { ConflictError } from '../../../shared/client/index.js';
import { exportTo } from '../../../shared/operations/backup/export.js';
import { purchaseJobs } from '../../../shared/rankings/jobs.js';
import { sellerKeys } from '../../../shared/rankings/keys.js';
import { voteJobs } from '../../../shared/votes/jobs.js';
import { ask, fixtureAnswers } from '../../release/fixture.js';
import { compareRankings } from '../../support/compare.js';
import { testFleet } from '../../support/fleet.js';
import { recount } from '../../support/recount.js';
import {
  dump,
  EVENTS,
  fill,
  linesOf,
  SAMPLE,
  sale,
  startWorkers,
  tempFile,
  times,
  writeLines,
} from './site.js';

test('all goes from standalone to a Cluster and back, and repeats are still recognised', async () => {
  const [first, second, third] = [await testFleet(), await testFleet('cluster'), await testFleet()];
  const file = tempFile();
  await fill(first);
  const stored = await dump(first);

  for (const [from, to] of [
    [first, second],
    [second, third],
  ]) {
    const contents = await from.client.backup.export(file, { sessions: true });
    expect(contents).toEqual({ sellers: 4, shops: 1, articles: 4, people: 2, rows: 2, sessions: 1 });
    expect(await to.client.backup.restore(file)).toEqual(contents);
    expect(await dump(to)).toEqual(stored);
    expect(linesOf(file).join()).not.toContain('hook-secret');
  }
  const query = { period: '2024-07', category: 'drinks' };
  expect(await second.client.top('shop', query)).toEqual(await first.client.top('shop', query));
  startWorkers(second);
  const { unchanged, rejected } = await (await second.client.send(EVENTS)).wait();
  expect(rejected).toEqual([]);
  expect(EVENTS.filter((_, at) => !unchanged.includes(at))).toEqual([]);
});

test('sessions are exported only if asked for, and --seller leaves out all others', async () => {
  const [source, whole, single] = [await testFleet(), await testFleet(), await testFleet()];
  const file = tempFile();
  await fill(source);
  expect(await source.client.backup.export(file)).toEqual({
    sellers: 4,
    shops: 1,
    articles: 4,
    people: 2,
    rows: 2,
  });
  await whole.client.backup.restore(file);
  expect((await whole.keys()).filter((key) => /session|login|recent|cart|viewed/.test(key))).toEqual([]);

  const chosen = await testFleet();
  await chosen.client.setSeller('large', { name: 'No clash, since it is not restored' });
  await expect(chosen.client.backup.restore(file, { sellerId: 'nobody' })).rejects.toThrow(
    'The file has no seller "nobody"',
  );
  expect(await chosen.client.backup.restore(file, { sellerId: 'shop' })).toEqual({ sellers: 1, shops: 1 });
  await chosen.client.purge('large');

  await source.client.backup.export(file, { sellerId: 'shop' });
  expect(await single.client.backup.restore(file)).toEqual({ sellers: 1, shops: 1 });
  expect(await single.client.sellers()).toEqual(['shop']);
  expect(await dump(chosen)).toEqual(await dump(single));
  await expect(source.client.backup.export(file, { sellerId: 'nobody' })).rejects.toThrow(
    'Nothing is stored for seller "nobody"',
  );
});

async function expectReleasedAnswers({ client }) {
  for (const recorded of fixtureAnswers('stored'))
    expect.soft({ ...recorded, answer: await ask(client, recorded) }, recorded.call).toMatchObject(recorded);
  // The release kept no totals.
  const { items } = await client.top('shop', { includeDelisted: true, by: 'revenue' });
  const summary = await client.summary('shop');
  expect(summary.incomplete).not.toBe('filling');
  expect(summary.revenue).toBe(items.reduce((sum, { revenue }) => sum + revenue, -50));
}

test('a file of version 1 restores', async () => {
  const target = await testFleet();
  await target.client.backup.restore(SAMPLE, { currency: 'gbp' });
  for (const sellerId of await target.client.sellers())
    expect((await target.client.verify(sellerId)).differences).toEqual([]);
  expect(await target.client.top('catalogued', { category: 'drinks' })).toMatchObject({
    currency: 'EUR',
    items: [{ productId: 'p1', name: 'Tea', units: 2, revenue: 101 }],
  });
  expect(await target.client.summary('catalogued')).toMatchObject({ orders: 1, complete: true });
  expect(await target.client.shops.list()).toMatchObject([
    { sellerId: 'catalogued', platform: 'shopify', state: 'needs-secrets' },
  ]);
  expect(await target.client.people.following('fay')).toMatchObject({ total: 1, items: [{ user: 'gus' }] });
  startWorkers(target);
  const occurredAt = '2024-07-01T00:00:00Z';
  const losers = [
    { type: 'user.set', user: 'fay', name: 'Older', occurredAt },
    { type: 'follow', user: 'fay', target: 'hal', occurredAt },
    { type: 'article.post', articleId: 'spam', user: 'fay', title: 'T', link: '/t' },
  ];
  expect(await (await target.client.send(losers)).wait()).toMatchObject({ unchanged: [0, 1, 2] });
  await target.client.purge('catalogued');
  await expectReleasedAnswers(target);
});

test('the shop of a seller that began during the export does not stop the restore', async () => {
  const [{ client }, file] = [await testFleet(), tempFile()];
  const lines = linesOf(SAMPLE).slice(0, -1);
  writeLines(
    file,
    lines.filter((line) => !line.startsWith('{"part":"sellers","entry":{"id":"catalogued"')),
  );
  expect(await client.backup.restore(file)).toMatchObject({ sellers: 3, shops: 1 });
  expect(await client.shops.list()).toEqual([]);
  expect(await client.people.following('fay')).toMatchObject({ total: 1 });
});

test.each([
  ['sellers', '"shop"', (target) => target.client.setSeller('shop', { name: 'Another' })],
  ['articles', '"1"', (target) => target.client.votes.post({ user: 'cy', title: 'Other', link: '/o' })],
])('a target with one of its %s is refused, and left as it was', async (part, id, prepare) => {
  const [source, target, file] = [await testFleet(), await testFleet(), tempFile()];
  await source.client.backup.restore(SAMPLE);
  await source.client.backup.export(file);
  await prepare(target);
  const before = await dump(target);
  const error = await target.client.backup.restore(file).catch((caught) => caught);
  expect(error).toBeInstanceOf(ConflictError);
  expect(error.message).toContain(`${part} from elsewhere: ${id}.`);
  expect(error.message).toContain('--merge');
  expect(await dump(target)).toEqual(before);
});

test('a repeat of a finished restore undoes nothing, and brings back a purged seller', async () => {
  const [source, target, file] = [await testFleet(), await testFleet(), tempFile()];
  await fill(source);
  await source.client.backup.export(file, { sessions: true });
  await target.client.backup.restore(file);
  startWorkers(target);
  await target.apply([
    sale('large', 5000),
    { type: 'vote', articleId: 'busy', user: 'u0', direction: 'down' },
    { type: 'cart.set', token: 't:1', item: 'tea', count: 0 },
  ]);
  const before = await dump(target);
  await target.client.purge('shop');
  await target.client.backup.restore(file);
  expect(await dump(target)).toEqual(before);
});

test('sellers and articles are whole although events come in during the export', async () => {
  const [source, target, file] = [await testFleet(), await testFleet(), tempFile()];
  for (const jobs of [purchaseJobs, voteJobs]) source.work(jobs);
  const { id: articleId } = await source.client.votes.post({ user: 'ann', title: 'T', link: '/t' });
  const pair = (n) => [
    sale('s', n),
    { type: 'vote', articleId, user: `u${n}`, direction: n % 3 ? 'up' : 'down' },
  ];
  const events = times(5000, pair).flat();
  await source.apply(events);

  let exported = false;
  const exporting = source.client.backup.export(file).finally(() => {
    exported = true;
  });
  while (!exported) {
    events.push(...pair(events.length));
    await source.client.send(events.slice(-2));
  }
  await exporting;
  await target.client.backup.restore(file);
  // What the file has is recognised, and what it lacks is added: half of either would be counted wrongly.
  for (const jobs of [purchaseJobs, voteJobs]) target.work(jobs);
  expect(await target.apply(events)).toEqual([]);
  const sales = events.filter(({ type }) => type === 'purchase');
  expect((await compareRankings(target.client, recount(sales))).differences).toEqual([]);
  const downvotes = events.filter(({ direction }) => direction === 'down').length;
  expect(await target.client.votes.get(articleId)).toMatchObject({
    votes: 1 + sales.length - downvotes,
    downvotes,
  });
});

test('an export that loses its lock fails, and leaves no file', async () => {
  const [source, file] = [await testFleet(), tempFile()];
  await source.client.backup.restore(SAMPLE);
  // On the export's own connection, so that it comes before the export's next step.
  const onProgress = () => void source.redis.hdel(sellerKeys(source.store.keyspace, 'shop').meta, 'hold');
  await expect(exportTo(source.store, file, { sellerId: 'shop', onProgress })).rejects.toThrow('lapsed');
  expect(readdirSync(dirname(file))).toEqual([]);
});

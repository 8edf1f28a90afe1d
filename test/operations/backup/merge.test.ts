import { expect, test } from 'vitest';
import { bucketOf, sellerKeys } from '../../../shared/rankings/keys.js';
import { readListed } from '../../../shared/rankings/sellers/directory.js';
import { scheduleRows } from '../../../shared/rows/write.js';
import { closeBefore, seal } from '../../rankings/audit/forget.js';
import { cancel, credit, delist, entry, purchase, refund, relist } from '../../rankings/events.js';
import { shop } from '../../rankings/shop.js';
import { TARGETS, testFleet } from '../../support/fleet.js';
import { runCli } from '../../support/processes.js';
import { dump, startWorkers, tempFile, times } from './site.js';

const at = (time) => ({ occurredAt: `2024-07-${time}:00:00Z` });
const named = (orderId, name, time) => ({
  ...purchase(orderId, {}, at(time)),
  lines: [{ productId: orderId[0], quantity: 1, name }],
});
const START = Date.now() - 600_000;
const second = (n) => ({ occurredAt: new Date(START + n * 1000).toISOString() });
const post = {
  type: 'article.post',
  articleId: 'a',
  user: 'ann',
  title: 'T',
  link: '/t',
  groups: ['g:1'],
  ...second(0),
};
const vote = (user, direction, n) => ({ type: 'vote', articleId: 'a', user, direction, ...second(n) });
const cart = (item, count, n) => ({ type: 'cart.set', token: 't', item, count, ...second(n) });

/** Each rule is won once by the file and once by the store. */
const IN_FILE = [
  purchase('both', { A: [5, 500] }, at('01T20')),
  refund('both', 'r1', { A: 1 }),
  purchase('edited', { B: 9 }, at('02T20')),
  purchase('revised', { B: 2 }, { revision: 2, attributes: { country: 'DE' }, ...at('03T20') }),
  purchase('cancelled', { C: 1 }),
  refund('early', 'r', { C: 1 }),
  credit('c', { A: [1, 100] }),
  named('X1', 'Later', '05T00'),
  named('Y1', 'Earlier', '01T00'),
  delist('A', at('05T00')),
  delist('B', at('01T00')),
  entry('A', { categories: ['file'], ...at('05T00') }),
  entry('B', { categories: ['file'], ...at('01T00') }),
  post,
  ...times(400, (n) => vote(`u${n}`, 'up', 5)),
  { type: 'article.group', articleId: 'a', add: ['new:s'], remove: ['g:1'], ...second(1) },
  { type: 'follow', user: 'ann', target: 'bob', ...second(1) },
  { type: 'unfollow', user: 'ann', target: 'cy', ...second(5) },
  { type: 'session.touch', token: 't', user: 'ann', item: 'tea', ...second(5) },
  ...[cart('tea', 2, 1), cart('mug', 0, 5), cart('pot', 1, 1)],
];
const IN_STORE = [
  purchase('both', { A: [5, 500] }, at('01T20')),
  refund('both', 'r2', { A: 2 }),
  purchase('edited', { B: 1 }, { revision: 1, ...at('04T20') }),
  purchase('revised', { B: 7 }, at('08T20')),
  cancel('cancelled'),
  purchase('early', { C: 3 }, at('02T20')),
  named('X2', 'Earlier', '02T00'),
  named('Y2', 'Later', '02T00'),
  relist('A', at('02T00')),
  relist('B', at('02T00')),
  entry('A', { categories: ['store'], ...at('02T00') }),
  entry('B', { categories: ['store'], ...at('02T00') }),
  post,
  ...[vote('u1', 'down', 1), vote('u2', 'down', 9), vote('other', 'down', 1)],
  { type: 'unfollow', user: 'ann', target: 'bob', ...second(2) },
  { type: 'follow', user: 'ann', target: 'cy', ...second(2) },
  { type: 'session.touch', token: 't', user: 'bob', item: 'mug', ...second(2) },
  ...[cart('tea', 3, 2), cart('mug', 1, 2)],
];

const rows = ({ store }, ...events) =>
  scheduleRows(
    store,
    events.map(([rowId, delay, occurredAt]) => ({ rowId, delay, occurredAt })),
    START,
  );

/** Without what depends on when events were applied, or on the days that edits have emptied. */
async function stateOf(fleet) {
  const kept = Object.entries(await dump(fleet)).filter(
    ([key]) => !/^(schedule:|rows:uncached|ordertally:conflicts)|:days$/.test(key),
  );
  for (const [key, { value }] of kept) if (key.startsWith('posted:')) value.delete('expiresAt');
  return Object.fromEntries(kept.map(([key, { value }]) => [key, value]));
}

test.each(TARGETS)(
  'a merge gives what all the events would have given, in every domain (%s)',
  async (target) => {
    const [source, store, whole] = [
      await testFleet(),
      await testFleet(target, { CURRENCY: 'EUR' }),
      await testFleet(),
    ];
    const file = tempFile();
    const settings = { timeZone: 'Asia/Tokyo', currency: 'EUR', public: true };
    await source.client.setSeller('s', { ...settings, name: 'Old' });
    await store.client.setSeller('s', { name: 'New' });
    await whole.client.setSeller('s', { ...settings, name: 'New' });
    for (const fleet of [source, store, whole]) startWorkers(fleet);
    for (const fleet of [source, whole]) {
      expect(await fleet.apply(IN_FILE)).toEqual([]);
      await rows(fleet, ['r1', 60, 5], ['r2', 60, 1]);
    }
    for (const fleet of [store, whole]) {
      expect(await fleet.apply(IN_STORE)).toEqual([]);
      await rows(fleet, ['r1', 30, 2], ['r2', 30, 2]);
    }
    await source.client.backup.export(file, { sessions: true });

    for (const _run of [1, 2]) {
      expect(await store.client.backup.restore(file, { merge: true })).not.toHaveProperty('warnings');
      expect(await stateOf(store)).toEqual(await stateOf(whole));
      expect((await store.client.verify('s')).differences).toEqual([]);
    }
  },
);

/** Two fleets that have had the same first orders, and a way to merge the first into the second. */
async function pair() {
  const [source, target, file] = [await shop(), await shop(), tempFile()];
  for (const { apply } of [source, target])
    await apply([purchase('old', { A: 5 }, at('01T10')), purchase('kept', { B: 4 }, at('01T10'))]);
  async function merge() {
    const warnings = [];
    await source.client.backup.export(file);
    await target.client.backup.restore(file, { merge: true, onWarning: (text) => warnings.push(text) });
    expect((await target.client.verify('s')).differences).toEqual([]);
    return warnings;
  }
  return { source, target, file, merge, base: sellerKeys(target.store.keyspace, 's').base };
}

test('a zone and a currency that were set since stay', async () => {
  const { source, target, merge } = await pair();
  await source.client.rezone('s', 'Pacific/Kiritimati');
  await source.apply(purchase('new', { C: 1 }, at('01T11')));
  await target.client.setSeller('s', { timeZone: 'UTC', currency: 'GBP' });
  expect(await merge()).toEqual([]);
  expect(await target.client.seller('s')).toMatchObject({ timeZone: 'UTC', currency: 'GBP' });
  expect(await target.units({ period: '2024-07-01' })).toEqual({ A: 5, B: 4, C: 1 });
});

test.each([
  ['sealed', ['target'], /as Redis had them.*Left out of the file: 1 of the orders/],
  ['sealed', ['source', 'target'], /^$/],
  ['closed', ['target'], /as Redis had them.*Left out of the file: 2 of the orders/],
  ['closed', ['source', 'target'], /Left out of the file: the sums of such days/],
])('a day that is %s in %s is counted once', async (how, sides, warning) => {
  const fleets = await pair();
  const { source, target, merge } = fleets;
  await source.apply(purchase('new', { C: 1 }, at('03T10')));
  await target.apply([purchase('newer', { D: 1 }, at('04T10')), refund('kept', 'r', { B: 1 })]);
  for (const side of sides)
    await (how === 'sealed' ? seal(fleets[side], 'old') : closeBefore(fleets[side], '2024-07-02'));
  expect((await merge()).join()).toMatch(warning);
  for (const _run of [1, 2]) {
    expect(await target.units()).toEqual({ A: 5, B: 3, C: 1, D: 1 });
    await merge();
  }
  expect(await target.apply(purchase('old', { A: 5 }, at('01T10')))).toHaveLength(1);
});

test("the file's closed days are taken if Redis has no order on them", async () => {
  const [source, target, file] = [await shop(), await shop(), tempFile()];
  await source.apply(purchase('old', { A: 5 }, at('01T10')));
  await closeBefore(source, '2024-07-02');
  await target.apply(purchase('new', { B: 1 }, at('03T10')));
  await source.client.backup.export(file);
  expect(await target.client.backup.restore(file, { merge: true })).toEqual({ sellers: 1 });
  expect(await target.units()).toEqual({ A: 5, B: 1 });
});

test('a merge brings back the lost sums of a sealed day, and keeps an order of format 1', async () => {
  const { source, target, merge, base } = await pair();
  await target.apply(purchase('new', { C: 1 }, at('03T10')));
  for (const fleet of [source, target]) await seal(fleet, 'old');
  await target.redis.del(`${base}:rest`);
  const key = `${base}:orders:${bucketOf('new')}`;
  await target.redis.hset(key, 'new', `sfx1a2 ${await target.redis.hget(key, 'new')}`);
  expect(await merge()).toEqual([]);
  expect(await target.units()).toEqual({ A: 5, B: 4, C: 1 });
});

test.each([
  [
    "its currency is GBP in Redis, and the file's sales are in EUR",
    async ({ source, target }) => {
      await source.client.setSeller('s', { currency: 'EUR' });
      await target.apply(purchase('pounds', { D: [1, 100] }, { currency: 'GBP' }));
    },
  ],
  ['orders of 2024-07-01, which is sealed in the file', ({ source }) => seal(source, 'old')],
  ['orders of 2024-07-01, which is closed in the file', ({ source }) => closeBefore(source, '2024-07-02')],
  [
    'Redis has lost the sums',
    async ({ target, base }) => {
      await seal(target, 'old');
      await target.redis.del(`${base}:rest`);
    },
  ],
  [
    'Redis has lost the sums of its closed',
    async ({ target, base }) => {
      await target.apply([
        purchase('unexported', { D: 1 }, at('01T11')),
        purchase('open', { D: [1, 5] }, at('03T10')),
      ]);
      await closeBefore(target, '2024-07-02');
      await target.redis.del(`${base}:rest`);
    },
  ],
  [
    'its migration to format 2 is unfinished',
    ({ target, base }) => target.redis.hset(`${base}:meta`, 'counted', 1, 'filling', 'rezone'),
  ],
])('a seller is left alone, with exit 2: %s', async (cause, prepare) => {
  const fleets = await pair();
  const { source, target, file, base } = fleets;
  await source.apply([purchase('new', { C: 1 }), purchase('o', { C: 1 }, { sellerId: 't' })]);
  await prepare(fleets);
  await source.client.backup.export(file);
  const before = await dump(target);
  const { status, stderr } = await runCli(['restore', file, '--merge'], target.env);
  expect([status, stderr]).toEqual([2, expect.stringMatching(`^Seller "s" was left as it is: .*${cause}`)]);
  const ofSeller = (all) =>
    Object.entries(all)
      .filter(([key]) => /^seller:rank:s(:|$)/.test(key))
      .sort();
  expect(ofSeller(before).length).toBeGreaterThan(5);
  expect(ofSeller(await dump(target))).toEqual(ofSeller(before));
  expect((await readListed(target.store, 'unfinished')).count).toBe(
    await target.redis.hexists(`${base}:meta`, 'filling'),
  );
  expect((await target.client.top('t')).items).toHaveLength(1);
});

test('the command merges, and exits 2 for an article whose number was given out again', async () => {
  const { source, target, file } = await pair();
  await source.apply(purchase('new', { C: 1 }));
  await source.client.votes.post({ user: 'ann', title: 'First', link: '/1' });
  await target.client.votes.post({ user: 'bob', title: 'Other', link: '/2' });
  await source.client.backup.export(file);
  expect(await runCli(['restore', file, '--merge', '--seller', 's'], target.env)).toMatchObject({
    status: 0,
    stderr: '',
  });
  expect(await target.units()).toEqual({ A: 5, B: 4, C: 1 });
  expect(await runCli(['restore', file, '--merge'], target.env)).toMatchObject({
    status: 2,
    stderr: 'Article "1" was left out: Redis has another article with that id\n',
  });
  expect(await target.client.votes.get('1')).toMatchObject({ title: 'Other', votes: 1 });
});

import { expect, test } from 'vitest';
import { sellerKeys } from '../../../shared/rankings/keys.js';
import { marketKey } from '../../../shared/rankings/market/changes.js';
import { Scores } from '../../../shared/rankings/market/rollup/scores.js';
import { sweep } from '../../../shared/rankings/sellers/retention.js';
import { seeded } from '../../support/random.js';
import { entry, purchase } from '../events.js';
import { marketByHand, rows } from './by-hand.js';

const times = (length, make) => Array.from({ length }, (_, n) => make(n));

test('each currency is a market, and a seller moves with its history', async () => {
  const { apply, client, market, top, served } = await marketByHand();
  await client.setSeller('s', { currency: 'EUR' });
  await client.setSeller('unsold', { name: 'No sale, no currency' });
  await apply(purchase('o1', { A: 1 }));
  expect(await top()).toMatchObject({ currency: 'EUR', total: 1 });

  await apply(purchase('o1', { B: 2 }, { sellerId: 't' }));
  await expect(top()).rejects.toMatchObject({ issues: [{ field: 'currency', choices: ['EUR', 'XXX'] }] });
  expect((await served(() => market.currencies())).items).toEqual(['EUR', 'XXX']);
  expect(rows(await top({ currency: 'xxx' }))).toEqual(['t/B 2']);
  expect(await top({ currency: 'JPY' })).toMatchObject({ currency: 'JPY', total: 0 });
  await client.setSeller('t', { currency: 'EUR' });
  expect(rows(await top())).toEqual(['t/B 2', 's/A 1']);
});

test("a storefront learns nothing of private sellers, not even an item's name or a currency", async () => {
  const { apply, client, top } = await marketByHand();
  await client.setSeller('s', { public: true });
  await client.setSeller('abroad', { currency: 'JPY' });
  await apply(['s', 'private', 'abroad'].map((sellerId) => purchase('o1', { A: 1 }, { sellerId })));
  await apply(entry('A', { sellerId: 'private', name: 'Hidden' }));
  expect((await top({ group: 'item', currency: 'XXX' })).items).toMatchObject([{ name: 'Hidden', units: 2 }]);
  expect((await top({ group: 'item' }, { storefront: true })).items).toMatchObject([
    { name: null, units: 1 },
  ]);
});

test('a ranking is 11,000 rows deep, counts all its rows, and publishes only the page asked for', async () => {
  const { apply, market, top, served, redis, store } = await marketByHand();
  const products = (order) =>
    Object.fromEntries(times(1000, (n) => [`p${1000 * order + n}`, 12_000 - 1000 * order - n]));
  await apply(times(12, (order) => purchase(`o${order}`, products(order))));
  const page = await top({ offset: 10_000, limit: 2 });
  expect(page).toMatchObject({
    total: 12_000,
    items: [{ rank: 10_001, productId: 'p10000' }, { rank: 10_002 }],
  });
  const asked = ['p10999', 'p11000', 'none'].map((productId) => ({ sellerId: 's', productId }));
  expect((await served(() => market.ranks(asked))).items.map(({ rank }) => rank)).toEqual([
    11_000,
    null,
    null,
  ]);
  expect((await redis.hvals(marketKey(store.keyspace, 'answers'))).join('').length).toBeLessThan(1000);
  await expect(market.top({ offset: 10_001 })).rejects.toThrow('offset');
});

test("strangers' queries are bounded, and displace none of the operator's", async () => {
  const { apply, market, top, served, redis, store } = await marketByHand();
  await apply(purchase('o1', { A: 1 }));
  await top();
  const flood = (first) =>
    Promise.allSettled(times(120, (n) => market.top({ category: `c${first + n}` }, { storefront: true })));
  const results = await served(() => flood(0));
  expect(new Set(results.map(({ reason }) => reason?.name))).toEqual(new Set([undefined, 'BusyError']));
  expect(await redis.zcard(marketKey(store.keyspace, 'asked:strangers'))).toBeLessThanOrEqual(100);
  // With no turn taken, only a published answer can be read.
  expect(rows(await market.top())).toEqual(['s/A 1']);
});

test('answers say when a seller is being filled, lacks an order count or has lost a day', async () => {
  const { apply, market, top, served, redis, store, client } = await marketByHand();
  const { meta, base } = sellerKeys(store.keyspace, 's');
  await apply(purchase('o1', { A: 1 }));
  await redis.hset(`${base}:totals`, '20240701:uncounted', 1);
  const reasons = async (query) => [
    (await top(query)).incomplete,
    (await top({ ...query, group: 'seller' })).incomplete,
    (await served(() => market.summary(query))).incomplete,
  ];
  expect(await reasons({})).toEqual([undefined, 'orders', 'orders']);
  await redis.hset(meta, 'filling', 1);
  await client.setSeller('s', { name: 'S' });
  expect(await reasons({})).toEqual(Array(3).fill('filling'));
  await redis.hdel(meta, 'filling');

  await sweep(store, { ordersMs: 1000, boardsMs: 1000 }, Date.now() + 86_400_000);
  expect(await reasons({ period: '2024-07' })).toEqual(Array(3).fill('retention'));
  expect(await reasons({ period: '2024-08', compare: true })).toEqual(Array(3).fill('retention'));
  expect(await reasons({ period: '2024-08' })).toEqual(Array(3).fill(undefined));
  expect(await top()).toMatchObject({ complete: true, items: [{ units: 1 }] });
});

test("today is the fleet's, and a sale's day its seller's", async () => {
  const { apply, client, top } = await marketByHand('standalone', { TIME_ZONE: 'Pacific/Kiritimati' });
  // 25 hours behind, so never on the same day.
  await client.setTimeZone('behind', 'Pacific/Pago_Pago');
  const occurredAt = new Date().toISOString();
  await apply(['s', 'behind'].map((sellerId) => purchase('o1', { A: 1 }, { sellerId, occurredAt })));
  const { from } = await top({ period: 'today' });
  expect(from).toBe((await client.top('s', { period: 'today' })).from);
  expect(rows(await top({ period: from }))).toEqual(['s/A 1']);
  expect(rows(await top({ period: '7d' }))).toEqual(['s/A 1', 'behind/A 1']);
});

test('the leaders of a long ranking stay those of a full sort as rows rise and fall', () => {
  const { int, pick } = seeded(1);
  const values = Array(6000).fill(0);
  const scores = new Scores(0, (a, b) => b - a);
  for (let round = 0; round < 60; round++) {
    const depth = pick([1, 50, 1500]);
    const fallers = scores.leaders(1).slice(0, pick([0, 3, 700, 2500]));
    const changes = [
      ...fallers.map((row) => [row, -values[row]]),
      ...times(pick([1, 100, 5000]), () => [int(0, 5999), pick([int(-3, 6), int(-3, 6), 2 ** 33])]),
    ];
    for (const [row, amount] of changes) {
      values[row] += amount;
      scores.add(row, amount);
    }
    const sorted = [...values.keys()]
      .filter((row) => values[row] > 0)
      .sort((a, b) => values[b] - values[a] || b - a);
    expect(scores.leaders(depth).slice(0, depth)).toEqual(sorted.slice(0, depth));
    expect(scores.total).toBe(sorted.length);
  }
});

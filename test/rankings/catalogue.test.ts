import { expect, test } from 'vitest';
import { closeOldDays } from '../../shared/rankings/sellers/retention.js';
import { DAY_MS } from '../../shared/runtime/events/fields.js';
import { cancel, credit, delist, entry, purchase, refund } from './events.js';
import { shop } from './shop.js';

const at = (day) => ({ occurredAt: `2024-07-${day}T12:00:00Z` });
const named = (orderId, productId, name) =>
  purchase(orderId, {}, { lines: [{ productId, quantity: 1, name }] });

test('details are set whole, may come before any sale, and their name beats that of purchases', async () => {
  const { apply, client } = await shop();
  const whole = { name: 'Mug', parentId: 'mugs', categories: ['home'], url: 'https://shop.example/mug' };
  await apply(entry('A', whole));
  expect(await client.product('s', 'A')).toMatchObject({ ...whole, rank: null, units: 0 });
  await apply(named('o1', 'A', 'Becher'));
  expect((await client.top('s')).items).toMatchObject([{ name: 'Mug', url: whole.url }]);

  await apply(entry('A', at('02')));
  const product = await client.product('s', 'A');
  expect(product).toMatchObject({ name: 'Becher', parentId: null, categories: [], units: 1 });
  expect(product).not.toHaveProperty('url');
  expect((await client.categories('s')).items).toEqual([]);
});

test('details that were set and lost are warned of; inferred ones give way without a warning', async () => {
  const { client } = await shop();
  const send = async (more) => (await client.send(entry('A', more))).wait();
  await send({ name: 'stated', ...at('02') });
  expect(await send({ name: 'implied', implied: true, ...at('09') })).toMatchObject({
    unchanged: [0],
    warnings: [],
  });
  expect(await send({ name: 'older' })).toMatchObject({ unchanged: [0], warnings: [{ index: 0 }] });
  expect((await client.product('s', 'A')).name).toBe('stated');
});

test('details with a bad field are refused by its name', async () => {
  const { client } = await shop();
  for (const [field, value] of [
    ['url', 'javascript:alert(1)'],
    ['url', 'shop.example/mug'],
    ['imageUrl', 'ftp://shop.example/mug.jpg'],
    ['categories', 'home'],
    ['categories', Array.from({ length: 21 }, (_, n) => n)],
    ['parentId', ''],
  ]) {
    await expect(client.send(entry('A', { [field]: value }))).rejects.toMatchObject({ issues: [{ field }] });
  }
});

test('parents are one level, inherit nothing, sum signed figures, and hide only their own sales', async () => {
  const { apply, units, client } = await shop();
  await apply([
    entry('top', { name: 'Top', categories: ['home'] }),
    entry('mid', { name: 'Mid', parentId: 'top' }),
    ...['a', 'b'].map((productId) => entry(productId, { parentId: 'mid' })),
    purchase('o1', { top: 1, mid: 10, a: 100 }),
    credit('c1', { b: 30 }),
  ]);
  expect((await client.top('s', { group: 'parent' })).items).toMatchObject([
    { productId: 'mid', name: 'Mid', units: 70 },
    { productId: 'top', name: 'Top', units: 11 },
  ]);
  expect(await units({ group: 'parent', category: 'home' })).toEqual({ top: 1 });
  await apply(delist('mid'));
  expect(await units({ group: 'parent' })).toEqual({ mid: 70, top: 1 });
});

test('a summary counts the purchases that still have units or money, and all sales', async () => {
  const { apply, client } = await shop();
  await apply([
    purchase('kept', { A: [2, 200], hidden: [1, 50] }),
    purchase('money', { A: [0, 30] }),
    purchase('empty', { A: [0, 0] }),
    purchase('refunded', { A: [1, 100] }),
    refund('refunded', 'r', { A: 1 }),
    purchase('void', { A: [9, 900] }),
    cancel('void'),
    credit('c', { A: [1, 100] }, at('03')),
    delist('hidden'),
  ]);
  expect(await client.summary('s')).toMatchObject({
    ...{ orders: 2, units: 2, revenue: 180, complete: true },
    series: [
      { day: '2024-07-01', orders: 2, units: 3, revenue: 280 },
      { day: '2024-07-02', orders: 0, units: 0, revenue: 0 },
      { day: '2024-07-03', orders: 0, units: -1, revenue: -100 },
    ],
  });

  await apply(purchase('old', { A: 1 }, { occurredAt: '2020-01-01T00:00:00Z' }));
  const { orders, series } = await client.summary('s');
  expect([orders, series.length, series.at(-1).day]).toEqual([3, 366, '2024-07-03']);
});

test('the totals of all time outlive closed days', async () => {
  const { apply, client, store } = await shop();
  await apply([purchase('o1', { A: [2, 200] }), entry('A', { categories: ['home'] })]);
  const whole = { orders: 1, units: 2, revenue: 200, complete: true };
  await closeOldDays(store, DAY_MS);
  expect(await client.summary('s')).toMatchObject(whole);
  expect(await client.top('s', { group: 'category' })).toMatchObject({
    complete: true,
    items: [{ units: 2 }],
  });
  for (const answer of [
    await client.summary('s', { period: '2024' }),
    await client.summary('s', { period: '2024-08', compare: true }),
    await client.top('s', { period: '2024', group: 'category' }),
    await client.movers('s', { period: '2024' }),
    await client.ranks('s', ['A'], { period: '2024' }),
  ]) {
    expect(answer).toMatchObject({ complete: false, incomplete: 'retention' });
  }
});

test("movers are taken from a ranking's first 1,000 rows", async () => {
  const { apply, client } = await shop();
  const steady = Object.fromEntries(Array.from({ length: 999 }, (_, n) => [`p${n}`, 50]));
  await apply([
    purchase('o1', { ...steady, last: 39 }),
    purchase('o2', { ...steady, last: 40, beyond: 30 }, at('02')),
  ]);
  expect((await client.movers('s', { period: '2024-07-02' })).items).toMatchObject([
    { productId: 'last', gain: 1, rank: 1000, previousRank: 1000 },
  ]);
});

test('search goes by the id or the name shown, in any case, and pages by id', async () => {
  const { apply, client } = await shop();
  await apply([
    named('o1', 'p1', 'Ｔｅａ, green'),
    named('o2', 'p2', 'Teapot'),
    entry('p2', { name: 'Kettle' }),
    named('o3', 'TEA-3', 'Oolong'),
    delist('TEA-3'),
    entry('p4', { name: 'teacup' }),
    named('o5', 'p5', 'Iced tea'),
  ]);
  const found = async (query) => {
    const { total, items } = await client.products('s', query);
    return [total, ...items.map(({ productId }) => productId)];
  };
  expect(await found({ search: 'tEa' })).toEqual([4, 'TEA-3', 'p1', 'p4', 'p5']);
  expect(await found({ search: 'tea', offset: 1, limit: 1 })).toEqual([4, 'p1']);
  expect(await found({ search: '*' })).toEqual([0]);
});

test('settings that are left out keep their value, and a refused change alters none', async () => {
  const { apply, client } = await shop();
  expect(await client.seller('s')).toMatchObject({
    name: null,
    currency: null,
    public: false,
    inMarket: true,
  });
  await client.setSeller('s', { name: 'Shop', currency: 'eur', public: true });
  const settings = { name: 'Shop', currency: 'EUR', public: true, inMarket: false };
  expect(await client.setSeller('s', { inMarket: false })).toMatchObject(settings);

  await apply(purchase('o1', { A: [1, 100] }));
  await expect(client.setSeller('s', { name: 'Other', timeZone: 'Asia/Tokyo' })).rejects.toThrow(
    'counted in UTC',
  );
  await expect(client.setSeller('s', { name: 'Other', currency: 'EURO' })).rejects.toThrow('ISO 4217');
  expect(await client.seller('s')).toMatchObject(settings);

  await client.setSeller('s', { currency: 'JPY', relabel: true, name: null });
  expect(await client.summary('s')).toMatchObject({ currency: 'JPY', revenue: 100 });
  expect((await client.seller('s')).name).toBeNull();
});

test('a seller with no currency takes CURRENCY at its first sale', async () => {
  const { apply, client } = await shop('standalone', { CURRENCY: 'GBP' });
  const currencies = () => Promise.all(['s', 'own'].map(async (id) => (await client.seller(id)).currency));
  await client.setSeller('own', { currency: 'JPY' });
  await apply([entry('A'), cancel('early')]);
  expect(await currencies()).toEqual([null, 'JPY']);
  await apply([purchase('o1', { A: 1 }), purchase('o1', { A: 1 }, { sellerId: 'own' })]);
  expect(await currencies()).toEqual(['GBP', 'JPY']);
});

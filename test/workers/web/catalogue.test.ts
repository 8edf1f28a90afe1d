import { expect, test } from 'vitest';
import { entry, purchase } from '../../rankings/events.js';
import { site } from './site.js';

const URL = 'https://shop.example/mug';

async function stocked() {
  const fleet = await site({}, { market: true });
  await fleet.put('/v1/sellers/s', { currency: 'EUR' });
  await fleet.post(
    [
      entry('mug', { name: 'Mug', url: URL, imageUrl: `${URL}.jpg` }),
      entry('blue', { name: 'Mug, blue', parentId: 'mug', categories: ['home', '=gift'] }),
      entry('red', { parentId: 'mug', categories: ['home'] }),
      purchase('o0', { red: [2, 200] }, { occurredAt: '2024-06-30T12:00:00Z' }),
      purchase('o1', { blue: [2, 500], red: [3, 300], tea: [1, 900] }),
    ],
    { query: '?wait=true' },
  );
  return { ...fleet, read: async (path) => (await fleet.get(`/v1/sellers/s/${path}`)).json() };
}

test('top and top.csv take a category and a group', async () => {
  const { read, get } = await stocked();
  expect(await read('top?group=parent&category=home&period=2024-07&compare=true')).toMatchObject({
    currency: 'EUR',
    items: [{ productId: 'mug', name: 'Mug', url: URL, imageUrl: `${URL}.jpg`, units: 5, previousRank: 1 }],
  });
  expect((await read('top?group=category&category=&offset=1')).items).toEqual([
    { rank: 2, category: '=gift', units: 2, revenue: 500 },
  ]);
  const csv = async (query) => (await get(`/v1/sellers/s/top.csv?${query}`)).body;
  expect(await csv('limit=1')).toBe('rank,productId,name,units,revenue\n1,red,,5,500\n');
  expect(await csv('group=category')).toBe("rank,category,units,revenue\n1,home,7,1000\n2,'=gift,2,500\n");
  expect(await csv('group=parent&limit=1')).toBe(
    `rank,productId,name,units,revenue,url,imageUrl\n1,mug,Mug,7,1000,${URL},${URL}.jpg\n`,
  );
});

test('summary, movers, ranks, categories and products answer with their parameters', async () => {
  const { read } = await stocked();
  const day = { orders: 1, units: 6, revenue: 1700 };
  expect(await read('summary?period=2024-07-01&compare=true')).toMatchObject({
    ...day,
    previous: { orders: 1, units: 2, revenue: 200 },
    series: [{ day: '2024-07-01', ...day }],
  });
  expect((await read('movers?period=2024-07&by=revenue&category=home')).items).toMatchObject([
    { productId: 'blue', gain: 500, rank: 1, previousRank: null },
    { productId: 'red', gain: 100, rank: 2, previousRank: 1 },
  ]);
  expect((await read('movers')).period).toBe('7d');
  expect((await read('ranks?product=tea&product=blue&product=tea&category=home')).items).toEqual([
    { productId: 'tea', rank: null },
    { productId: 'blue', rank: 2 },
    { productId: 'tea', rank: null },
  ]);
  expect((await read('ranks?product=tea&by=revenue')).items).toEqual([{ productId: 'tea', rank: 1 }]);
  expect((await read(`ranks?${'product=red&'.repeat(200)}`)).items).toHaveLength(200);
  expect(await read('categories')).toEqual({ items: ['=gift', 'home'] });
  expect((await read('products?search=MUG&limit=1')).items).toEqual([
    { productId: 'blue', name: 'Mug, blue', parentId: 'mug', categories: ['home', '=gift'], isParent: false },
  ]);
  expect(await read('products/mug')).toMatchObject({ name: 'Mug', url: URL, rank: null });
});

test('a bad parameter or setting is named', async () => {
  const { get, put } = await site({}, { idle: true });
  for (const [path, field] of [
    ['top?group=category&category=home', 'category'],
    ['top.csv?group=category&category=home', 'category'],
    ['top?group=seller', 'group'],
    ['movers?period=all', 'period'],
    ['summary?period=soon', 'period'],
    ['ranks', 'product'],
    [`ranks?${'product=a&'.repeat(201)}`, 'product'],
    ['products?limit=0', 'limit'],
  ]) {
    expect((await get(`/v1/sellers/s/${path}`)).json(), path).toMatchObject({
      statusCode: 400,
      issues: [{ field }],
    });
  }
  for (const [field, value] of Object.entries({ currency: 'EURO', public: 'yes', inMarket: 1, name: 7 })) {
    expect((await put('/v1/sellers/s', { [field]: value })).json()).toMatchObject({
      statusCode: 400,
      issues: [{ field }],
    });
  }
});

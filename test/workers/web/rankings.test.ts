import { expect, test } from 'vitest';
import { delist, entry, NOON, purchase, refund } from '../../rankings/events.js';
import { site } from './site.js';

test("the top has the contract's fields and no others; empty parameters take their defaults", async () => {
  const { get, apply } = await site();
  await apply(purchase('o1', { A: [2, 598] }));
  const answer = await get('/v1/sellers/s/top?period=&by=&limit=50&offset=&includeDelisted=');
  expect(answer.body).toBe(
    '{"sellerId":"s","period":"all","from":null,"to":null,"timeZone":"UTC","currency":null,' +
      '"complete":true,"by":"units","total":1,"items":[{"rank":1,"productId":"A","name":null,"units":2,"revenue":598}]}',
  );
});

test('each parameter reaches the ranking', async () => {
  const { get, apply } = await site();
  await apply([
    purchase('o1', { A: [3, 100], B: [2, 200], C: [1, 300] }),
    purchase('o0', { B: 1 }, { occurredAt: '2024-06-30T12:00:00Z' }),
    delist('C'),
  ]);
  const items = async (query) => (await get(`/v1/sellers/s/top?period=2024-07-01&${query}`)).json().items;
  const ids = async (query) => (await items(query)).map(({ productId }) => productId).join('');
  expect(await ids('includeDelisted=false')).toBe('AB');
  expect(await ids('includeDelisted=true&by=revenue')).toBe('CBA');
  expect(await ids('includeDelisted=1&limit=1&offset=1')).toBe('B');
  expect(await items('compare=true')).toMatchObject([{ previousRank: null }, { previousRank: 1 }]);
});

test('an id with any characters works in paths', async () => {
  const { origin, apply } = await site({}, { market: true });
  const ids = ['a/b', '100%', '%2F', 'a?b#c;d+e f', '%/'.repeat(128), '茶'.repeat(85)];
  await apply(ids.map((id) => purchase(id, { [id]: 3 }, { sellerId: id })));
  for (const id of ids) {
    const part = encodeURIComponent(id);
    const read = async (path) => (await fetch(`${origin}/v1/sellers/${part}/${path}`)).json();
    expect(await read('top')).toMatchObject({ sellerId: id, total: 1 });
    expect(await read(`products/${part}`)).toMatchObject({ productId: id, rank: 1 });
    expect(await read(`orders/${part}`)).toMatchObject({ orderId: id });
  }
});

test('products and orders are shown as counted; unknown ones are 404', async () => {
  const { get, apply } = await site({}, { market: true });
  await apply([purchase('o1', { A: [4, 400], B: 9 }), refund('o1', 'r1', { A: 1 })]);
  expect((await get('/v1/sellers/s/products/A?period=2024-07-01')).json()).toMatchObject({
    rank: 2,
    neighbours: { above: [{ productId: 'B' }], below: [] },
    series: [{ day: NOON.slice(0, 10), units: 3, revenue: 300 }],
  });
  expect((await get('/v1/sellers/s/orders/o1')).json()).toMatchObject({ refunds: [{ refundId: 'r1' }] });
  for (const path of ['products/Z', 'orders/o2', 'nothing'])
    expect((await get(`/v1/sellers/s/${path}`)).json()).toMatchObject({ statusCode: 404 });
  expect((await get('/v1/sellers/100%/top')).json().message).toContain('%25');
});

test('CSV keeps a formula as text, and can give major units', async () => {
  const { get, apply } = await site();
  await apply(purchase('o1', {}, { lines: [{ productId: 'A', quantity: 1, amount: 2999, name: '=1+1' }] }));
  expect((await get('/v1/sellers/s/top.csv')).body).toBe(
    "rank,productId,name,units,revenue\n1,A,'=1+1,1,2999\n",
  );
  expect((await get('/v1/sellers/s/top.csv?decimals=2')).body).toContain(',1,29.99\n');
});

test("a seller's zone can be set until a sale fixes it", async () => {
  const { get, put, apply, app } = await site();
  const setZone = (timeZone) => put('/v1/sellers/s', { timeZone });
  expect((await setZone('asia/shanghai')).json()).toEqual({
    sellerId: 's',
    timeZone: 'Asia/Shanghai',
    timeZoneFixed: false,
    sealedDays: [],
    closedBefore: null,
    closedDays: [],
    name: null,
    currency: null,
    public: false,
    inMarket: true,
  });
  await apply(purchase('o1', { A: 1 }));
  expect((await setZone('Asia/Shanghai')).statusCode).toBe(200);
  expect((await setZone('Europe/Berlin')).statusCode).toBe(409);
  expect((await setZone('Mars/Olympus')).json().issues).toMatchObject([{ field: 'timeZone' }]);
  expect((await get('/v1/sellers/s')).json()).toMatchObject({ timeZoneFixed: true });
  expect((await get('/v1/sellers')).json()).toEqual({ items: ['s'] });

  const headers = { 'content-type': 'application/json' };
  const payload = Buffer.from('{"timeZone":"é"}', 'latin1');
  const latin1 = await app.inject({ method: 'PUT', url: '/v1/sellers/s', headers, payload });
  expect(latin1.json().message).toContain('UTF-8');
});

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
    ['top?limit=1001', 'limit'],
    ['top?limit=ten', 'limit'],
    ['top?limit=1&limit=2', 'limit'],
    ['top?offset=-1', 'offset'],
    ['top?by=weight', 'by'],
    ['top?period=2024-02-30', 'period'],
    ['products/A?includeDelisted=perhaps', 'includeDelisted'],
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
  expect((await get(`/v1/sellers/${'x'.repeat(257)}/top`)).json()).toMatchObject({
    statusCode: 400,
    issues: [{ field: 'id' }],
  });
  for (const [field, value] of Object.entries({ currency: 'EURO', public: 'yes', inMarket: 1, name: 7 })) {
    expect((await put('/v1/sellers/s', { [field]: value })).json()).toMatchObject({
      statusCode: 400,
      issues: [{ field }],
    });
  }
});

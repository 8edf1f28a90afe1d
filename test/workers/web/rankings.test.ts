import { expect, test } from 'vitest';
import { delist, NOON, purchase, refund } from '../../rankings/events.js';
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

test.each([
  ['s/top?limit=1001', 'limit'],
  ['s/top?limit=ten', 'limit'],
  ['s/top?limit=1&limit=2', 'limit'],
  ['s/top?offset=-1', 'offset'],
  ['s/top?by=weight', 'by'],
  ['s/top?period=2024-02-30', 'period'],
  ['s/products/A?includeDelisted=perhaps', 'includeDelisted'],
  [`${'x'.repeat(257)}/top`, 'id'],
])('%s names its bad field', async (path, field) => {
  const { get } = await site({}, { idle: true });
  expect((await get(`/v1/sellers/${path}`)).json()).toMatchObject({ statusCode: 400, issues: [{ field }] });
});

test.each(['a/b', '100%', '%2F', 'a?b#c;d+e f', '%/'.repeat(128), '茶'.repeat(85)])(
  'the id %s works in paths',
  async (id) => {
    const { origin, apply } = await site({}, { market: true });
    await apply(purchase(id, { [id]: 3 }, { sellerId: id }));
    const part = encodeURIComponent(id);
    const read = async (path) => (await fetch(`${origin}/v1/sellers/${part}/${path}`)).json();
    expect(await read('top')).toMatchObject({ sellerId: id, total: 1 });
    expect(await read(`products/${part}`)).toMatchObject({ productId: id, rank: 1 });
    expect(await read(`orders/${part}`)).toMatchObject({ orderId: id });
  },
);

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

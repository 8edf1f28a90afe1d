import { expect, onTestFinished, test, vi } from 'vitest';
import { FRESH_MS, MAX_WAITING } from '../../../workers/web/http/public-cache.js';
import { delist, purchase } from '../../rankings/events.js';
import { TARGETS } from '../../support/fleet.js';
import { settled } from '../../support/market.js';
import { CREDENTIALS, fragileSite, site } from './site.js';

const TOP = '/public/sellers/s/top';
const now = () => ({ occurredAt: new Date().toISOString() });
const entry = (productId, more) => ({ type: 'product.set', sellerId: 's', productId, ...more });
const ids = (answer) => answer.json().items.map(({ productId }) => productId);
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, n) => make(n)));

/** Gives a function that lets every kept list grow old. */
function ageing() {
  const real = performance.now.bind(performance);
  let aheadMs = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => real() + aheadMs);
  onTestFinished(() => clock.mockRestore());
  return () => {
    aheadMs += FRESH_MS;
  };
}

async function publicShop(target = 'standalone', market = false) {
  const web = await site(CREDENTIALS, { target, market });
  await web.apply([
    purchase('o1', { A: [5, 100], B: [3, 900], C: [3, 50], gone: 9 }, now()),
    delist('gone'),
    entry('A', { name: 'Tea', url: 'https://shop.example/a', imageUrl: 'https://shop.example/a.jpg' }),
    ...['B', 'C'].map((id) => entry(id, { parentId: 'mug', categories: ['mugs'] })),
  ]);
  await web.client.setSeller('s', { public: true });
  return web;
}

test.each(TARGETS)('a storefront gets ranks, names and addresses, and no figure (%s)', async (target) => {
  const { get } = await publicShop(target, true);
  for (const period of ['all', 'today', 'week', 'month', '7d', '30d']) {
    expect((await get(`${TOP}?period=${period}&includeDelisted=true&compare=true`)).json()).toEqual({
      period,
      complete: true,
      items: [
        {
          rank: 1,
          productId: 'A',
          name: 'Tea',
          url: 'https://shop.example/a',
          imageUrl: 'https://shop.example/a.jpg',
        },
        { rank: 2, productId: 'C', name: null },
        { rank: 2, productId: 'B', name: null },
      ],
    });
  }
  expect(ids(await get(`${TOP}?category=mugs&limit=1`))).toEqual(['C']);
  expect(ids(await get(`${TOP}?group=parent`))).toEqual(['mug', 'A']);
  for (const query of ['period=2024', 'period=yesterday', 'by=revenue', 'group=category', 'limit=101']) {
    const answer = await get(`${TOP}?${query}`);
    expect([answer.statusCode, answer.json().issues[0].field]).toEqual([400, query.split('=')[0]]);
  }
});

test('a seller that is not public, or no longer, looks like one that does not exist', async () => {
  const age = ageing();
  const { get, client } = await publicShop();
  expect((await get(TOP)).statusCode).toBe(200);
  await client.setSeller('s', { public: false });
  age();
  const [closed, unknown] = [await get(TOP), await get('/public/sellers/nobody/top')];
  expect([closed.statusCode, closed.body]).toEqual([404, unknown.body]);
  expect(closed.headers['access-control-allow-origin']).toBe('*');
});

test('the ETag follows the list and not the figures behind it, from any origin', async () => {
  const age = ageing();
  const { app, get, apply } = await publicShop();
  const site = { origin: 'https://shop.example', 'sec-fetch-site': 'cross-site' };
  const { headers } = await get(TOP, site);
  expect(headers['access-control-allow-origin']).toBe('*');
  expect(headers['cache-control']).toMatch(/^public, max-age=\d$/);
  const preflight = await app.inject({ method: 'OPTIONS', url: TOP, headers: site });
  expect([preflight.statusCode, preflight.headers['access-control-allow-headers']]).toEqual([
    204,
    'content-type, if-none-match',
  ]);
  const again = () => get(TOP, { ...site, 'if-none-match': headers.etag });

  await apply(purchase('o2', { A: 1 }, now()));
  age();
  expect(await again()).toMatchObject({ statusCode: 304, body: '' });
  await apply(purchase('o3', { B: 9 }, now()));
  age();
  expect(ids(await again())).toEqual(['B', 'A', 'C']);
});

test('a crowd that varies the limit and unknown parameters costs what one visitor does', async () => {
  const { get, redis } = await publicShop();
  await get(`${TOP}?period=today`);
  const commands = vi.spyOn(redis, 'sendCommand');
  await get(`${TOP}?period=7d`);
  const forOne = commands.mock.calls.length;
  const answers = await times(100, (n) => get(`${TOP}?period=30d&limit=${n + 1}&v=${n}`));
  expect(answers.map((answer) => ids(answer).length)).toEqual(answers.map((_, n) => Math.min(3, n + 1)));
  expect(commands.mock.calls.length).toBe(2 * forOne);
});

test('made-up sellers and categories wait their turn, leave no keys and keep nobody out', async () => {
  const age = ageing();
  const { get, keys } = await publicShop();
  await get(`${TOP}?period=7d`);
  age();
  const before = await keys();
  const madeUp = times(MAX_WAITING + 500, (n) =>
    get(n % 2 ? `${TOP}?category=c${n}` : `/public/sellers/s${n}/top`),
  );
  const shown = get(`${TOP}?period=7d`);
  const own = get('/v1/sellers/s/top?period=7d', { authorization: `Bearer ${CREDENTIALS.API_KEY}` });
  expect([ids(await shown), ids(await own)]).toEqual([
    ['A', 'C', 'B'],
    ['A', 'C', 'B'],
  ]);

  const answers = await madeUp;
  expect(answers.filter(({ statusCode }) => statusCode !== 429).length).toBeGreaterThanOrEqual(MAX_WAITING);
  expect(new Set(answers.map(({ statusCode }) => statusCode))).toEqual(new Set([200, 404, 429]));
  expect(await keys()).toEqual(before);
});

test('200 shelves that open at once are all answered', async () => {
  const { get, apply } = await site({ PUBLIC_SELLERS: 'true', PUBLIC_MARKET: 'true' }, { market: true });
  const products = Array.from({ length: 100 }, (_, n) => `p${n}`);
  await apply([
    purchase('o1', Object.fromEntries(products.map((id) => [id, 1]))),
    ...products.map((id) => entry(id, { categories: [id] })),
  ]);
  const shelves = await times(200, (n) =>
    get(`${n < 100 ? TOP : '/public/market/top'}?category=p${n % 100}`),
  );
  expect(shelves.flatMap(ids)).toEqual([...products, ...products]);
});

test('trending, badges and bought together give no figure, and keep to what the operator has made public', async () => {
  const settings = {
    PUBLIC_SELLERS: 'true',
    PUBLIC_MARKET: 'true',
    PUBLIC_ATTRIBUTES: 'country',
    PUBLIC_MIN: '2',
  };
  const { app, get, apply, client } = await site({ ...CREDENTIALS, ...settings }, { market: true });
  const from = (country) => ({ ...now(), attributes: { country, channel: 'app' } });
  await client.setSeller('closed', { public: false });
  await apply([
    ...['o1', 'o2'].map((id) => purchase(id, { A: 1, B: 1, C: 1 }, from('DE'))),
    purchase('o3', { A: 1, B: 9, once: 1 }, from('FR')),
    purchase('o1', { secret: 99 }, { ...now(), sellerId: 'closed' }),
    entry('C', { categories: ['cups'] }),
  ]);
  await settled(() => client.market.currencies());
  for (const base of ['/public/sellers/s', '/public/market']) {
    expect(ids(await get(`${base}/top?period=24h&min=1`))).toEqual(['B', 'A', 'C']);
    expect(ids(await get(`${base}/top?period=90d&by=orders&where=country:DE`))).toEqual(['C', 'B', 'A']);
    expect((await get(`${base}/top?where=channel:app`)).json()).toMatchObject({
      statusCode: 400,
      issues: [{ field: 'where' }],
    });
    const payload = { product: ['C', 'once'], inCategories: true, seller: ['s', 's'] };
    const [movers, ranks] = [
      await get(`${base}/movers`),
      await app.inject({ method: 'POST', url: `${base}/ranks`, payload }),
    ];
    expect(ids(movers)).toEqual(['B', 'A', 'C']);
    expect(ranks.json().items).toMatchObject([
      { rank: 3, categories: [{ category: 'cups', rank: 1 }] },
      { rank: null, categories: [] },
    ]);
    expect(movers.body + ranks.body).not.toMatch(/units|revenue|orders|gain|total/);
  }
  expect((await get('/public/sellers/s/products/A/together?min=1')).json().items).toEqual([
    { rank: 1, productId: 'B', name: null },
  ]);
  expect((await get('/public/sellers/closed/movers')).statusCode).toBe(404);
});

test.each(TARGETS)(
  "the public market ranks the public sellers' products among themselves (%s)",
  async (target) => {
    const age = ageing();
    const { get, apply, client } = await site(
      { ...CREDENTIALS, PUBLIC_MARKET: 'true' },
      { target, market: true },
    );
    await client.setSeller('s', { public: true, currency: 'EUR', name: 'Leaf' });
    await client.setSeller('t', { public: true, currency: 'EUR' });
    await client.setSeller('hidden', { currency: 'EUR' });
    await client.setSeller('abroad', { currency: 'JPY' });
    const sales = Object.entries({ s: 2, t: 5, hidden: 9, abroad: 1 });
    await apply([
      ...sales.map(([sellerId, units]) => purchase('o1', { A: [units, 100] }, { sellerId })),
      entry('A', { name: 'Tea', categories: ['tea'] }),
    ]);
    await settled(() => client.market.currencies());
    const first = await get('/public/market/top');
    expect(first.json()).toEqual({
      period: 'all',
      currency: 'EUR',
      complete: true,
      lagMs: expect.any(Number),
      items: [
        { rank: 1, sellerId: 't', sellerName: null, productId: 'A', name: null },
        { rank: 2, sellerId: 's', sellerName: 'Leaf', productId: 'A', name: 'Tea' },
      ],
    });
    expect((await get('/public/market/top?category=tea')).json().items).toMatchObject([
      { rank: 1, sellerId: 's' },
    ]);
    expect((await get('/public/market/top?currency=JPY')).json().items).toEqual([]);
    expect((await get('/public/market/top?group=seller')).statusCode).toBe(400);

    expect(ids(await get('/public/market/top?category=made-up'))).toEqual([]);

    const again = () => get('/public/market/top', { 'if-none-match': first.headers.etag });
    age();
    expect((await again()).statusCode).toBe(304);
    await client.setSeller('t', { public: false });
    await settled(() => client.market.top({ limit: 100 }, { storefront: true }));
    age();
    expect((await again()).json().items).toMatchObject([{ rank: 1, sellerId: 's' }]);
  },
);

test('a public reader is not told where Redis is', async () => {
  const { get, server } = await fragileSite();
  await server.kill();
  expect((await get(TOP)).json()).toMatchObject({
    statusCode: 503,
    message: 'The list is out of reach; try again',
  });
});

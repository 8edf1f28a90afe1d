import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { purchase } from '../rankings/events.js';
import { settled } from '../support/market.js';
import { CREDENTIALS, site } from '../workers/web/site.js';
import { daysAgo, texts, useBrowser, violations } from './browser.js';

const open = useBrowser();
const names = (page) => texts(page, '[part=name]');

/** A shop's page on another origin, with the two lines and a strict content policy. */
async function storefront(origin, element) {
  const server = createServer((_, response) => {
    response.setHeader('content-type', 'text/html; charset=utf-8');
    response.setHeader('content-security-policy', `default-src ${origin} 'self'`);
    response.end(`<!doctype html><html lang="en"><title>Shop</title><main><h1>Shop</h1>
      <script type="module" src="${origin}/public/top.js"></script>
      ${element}</main>`);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

test('two lines on another origin show the list, with text as text, and attributes change it', async () => {
  const { origin, apply, client } = await site(CREDENTIALS, { market: true });
  const [sellerId, markup] = ['a/b?', '<img src=x onerror=alert(1)>'];
  const [url, imageUrl] = ['https://shop.example/a?b="c"', `${origin}/a.svg`];
  await apply([
    purchase('o1', { A: 3, B: 2, C: 1 }, { sellerId }),
    { type: 'product.set', sellerId, productId: 'A', name: markup, url, imageUrl },
    { type: 'product.set', sellerId, productId: 'C', categories: ['x&y'], imageUrl: `${origin}/gone.png` },
  ]);
  await client.setSeller(sellerId, { public: true });
  const page = await open(
    await storefront(origin, '<ordertally-top seller="a/b?" limit="2"></ordertally-top>'),
    {
      prepare: (page) =>
        page.route(imageUrl, (route) => route.fulfill({ path: 'workers/web/page/icon.svg' })),
    },
  );
  await names(page).toEqual([markup, 'B']);
  expect(await page.getByRole('link').getAttribute('href')).toBe(url);
  expect(await page.locator('img').getAttribute('src')).toBe(imageUrl);
  expect(await violations(page)).toEqual([]);
  expect(page.requested.filter((request) => request.url().includes('/top?'))).toHaveLength(1);

  await page.locator('ordertally-top').evaluate((element) => element.setAttribute('category', 'x&y'));
  await names(page).toEqual(['C']);
  await expect.poll(() => page.locator('img').count()).toBe(0);
});

test('it lists what is trending, what is bought together, and the largest market when there are several', async () => {
  const settings = { PUBLIC_SELLERS: 'true', PUBLIC_MARKET: 'true', PUBLIC_ATTRIBUTES: 'country' };
  const { origin, apply, client } = await site(settings, { market: true });
  await client.setSeller('s', { currency: 'EUR' });
  await client.setSeller('t', { currency: 'AUD' });
  await apply([
    purchase('old', { steady: 50, 'a/b': 2 }, daysAgo(8)),
    ...[1, 2, 3].map((n) => purchase(`o${n}`, { steady: 10, 'a/b': 1 }, daysAgo(1))),
    purchase('o4', { new: 2, 'a/b': 1 }, { ...daysAgo(1), attributes: { country: 'DE' } }),
    purchase('o5', { new: 1 }, { ...daysAgo(1), attributes: { country: 'DE' } }),
    purchase('o1', { gum: 99 }, { sellerId: 't' }),
  ]);
  await settled(() => client.market.currencies());
  const lists = {
    'seller="s" list="trending"': ['1', 'new', '2', 'a/b'],
    'seller="s" list="together" product="a/b"': ['1', 'steady'],
    'seller="s" by="orders" where="country:DE"': ['1', 'new', '2', 'a/b'],
    'market limit="1"': ['1', 'steady'],
  };
  const elements = Object.keys(lists).map((attributes) => `<ordertally-top ${attributes}></ordertally-top>`);
  const page = await open(await storefront(origin, elements.join('')));
  for (const [index, expected] of Object.values(lists).entries())
    await texts(page, `ordertally-top >> nth=${index} >> :is([part=rank], [part=name])`).toEqual(expected);
});

test('a busy server is asked again, and only http(s) addresses are used', async () => {
  const { origin } = await site({}, { idle: true });
  const items = [{ rank: 1, productId: 'A', name: null, url: 'javascript:alert(1)', imageUrl: 'data:,' }];
  const answers = [{ status: 429, json: {} }, { json: { items } }];
  const page = await open(await storefront(origin, '<ordertally-top seller="s"></ordertally-top>'), {
    prepare: (page) => page.route(/\/top\?/, (route) => route.fulfill(answers.shift())),
  });
  await names(page).toEqual(['A']);
  expect(await page.locator('[href], img').count()).toBe(0);
});

test('with no list the element keeps its own content, and the console says why', async () => {
  const { origin } = await site({}, { idle: true });
  const logged = [];
  const page = await open(
    await storefront(origin, '<ordertally-top seller="s"><p>Soon</p></ordertally-top>'),
    {
      prepare: (page) => page.on('console', (entry) => logged.push(entry.text())),
    },
  );
  await expect.poll(() => logged).toContain('<ordertally-top>: The seller is unknown or not public');
  expect(await page.getByText('Soon').isVisible()).toBe(true);
});

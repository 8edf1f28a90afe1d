import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { purchase } from '../rankings/events.js';
import { CREDENTIALS, site } from '../workers/web/site.js';
import { checkLooks, daysAgo, focused, names, press, texts, useBrowser } from './browser.js';

const open = useBrowser();
const entry = (productId, more) => ({ type: 'product.set', sellerId: 's', productId, ...more });

/** A week of sales and the week before it, seen through the seller's link. */
async function teaShop(currency = 'EUR') {
  const web = await site(CREDENTIALS);
  await web.client.setSeller('s', { name: 'Leaf <b>& Kettle</b>', currency });
  await web.apply([
    entry('mug', { name: 'Mug' }),
    entry('red', { name: 'Mug, red', parentId: 'mug', categories: ['kitchen'] }),
    entry('blue', { name: 'Mug, blue', parentId: 'mug', categories: ['kitchen', '<i>gifts'] }),
    entry('tea', { name: 'Tea', categories: ['<i>gifts'] }),
    purchase('o1', { tea: [6, 6000], red: [2, 2000] }, daysAgo(9)),
    purchase('o2', { tea: [5, 1000], red: [3, 1500] }, daysAgo(2)),
    purchase('o3', { blue: [4, 3500] }, daysAgo(1)),
  ]);
  const { token } = await web.link('s');
  return { ...web, at: (query) => `${web.origin}/sellers/s?${query}#token=${token}` };
}

test('the page has the name, totals against the period before and movers, and keeps them current', async () => {
  const { at, apply } = await teaShop();
  const page = await open(at('period=7d'));
  await texts(page, 'h1').toEqual(['Leaf <b>& Kettle</b>']);
  await texts(page, '.totals dd').toEqual([
    '€60.00',
    '-25% from €80.00',
    '2',
    '+100% from 1',
    '12',
    '+50% from 8',
  ]);
  await texts(page, '.totals figcaption b').toEqual(['8 units']);
  await texts(page, '.mover').toEqual(['Mug, blueblue+4new → #2', 'Mug, redred+1#2 → #3']);

  await apply(purchase('o4', { tea: [9, 2000] }, daysAgo(1)));
  await texts(page, '.totals dd').toEqual([
    '€80.00',
    '0% from €80.00',
    '3',
    '+200% from 1',
    '21',
    '+162.5% from 8',
  ]);
  await texts(page, '.mover .name').toEqual(['Tea', 'Mug, blue', 'Mug, red']);
  await press(page, 'All time');
  await texts(page, '.totals dd').toEqual(['€160.00', '4', '29']);
  await texts(page, '.mover').toEqual([]);
});

test.each([
  ['JPY', 'JP¥6,000', '1000'],
  ['KWD', 'KWD\u00a06.000', '1.000'],
  ['HUF', 'HUF\u00a060.00', '10.00'],
])('money in %s has its own decimals, in the CSV too', async (currency, total, cell) => {
  const page = await open((await teaShop(currency)).at('period=7d'));
  await texts(page, '.totals dd').toContain(total);
  const [file] = await Promise.all([page.waitForEvent('download'), press(page, 'Download CSV')]);
  expect(readFileSync(await file.path(), 'utf8')).toContain(`\n1,tea,Tea,5,${cell}\n`);
});

test('variants join, and a category narrows the list, the product and the CSV', async () => {
  const page = await open((await teaShop()).at('period=7d'));
  await press(page, 'Variants joined');
  await names(page).toEqual(['Mug', 'Tea']);
  await page.getByLabel('Category').selectOption('<i>gifts');
  await names(page).toEqual(['Tea', 'Mug']);
  const [file] = await Promise.all([page.waitForEvent('download'), press(page, 'Download CSV')]);
  expect(readFileSync(await file.path(), 'utf8')).toContain('\n2,mug,Mug,4,35.00');

  await press(page, 'Categories');
  await names(page).toEqual(['<i>gifts', 'kitchen']);
  await page.locator('.row', { hasText: 'kitchen' }).press('Enter');
  await page.reload();
  await names(page).toEqual(['Mug, blue', 'Mug, red']);
  await texts(page, '.panel dd').toEqual(['1', '4', '€35.00']);
});

test('the keyboard pages past 50 and searches, and finds products that have not sold', async () => {
  const { origin, apply } = await site();
  const idOf = (n) => `${'é'.repeat(100)}${n}`;
  const products = Object.fromEntries(Array.from({ length: 60 }, (_, n) => [idOf(10 + n), 60 - n]));
  await apply([purchase('o1', products), entry('new', { name: 'Teapot' }), entry(idOf(69), { name: 'Tea' })]);
  const page = await open(`${origin}/sellers/s`);
  await page.getByRole('button', { name: 'Next' }).press('Enter');
  await texts(page, '.rank').toEqual(Array.from({ length: 10 }, (_, n) => `${51 + n}`));
  await focused(page.locator('.ranking')).toBe(true);
  await press(page, 'Revenue');
  expect(new URL(page.url()).search).toBe('?by=revenue');
  await page.goBack();
  await page.getByText('Page 2 of 2').waitFor();

  const search = async (text) => {
    await page.getByRole('searchbox').fill(text);
    await page.keyboard.press('Enter');
  };
  await search('É');
  await texts(page, '.rank').toEqual(Array.from({ length: 50 }, (_, n) => `${1 + n}`));
  await search('tEA');
  await names(page).toEqual(['Teapot', 'Tea']);
  await texts(page, '.rank').toEqual(['–', '60']);
  await page.locator('.row').first().press('Enter');
  await page.getByText('Not ranked in this period.').waitFor();
  await page.keyboard.press('Escape');
  await focused(page.locator('.row').first()).toBe(true);
  await search('coffee');
  await page.getByText('No product found').waitFor();
  await press(page, 'Back to the ranking');
  await page.getByText('Page 1 of 2').waitFor();
  expect(await page.getByRole('searchbox').inputValue()).toBe('');
});

test("people on different periods and categories do not have each other's views rebuilt", async () => {
  const { at, apply, redis, prefix } = await teaShop();
  const queries = [
    '7d',
    '30d&by=revenue',
    '7d&category=kitchen',
    '30d&category=<i>gifts',
    '7d&group=parent',
    '30d&group=category',
  ];
  const pages = await Promise.all(queries.map((query) => open(at(`period=${query}`))));
  for (const page of pages) await page.locator('.mover').first().waitFor();
  const views = await redis.hkeys(`${prefix}seller:rank:s:derived`);
  expect(views.length).toBeGreaterThan(8);
  // A row that is never ranked, and that a view loses only by being dropped.
  const keys = views.map((id) => `${prefix}seller:rank:s:derived:${id}`);
  for (const key of keys) await redis.zadd(key, -1, 'mark');

  await apply(purchase('o4', { blue: [1000, 900_000] }, daysAgo(1)));
  for (const page of pages) {
    for (const first of ['.row b >> nth=0', '.mover b >> nth=0'])
      await texts(page, first).toEqual([expect.stringMatching(/1,0\d\d|€9,035/)]);
  }
  expect(await Promise.all(keys.map((key) => redis.zscore(key, 'mark')))).toEqual(keys.map(() => '-1'));
});

test('light and dark, wide and on a phone, nothing overflows and axe finds nothing', async () => {
  const page = await open((await teaShop()).at('period=7d&product=red'));
  for (const part of ['.mover', '.totals .chart', '.panel .chart'])
    await page.locator(part).first().waitFor();
  await checkLooks(page);
  await page.getByRole('searchbox').fill('mug');
  await page.keyboard.press('Enter');
  await texts(page, '.rank').toEqual(['2', '–', '3']);
  await checkLooks(page);
});

import { expect, test } from 'vitest';
import { delist, entry, purchase, refund } from '../rankings/events.js';
import { CREDENTIALS, site } from '../workers/web/site.js';
import { checkLooks, daysAgo, focused, names, press, texts, useBrowser } from './browser.js';
import { choose, download, inSight, menu, PHONE, row, search } from './page-actions.js';

const open = useBrowser();
const from = (country, days) => ({ ...daysAgo(days), attributes: { country } });

/** A week of sales and the week before it, seen through the seller's link. */
async function teaShop() {
  const web = await site(CREDENTIALS, { market: true });
  await web.client.setSeller('s', { name: 'Leaf <b>& Kettle</b>', currency: 'EUR' });
  await web.apply([
    entry('mug', { name: 'Mug' }),
    entry('red', { name: 'Mug, red', parentId: 'mug', categories: ['kitchen'] }),
    entry('blue', { name: 'Mug, blue', parentId: 'mug', categories: ['kitchen', '<i>gifts'] }),
    entry('tea', { name: 'Tea', categories: ['<i>gifts'] }),
    purchase('o1', { tea: [6, 6000], red: [2, 2000] }, from('DE', 9)),
    purchase('o2', { tea: [5, 1000], red: [3, 1500] }, from('DE', 2)),
    purchase('o3', { blue: [4, 3500] }, from('<b>:&', 1)),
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
  await choose(page, 'Period', 'All time');
  await texts(page, '.totals dd').toEqual(['€160.00', '4', '29']);
  await texts(page, '.mover').toEqual([]);
});

test('money in each currency has its own decimals, in the CSV too', async () => {
  const { at, client } = await teaShop();
  const page = await open(at('period=7d'));
  for (const [currency, total, cell] of [
    ['JPY', 'JP¥6,000', '1000'],
    ['KWD', 'KWD\u00a06.000', '1.000'],
    ['HUF', 'HUF\u00a060.00', '10.00'],
  ]) {
    await client.setSeller('s', { currency, relabel: true });
    await page.reload();
    await texts(page, '.totals dd').toContain(total);
    expect((await download(page)).text).toContain(`\n1,tea,Tea,5,${cell}\n`);
  }
});

test('variants join, and a category narrows the list, the product and the CSV', async () => {
  const { at } = await teaShop();
  const page = await open(at('period=7d'));
  await choose(page, 'Rows', 'Variants joined');
  await names(page).toEqual(['Mug', 'Tea']);
  await row(page, 'Tea').click();
  await texts(page, '.panel dd').toEqual(['2', '5', '€10.00']);
  await page.getByLabel('Category').selectOption('<i>gifts');
  await names(page).toEqual(['Tea', 'Mug']);
  await texts(page, '.totals dd:not(.change)').toEqual(['€45.00', '2', '9']);
  expect((await download(page)).text).toContain('\n2,mug,Mug,4,35.00');

  await choose(page, 'Rows', 'Categories');
  await names(page).toEqual(['<i>gifts', 'kitchen']);
  await page.locator('.row', { hasText: 'kitchen' }).press('Enter');
  await page.reload();
  await names(page).toEqual(['Mug, blue', 'Mug, red']);
  await texts(page, '.panel dd').toEqual(['1', '4', '€35.00']);

  await search(page, 'tea');
  await page.getByText('No name or id in kitchen contains “tea”').waitFor();
  await page.goto(at('period=7d&category=kitchen&product=tea'));
  await page.getByText('Not in kitchen.').waitFor();
});

test('a search finds a parent, with details of its own or not, and opens it with its variants', async () => {
  const { at, apply } = await teaShop();
  await apply(entry('tea', { name: 'Tea', parentId: 'leaves' }));
  const page = await open(at('period=7d&group=parent'));
  await search(page, 'mug');
  await texts(page, '.rank').toEqual(['1', '1', '1']);
  await page.locator('.row', { hasText: 'has variants' }).click();
  await texts(page, '.panel dd').toEqual(['1', '7', '€50.00']);
  await texts(page, '[aria-label=Variants] li').toEqual(['Mug, blueblue4 units', 'Mug, redred3 units']);
  await texts(page, '.panel figcaption b').toEqual(['4 units']);
  expect(await menu(page, 'Rows').inputValue()).toBe('parent');

  await choose(page, 'Rows', 'Products');
  await search(page, 'eave');
  await row(page, 'leaves').click();
  await texts(page, '.panel dd').toEqual(['2', '5', '€10.00']);
  expect(await menu(page, 'Rows').inputValue()).toBe('parent');
});

test('a search stays current, and warns when it cannot', async () => {
  const { at, apply } = await teaShop();
  const page = await open(at('search=cafe'));
  await page.getByText('No product found').waitFor();
  await apply(purchase('o4', { 'big-Café': 50 }, daysAgo(0)));
  await texts(page, '.row').toEqual(['1big-Café']);
  await page.route(/\/products\?/, (route) => route.abort());
  await apply(purchase('o5', { cafetiere: 1 }, daysAgo(0)));
  await page.getByText('These figures may be out of date').waitFor();
  await page.unrouteAll();
  await names(page).toEqual(['big-Café', 'cafetiere']);
  await texts(page, '.live').toEqual(['Live']);
});

test('an attribute breaks sales down, and narrows the list, the totals, the product and the CSV', async () => {
  const page = await open((await teaShop()).at('period=90d'));
  await choose(page, 'Rows', 'By country');
  await texts(page, '.row :is(.name, b)').toEqual(['DE', '16', '<b>:&', '4']);
  await row(page, 'DE').click();
  await names(page).toEqual(['Tea', 'Mug, red']);
  await texts(page, '.totals dd:not(.change)').toEqual(['€105.00', '2', '16']);
  await choose(page, 'country', '<b>:&');
  await page.reload();
  await names(page).toEqual(['Mug, blue']);
  await texts(page, '.panel dd').toEqual(['1', '4', '€35.00']);
  expect((await download(page)).text).toMatch(/^[^\n]+\n1,blue,"Mug, blue",4,35.00,*\n$/);
  await choose(page, 'Category', 'kitchen');
  await choose(page, 'Period', 'Today');
  await press(page, 'Clear the filters');
  await page.getByText('No sales in this period').waitFor();
});

test('orders rank a bulk line last, the last 24 hours roll, and a product shows what it is bought with', async () => {
  const { at, apply } = await teaShop();
  await apply([
    purchase('o4', { sticker: 12_540 }, daysAgo(0.9)),
    purchase('o5', { tea: 1, red: 1 }, daysAgo(0.1)),
    purchase('o6', { tea: 1 }, daysAgo(1.1)),
  ]);
  const page = await open(at(''));
  await press(page, 'Orders');
  await texts(page, '.row :is(.name, b)').toEqual([
    'Tea',
    '4',
    'Mug, red',
    '3',
    'sticker',
    '1',
    'Mug, blue',
    '1',
  ]);
  await texts(page, '.panel dd').toEqual(['1', '4', '13', '€70.00']);
  await texts(page, '.panel figcaption b').toEqual([expect.stringMatching(/^[12] orders?$/)]);
  await texts(page, '[aria-label="Bought with"] li').toEqual(['Mug, redred3 orders']);
  await apply(refund('o5', 'r1', { red: 1 }, daysAgo(0)));
  await page.locator('.pair', { hasText: '2 orders' }).click();
  await page.getByText('2 orders behind Tea').waitFor();

  await apply(purchase('o3', { blue: [4, 3500] }, { ...daysAgo(1.2), revision: 1 }));
  await press(page, 'Units');
  await choose(page, 'Period', '24 hours');
  await texts(page, '.ranking :is(h2, .name, b)').toEqual([
    'The last 24 hours',
    'sticker',
    '12,540',
    'Tea',
    '1',
  ]);
  await page.getByText('Arrows compare with the 24 hours before').waitFor();
});

test('a running period is set against as many days, of the period before or of a year before', async () => {
  const { origin, apply } = await site({}, { market: true });
  const now = new Date();
  const [year, month, day] = [now.getUTCFullYear(), now.getUTCMonth(), now.getUTCDate()];
  const on = (...date) => ({ occurredAt: new Date(Date.UTC(...date)).toISOString() });
  await apply([
    purchase('now', { A: 6 }, daysAgo(0)),
    purchase('last week', { A: 2 }, daysAgo(7)),
    purchase('later last week', { A: 100 }, daysAgo(6)),
    purchase('last year', { A: 3 }, on(year - 1, month, month === 1 ? Math.min(day, 28) : day)),
    purchase('later last year', { A: 100 }, on(year - 1, month, day + 1)),
  ]);
  const page = await open(`${origin}/sellers/s?period=week`);
  await texts(page, '.change >> nth=2').toEqual([expect.stringMatching(/from 2$/)]);
  await choose(page, 'Comparison', 'Against a year before');
  await texts(page, '.change >> nth=2').toEqual([expect.stringMatching(/from 3$/)]);
  await choose(page, 'Period', 'This year');
  await texts(page, '.ranking h2').toEqual([expect.stringMatching(`^1 Jan.+31 Dec ${year}$`)]);
});

test('the page says what delisted products add to the totals', async () => {
  const { at, apply } = await teaShop();
  const page = await open(at('period=all'));
  await apply(delist('tea'));
  await texts(page, '.delisted').toEqual([
    'These totals include 11 units and €70.00 from delisted products, which are not ranked.',
  ]);
  await apply([delist('red'), delist('blue')]);
  await page.getByText('include 20 units and €140.00').waitFor();
  await texts(page, '.notice > :is(h2, p)').toEqual(['Nothing to rank', expect.stringMatching(/^Delisted/)]);
});

test('on a phone the first best seller is on the first screen, and what is folded away opens', async () => {
  const { at, apply } = await teaShop();
  await apply(delist('red'));
  const page = await open(at('period=7d'), PHONE);
  await page.locator('.delisted').waitFor();
  expect(await inSight(row(page, 'Tea'))).toBe(true);
  await press(page, 'Chart and movers');
  for (const part of ['.totals canvas', '.mover']) await page.locator(part).first().waitFor();
  await press(page, 'Filters');
  await choose(page, 'country', 'DE');
  await names(page).toEqual(['Tea']);
  await press(page, 'Filters (1)');
  await menu(page, 'country').waitFor({ state: 'hidden' });
});

test('the keyboard pages past 50 and searches, and finds products that have not sold', async () => {
  const { origin, apply } = await site({}, { market: true });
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

  await search(page, 'ÉÉ');
  await texts(page, '.rank').toEqual(Array.from({ length: 50 }, (_, n) => `${1 + n}`));
  await search(page, 'tEA');
  await names(page).toEqual(['Teapot', 'Tea']);
  await texts(page, '.rank').toEqual(['–', '60']);
  await page.locator('.row').first().press('Enter');
  await page.getByText('Not ranked in this period.').waitFor();
  await page.keyboard.press('Escape');
  await focused(page.locator('.row').first()).toBe(true);
  await search(page, 'coffee');
  await page.getByText('No product found').waitFor();
  await press(page, 'Back to the ranking');
  await page.getByText('Page 1 of 2').waitFor();
  expect(await page.getByRole('searchbox').inputValue()).toBe('');
});

test('light and dark, wide and on a phone, nothing overflows and axe finds nothing', async () => {
  const page = await open((await teaShop()).at('period=30d&product=red'));
  for (const part of ['.mover', '.pair', '.totals .chart', '.panel .chart'])
    await page.locator(part).first().waitFor();
  await checkLooks(page);
  await search(page, 'mug');
  await texts(page, '.rank').toEqual(['3', '–', '2']);
  await checkLooks(page);
});

import { expect, test } from 'vitest';
import { delist, purchase } from '../rankings/events.js';
import { settled } from '../support/market.js';
import { bearer, CREDENTIALS, site } from '../workers/web/site.js';
import { checkLooks, daysAgo, press, texts, useBrowser } from './browser.js';
import { choose, download, inSight, PHONE, row, search } from './page-actions.js';

const open = useBrowser();
const OPERATOR = { httpCredentials: { username: 'me', password: CREDENTIALS.ADMIN_PASSWORD } };
const rows = (page) => texts(page, '.ranking .label');
const sale = (sellerId, orderId, products, days = 1) =>
  purchase(orderId, products, { sellerId, ...daysAgo(days) });

async function market() {
  const web = await site(CREDENTIALS, { market: true });
  await web.client.setSeller('a/1', { name: '<b>Leaf', currency: 'EUR' });
  await web.client.setSeller('b', { currency: 'EUR' });
  await web.client.setSeller('c', { currency: 'JPY' });
  await web.client.setSeller('d', { currency: 'AUD' });
  await web.apply([
    { type: 'product.set', sellerId: 'a/1', productId: 'tea', name: 'Tea', categories: ['drinks'] },
    sale('a/1', 'o0', { tea: [1, 500] }, 40),
    sale('a/1', 'o1', { tea: [5, 1000], mug: [2, 3000] }),
    sale('b', 'o1', { mug: [4, 2000] }),
    sale('c', 'o1', { sencha: [1, 700] }),
    sale('d', 'o1', { gum: [1, 100] }),
  ]);
  await settled(() => web.client.market.currencies());
  return web;
}

test("the market is live and accessible, in each currency and grouping, and leads to the sellers' pages", async () => {
  const { origin, apply, get, link } = await market();
  expect((await get('/market', bearer((await link('b')).token))).statusCode).toBe(401);
  const page = await open(`${origin}/market`, OPERATOR);
  await rows(page).toEqual(['Teatea<b>Leaf', 'mugb', 'mug<b>Leaf']);
  await texts(page, '.totals dd').toEqual([
    '€60.00',
    '+1,100% from €5.00',
    '2',
    '+100% from 1',
    '11',
    '+1,000% from 1',
  ]);
  await texts(page, '.top-sellers .name').toEqual(['<b>Leaf', 'b']);
  for (const part of ['.mover', '.chart']) await page.locator(part).first().waitFor();
  await checkLooks(page);
  await page.setViewportSize({ width: 1280, height: 720 });
  await apply(sale('b', 'o2', { mug: [4, 2000] }));
  await texts(page, '.top-sellers .name').toEqual(['b', '<b>Leaf']);
  await texts(page, '.masthead p').toEqual(['2 sellers in EUR; others sell in AUD, JPY · up to date']);

  await choose(page, 'Rows', 'Same id across sellers');
  await page.getByText('A row adds up every seller’s product with that id').waitFor();
  await rows(page).toEqual(['mug', 'Teatea']);
  await page.getByLabel('Currency').selectOption('JPY');
  await texts(page, '.ranking .figures small').toEqual(['JP¥700']);
  expect((await download(page)).text).toContain('\n1,sencha,,1,700,');
  await page.goBack();
  await page.getByLabel('Category').selectOption('drinks');
  await page.getByRole('button', { name: 'See all 1' }).press('Enter');
  await rows(page).toEqual(['<b>Leafa/1']);
  await page.locator('.ranking .row').press('Enter');
  await texts(page, 'h1').toEqual(['<b>Leaf']);
  await rows(page).toEqual(['Teatea']);
});

test('the market searches, says what delisted products add, and fits its first row on a phone', async () => {
  const { origin, apply } = await market();
  await apply(delist('tea', { sellerId: 'a/1' }));
  const page = await open(`${origin}/market`, { ...OPERATOR, ...PHONE });
  await page.getByText('include 5 units and €10.00').waitFor();
  expect(await inSight(row(page, 'mug').first())).toBe(true);
  await search(page, 'UG');
  await expect
    .poll(async () => (await row(page, 'mug').allTextContents()).sort())
    .toEqual(['1mugb', '2mug<b>Leaf']);
  await row(page, 'Leaf').click();
  await texts(page, '.panel dd').toEqual(['1', '2', '€30.00']);
});

test('"See all" goes to the head of the list', async () => {
  const { origin, apply } = await site({}, { market: true });
  await apply(Array.from({ length: 40 }, (_, n) => sale(`s${n}`, 'o1', { A: n + 1 })));
  const page = await open(`${origin}/market`, PHONE);
  await press(page, 'See all 40');
  await page.getByText('40 sellers').waitFor();
  await expect.poll(() => inSight(page.locator('.ranking .row').first())).toBe(true);
});

test("sales on each seller's own date show, and a seller's page opens on the market's dates", async () => {
  // 25 hours apart, so that their dates always differ.
  const { origin, apply, client } = await site({ TIME_ZONE: 'Pacific/Pago_Pago' }, { market: true });
  await client.setSeller('east', { timeZone: 'Pacific/Kiritimati' });
  await apply([
    sale('west', 'o1', { A: 1 }, 0),
    ...[0, 1, 2, 3].map((days) => sale('east', `o${days}`, { [`day${days}`]: 5 - days }, days)),
  ]);
  const page = await open(`${origin}/market`);
  await rows(page).toEqual(['day0east', 'day1east', 'day2east', 'day3east', 'Awest']);
  await texts(page, '.totals dd:not(.change)').toEqual(['0.00', '5', '15']);
  await texts(page, '.ranking .detail >> nth=0').toEqual(['5 products · each seller’s own days count']);

  await choose(page, 'Period', 'Yesterday');
  await rows(page).toHaveLength(1);
  const shown = await page.locator('.ranking :is(h2, .name)').allTextContents();
  await page.locator('.ranking .row').click();
  await page.waitForURL(/sellers\/east/);
  await texts(page, '.ranking :is(h2, .name)').toEqual(shown);
});

test('a market that is opened before its first sale shows it, in the currency that the seller then takes', async () => {
  const { origin, apply, client } = await site({ CURRENCY: 'EUR' }, { market: true });
  await client.setSeller('s', { name: 'Shop' });
  await settled(() => client.market.currencies());
  const page = await open(`${origin}/market`);
  await page.getByText('No sales yet').waitFor();
  await apply(sale('s', 'o1', { A: [1, 500] }, 0));
  await texts(page, '.ranking .row :is(.name, small)').toEqual(['A', '€5.00']);
});

test('the page says when the market is off, and when it has fallen behind', async () => {
  const { origin, apply, rollup } = await site();
  await apply(sale('s', 'o1', { A: 1 }));
  const page = await open(`${origin}/market`);
  await page.getByText('This read needs a rollup process').waitFor();
  await rollup();
  await rows(page).toEqual(['As']);
  await texts(page, '.live').toEqual(['Live']);

  await page.route(/\/market\/top\?/, async (route) => {
    const answer = await (await route.fetch()).json();
    await route.fulfill({ json: { ...answer, lagMs: 300_000 } });
  });
  await apply(sale('s', 'o2', { A: 1 }));
  await texts(page, '.masthead :is(p, .live)').toEqual(['All sellers · up to 5 min behind', 'Behind']);
  expect(await page.getByRole('alert').textContent()).toMatch('rollup process is stopped or catching up');
  await page.unrouteAll({ behavior: 'wait' });
});

import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { startRollup } from '../../shared/analytics/rollup.js';
import { purchase } from '../rankings/events.js';
import { settled } from '../support/market.js';
import { bearer, CREDENTIALS, site } from '../workers/web/site.js';
import { checkLooks, daysAgo, press, texts, useBrowser } from './browser.js';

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
  await web.apply([
    { type: 'product.set', sellerId: 'a/1', productId: 'tea', name: 'Tea', categories: ['drinks'] },
    sale('a/1', 'o0', { tea: [1, 500] }, 40),
    sale('a/1', 'o1', { tea: [5, 1000], mug: [2, 3000] }),
    sale('b', 'o1', { mug: [4, 2000] }),
    sale('c', 'o1', { sencha: [1, 700] }),
  ]);
  await settled(() => web.client.market.currencies());
  return web;
}

test("the market is live, in each currency and grouping, and leads to the sellers' pages", async () => {
  const { origin, apply, get, link } = await market();
  expect((await get('/market', bearer((await link('b')).token))).statusCode).toBe(401);
  const page = await open(origin, OPERATOR);
  await page.getByRole('link', { name: 'Market' }).click();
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
  await apply(sale('b', 'o2', { mug: [4, 2000] }));
  await texts(page, '.top-sellers .name').toEqual(['b', '<b>Leaf']);
  await texts(page, '.masthead p').toEqual(['All sellers · up to date']);

  await press(page, 'Shared ids');
  await rows(page).toEqual(['mug', 'Teatea']);
  await page.getByLabel('Currency').selectOption('JPY');
  await texts(page, '.ranking .figures small').toEqual(['JP¥700']);
  const [file] = await Promise.all([page.waitForEvent('download'), press(page, 'Download CSV')]);
  expect(readFileSync(await file.path(), 'utf8')).toContain('\n1,sencha,,1,700,');
  await page.goBack();
  await page.getByLabel('Category').selectOption('drinks');
  await page.getByRole('button', { name: 'See all 1' }).press('Enter');
  await rows(page).toEqual(['<b>Leafa/1']);
  await page.locator('.ranking .row').press('Enter');
  await texts(page, 'h1').toEqual(['<b>Leaf']);
  await rows(page).toEqual(['Teatea']);
});

test('light and dark, wide and on a phone, nothing overflows and axe finds nothing', async () => {
  const page = await open(`${(await market()).origin}/market`, OPERATOR);
  for (const part of ['.mover', '.chart', '.top-sellers']) await page.locator(part).first().waitFor();
  await checkLooks(page);
});

test('the page says when the market is off, and when it has fallen behind', async () => {
  const { origin, apply, context } = await site();
  await apply(sale('s', 'o1', { A: 1 }));
  const page = await open(`${origin}/market`);
  await page.getByText('The market is off until a rollup process starts').waitFor();
  const rollup = await startRollup(context);
  onTestFinished(() => rollup.stop());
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

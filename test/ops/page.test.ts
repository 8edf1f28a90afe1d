import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { purchase } from '../rankings/events.js';
import { CREDENTIALS, fragileSite, site } from '../workers/web/site.js';
import { useBrowser } from './browser.js';

const open = useBrowser();
const daysAgo = (days) => ({ occurredAt: new Date(Date.now() - days * 86_400_000).toISOString() });
const names = (page) => expect.poll(() => page.locator('.row .name').allTextContents());
const press = (page, name) => page.getByRole('button', { name, exact: true }).click();
const linkOn = (origin, { url }) => url.replace(/^http:\/\/[^/]+/, origin);

test('a purchase moves a product up without a reload', async () => {
  const { origin, apply } = await site();
  await apply([purchase('o0', { A: 9, B: 1 }, daysAgo(40)), purchase('o1', { A: 5, B: 3 }, daysAgo(1))]);
  const page = await open(`${origin}/sellers/s`);
  await names(page).toEqual(['A', 'B']);
  await page.getByText('Live', { exact: true }).waitFor();

  await apply(purchase('o2', { B: 4, C: 1 }, daysAgo(0)));
  await names(page).toEqual(['B', 'A', 'C']);
  expect(await page.locator('.move').allTextContents()).toEqual(['▲ 1', '▼ 1', 'new']);
  await page.getByText('2 units ahead of A').waitFor();
  expect(page.requested.filter((request) => request.isNavigationRequest())).toHaveLength(1);
});

test('markup and formulas stay text in the page and in the CSV', async () => {
  const { origin, apply } = await site();
  const markup = '<img src=x onerror=alert(1)>';
  const lines = [
    { productId: 'a/%b', quantity: 2, amount: 123456, name: markup },
    { productId: 'c', quantity: 1, name: '=1+1' },
  ];
  await apply(purchase('o1', {}, { lines, sellerId: markup }));
  const page = await open(`${origin}/sellers/${encodeURIComponent(markup)}`);
  await names(page).toEqual([markup, '=1+1']);
  await page.getByRole('heading', { name: markup }).waitFor();
  expect(await page.locator('img[src=x]').count()).toBe(0);
  expect(await page.locator('.figures small').first().textContent()).toBe('1,234.56');

  const [download] = await Promise.all([page.waitForEvent('download'), press(page, 'Download CSV')]);
  expect(readFileSync(await download.path(), 'utf8')).toBe(
    `\uFEFFrank,productId,name,units,revenue\n1,a/%b,${markup},2,1234.56\n2,c,'=1+1,1,0.00\n`,
  );
});

test('old sales open on all time; choices go into the address and back undoes them', async () => {
  const { origin, apply } = await site();
  const june = { occurredAt: '2024-06-10T12:00:00Z' };
  await apply([purchase('o1', { A: [5, 100], B: [1, 900] }), purchase('o2', { C: [2, 500] }, june)]);
  const page = await open(`${origin}/sellers/s`);
  await names(page).toEqual(['A', 'C', 'B']);
  await page.getByText('Best day: 1 Jul 2024').waitFor();
  await press(page, 'Revenue');
  await names(page).toEqual(['B', 'C', 'A']);

  await press(page, 'Dates…');
  expect(await page.getByLabel('To', { exact: true }).inputValue()).toBe('2024-07-01');
  await page.getByLabel('From').fill('2024-06-20');
  await press(page, 'Show');
  await page.locator('.row', { hasText: 'A' }).click();
  expect(new URL(page.url()).search).toBe('?by=revenue&period=2024-06-20..2024-07-01&product=A');
  await page.reload();
  await names(page).toEqual(['B', 'A']);
  await page.getByText('8.00 behind B').waitFor();

  await press(page, 'Today');
  await page.getByText('No revenue in this period').waitFor();
  await page.goBack();
  await names(page).toEqual(['B', 'A']);
});

test("a link opens its own seller's page only, and its token is in no URL or Referer", async () => {
  const { origin, apply, link } = await site(CREDENTIALS);
  await apply([purchase('o1', { A: 1 }), purchase('o1', { Theirs: 1 }, { sellerId: 't' })]);
  const made = await link('s');
  const page = await open(linkOn(origin, made));
  await names(page).toEqual(['A']);
  await press(page, 'All time');
  await page.reload();
  await apply(purchase('o2', { B: 2 }));
  await names(page).toEqual(['B', 'A']);
  for (const request of page.requested)
    expect(request.url().split('#')[0] + request.headers().referer).not.toContain(made.token);

  await page.goto(`${origin}/sellers/t#token=${made.token}`);
  await page.getByText('A link only reads the seller that it was made for').waitFor();
  expect(await page.content()).not.toContain('Theirs');
});

test('an open page empties when its link expires', async () => {
  const { origin, apply, link } = await site(CREDENTIALS);
  await apply(purchase('o1', { A: 1 }));
  const page = await open(linkOn(origin, await link('s', '3s')));
  await page.getByText('The link has expired').waitFor();
  await names(page).toEqual([]);
});

test("the operator's password leads from / to a seller and the API docs", async () => {
  const { origin, apply } = await site(CREDENTIALS);
  await apply(purchase('o1', { A: 1 }));
  const page = await open(origin, {
    httpCredentials: { username: 'me', password: CREDENTIALS.ADMIN_PASSWORD },
  });
  await page.getByRole('link', { name: 's', exact: true }).click();
  await names(page).toEqual(['A']);
  await page.getByRole('link', { name: 'ordertally' }).click();
  await page.getByRole('link', { name: 'API' }).click();
  await page.getByText('Queue events').click();
  await page.getByText('Request body').waitFor();
});

test('on a phone nothing overflows, and a product opens as a sheet', async () => {
  const { origin, apply } = await site();
  const lines = [{ productId: 'A', quantity: 1e7, amount: 1e12, name: 'W'.repeat(200) }];
  await apply(purchase('o1', {}, { lines }));
  const page = await open(`${origin}/sellers/s?period=2024`, { viewport: { width: 340, height: 640 } });
  await page.locator('.row').click();
  await page.locator('.chart canvas').waitFor();
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(340);
  await press(page, 'Close');
  await page.locator('.chart canvas').waitFor({ state: 'hidden' });
});

test('the page says when Redis is away, and recovers by itself', async () => {
  const { origin, server } = await fragileSite();
  await server.kill();
  const page = await open(`${origin}/sellers/s`);
  await page.getByText('The figures are out of reach').waitFor();
  await server.restart();
  await page.getByText('No sales yet').waitFor();
  await page.getByText('Live', { exact: true }).waitFor();
  expect(await page.getByRole('alert').count()).toBe(0);
});

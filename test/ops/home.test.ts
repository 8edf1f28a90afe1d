import { expect, test } from 'vitest';
import { registerSellers } from '../../shared/rankings/sellers/directory.js';
import { site } from '../workers/web/site.js';
import { checkLooks, texts, useBrowser } from './browser.js';

const open = useBrowser();
const sellers = (page) => texts(page, '.sellers li');

async function search(page, text) {
  await page.getByLabel('Name or id').fill(text);
  await page.getByLabel('Name or id').press('Enter');
}

test('sellers are listed whole by name and id, and found by either on any page', async () => {
  const { origin, client, store } = await site({}, { idle: true });
  const page = await open(origin);
  await page.getByText('No sellers yet').waitFor();

  const long = ['a', 'b'].map((end) => `acct_${'0123456789'.repeat(7)}${end}`);
  const many = Array.from({ length: 70 }, (_, n) => `shop-${100 + n}`);
  await registerSellers(store, [...long, ...many, 'z/50%']);
  await client.setSeller('b', { name: 'Café <b>Zoë</b>' });
  await page.reload();
  await sellers(page).toEqual([...long, 'Café <b>Zoë</b> b', ...many.slice(0, 57)]);
  const isCut = (links) => links.some((link) => link.scrollWidth > link.clientWidth);
  expect(await page.locator('.sellers li a').evaluateAll(isCut)).toBe(false);
  await checkLooks(page);
  await page.getByRole('link', { name: 'More sellers' }).click();
  await sellers(page).toEqual([...many.slice(57), 'z/50%']);

  await search(page, 'cafe');
  await sellers(page).toEqual(['Café <b>Zoë</b> b']);
  await search(page, 'SHOP');
  await page.getByRole('link', { name: 'More sellers' }).click();
  await sellers(page).toEqual(many.slice(60));
  // Pasted with spaces, from a later page, and with no sale.
  await search(page, ' z/50% ');
  await sellers(page).toEqual(['z/50%']);
  await page.getByRole('link', { name: 'z/50%' }).click();
  await page.waitForURL('**/sellers/z%2F50%25');

  await page.goto(`${origin}/?after=zzz`);
  await page.getByText('There are no more sellers').waitFor();
  await search(page, 'nobody');
  await page.getByText('No seller has “nobody”').waitFor();
  const link = page.getByRole('link', { name: 'wait for its first sale' });
  expect(await link.getAttribute('href')).toBe('/sellers/nobody');
  await checkLooks(page);
});

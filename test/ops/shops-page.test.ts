import { expect, test } from 'vitest';
import { shopSite, wooShop } from '../shops/rig.js';
import { until } from '../support/until.js';
import { checkLooks, useBrowser } from './browser.js';

const open = useBrowser();

test('a failing shop shows at the top of the pages and first on the card, which warns when it cannot refresh', async () => {
  const { origin, connectWoo, deliver, client } = await shopSite({}, { market: true });
  const [fine, limited] = [await wooShop(), await wooShop()];
  await Promise.all([connectWoo(fine, 'a'), connectWoo(limited, '<b>z')]);
  limited.intercept = (_url, response) => response.writeHead(429, { 'retry-after': '3600' }).end();
  await deliver('order.updated', { id: 1 }, { sellerId: '<b>z' });
  await until(async () => (await client.shops.get('<b>z')).retryAt);

  const banner = (page) => expect.poll(() => page.locator('.shops-banner').allInnerTexts());
  const named = [expect.stringMatching(/^Orders may be missing: the shop of .<b>z. is failing/)];
  await banner(await open(`${origin}/market`)).toEqual(named);
  await banner(await open(`${origin}/sellers/%3Cb%3Ez`)).toEqual([
    expect.stringContaining('connection is failing'),
  ]);
  const page = await open(origin, { prepare: ({ clock }) => clock.install() });
  await banner(page).toEqual(named);
  await expect
    .poll(() => page.locator('.shops li').allInnerTexts())
    .toEqual([
      expect.stringMatching(
        /^<b>z\s+WooCommerce: Failing\s+Last delivery: \d.*answered 429.*Left alone until \d/s,
      ),
      expect.stringMatching(/^a\s+WooCommerce: Working\s+Last delivery: never\s+Last poll: \d/),
    ]);
  await checkLooks(page);

  await page.route('**/v1/shops', (route) => route.abort());
  await page.clock.fastForward(10_000);
  await expect.poll(() => page.locator('#shops').innerText()).toMatch(/may be out of date.*Failing/s);
});

import { expect, test } from 'vitest';
import { shopSite, wooShop } from '../shops/rig.js';
import { checkLooks, useBrowser } from './browser.js';

const open = useBrowser();

test("the operator's page shows each shop's last delivery, poll and error, the failing first", async () => {
  const { origin, connectShopify, connectWoo, deliver } = await shopSite();
  await connectWoo(await wooShop(), 'a');
  await connectShopify('<b>z');
  await deliver('orders/create', '{', { sellerId: '<b>z' });
  const page = await open(origin);
  await expect
    .poll(() => page.locator('.shops li').allInnerTexts())
    .toEqual([
      expect.stringMatching(/^<b>z\s+Shopify: Failing\s+Last delivery: \d.*the body is not JSON$/s),
      expect.stringMatching(/^a\s+WooCommerce: Working\s+Last delivery: never\s+Last poll: \d/),
    ]);
  await checkLooks(page);
});

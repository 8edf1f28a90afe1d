// The Shopify half of docs/shops.md. test/shops/commands.test.ts runs the WooCommerce half.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scratchFolder } from '../ops/run.js';
import { shopSite } from '../shops/rig.js';
import { item, order, product } from '../shops/shopify-bodies.js';
import { APP, shopifyStandIn } from '../shops/shopify-stand-in.js';
import { KEYS } from '../shops/stand-in.js';
import { blocksOf, terminal } from '../support/manual.js';

const [, withApp, read, withoutApp] = blocksOf('shops.md', 'sh');

test('the guide leads from an app in Shopify to its best sellers', async () => {
  const [{ env }, shop] = [await shopSite(), await shopifyStandIn()];
  onTestFinished(shop.stop);
  const now = `${new Date().toISOString().slice(0, 19)}Z`;
  shop.products.set(10, product(10, [1]));
  shop.orders.set(1, order(1, [item(1, 2, '3.00')], { created_at: now, processed_at: now, updated_at: now }));
  const run = terminal({ ...env, SHOP_KEY: APP.key, SHOP_KEY_SECRET: APP.keySecret });

  await run(withApp.replace(/https:\S+/, shop.url));
  await expect.poll(() => run(read)).toMatch(/\n123 +shopify +\S+ +ok.*Shirt - Size 1 +2 +\D*6\.00/s);
});

test('without an app, the guide counts the CSV and then what the webhooks deliver', async () => {
  const [{ env, deliver, comesTo }, folder] = [await shopSite(), scratchFolder()];
  const rows = [
    'Name,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku',
    '#1001,paid,2024-07-01 12:00:00 +0000,2,Item 1,10.00,SKU-1',
  ];
  writeFileSync(join(folder, 'orders_export.csv'), rows.join('\n'));

  const output = await terminal({ ...env, SHOP_SECRET: KEYS.secret }, folder)(withoutApp);
  expect(output).toContain('/hooks/shopify/123');
  await comesTo({ 'SKU-1': [2, 2000] }, {}, '123');
  await deliver('orders/updated', order(1, [item(1, 3, '10.00')]), { sellerId: '123' });
  await comesTo({ 'SKU-1': [3, 3000] }, {}, '123');
});

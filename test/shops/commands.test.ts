import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { expect, onTestFinished, test } from 'vitest';
import { blocksOf } from '../support/manual.js';
import { runCli, spawnWorker } from '../support/processes.js';
import { tempFolder } from '../support/servers.js';
import { shopFleet, wooShop } from './rig.js';
import { item, order, product, refund } from './shopify-bodies.js';
import { KEYS, line } from './stand-in.js';

const SECRETS = { SHOP_SECRET: KEYS.secret, SHOP_KEY: KEYS.key, SHOP_KEY_SECRET: KEYS.keySecret };

test('connect asks WooCommerce for its zone and currency, shops shows it, and disconnect ends it', async () => {
  const [{ env, comesTo, client }, shop] = [await shopFleet(), await wooShop()];
  shop.zone = { timezone_string: '', gmt_offset: '-5' };
  shop.order(1, { line_items: [line(1, 2, '3.00')] });
  const connect = ['connect', 'woocommerce', 'a b', '--url', shop.url];
  const [unset, wrong] = await Promise.all([
    runCli(connect, env),
    runCli(connect, { ...env, ...SECRETS, SHOP_KEY: 'x' }),
  ]);
  expect(unset).toMatchObject({ status: 1, stderr: expect.stringContaining('Set SHOP_KEY') });
  expect(wrong).toMatchObject({ status: 1, stderr: expect.stringContaining('check the key') });
  expect(await client.sellers()).toEqual([]);

  const { stdout } = await runCli(connect, { ...env, ...SECRETS, PUBLIC_URL: 'https://tally.example' });
  expect(stdout).toMatch(
    /Etc\/GMT\+5 and EUR.*order\.restored.*https:\/\/tally\.example\/hooks\/woocommerce\/a%20b/s,
  );
  await comesTo({ 1: [2, 300] }, undefined, 'a b');
  expect((await runCli(['shops'], env)).stdout).toMatch(/\na b +woocommerce +http\S+ +(ok|loading)/);
  expect((await runCli(['disconnect', 'a b'], env)).stdout).toContain('Disconnected');
  expect(await client.shops.get('a b')).toBeNull();
});

test('the guide leads from connect to best sellers, over HTTPS, on a host that drops Authorization and closes its index', async () => {
  const extensions = [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }];
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'shop' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions,
  });
  const [rig, shop, folder] = [await shopFleet(), await wooShop({ cert, key }), tempFolder()];
  onTestFinished(() => rmSync(folder, { recursive: true }));
  await rig.reader.stop();
  const env = { ...rig.env, ...SECRETS, NODE_EXTRA_CA_CERTS: join(folder, 'shop.pem') };
  writeFileSync(env.NODE_EXTRA_CA_CERTS, cert);
  shop.product(1, { name: 'Sencha' });
  shop.order(1, { line_items: [line(1, 2, '3.00')] });
  const commands = blocksOf('shops.md', 'sh').flatMap((block) =>
    [...block.matchAll(/^npx ordertally (.*?)( +#.*)?$/gm)].map(([, args]) =>
      args.replace(/https:\S+/, shop.url).split(' '),
    ),
  );
  const [connect, shops, top] = ['woocommerce', 'shops', 'top'].map((word) =>
    commands.find((args) => args.includes(word)),
  );
  expect((await runCli(connect, env)).stdout).toContain('Europe/Berlin and EUR');
  expect(shop.requests.join()).not.toContain('consumer_secret');
  await rig.client.purge('123');

  shop.dropsAuthorization = true;
  shop.intercept = (url, response) => url.pathname === '/wp-json/' && response.writeHead(401).end('{}');
  expect((await runCli(connect, env)).stderr).toContain('--time-zone');
  expect((await runCli([...connect, '--time-zone', 'UTC'], env)).status).toBe(0);
  const worker = await spawnWorker('shop', env);
  onTestFinished(() => worker.stop());
  await rig.comesTo({ 1: [2, 300] }, {}, '123');
  await expect.poll(async () => (await runCli(shops, rig.env)).stdout).toMatch(/\n123 +woocommerce +\S+ +ok/);
  expect((await runCli(top, rig.env)).stdout).toContain('Sencha');

  shop.intercept = (_url, response) => response.writeHead(500).end();
  await rig.client.send({ type: 'shop.read', sellerId: '123' });
  await worker.printed(/answered 500/);
  expect(JSON.stringify([worker.output, await rig.client.shops.list()])).not.toMatch(/ck_|cs_/);
});

test('connecting again keeps the ids and statuses, and Shopify is warned of sales under other ids', async () => {
  const [{ env, client, connectShopify, connectWoo }, shop] = [await shopFleet(), await wooShop()];
  await Promise.all([
    connectShopify('s', { ids: 'export' }),
    connectWoo(shop, 'w', { statuses: ['shipped'] }),
  ]);
  const sale = { type: 'purchase', orderId: '#1', lines: [{ productId: 'p', quantity: 1 }] };
  await (await client.send(['s', 'imported'].map((sellerId) => ({ ...sale, sellerId })))).wait();
  const answers = await Promise.all(
    [
      ['shopify', 'imported'],
      ['shopify', 's'],
      ['woocommerce', 'w', '--url', shop.url],
    ].map((args) => runCli(['connect', ...args], { ...env, ...SECRETS })),
  );
  expect(answers.map(({ status, stdout }) => [status, stdout.includes('count again')])).toEqual([
    [0, true],
    [0, false],
    [0, false],
  ]);
  expect(await client.shops.list()).toMatchObject([
    { ids: 'platform' },
    { ids: 'export' },
    { statuses: ['shipped'] },
  ]);
});

test("an order of Shopify's CSV that is then delivered counts once, and the CSV is refused under the other ids", async () => {
  const { env, connectShopify, deliver, drained, figures, client } = await shopFleet();
  const folder = tempFolder();
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, 'orders_export.csv');
  const rows = [
    'Name,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku',
    '#1001,paid,2024-07-01 12:00:00 +0000,2,Item 1,10.00,SKU-1',
    '#1001,,2024-07-01 12:00:00 +0000,1,Shirt - Size 2,5.00,',
    '#1002,paid,2024-07-01 12:00:00 +0000,1,Gift card,50.00,GIFT',
  ];
  writeFileSync(file, rows.join('\n'));
  await Promise.all([connectShopify('s', { ids: 'export' }), connectShopify('other')]);
  const importFor = (sellerId, flag) => runCli(['import', file, '--seller-id', sellerId, flag], env);
  const [done, ...refused] = await Promise.all([
    importFor('s', '--wait'),
    importFor('other', '--wait'),
    importFor('other', '--dry-run'),
  ]);
  for (const each of refused)
    expect(each).toMatchObject({ status: 1, stderr: expect.stringContaining('--ids export') });
  expect(done.status).toBe(0);
  expect([await figures(), await figures({}, 'other')]).toEqual([
    { 'SKU-1': [2, 2000], 'Shirt - Size 2': [1, 500], GIFT: [1, 5000] },
    {},
  ]);

  const lines = [item(1, 2, '10.00'), item(2, 1, '5.00', { sku: '', name: 'Shirt - Size 2' })];
  await deliver('orders/updated', order(1, lines, { refunds: [refund(1, 1, 1, '10.00')] }));
  await deliver('orders/updated', order(2, [item(3, 1, '50.00', { sku: 'GIFT', gift_card: true })]));
  await deliver('orders/delete', { id: 1 });
  await deliver(
    'products/update',
    product(20, [], { status: 'archived', variants: [{ id: 2, title: 'Size 2' }] }),
  );
  await drained();
  expect(await figures()).toEqual({ 'SKU-1': [1, 1000], 'Shirt - Size 2': [1, 500] });
  expect(await figures({})).toEqual({ 'SKU-1': [1, 1000] });
  expect((await client.shops.get('s')).skipped.deletions).toBe(1);
});

import { expect, test } from 'vitest';
import { fleetKeys } from '../../shared/rankings/keys.js';
import { progressOf, readFields, shopsKey } from '../../shared/shops/connection.js';
import { TARGETS } from '../support/fleet.js';
import { until } from '../support/until.js';
import { shopFleet, wooShop } from './rig.js';
import { KEYS, line } from './stand-in.js';

const REREAD = { type: 'shop.read', sellerId: 's' };
const isOrder = (url) => /orders\/\d+$/.test(url.pathname);

test.for(TARGETS)('connecting loads the history and the catalogue, on %s', async (target) => {
  const [{ connectWoo, comesTo, client, store }, shop] = [await shopFleet({}, { target }), await wooShop()];
  shop.categories.push({ id: 1, slug: 'drinks', parent: 0 }, { id: 2, slug: '%e8%8c%b6', parent: 1 });
  shop.product(1, { name: 'Salt &amp; Pepper' });
  shop.product(2, { type: 'variable', name: 'Tea', categories: [shop.categories[1]] });
  shop.product(3, { type: 'variation', parent_id: 2, name: 'Large' });
  shop.product(4, { type: 'variation', parent_id: 2, status: 'private' });
  shop.product(5, { status: 'trash' });
  const refunds = [
    { id: 7, line_items: [line(1, -1, '-4.50'), line(2, -3, '-30.00', 4), line(9, -1, '-1.00')] },
  ];
  shop.order(10, { line_items: [line(1, 2, '9.00'), line(1, 1, '4.00'), line(2, 1, '8.00', 4)], refunds });
  shop.order(11, {
    status: 'on-hold',
    line_items: [line(2, 2, '20.00', 3), line(2, 1, '7.00', 4), line(2, 1, '6.00')],
  });
  shop.order(12, {
    status: 'shipped',
    line_items: [line(0, 1, '1.00'), line(5, 1, '2.00'), line(6, 1, '3.00')],
  });
  for (const [n, status] of ['pending', 'refunded', 'trash', 'completed'].entries())
    shop.order(20 + n, { status, line_items: [line(1, 100, '100.00')] });

  await connectWoo(shop, 's', { statuses: ['processing', 'on-hold', 'wc-shipped'] });
  const listed = { 1: [2, 850], 3: [2, 2000] };
  await comesTo({ ...listed, 0: [1, 100], 2: [1, 600], 4: [1, 700], 5: [1, 200], 6: [1, 300] });
  await comesTo(listed, {});
  expect(await client.product('s', 1)).toMatchObject({ name: 'Salt & Pepper' });
  expect(await client.product('s', 3)).toMatchObject({
    name: 'Tea - Large',
    parentId: '2',
    categories: ['茶', 'drinks'],
  });
  expect((await client.seller('s')).currency).toBe('EUR');
  // An order that never counted leaves no cancel to be reported as unmatched.
  expect(await client.order('s', 20)).toBeNull();
  expect(await store.queue('purchase').getFailedCount()).toBe(0);
});

test('a delivery only names what is then read from the shop', async () => {
  const [{ connectWoo, comesTo, deliver }, shop] = [await shopFleet(), await wooShop()];
  shop.product(1, { type: 'variable' });
  for (const id of [2, 3]) shop.product(id, { type: 'variation', parent_id: 1 });
  await connectWoo(shop);
  const stale = { id: 10, status: 'completed', line_items: [line(1, 99, '99.00', 2)] };
  const both = { 2: [1, 500], 3: [1, 400] };
  for (const [changes, expected] of [
    [{ line_items: [line(1, 2, '10.00', 2)] }, { 2: [2, 1000] }],
    [{ status: 'trash' }, {}],
    [{ status: 'processing' }, { 2: [2, 1000] }],
    [{ line_items: [line(1, 1, '5.00', 2), line(1, 1, '4.00', 3)] }, both],
  ]) {
    shop.order(10, changes, { undated: true });
    await deliver('order.updated', stale);
    await comesTo(expected, {});
  }
  await deliver('order.updated', { code: 'woocommerce_rest_shop_order_invalid_id', data: { status: 404 } });
  await deliver('product.deleted', { id: 10 });
  shop.products.delete(3);
  await deliver('product.deleted', { id: 3 });
  await comesTo({ 2: [1, 500] }, {});
  shop.product(1, { status: 'draft' });
  await deliver('product.updated', { id: 1 });
  await comesTo({}, {});
  shop.orders.delete(10);
  await deliver('order.deleted', { id: 10 });
  await comesTo({});
});

test('polls find what was not delivered, and a reread what is never announced; the unchanged is left alone', async () => {
  const [{ connectWoo, comesTo, client }, shop] = [await shopFleet({ SHOP_POLL: 200 }), await wooShop()];
  const old = { date_modified_gmt: '2024-07-01T12:00:00' };
  for (const id of [1, 2, 3, 4, 5]) {
    shop.product(id, old);
    shop.order(id, { line_items: [line(id, 2, '2.00')], ...(id < 4 && old) });
  }
  shop.order(1, { ...old, refunds: [{ id: 9, line_items: [line(1, -1, '-1.00')] }] });
  // Not the shop's, though its id could be.
  await client.send({
    type: 'purchase',
    sellerId: 's',
    orderId: 77,
    lines: [{ productId: 'own', quantity: 1 }],
  });
  await connectWoo(shop);
  const kept = { 3: [2, 200], 5: [2, 200], own: [1, 0] };
  await comesTo({ ...kept, 1: [1, 100], 2: [2, 200], 4: [2, 200] });
  const { revision } = await client.order('s', 5);

  shop.order(4, { status: 'trash' });
  // As when summer time ends.
  const back = new Date(Date.now() - 3_500_000).toISOString().slice(0, 19);
  shop.order(6, { line_items: [line(4, 7, '7.00')], date_modified_gmt: back });
  await comesTo({ ...kept, 1: [1, 100], 2: [2, 200], 4: [7, 700] });

  shop.order(1, { refunds: [] }, { undated: true });
  shop.orders.delete(2);
  shop.products.delete(3);
  await client.send(REREAD);
  await comesTo({ 1: [2, 200], 4: [7, 700], 5: [2, 200], own: [1, 0] }, {});
  await comesTo({ ...kept, 1: [2, 200], 4: [7, 700] });
  expect((await client.order('s', 5)).revision).toBe(revision);
});

test('an order that changes back while its change is still queued ends as the shop has it', async () => {
  const [{ connectWoo, comesTo, deliver, drained, figures, store }, shop] = [
    await shopFleet(),
    await wooShop(),
  ];
  shop.order(1, { line_items: [line(1, 2, '2.00')] });
  await connectWoo(shop);
  await comesTo({ 1: [2, 200] });
  const queue = store.queue('purchase');
  await queue.pause();
  for (const [n, status] of ['cancelled', 'processing'].entries()) {
    shop.order(1, { status });
    await deliver('order.updated', { id: 1 });
    await until(async () => (await queue.getJobCountByTypes('waiting')) > n);
  }
  await queue.resume();
  await drained();
  expect(await figures()).toEqual({ 1: [2, 200] });
});

test('no order is missed when earlier ones leave the list between pages, and two workers take turns', async () => {
  const [rig, shop] = [await shopFleet(), await wooShop()];
  for (let id = 1; id <= 450; id++) shop.order(id, { line_items: [line(id > 200 ? 1 : 2, 1, '1.00')] });
  rig.startReader();
  let doomed = 1;
  shop.intercept = (url) => {
    if (url.searchParams.get('page') > 1 && doomed <= 200)
      for (const last = doomed + 99; doomed <= last; doomed++) shop.orders.delete(doomed);
  };
  await rig.connectWoo(shop);
  await rig.comesTo({ 1: [250, 25_000] });
  expect(doomed).toBe(201);
  expect(shop.requests.filter(({ pathname }) => pathname.endsWith('/products'))).toHaveLength(2);
});

test('a reader that is stopped in the history leaves its place to the next, past what was queued', async () => {
  const [rig, shop] = [await shopFleet(), await wooShop()];
  for (let id = 1; id <= 250; id++) shop.order(id, { line_items: [line(1, 1, '1.00')] });
  shop.intercept = (url) => url.searchParams.get('page') === '3';
  const connected = rig.connectWoo(shop);
  await until(() => shop.requests.some(shop.intercept));
  await rig.reader.stop();
  [shop.intercept, shop.requests] = [() => false, []];
  rig.startReader();
  await connected;
  await rig.comesTo({ 1: [250, 25_000] });
  expect(shop.requests[0].searchParams.get('page')).toBe('3');
});

test('a shop that hangs, or asks for a pause, delays no other', async () => {
  const rig = await shopFleet({ SHOP_TIMEOUT: '1h' });
  const [hanging, limited, fine] = [await wooShop(), await wooShop(), await wooShop()];
  await Promise.all(
    Object.entries({ hanging, limited, fine }).map(([name, shop]) => rig.connectWoo(shop, name)),
  );
  hanging.intercept = () => true;
  limited.intercept = (_url, response) => response.writeHead(429, { 'retry-after': '3600' }).end();
  await rig.client.send(
    Array.from({ length: 500 }, (_, orderId) => ({ ...REREAD, sellerId: 'hanging', orderId })),
  );
  await rig.deliver('order.updated', { id: 1 }, { sellerId: 'limited' });
  await until(async () => (await rig.client.shops.get('limited')).state === 'failing');
  await until(() => hanging.requests.some(isOrder));

  await rig.deliver('order.updated', { id: 2 }, { sellerId: 'limited' });
  for (const quantity of [1, 2]) {
    fine.order(1, { line_items: [line(1, quantity, '1.00')] });
    await rig.deliver('order.updated', { id: 1 }, { sellerId: 'fine' });
    await rig.comesTo({ 1: [quantity, 100] }, {}, 'fine');
  }
  expect([hanging, limited].map(({ requests }) => requests.filter(isOrder).length)).toEqual([1, 1]);
  const { lastError, retryAt } = await rig.client.shops.get('limited');
  expect([lastError.message, Math.round((Date.parse(retryAt) - Date.parse(lastError.at)) / 60_000)]).toEqual([
    expect.stringContaining('429'),
    60,
  ]);
});

test.for([
  [
    'a 404 of a broken site',
    (response) => response.writeHead(404).end('{"code":"rest_no_route"}'),
    /404 \(rest_no_route\)/,
  ],
  ['a page', (response) => response.end(`<p>${KEYS.keySecret}`), /not in JSON/],
  ['a reply with no end', (response) => response.write('{'), /no whole reply within 1 s/],
  [
    'a huge reply',
    (response) => response.end(Buffer.alloc(17 * 2 ** 20, ' ')),
    /larger than 16 MB|no whole reply/,
  ],
  [
    'a redirect',
    (response, other) => response.writeHead(302, { location: other }).end(),
    /redirects to http/,
  ],
])('%s is an error that changes no figure and shows no secret', async ([, misbehave, message]) => {
  const [rig, shop, other] = [await shopFleet({ SHOP_TIMEOUT: '1s' }), await wooShop(), await wooShop()];
  shop.order(1, { line_items: [line(1, 2, '2.00')] });
  await rig.connectWoo(shop);
  shop.intercept = (url, response) => isOrder(url) && [misbehave(response, other.url + url.search)];
  await rig.deliver('order.updated', { id: 1 });
  await expect
    .poll(async () => (await rig.client.shops.get('s')).lastError?.message, { timeout: 30_000 })
    .toMatch(message);
  await rig.drained();
  expect(await rig.figures()).toEqual({ 1: [2, 200] });
  expect(other.requests).toEqual([]);
  expect(JSON.stringify([await rig.client.shops.list(), rig.logs])).not.toMatch(/ck_|cs_|oauth/);
});

test('an order that cannot be read, or that the shop fails on, holds up no other', async () => {
  const [rig, shop] = [await shopFleet({ SHOP_POLL: 200 }), await wooShop()];
  shop.order(1, { line_items: [line(1, 1.5, '3.00')] });
  shop.order(2, { line_items: [line(1, 1, '3.00')], currency: 'JPY' });
  shop.order(3, { line_items: [line(1, 1, '2.00')] });
  await rig.connectWoo(shop);
  shop.intercept = (url, response) => url.pathname.endsWith('/orders/4') && response.writeHead(403).end();
  await rig.deliver('order.created', { id: 4 });
  await until(async () => (await rig.client.shops.get('s')).state === 'failing');
  shop.order(5, { line_items: [line(1, 1, '2.00')] });
  await rig.comesTo({ 1: [2, 400] });
  const jobs = await rig.failedJobs(2);
  expect(jobs.map(({ failedReason }) => failedReason).sort()).toEqual([
    "order.updated: currency: is JPY, but the seller's is EUR, and nothing is converted",
    'order.updated: line_items[0].quantity: must be a whole number',
  ]);
  expect(JSON.stringify(jobs)).not.toContain('buyer');
});

const refunded = (id) => ({
  line_items: [line(1, 2, '2.00')],
  refunds: [{ id: 100 + id, line_items: [line(1, -1, '-1.00')] }],
});

test('an order or product of a page that the shop fails on stops neither the history nor the polls', async () => {
  const [rig, shop] = [await shopFleet({ SHOP_POLL: 200 }), await wooShop()];
  shop.product(7, { type: 'variable' });
  for (const id of [1, 2]) shop.order(id, refunded(id));
  shop.intercept = (url, response) =>
    /\/(1\/refunds|7\/variations)$/.test(url.pathname) && response.writeHead(500).end();
  const connected = rig.connectWoo(shop);
  await rig.comesTo({ 1: [1, 100] });
  await until(async () => (await rig.client.shops.get('s')).lastPollAt);
  shop.order(3, { line_items: [line(1, 5, '5.00')] });
  await rig.comesTo({ 1: [6, 600] });
  shop.intercept = () => false;
  await Promise.all([connected, rig.comesTo({ 1: [7, 700] })]);
});

test('a history comes in under a rate limit that allows fewer requests than a page takes', async () => {
  const [rig, shop] = [await shopFleet(), await wooShop()];
  for (let id = 1; id <= 12; id++) shop.order(id, refunded(id));
  let asked = 0;
  shop.intercept = (url, response) =>
    url.pathname.endsWith('/refunds') && ++asked % 8 === 0 && response.writeHead(429).end();
  await Promise.all([rig.connectWoo(shop), rig.comesTo({ 1: [12, 1200] })]);
});

test('what was deleted while the shop was disconnected goes, and a product that is restored comes back', async () => {
  const [{ connectWoo, comesTo, client, deliver, redis, keys }, shop] = [await shopFleet(), await wooShop()];
  for (const id of [1, 2]) {
    shop.product(id);
    shop.order(id, { line_items: [line(id, 1, '1.00')] });
  }
  await connectWoo(shop);
  await comesTo({ 1: [1, 100], 2: [1, 100] });
  await client.shops.disconnect('s');
  const left = await redis.hgetall((await keys()).find((key) => key.endsWith(':shop')));
  expect(JSON.stringify(left)).not.toMatch(/ck_|cs_|hook-secret/);
  shop.orders.delete(1);
  shop.products.delete(2);
  await connectWoo(shop);
  await comesTo({ 2: [1, 100] });
  await comesTo({}, {});

  shop.product(2);
  await deliver('product.updated', { id: 2 });
  await comesTo({ 2: [1, 100] }, {});
});

test('a purge ends a read that is under way', async () => {
  const [rig, shop] = [await shopFleet(), await wooShop()];
  await rig.connectWoo(shop);
  await rig.drained();
  shop.order(1, { line_items: [line(1, 2, '2.00')] });
  let isPurged = false;
  shop.intercept = async () => {
    await rig.drained();
    isPurged = await rig.client.purge('s');
  };
  await rig.deliver('order.created', { id: 1 });
  await until(async () => isPurged && !(await rig.keys()).some((key) => key.includes('shop')));
  await rig.drained();
  expect(await rig.client.sellers()).toEqual([]);
});

test('orders that WooCommerce leaves out of a page end no list', async () => {
  const [rig, shop] = [await shopFleet(), await wooShop()];
  const isBroken = (id) => id === 50 || id === 100 || (id > 180 && id <= 300);
  for (let id = 1; id <= 400; id++)
    shop.order(id, { line_items: [line(1, 1, '1.00')], isBroken: isBroken(id) });
  await rig.connectWoo(shop);
  await rig.comesTo({ 1: [278, 27_800] });
});

test('an order carries its country and channel, and the shop is asked for nothing else of the buyer', async () => {
  const [{ connectWoo, client }, shop] = [await shopFleet(), await wooShop()];
  const line_items = [line(1, 1, '1.00')];
  shop.order(1, { line_items });
  shop.order(2, { line_items, shipping: { country: 'FR' }, created_via: 'x'.repeat(65) });
  await connectWoo(shop);
  await expect
    .poll(async () => [(await client.order('s', 1))?.attributes, (await client.order('s', 2))?.attributes])
    .toEqual([{ channel: 'checkout', country: 'DE' }, { country: 'FR' }]);
  const asked = new Set(
    shop.requests.flatMap(({ searchParams }) => searchParams.get('_fields')?.split(',') ?? []),
  );
  expect([...asked].filter((field) => /billing|shipping|customer/.test(field))).toEqual([
    'billing.country',
    'shipping.country',
  ]);
});

test('a reread is spread over SHOP_REREAD, reaches orders of any age, and skips closed days', async () => {
  const [rig, shop] = [await shopFleet(), await wooShop()];
  const { client, context, comesTo, redis, store } = rig;
  await redis.set(fleetKeys(store.keyspace).retention, 3650 * 86_400_000);
  const placed = (year) => ({
    date_created_gmt: `${year}-07-01T12:00:00`,
    date_modified_gmt: `${year}-07-01T12:00:00`,
  });
  const recent = new Date().getFullYear() - 2;
  shop.order(1, { line_items: [line(1, 1, '1.00')], ...placed(recent) });
  shop.order(2, { line_items: [line(2, 1, '1.00')], ...placed(2001) });
  await rig.connectWoo(shop);
  await comesTo({ 1: [1, 100] });
  const { last, stepped } = progressOf(await readFields(store, 's'));
  context.config.SHOP_POLL = 30 * 86_400_000;
  await rig.reader.stop();
  rig.startReader();
  await expect
    .poll(async () => Number(await redis.zscore(shopsKey(store), 's')))
    .toBe(stepped[0] + 86_400_000 / last.steps);

  shop.order(1, { line_items: [line(1, 5, '1.00')] }, { undated: true });
  context.config.SHOP_REREAD = 1000;
  rig.startReader();
  await comesTo({ 1: [5, 100] });
  expect((await client.shops.get('s')).skipped.sealed).toBe(1);
  expect(await store.queue('purchase').getFailedCount()).toBe(0);
});

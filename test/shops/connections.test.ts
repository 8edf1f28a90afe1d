import { once } from 'node:events';
import { request } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { createClient } from '../../shared/client/index.js';
import { storeOptions } from '../../shared/runtime/process/config.js';
import { shopsPart } from '../../shared/shops/backup.js';
import { writeConnection } from '../../shared/shops/connect.js';
import { change, readFields, set } from '../../shared/shops/connection.js';
import { dueTimes } from '../../shared/shops/reader/poll-and-reread.js';
import { shopSettings } from '../../shared/shops/schemas.js';
import { TARGETS } from '../support/fleet.js';
import { until } from '../support/until.js';
import { bearer, CREDENTIALS, fragileSite } from '../workers/web/site.js';
import { delivery } from './delivery.js';
import { shopSite, wooShop } from './rig.js';
import { item, order, product } from './shopify-bodies.js';
import { KEYS, line } from './stand-in.js';

const SALE = order(1, [item(1, 1, '9.00')]);
const sale = (more = {}) => delivery('shopify', 'orders/create', SALE, more);
const SHOPIFY = { platform: 'shopify', secret: KEYS.secret };

/** Announces a body and sends none of it. */
function stalled(origin, { url, headers }, bytes) {
  const call = request(origin + url, { method: 'POST', headers: { ...headers, 'content-length': bytes } });
  call.on('error', () => {}).flushHeaders();
  onTestFinished(() => void call.destroy());
  return once(call, 'response').then(
    ([response]) => response.statusCode,
    () => {},
  );
}

test('a connection is made, shown and ended over HTTP, and no answer has a secret', async () => {
  const [{ app, put, get, client }, shop] = [await shopSite(), await wooShop()];
  const [path, settings] = ['/v1/sellers/s/shop', { platform: 'woocommerce', url: `${shop.url}/`, ...KEYS }];
  const answers = [];
  async function expectPut(body, status, message) {
    answers.push(await put(path, body));
    expect([answers.at(-1).statusCode, answers.at(-1).body]).toEqual([
      status,
      expect.stringContaining(message),
    ]);
  }
  await expectPut(settings, 409, 'no time zone');
  await client.setSeller('s', { timeZone: 'UTC', currency: 'USD' });
  await expectPut(settings, 409, 'sells in EUR');
  await client.setSeller('s', { currency: null });
  await expectPut({ ...settings, platform: 'other' }, 400, 'platform: must be shopify or woocommerce');
  await expectPut({ ...settings, keySecret: undefined }, 400, 'keySecret: is required');
  await expectPut({ ...settings, url: 'shop' }, 400, 'url: must be');
  await expectPut({ ...settings, url: shop.url.replace('//', '//me:cs_x@') }, 400, 'no password');
  await expectPut({ ...settings, key: 'ck_other' }, 400, 'key: the shop answered 401');
  expect((await get(path)).statusCode).toBe(404);
  await expectPut(settings, 200, `"url":"${shop.url}"`);
  answers.push(await get(path), await get('/v1/shops'), await get('/metrics'));
  expect(answers.at(-2).json().items).toMatchObject([
    { sellerId: 's', platform: 'woocommerce', lastDeliveryAt: null },
  ]);
  expect(answers.map(({ body }) => body).join()).not.toMatch(/ck_|cs_|hook-secret/);

  for (const status of [204, 404])
    expect((await app.inject({ method: 'DELETE', url: path })).statusCode).toBe(status);
  expect(await client.shops.list()).toEqual([]);
});

test("the signature is the only credential, and opens only its own seller's hook", async () => {
  const { app, connectShopify, client, comesTo, link, get } = await shopSite(CREDENTIALS);
  await connectShopify('a/b %');
  await connectShopify('other', { secret: 'another' });
  const good = sale({ sellerId: 'a/b %' });
  const ping = { method: 'POST', url: '/hooks/woocommerce/s', payload: 'webhook_id=3' };
  const form = { 'content-type': 'application/x-www-form-urlencoded' };
  const refused = [
    sale({ sellerId: 'other' }),
    sale({ sellerId: 'unknown' }),
    sale({ sellerId: 'x'.repeat(300) }),
    { ...good, payload: `${good.payload} ` },
    { ...good, headers: { ...bearer(CREDENTIALS.API_KEY), 'content-type': 'application/json' } },
    delivery('woocommerce', 'order.created', SALE, { sellerId: 'a/b %' }),
    { ...ping, headers: form, payload: 'webhook_id=3&x' },
  ];
  for (const each of refused) expect((await app.inject(each)).statusCode, each.url).toBe(401);
  expect((await client.shops.list()).map(({ lastDeliveryAt }) => lastDeliveryAt)).toEqual([null, null]);
  expect(await client.sellers()).toEqual(['a/b %', 'other']);

  const proxied = {
    ...good,
    headers: { ...good.headers, host: 'tally.example', 'x-forwarded-proto': 'https' },
  };
  const useless = delivery('shopify', 'constructor', 'anything', { sellerId: 'a/b %' });
  for (const each of [proxied, useless, { ...ping, headers: form }])
    expect((await app.inject(each)).statusCode).toBe(200);
  await comesTo({ 1: [1, 900] }, {}, 'a/b %');
  expect((await get('/v1/shops', bearer((await link('other')).token))).statusCode).toBe(403);
});

test('a body over 5 MB is refused unread, and stalled deliveries leave /v1/events its room', async () => {
  const { origin, connectShopify, post } = await shopSite();
  await connectShopify();
  expect(await stalled(origin, sale(), 5 * 2 ** 20 + 1)).toBe(413);
  for (let bytes = 5 * 2 ** 20; bytes > 2 ** 16; bytes >>= 1)
    expect(await Promise.race(Array.from({ length: 9 }, () => stalled(origin, sale(), bytes)))).toBe(429);
  const event = { type: 'delist', sellerId: 's', productId: 'p', note: 'x'.repeat(2 ** 20) };
  expect((await post(event)).statusCode).toBe(202);
});

test('a delivery gets 503 while Redis is away, and is not told where that is', async () => {
  const { app, client, server } = await fragileSite();
  await client.setTimeZone('s', 'UTC');
  await client.shops.connect('s', SHOPIFY);
  await server.stop();
  const answer = await app.inject(sale());
  expect([answer.statusCode, answer.json().message]).toEqual([503, 'Try again shortly']);
});

test('new secrets keep what is known of the shop, and other ids are refused once it has delivered', async () => {
  const { app, connectShopify, deliver, comesTo } = await shopSite();
  await connectShopify();
  await deliver('orders/create', SALE);
  await comesTo({ 1: [1, 900] }, {});
  await expect(connectShopify('s', { ids: 'export' })).rejects.toThrow('would count again');
  await connectShopify('s', { secret: 'new' });
  expect((await app.inject(sale())).statusCode).toBe(401);
  await deliver('products/delete', { id: 10 }, { secret: 'new' });
  await comesTo({}, {});
});

test.for(TARGETS)('a purge ends a connection, on %s', async (target) => {
  const { app, client, connectShopify, deliver, drained, keys } = await shopSite({}, { target });
  await connectShopify();
  await deliver('products/update', product(10, [1]));
  await drained();
  await client.purge('s');
  expect((await app.inject(sale())).statusCode).toBe(401);
  expect(await client.shops.list()).toEqual([]);
  expect((await keys()).filter((key) => /:shop(:products)?$/.test(key))).toEqual([]);
});

test('a restored connection has no secrets, and goes on where it was once it gets them', async () => {
  const [from, to, shop] = [await shopSite(), await shopSite(), await wooShop()];
  shop.order(1, { line_items: [line(1, 1, '1.00')] });
  await Promise.all([from.connectShopify(), from.connectWoo(shop, 'w')]);
  await from.deliver('products/delete', { id: 10 });
  const { exported, derived } = shopsPart.keys;
  const keys = (await from.keys()).filter((key) => key.includes('shop'));
  expect(keys.length).toBeGreaterThan(4);
  expect(keys.filter((key) => !exported.test(key) && !derived.test(key))).toEqual([]);
  const entries = [];
  await shopsPart.read(from.store, async (entry) => void entries.push(entry), {});
  const text = JSON.stringify(entries);
  expect(text).not.toMatch(/ck_|cs_|hook-secret/);

  for (const sellerId of ['s', 'w']) await to.client.setTimeZone(sellerId, 'UTC');
  const restore = () =>
    shopsPart.write(to.store, shopsPart.entry.array().parse(JSON.parse(text)), { exportId: 'e' });
  await restore();
  const before = await from.client.shops.list();
  expect(await to.client.shops.list()).toEqual(before.map((each) => ({ ...each, state: 'needs-secrets' })));
  expect((await to.app.inject(sale())).statusCode).toBe(401);

  await Promise.all([to.connectShopify(), to.connectWoo(shop, 'w')]);
  await restore();
  await to.deliver('orders/create', SALE);
  await to.drained();
  expect([await to.figures(), await to.figures({})]).toEqual([{ 1: [1, 900] }, {}]);
  await until(() => to.client.order('w', 1));
});

test('a shop is waiting until it is read, and stale once its reader is late; a link sees the state and no error', async () => {
  const [rig, shop] = [await shopSite(CREDENTIALS), await wooShop()];
  const { client, store, get, link } = rig;
  const states = async () => (await client.shops.list()).map(({ state }) => state);
  await rig.reader.stop();
  await rig.connectShopify('delivers');
  await client.setTimeZone('s', 'UTC');
  await client.shops.connect('s', { platform: 'woocommerce', url: shop.url, ...KEYS });
  expect(await states()).toEqual(['waiting', 'waiting']);
  const reader = rig.startReader();
  await rig.deliver('orders/create', SALE, { sellerId: 'delivers' });
  await expect.poll(states).toEqual(['ok', 'ok']);
  await shop.stop();
  await rig.deliver('order.updated', { id: 1 });
  await expect.poll(states).toEqual(['ok', 'failing']);
  await reader.stop();
  await change(store, 's', [set({ dueAt: Date.now() - 61_000 })]);
  expect(await states()).toEqual(['ok', 'stale']);

  const headers = bearer((await link('s')).token);
  expect((await get('/v1/sellers/s/intake', headers)).json()).toEqual({ shop: 'stale', source: null });
  expect((await get('/v1/sellers/s/shop', headers)).json()).toMatchObject({
    state: 'stale',
    lastError: null,
  });
  expect((await get('/v1/source', headers)).statusCode).toBe(403);
});

test("secrets are stored encrypted, also those of format 1, and another key's are not used", async () => {
  const [rig, shop] = [await shopSite(), await wooShop()];
  const { client, store, context, app } = rig;
  const stored = async () => JSON.stringify(await Promise.all(['s', 'w'].map((id) => readFields(store, id))));
  await Promise.all([rig.connectShopify(), rig.connectWoo(shop, 'w')]);
  expect(await stored()).not.toMatch(/ck_|cs_|hook-secret/);
  const keyless = createClient(storeOptions(context.config));
  onTestFinished(() => keyless.close());
  await expect(keyless.shops.connect('s', SHOPIFY)).rejects.toThrow('SECRET_KEY');

  let { reader } = rig;
  async function restartWith(key) {
    await reader.stop();
    context.config.SECRET_KEY = key;
    reader = rig.startReader();
  }
  const { SECRET_KEY } = context.config;
  await restartWith(undefined);
  await expect
    .poll(async () => (await keyless.shops.list()).map(({ state }) => state))
    .toEqual(['needs-secrets', 'needs-secrets']);
  await change(store, 's', [set({ secrets: JSON.stringify({ secret: KEYS.secret }) })]);
  expect((await app.inject(sale())).statusCode).toBe(200);
  await restartWith(SECRET_KEY);
  await expect.poll(stored).not.toMatch(/hook-secret/);
  await expect.poll(async () => (await keyless.shops.list()).map(({ state }) => state)).toEqual(['ok', 'ok']);
  expect((await app.inject(sale())).statusCode).toBe(200);

  const other = createClient({ ...storeOptions(context.config), secretKey: 'x'.repeat(32) });
  onTestFinished(() => other.close());
  expect([(await other.shops.get('s')).state, (await client.shops.get('s')).state]).toEqual([
    'needs-secrets',
    'ok',
  ]);
});

test('a Shopify shop stays the same shop when its address is dropped, and another address is another', async () => {
  const { store, client, context, reader } = await shopSite();
  await reader.stop();
  await client.setTimeZone('s', 'UTC');
  async function clockAfter(url) {
    const settings = shopSettings.parse({ ...SHOPIFY, ...(url && { url, key: 'k', keySecret: 'k' }) });
    await writeConnection(store, 's', settings, Date.now(), context.config.SECRET_KEY);
    const { clock } = await readFields(store, 's');
    await change(store, 's', [set({ clock: 1 })]);
    return clock;
  }
  const clocks = [];
  for (const url of ['', 'https://a.invalid', '', 'https://a.invalid', '', 'https://b.invalid'])
    clocks.push(await clockAfter(url));
  expect(clocks).toEqual([undefined, '1', '1', '1', '1', undefined]);
});

test('a reread that outgrows the last one is paced no longer', () => {
  const dueAt = (steps) =>
    dueTimes({
      context: { config: { SHOP_REREAD: 4000 } },
      progress: { last: { steps: 4 }, reread: { steps, isPaced: true }, stepped: [100, 110] },
      backlogUntil: 0,
    }).reread;
  expect([3, 4].map(dueAt)).toEqual([1100, 120]);
});

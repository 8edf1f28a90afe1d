import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { readStored } from '../../shared/rankings/read/order.js';
import { change, progressOf, readFields, set } from '../../shared/shops/connection.js';
import { ShopifyApi } from '../../shared/shops/shopify/api.js';
import { TARGETS } from '../support/fleet.js';
import { until } from '../support/until.js';
import { CREDENTIALS } from '../workers/web/site.js';
import { shopFleet } from './rig.js';
import { at, item, order, product, refund } from './shopify-bodies.js';
import { APP, shopifyStandIn } from './shopify-stand-in.js';
import { BUYER, KEYS } from './stand-in.js';

const DAY = 86_400_000;
const iso = (ms) => `${new Date(ms).toISOString().slice(0, 19)}Z`;
const placed = (daysAgo) => {
  const time = iso(Date.now() - daysAgo * DAY);
  return { created_at: time, processed_at: time, updated_at: time };
};
const range = (length, from = 1) => Array.from({ length }, (_, n) => from + n);

async function standIn(settings = {}) {
  const shop = await shopifyStandIn(settings);
  onTestFinished(shop.stop);
  const add = (...bodies) => {
    for (const body of bodies) (body.variants ? shop.products : shop.orders).set(body.id, body);
  };
  return Object.assign(shop, { add });
}

async function readingSite(settings = {}, options = {}) {
  const site = await shopFleet({ ...CREDENTIALS, PUBLIC_URL: 'https://tally.example', ...settings }, options);
  const { client, store, drained } = site;
  const rereadAt = async (sellerId) => progressOf(await readFields(store, sellerId)).rereadAt ?? 0;
  return {
    ...site,
    /** Connects, and waits until the history is counted. */
    async connect(shop, sellerId = 's', more = {}) {
      await client.setSeller(sellerId, { timeZone: 'UTC' });
      await client.shops.connect(sellerId, { platform: 'shopify', url: shop.url, ...APP, ...more });
      await site.wake();
      await until(() => rereadAt(sellerId));
      await drained();
    },
    async reread(sellerId = 's') {
      await drained();
      const since = Date.now();
      await client.send([{ type: 'shop.read', sellerId }]);
      await until(async () => (await rereadAt(sellerId)) >= since);
      await drained();
    },
  };
}

test('the stand-in refuses a query that the published schema does not allow', async () => {
  const shop = await standIn();
  const api = new ShopifyApi({ url: shop.url, ...APP }, { timeoutMs: 20_000 });
  await expect(api.query('it', '{ shop { timeZone } }')).rejects.toThrow('with an error');
  expect(shop.log.at(-1)).toContain('Cannot query field "timeZone" on type "Shop"');
});

test.for(TARGETS)(
  'the history and the catalogue are read whole, within the limit on cost, on %s',
  async (target) => {
    const [{ connect, figures, client, store, logs }, shop] = [
      await readingSite({}, { target }),
      await standIn(),
    ];
    const many = range(120, 100);
    const lines = many.map((id) => item(id, 2, '1.00', { product_id: 20 }));
    const halfBack = {
      id: 9,
      refund_line_items: many.flatMap((id) => refund(9, id, 1, '1.00').refund_line_items),
    };
    shop.add(
      product(10, [1], { image: { src: 'https://img.example/1.png' } }),
      product(20, range(260, 100), { title: 'Socks' }),
      product(30, [3], { status: 'archived' }),
      order(1, [item(1, 1, '102.00', { tax: '17.00' })], {
        taxes_included: true,
        source_name: 'pos',
        billing_address: { country_code: 'AT', name: BUYER },
      }),
      order(2, lines, { refunds: [halfBack] }),
      order('19007199254740993', [item(3, 2, '48.00', { discount: '19.20' })], {
        refunds: [refund(1, 3, 1, '38.40')],
      }),
      order(4, [item(1, 9, '1.00')], { test: true }),
      order(5, [item(1, 9, '1.00')], { financial_status: 'voided' }),
      order(6, [item(1, 9, '1.00')], { cancelled_at: at(1) }),
      order(7, [item(7, 1, '25.00', { gift_card: true })]),
      order(8, [item(1, 9, '1.00')], { currency: 'USD' }),
      ...range(30, 50).map((id) => order(id, [item(1, 1, '1.00')])),
    );
    await connect(shop);

    const listed = { 1: [31, 11_500], ...Object.fromEntries(many.map((id) => [id, [1, 100]])) };
    expect([await figures({}), await figures()]).toEqual([listed, { ...listed, 3: [1, 3840] }]);
    expect(await client.order('s', '19007199254740993')).not.toBeNull();
    expect((await readStored(store, 's', 'order', '1')).purchase.attributes).toEqual({
      channel: 'pos',
      country: 'AT',
    });
    expect(await client.product('s', 1)).toMatchObject({
      name: 'Shirt - Size 1',
      parentId: '10',
      categories: ['Apparel'],
      url: 'https://tea.example/products/10',
      imageUrl: 'https://img.example/1.png',
    });
    expect(await client.product('s', 359)).toMatchObject({ name: 'Socks - Size 359' });
    expect(await client.seller('s')).toMatchObject({ currency: 'EUR' });
    const state = await client.shops.get('s');
    expect(state).toMatchObject({ state: 'ok', notice: null, unreadable: 1 });
    expect(new Set(shop.log)).toEqual(new Set(['token', 'MAX_COST_EXCEEDED']));
    expect(JSON.stringify([state, logs])).not.toMatch(/app-secret|shpat_/);
  },
);

test('a list goes on past the end of a cursor, though many orders share a second', async () => {
  const { connect, figures } = await readingSite();
  const shop = await standIn({ mostPaged: 1100, weigh: Math.log1p });
  shop.add(
    ...range(1250).map((id) => order(id, [item(1, 1, '1.00')], { updated_at: at(Math.floor(id / 130)) })),
  );
  await connect(shop);
  expect(await figures()).toEqual({ 1: [1250, 125_000] });
  expect(shop.log.join()).not.toContain('pagination');
});

test('a token is kept until it expires or is revoked, and a query waits for its points', async () => {
  const shop = await standIn({ restoreRate: 5000 });
  const open = () => new ShopifyApi({ url: shop.url, ...APP }, { timeoutMs: 20_000 });
  const ask = (api) =>
    api.query('it', '{ orders(first: 250) { nodes { id refunds { id } billingAddress { id } } } }');
  const api = open();
  for (const _ of range(4)) await ask(api);
  expect(shop.log.filter((entry) => entry !== 'THROTTLED')).toEqual(['token']);

  // Another user of the app has emptied the bucket.
  shop.restoreRate = 700;
  await ask(open());
  shop.log = [];
  await ask(open());
  expect(shop.log.slice(0, 2)).toEqual(['token', 'THROTTLED']);
  expect(shop.log.length).toBeLessThan(4);

  Object.assign(shop, { log: [], tokens: new Set(), tokenSeconds: 1, restoreRate: 1e9 });
  for (const _ of range(2)) await ask(api);
  expect(shop.log).toEqual(['401', 'token', 'token']);
});

test('connect names a wrong secret or a missing scope, and a shop that fails is not called ok', async () => {
  const [{ connect, client, comesTo }, shop] = [await readingSite({ SHOP_POLL: 100 }), await standIn()];
  await expect(connect(shop, 's', { keySecret: 'other' })).rejects.toThrow(/key.*client id and secret/);
  shop.scopes = ['write_orders'];
  await expect(connect(shop)).rejects.toThrow('needs the scope read_products');
  shop.scopes.push('read_products');
  await connect(shop);

  const partial = {
    data: { items: { nodes: [] } },
    errors: [{ extensions: { code: 'INTERNAL_SERVER_ERROR' } }],
  };
  for (const [status, body, message] of [
    [402, '{}', '402'],
    [200, '<html>', "not as Shopify's API does"],
    [200, JSON.stringify(partial), 'INTERNAL_SERVER_ERROR'],
  ]) {
    shop.intercept = (_body, response) => response.writeHead(status).end(body);
    await expect
      .poll(() => client.shops.get('s'))
      .toMatchObject({ state: 'failing', lastError: { message: expect.stringContaining(message) } });
  }
  Object.assign(shop, { intercept: () => false, hidesAddresses: true });
  shop.add(order(1, [item(1, 1, '1.00')], placed(0)));
  await comesTo({ 1: [1, 100] });
  await expect.poll(() => client.shops.get('s')).toMatchObject({ state: 'ok' });
});

test('webhooks are registered once, again when removed, and their deliveries are taken', async () => {
  const [{ connect, reread, deliver, comesTo, client }, shop] = [await readingSite(), await standIn()];
  await connect(shop, 'a b');
  const all = [...shop.webhooks];
  expect(all).toHaveLength(7);
  expect(new Set(all.map(({ uri }) => uri))).toEqual(new Set(['https://tally.example/hooks/shopify/a%20b']));
  shop.webhooks.splice(1, 2);
  await reread('a b');
  expect(new Set(shop.webhooks)).toEqual(new Set(all));
  expect(await client.shops.get('a b')).toMatchObject({ notice: null });

  const signed = { sellerId: 'a b', secret: APP.keySecret };
  shop.add(product(10, [1]), order(1, [item(1, 1, '1.00')]));
  await deliver('orders/create', shop.orders.get(1), signed);
  await comesTo({ 1: [1, 100] }, {}, 'a b');
  shop.products.clear();
  await deliver('products/delete', { id: 10 }, signed);
  await comesTo({}, {}, 'a b');

  const plain = await readingSite({ PUBLIC_URL: 'http://tally.example' });
  await plain.connect(shop);
  expect(await plain.client.shops.get('s')).toMatchObject({
    state: 'ok',
    notice: expect.stringContaining('http:// is not supported'),
  });
});

test.for(['platform', 'export'])(
  'under the %s ids, only an order that could be seen is taken for deleted',
  async (ids) => {
    const [{ connect, reread, figures, client }, shop] = [await readingSite(), await standIn()];
    const units = async () => Object.values(await figures()).map(([units]) => units);
    shop.add(...[100, 100, 1, 1].map((age, n) => order(n + 1, [item(1, 10 ** n, '1.00')], placed(age))));
    await connect(shop, 's', { ids });
    const lines = [{ productId: ids === 'export' ? 'SKU-1' : 1, quantity: 10_000 }];
    const foreign = { type: 'purchase', sellerId: 's', orderId: 'till-1', lines, revision: Date.now() };
    await client.send([{ ...foreign, occurredAt: iso(Date.now()) }]);

    shop.scopes.pop();
    for (const id of [1, 3]) shop.orders.delete(id);
    if (ids === 'export') {
      shop.findsNames = false;
      await reread();
      expect(await units()).toEqual([11_111]);
      shop.findsNames = true;
    }
    await reread();
    expect(await units()).toEqual([11_011]);
    expect(await client.shops.get('s')).toMatchObject({
      state: 'ok',
      notice: expect.stringContaining('read_all_orders'),
    });

    shop.scopes.push('read_all_orders');
    await reread();
    expect([await units(), (await client.shops.get('s')).notice]).toEqual([[11_010], null]);
  },
);

test('products that were deleted unannounced are delisted, though their lines lose their ids', async () => {
  const [{ connect, reread, figures }, shop] = [await readingSite(), await standIn()];
  const lines = [item(1, 1, '1.00'), item(2, 1, '2.00'), item(3, 1, '3.00', { product_id: 20 })];
  const wrapping = item(4, 1, '4.00', { product_id: null, variant_id: null, name: 'Wrapping' });
  shop.add(product(10, [1]), product(20, [2, 3]), order(1, [...lines, wrapping]));
  await connect(shop);
  shop.products.delete(10);
  shop.add(product(20, [2]));
  Object.assign(lines[0], { product_id: null, variant_id: null });
  Object.assign(lines[2], { variant_id: null });
  await reread();
  const listed = { 2: [1, 200], 'custom:Wrapping': [1, 400] };
  expect(await figures({})).toEqual(listed);
  expect(await figures()).toEqual({ ...listed, 'custom:Item 1': [1, 100], 20: [1, 300] });
});

const money = (cents) => (cents / 100).toFixed(2);

const life = fc.record({
  taxesIncluded: fc.boolean(),
  changes: fc.array(
    fc.record({
      kind: fc.constantFrom('line', 'line', 'discount', 'refund', 'refund', 'refund', 'void', 'pay', 'pay'),
      n: fc.nat(3),
    }),
    { minLength: 1, maxLength: 5 },
  ),
  end: fc.constantFrom('none', 'none', 'none', 'none', 'cancel', 'delete'),
});

/** The deliveries of an order's life, and what it counts for in the end. That is kept in cents, apart from the bodies. */
function live(id, { taxesIncluded, changes, end }, age, timeOf) {
  const lines = [{ variant: 1 + (id % 4), sold: 3, left: 3, each: 1000 }];
  const [refunds, deliveries, dates] = [[], [], placed(age)];
  let status = 'pending';
  const tax = taxesIncluded ? 70 : 0;
  const announce = (topic, more = {}) => {
    const items = lines.map(({ variant, sold, each }, n) =>
      item(variant, sold, money(1000 + tax), {
        id: 900 + n,
        tax: money(70 * sold),
        discount: each < 1000 && money(sold * (1000 - each)),
      }),
    );
    const state = { financial_status: status, taxes_included: taxesIncluded, refunds: [...refunds] };
    deliveries.push([
      topic,
      order(id, items, { ...dates, ...state, updated_at: timeOf(deliveries.length), ...more }),
    ]);
  };
  announce('orders/create');
  for (const { kind, n } of changes) {
    const line = lines[n % lines.length];
    if (kind === 'line') lines.push({ variant: 1 + n, sold: 2, left: 2, each: 1000 });
    if (kind === 'discount' && line.left === line.sold) line.each -= 110;
    if (kind === 'refund' && line.left > 0) {
      line.left--;
      refunds.push(refund(100 * id + refunds.length, n % lines.length, 1, money(line.each + tax), '0.70'));
    }
    if (kind === 'void' || kind === 'pay') status = kind === 'pay' ? 'paid' : n % 2 ? 'voided' : 'expired';
    announce('orders/updated');
  }
  if (end === 'cancel') announce('orders/cancelled', { cancelled_at: timeOf(deliveries.length) });
  if (end === 'delete') deliveries.push(['orders/delete', { id }]);
  const counts = end === 'none' && (status === 'paid' || status === 'pending');
  return { deliveries, lines: counts ? lines.filter(({ left }) => left > 0) : [] };
}

function recount(orders, prefix = '') {
  const figures = {};
  for (const { variant, left, each } of orders.flatMap(({ lines }) => lines)) {
    const [units, revenue] = figures[prefix + variant] ?? [0, 0];
    figures[prefix + variant] = [units + left, revenue + left * each];
  }
  return figures;
}

const happen = (shop, [topic, body]) =>
  topic === 'orders/delete' ? shop.orders.delete(body.id) : shop.add(body);

test('with a third of the deliveries dropped, the figures come to equal the orders', async () => {
  const site = await readingSite({ SHOP_POLL: 300, SHOP_REREAD: 1000 });
  const shop = await standIn({ scopes: ['read_orders', 'read_products'], weigh: Math.log1p });
  await site.connect(shop);
  const orders = fc
    .sample(life, { numRuns: 60, seed: 21 })
    .map((each, n) => live(n + 1, each, n / 2, () => iso(Date.now())));
  let sent = 0;
  for (const round of range(8, 0)) {
    for (const [topic, body] of orders.flatMap(({ deliveries }) => deliveries.slice(round, round + 1))) {
      happen(shop, [topic, Object.assign(body, { updated_at: iso(Date.now()) })]);
      if (++sent % 3 > 0) await site.deliver(topic, body, { secret: APP.keySecret });
    }
    await site.drained();
  }
  expect(sent).toBeGreaterThan(150);
  await site.comesTo(recount(orders));
  expect(await site.client.shops.get('s')).toMatchObject({ state: 'ok', lastError: null });
});

test('deliveries, reads and a CSV agree in any sequence, also for a shop that only delivered at first', async () => {
  const { connect, connectShopify, reread, deliver, drained, figures, client, store } = await readingSite();
  const story = fc.record({
    life,
    // In days. Shopify shows 60, of which the reader relies on 59.
    age: fc.constantFrom(1, 59.5, 59.5, 200),
    // For each change: when it happens, and how much later it is delivered, if at all. Reading begins at 3.
    steps: fc.array(fc.record({ after: fc.nat(2), delay: fc.option(fc.nat(4), { freq: 2 }) }), {
      minLength: 8,
      maxLength: 8,
    }),
    importedAt: fc.option(fc.nat(7), { freq: 2 }),
  });
  let runs = 0;

  async function check(ids, seesAll, skew, stories) {
    const [sellerId, start, shop] = [`s${runs++}`, Date.now() + skew, await standIn({ weigh: Math.log1p })];
    if (!seesAll) shop.scopes.pop();
    await connectShopify(sellerId, { ids });
    await change(store, sellerId, [set({ connectedAt: Date.now() - DAY })]);

    const moments = range(30).map(() => []);
    const orders = stories.map(({ life, age, steps, importedAt }, n) => {
      // What the reader cannot rely on seeing is known only if its last delivery comes, and names it.
      const isHidden = !seesAll && age > (life.end === 'delete' ? 59 : 60);
      const end = isHidden && ids === 'export' && life.end === 'delete' ? 'cancel' : life.end;
      const lived = live(n + 1, { ...life, end }, age, (step) => iso(start + 1000 * step));
      let moment = 0;
      for (const [step, [topic, body]] of lived.deliveries.entries()) {
        moment += steps[step].after;
        moments[moment].push(() => happen(shop, [topic, body]));
        const delay = steps[step].delay ?? (isHidden && step === lived.deliveries.length - 1 ? 0 : null);
        if (delay !== null) moments[moment + delay].push(() => deliver(topic, body, { sellerId }));
      }
      // As `import` states a row: at revision 0, before refunds, and cancelled if it was voided at the time.
      const [, { name, processed_at, line_items }] = lived.deliveries[0];
      const subject = { sellerId, orderId: name, occurredAt: processed_at };
      const lines = line_items.map(({ sku, quantity }) => ({
        productId: sku,
        quantity,
        amount: 1070 * quantity,
      }));
      const imported = [
        { type: 'purchase', ...subject, lines },
        { type: 'cancel', ...subject, revision: 0 },
      ];
      if (ids === 'export' && importedAt !== null && end !== 'delete')
        moments[importedAt].push(() => client.send(imported.slice(0, 1 + (n % 2))));
      return lived;
    });

    for (const [moment, actions] of moments.entries()) {
      if (moment === 3) await connect(shop, sellerId, { ids, secret: KEYS.secret });
      if (moment === 6) await client.send([{ type: 'shop.read', sellerId }]);
      for (const act of actions) await act();
    }
    await reread(sellerId);
    const expected = recount(orders, ids === 'export' ? 'SKU-' : '');
    await expect.poll(() => figures(undefined, sellerId), { timeout: 5000 }).toEqual(expected);

    // Once they agree, no delivery that comes again can disturb them, even with the shop out of reach.
    shop.intercept = (_body, response) => response.writeHead(503).end();
    const again = orders.flatMap(({ deliveries }) => deliveries);
    for (const [topic, body] of again.reverse()) await deliver(topic, body, { sellerId });
    await drained();
    expect(await figures(undefined, sellerId)).toEqual(expected);
    await client.shops.disconnect(sellerId);
  }
  // The shop's clock is an hour behind the reader's, or ahead of it.
  for (const skew of [-3_600_000, 3_600_000])
    for (const ids of ['platform', 'export'])
      for (const seesAll of [false, true]) {
        const agrees = fc.asyncProperty(fc.array(story, { minLength: 20, maxLength: 20 }), (stories) =>
          check(ids, seesAll, skew, stories),
        );
        await fc.assert(agrees, { seed: runs, numRuns: 1, unbiased: true, endOnFailure: true });
      }
  expect(await store.queue('purchase').getFailedCount()).toBe(0);
});

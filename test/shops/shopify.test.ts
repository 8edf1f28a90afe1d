import { expect, test } from 'vitest';
import { sellerKeys } from '../../shared/rankings/keys.js';
import { readStored } from '../../shared/rankings/read/order.js';
import { formatKey, formatOf } from '../../shared/runtime/redis/format.js';
import { change } from '../../shared/shops/connection.js';
import { TARGETS } from '../support/fleet.js';
import { delivery } from './delivery.js';
import { shopFleet, shopSite } from './rig.js';
import { at, item, order, product, refund } from './shopify-bodies.js';
import { BUYER, KEYS } from './stand-in.js';

const permutations = (all) =>
  all.length === 0
    ? [[]]
    : all.flatMap((first, n) => permutations(all.toSpliced(n, 1)).map((rest) => [first, ...rest]));

test.for(TARGETS)('lines count after discounts and refunds, and without tax, on %s', async (target) => {
  const { connectShopify, deliver, comesTo, client } = await shopFleet({}, { target });
  await connectShopify();
  const gross = { taxes_included: true };
  const custom = { product_id: null, variant_id: null };
  for (const body of [
    order(1, [item(1, 1, '102.00', { tax: '17.00' })], gross),
    order(2, [item(2, 1, '59.00', { discount: '1.77', tax: '5.00' })]),
    order(3, [item(3, 2, '48.00', { discount: '19.20' })], { refunds: [refund(1, 3, 1, '38.40', '3.00')] }),
    order(4, [item(4, 2, '12.00', { tax: '4.00' })], {
      ...gross,
      refunds: [refund(2, 4, 1, '12.00', '2.00')],
    }),
    order(5, [item(5, 1, '25.00', { gift_card: true }), item(6, 1, '2.00', { ...custom, name: 'Tip' })]),
    order(
      6,
      [item(7, 1, '3.00', { ...custom, name: 'Wrapping' }), item(8, 1, '1.10', { variant_id: null })],
      {
        refunds: [{ id: 3, refund_line_items: [] }],
      },
    ),
    order(7, [item(1, 50, '1.00')], { test: true }),
    JSON.stringify(order(8, [item(9, 1, '1.00')])).replace(
      /"(id|variant_id)":([89]),/g,
      '"$1":1900719925474099$2,',
    ),
  ])
    await deliver('orders/create', body);
  await comesTo({
    1: [1, 8500],
    2: [1, 5723],
    3: [1, 3840],
    4: [1, 1000],
    'custom:Wrapping': [1, 300],
    80: [1, 110],
    '19007199254740999': [1, 100],
  });
  expect(await client.order('s', '19007199254740998')).toMatchObject({ revision: Date.parse(at(1)) });
  await expect.poll(() => client.product('s', 3)).toMatchObject({ parentId: '30', name: 'Item 3' });
});

/** Gives each sequence of a story's deliveries to a seller of its own, the first one twice, and expects the same listed figures. */
async function inEverySequence(stories, settings = {}) {
  const { connectShopify, deliver, drained, figures } = await shopFleet();
  const cases = Object.entries(stories).flatMap(([name, [steps, expected, query = {}]]) =>
    permutations(steps).map((sequence) => ({ name, sequence, expected, query })),
  );
  await Promise.all(
    cases.map(async ({ sequence }, n) => {
      await connectShopify(`s${n}`, settings);
      for (const [topic, body] of [...sequence, sequence[0]])
        await deliver(topic, body, { sellerId: `s${n}` });
    }),
  );
  await drained();
  for (const [n, { name, sequence, expected, query }] of cases.entries())
    await expect
      .poll(() => figures(query, `s${n}`), { message: `${name}: ${sequence.map(([topic]) => topic)}` })
      .toEqual(expected);
}

const created = (lines, more = {}) => ['orders/create', order(1, lines, more)];
const updated = (minute, lines, more = {}) => [
  'orders/updated',
  order(1, lines, { updated_at: at(minute), ...more }),
];
const stated = (minute, id, variants, more = {}) => [
  'products/update',
  product(id, variants, { updated_at: at(minute), ...more }),
];
const deleted = (id) => ['products/delete', { id }];
const sold = [item(1, 3, '10.00'), item(2, 1, '5.00'), item(3, 1, '7.00')];
const one = sold.slice(0, 1);
const orphan = { ...one[0], product_id: null, variant_id: null };

/** A product of 150 variants, of which a delivery describes 100. */
function large(minute, more = {}) {
  const ids = Array.from({ length: 150 }, (_, n) => n + 1);
  const variant_gids = ids.map((id) => ({ admin_graphql_api_id: `gid://shopify/ProductVariant/${id}` }));
  return stated(minute, 10, ids.slice(0, 100), { variant_gids, ...more });
}
const lastOfLarge = created([item(150, 1, '1.00', { product_id: 10 })]);

test("the sequence of an order's deliveries, and repeats, change nothing", () => {
  const discounted = (discount) => [item(1, 3, '10.00', { discount })];
  return inEverySequence({
    'edited and refunded': [
      [created(one), updated(2, sold), updated(3, sold, { refunds: [refund(1, 1, 2, '20.00')] })],
      { 1: [1, 1000], 2: [1, 500], 3: [1, 700] },
    ],
    cancelled: [[created(sold), ['orders/cancelled', order(1, sold, { cancelled_at: at(1) })]], {}],
    deleted: [
      [
        ['orders/paid', order(1, sold)],
        ['orders/delete', { id: 1 }],
      ],
      {},
    ],
    'voided at once': [[created(one), updated(1, one, { financial_status: 'voided' })], {}],
    expired: [[created(one), updated(2, one, { financial_status: 'expired' })], {}],
    'paid after it expired': [
      [updated(2, one, { financial_status: 'expired' }), updated(3, one, { financial_status: 'paid' })],
      { 1: [3, 3000] },
    ],
    'discounted in the same second': [
      [created(one), updated(1, one), updated(1, discounted('3.00'))],
      { 1: [3, 2700] },
    ],
    'its discount raised in the same second': [
      [created(discounted('1.00')), updated(1, discounted('3.00'))],
      { 1: [3, 2700] },
    ],
    'its discount removed in the same second': [
      [created(discounted('1.00')), updated(1, one)],
      { 1: [3, 3000] },
    ],
  });
});

test('a listing follows its product, in any sequence', () =>
  inEverySequence({
    'one is deleted, and one loses its sold variant': [
      [created(sold), deleted(10), stated(1, 20, [2, 21]), stated(2, 20, [21])],
      { 3: [1, 700] },
    ],
    'only its statement ties it to the variant': [
      [created([{ ...one[0], product_id: null }]), stated(1, 10, [1]), deleted(10)],
      {},
    ],
    'its line loses its ids': [[created(one), deleted(10), updated(2, [orphan])], {}],
    'its line was never seen with them': [
      [stated(1, 10, [1]), deleted(10), updated(2, [{ ...orphan, name: 'Shirt - Size 1' }])],
      {},
    ],
    'its line loses its variant': [
      [created(one), stated(2, 10, [9]), updated(2, [{ ...one[0], variant_id: null }])],
      {},
    ],
    'unlisted still sells': [[created(one), stated(1, 10, [1], { status: 'unlisted' })], { 1: [3, 3000] }],
    'a large one is archived': [[lastOfLarge, large(1), large(2, { status: 'archived' })], {}],
    'a large one has its category': [[lastOfLarge, large(1)], { 150: [1, 100] }, { category: 'Apparel' }],
  }));

test("under the export's ids, a SKU is listed while any variant that has had it is on sale, in any sequence", () => {
  const listed = { 'SKU-1': [3, 3000] };
  const withSku = (sku, title = 'Default Title', id = 1) => ({ variants: [{ id, title, sku }] });
  const other = withSku('SKU-1', 'Default Title', 21);
  const copy = {
    ...other,
    status: 'draft',
    product_type: 'Copies',
    created_at: new Date(Date.now() + 3_600_000).toISOString(),
  };
  return inEverySequence(
    {
      'another takes over one SKU': [
        [
          created([...one, { ...sold[1], product_id: 10 }]),
          stated(1, 10, [1, 2]),
          stated(2, 20, [], other),
          deleted(10),
        ],
        listed,
      ],
      'a draft copy': [
        [created(one), stated(1, 10, [1]), stated(2, 20, [], copy)],
        listed,
        { category: 'Apparel' },
      ],
      'an old draft': [[created(one), stated(2, 20, [], { ...other, status: 'draft' }), deleted(20)], listed],
      'the later of two is archived': [
        [
          created(one),
          stated(1, 10, [1]),
          stated(2, 20, [], other),
          stated(3, 20, [], { ...other, status: 'archived' }),
        ],
        listed,
      ],
      'both go': [
        [created(one), stated(2, 20, [], other), stated(3, 10, [1], { status: 'draft' }), deleted(20)],
        {},
      ],
      'renamed, with no SKU': [
        [
          created([{ ...one[0], sku: '', name: 'Mug' }]),
          stated(1, 10, [], { ...withSku(''), title: 'Mug' }),
          stated(2, 10, [], { ...withSku(''), title: 'Cup' }),
        ],
        { Mug: [3, 3000] },
      ],
      'given another SKU': [[created(one), stated(1, 10, [1]), stated(2, 10, [], withSku('NEW'))], listed],
      'its variant is removed': [[created(one), stated(1, 10, [1, 2]), stated(2, 10, [2])], {}],
      'a large one is archived': [[lastOfLarge, large(2, { status: 'archived' })], {}],
    },
    { ids: 'export' },
  );
});

test('what format 1 knew of products goes on working', async () => {
  const { connectShopify, deliver, drained, figures, client, store } = await shopFleet();
  const known = (statedAt, variants, more = {}) => JSON.stringify({ statedAt, variants, ...more });
  const time = Date.parse(at(1));
  const sale = (sellerId, productIds) => ({
    type: 'purchase',
    sellerId,
    orderId: 1,
    lines: productIds.map((productId) => ({ productId, quantity: 1, amount: 1 })),
  });
  await Promise.all([connectShopify('s'), connectShopify('e', { ids: 'export' })]);
  await change(store, 's', [['HSET', 'shop:products', 10, known(0, { 1: 0 }, { deletedAt: time })]]);
  await change(store, 'e', [
    ['HSET', 'shop:products', 10, known(time, { Mug: time }), 20, known(time, { 'SKU-2': time, 'SKU-3': 0 })],
  ]);
  await client.send([sale('s', [1]), sale('e', ['Mug', 'SKU-2', 'SKU-3'])]);
  await client.send([{ type: 'relist', sellerId: 'e', productId: 'SKU-2', occurredAt: at(1) }]);
  await drained();

  await deliver(...updated(2, [orphan]));
  await deliver(...stated(2, 10, [], { title: 'Cup', variants: [{ id: 1 }] }), { sellerId: 'e' });
  await deliver(...deleted(20), { sellerId: 'e' });
  await drained();
  expect([await figures(), await figures({}), await figures({}, 'e')]).toEqual([
    { 'custom:Item 1': [3, 3000] },
    {},
    { Mug: [1, 1] },
  ]);
});

test("a product's details beat what orders imply, and its group has its title", async () => {
  const { connectShopify, deliver, drained, figures, client } = await shopFleet({}, { market: true });
  await connectShopify();
  const groups = async () => (await client.top('s', { group: 'parent' })).items;
  await deliver(...created([item(1, 1, '9.00', { title: 'Item' })], { processed_at: at(30) }));
  await expect.poll(groups).toMatchObject([{ productId: '10', name: 'Item', units: 1 }]);
  await deliver(...stated(1, 10, [1], { status: 'draft', image: { src: 'https://img.example/1.png' } }));
  await drained();
  expect(await figures({})).toEqual({});
  await deliver(...stated(2, 10, [1], { image: { src: 'javascript:1' } }));
  await expect.poll(groups).toMatchObject([{ productId: '10', name: 'Shirt', units: 1 }]);
  expect(await client.product('s', 1)).toMatchObject({
    name: 'Shirt - Size 1',
    parentId: '10',
    categories: ['Apparel'],
  });
});

test('an order carries its currency, country and channel, and nothing else of the buyer', async () => {
  const { deliver, drained, figures, client, store } = await shopFleet();
  await client.setSeller('s', { timeZone: 'UTC' });
  await client.shops.connect('s', { platform: 'shopify', secret: KEYS.secret });
  const [DE, AT] = ['DE', 'AT'].map((country_code) => ({ country_code, name: BUYER }));
  const cases = [
    [
      { shipping_address: DE, billing_address: AT, source_name: 'web' },
      { channel: 'web', country: 'DE' },
    ],
    [{ shipping_address: null, billing_address: AT, source_name: '' }, { country: 'AT' }],
    [{ shipping_address: BUYER, source_name: 'é'.repeat(33) }, {}],
  ];
  for (const [n, [more]] of cases.entries())
    await deliver('orders/create', order(n, [item(1, 1, '500')], { currency: 'JPY', ...more }));
  await drained();
  for (const [n, [, attributes]] of cases.entries())
    expect((await readStored(store, 's', 'order', `${n}`)).purchase.attributes ?? {}).toEqual(attributes);
  expect([await figures(), (await client.seller('s')).currency]).toEqual([{ 1: [3, 1500] }, 'JPY']);
});

test('during a migration a delivery is queued, unless it needs the stored order', async () => {
  const { connectShopify, deliver, app, store } = await shopFleet({}, { idle: true });
  await connectShopify();
  await store.redis.set(formatKey(store), `${formatOf(store)} migrating`);
  await deliver(...created(one));
  expect((await app.inject(delivery('shopify', ...updated(2, [orphan])))).statusCode).toBe(503);
  expect(await store.queue('purchase').getWaitingCount()).toBe(1);
});

test('a test notification changes nothing', async () => {
  const { connectShopify, deliver, drained, figures, client } = await shopFleet();
  await connectShopify();
  const sample = { headers: { 'x-shopify-test': 'true' } };
  for (const [topic, body] of [
    stated(1, 10, [1], { status: 'draft' }),
    deleted(10),
    ['orders/delete', { id: 1 }],
  ])
    await deliver(topic, body, sample);
  await deliver(...created(one));
  await drained();
  expect(await figures({})).toEqual({ 1: [3, 3000] });
  expect(await client.product('s', 1)).toMatchObject({ name: 'Item 1' });
});

test('a shop is failing from a refused or unreadable delivery until a good one', async () => {
  const { connectShopify, deliver, client, app, logs } = await shopFleet();
  await connectShopify();
  const state = async () => (await client.shops.get('s')).state;
  await deliver(...created(one));
  for (let n = 0; n < 9; n++)
    expect((await app.inject(delivery('shopify', ...created(one), { secret: 'other' }))).statusCode).toBe(
      401,
    );
  expect(await client.shops.get('s')).toMatchObject({
    state: 'failing',
    refused: { count: 9, at: expect.any(String) },
  });
  expect(JSON.stringify(logs)).toContain("not signed with the shop's secret");
  await deliver(...created(one));
  expect(await state()).toBe('ok');
  await deliver('orders/create', '{');
  expect(await state()).toBe('failing');
  await deliver(...created(one));
  expect(await state()).toBe('ok');
});

test('an order on a closed or sealed day is skipped and counted, and fails no job', async () => {
  const { connectShopify, deliver, drained, figures, client, store } = await shopFleet();
  const day = Math.floor(Date.parse(at(0)) / 86_400_000);
  for (const [sellerId, gaps, isKnownTaken] of [
    ['sealed', { sealed: [day] }, true],
    ['closed', { closedBefore: day + 1 }, false],
  ]) {
    await connectShopify(sellerId);
    await deliver(...created(one), { sellerId });
    await drained();
    await store.redis.hset(sellerKeys(store.keyspace, sellerId).meta, 'gaps', JSON.stringify(gaps));
    const refunds = [refund(1, 1, 1, '10.00')];
    await deliver('orders/updated', order(2, one, { refunds, cancelled_at: at(5) }), { sellerId });
    await deliver(...updated(5, one, { refunds }), { sellerId });
    await drained();
    expect(await figures({}, sellerId)).toEqual({ 1: isKnownTaken ? [2, 2000] : [3, 3000] });
    expect(await client.shops.get(sellerId)).toMatchObject({
      state: 'ok',
      skipped: { sealed: isKnownTaken ? 1 : 2 },
    });
  }
  expect(await store.queue('purchase').getFailedCount()).toBe(0);
});

test('what cannot be read becomes a failed job with nothing of the buyer, and counts once fixed', async () => {
  const { connectShopify, deliver, failedJobs, comesTo, client, logs } = await shopFleet();
  await connectShopify();
  const bodies = [
    ['orders/create', order(1, [item(1, 1, '9.00')], { currency: 'USD' })],
    ['orders/create', order(2, [item(1, 1, 'free', { sku: { email: BUYER } })], { name: [BUYER] })],
    ['orders/create', `{"email":"${BUYER}"`],
    ['orders/delete', order(1, [item(1, 1, '9.00')])],
    ['products/delete', product(10, [1])],
    ['products/update', order(1, [item(1, 1, '9.00')])],
  ];
  for (const [n, [topic, body]] of bodies.entries()) {
    await deliver(topic, body);
    await failedJobs(n + 1);
  }
  const jobs = await failedJobs(bodies.length);
  const find = (reason) => jobs.find(({ failedReason }) => reason.test(failedReason));
  expect(find(/price: must be a decimal amount/).data.fields).toMatchObject({
    id: 2,
    line_items: [{ price: 'free' }],
  });
  expect(find(/not JSON/).data).toMatchObject({
    topic: 'orders/create',
    size: 28,
    sha256: expect.stringMatching(/^\w{64}$/),
  });
  expect([find(/line_items: must be absent/), find(/variants: must be absent/)]).not.toContain(undefined);
  const shop = await client.shops.get('s');
  expect(shop.state).toBe('failing');
  expect(JSON.stringify([jobs, shop, logs])).not.toContain('buyer');

  await client.setSeller('s', { currency: 'USD' });
  await find(/currency: is USD, but the seller's is EUR/).retry();
  await comesTo({ 1: [1, 900] });
});

test('shop/redact tells the operator and purges nothing', async () => {
  const { connectShopify, deliver, comesTo, client, get } = await shopSite();
  await connectShopify();
  await deliver('shop/redact', { shop_id: 1, shop_domain: 'tea.example' });
  await deliver('customers/redact', { customer: { email: BUYER } });
  await deliver('orders/create', order(1, [item(1, 1, '9.00')]));
  await comesTo({ 1: [1, 900] });
  expect(await client.shops.get('s')).toMatchObject({
    state: 'erase-asked',
    lastError: { message: expect.stringContaining('purge') },
  });
  expect((await get('/metrics')).body).toContain(
    'ordertally_shop_state{seller="s",platform="shopify",state="erase-asked"} 1',
  );
});

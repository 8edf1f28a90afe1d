import { expect, test } from 'vitest';
import { sweep } from '../../shared/rankings/sellers/retention.js';
import { TARGETS } from '../support/fleet.js';
import { shopSite } from './rig.js';
import { at, item, order, product, refund } from './shopify-bodies.js';
import { BUYER } from './stand-in.js';

const permutations = (all) =>
  all.length === 0
    ? [[]]
    : all.flatMap((first, n) => permutations(all.toSpliced(n, 1)).map((rest) => [first, ...rest]));

test.for(TARGETS)('lines count after discounts and refunds, and without tax, on %s', async (target) => {
  const { connectShopify, deliver, comesTo, client } = await shopSite({}, { target });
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

test('the sequence of deliveries, and repeats, change nothing', async () => {
  const { connectShopify, deliver, drained, figures } = await shopSite();
  const sold = [item(1, 3, '10.00'), item(2, 1, '5.00'), item(3, 1, '7.00')];
  const stories = [
    [
      [
        ['orders/create', order(1, sold.slice(0, 1))],
        ['orders/updated', order(1, sold, { updated_at: at(2) })],
        ['orders/updated', order(1, sold, { updated_at: at(3), refunds: [refund(1, 1, 2, '20.00')] })],
      ],
      { 1: [1, 1000], 2: [1, 500], 3: [1, 700] },
    ],
    [
      [
        ['orders/create', order(1, sold)],
        ['orders/cancelled', order(1, sold, { cancelled_at: at(1) })],
      ],
      {},
    ],
    [
      [
        ['orders/paid', order(1, sold)],
        ['orders/delete', { id: 1 }],
      ],
      {},
    ],
    // Of the three products, one is deleted and one loses its sold variant.
    [
      [
        ['orders/create', order(1, sold)],
        ['products/delete', { id: 10 }],
        ['products/create', product(20, [2, 21])],
        ['products/update', product(20, [21], { updated_at: at(2) })],
      ],
      { 3: [1, 700] },
    ],
    [
      [
        ['orders/create', order(1, [item(1, 1, '1.00', { product_id: null })])],
        ['products/update', product(10, [1])],
        ['products/delete', { id: 10 }],
      ],
      {},
    ],
  ];
  const cases = stories.flatMap(([steps, expected]) =>
    permutations(steps).map((sequence) => ({ sequence, expected })),
  );
  await Promise.all(
    cases.map(async ({ sequence }, n) => {
      await connectShopify(`s${n}`);
      for (const [topic, body] of [...sequence, sequence[0]])
        await deliver(topic, body, { sellerId: `s${n}` });
    }),
  );
  await drained();
  for (const [n, { sequence, expected }] of cases.entries())
    expect(await figures({}, `s${n}`), `${sequence.map(([topic]) => topic)}`).toEqual(expected);
});

test("under the export's ids, deleting a product spares the one that took over its SKU, in any sequence", async () => {
  const { connectShopify, deliver, drained, figures } = await shopSite();
  const sequences = permutations([
    ['products/update', product(10, [1, 2])],
    ['products/create', product(20, [1], { updated_at: at(2) })],
    ['products/delete', { id: 10 }],
  ]);
  const sale = order(1, [item(1, 1, '9.00'), item(2, 1, '5.00', { product_id: 10 })]);
  for (const [n, sequence] of sequences.entries()) {
    await connectShopify(`s${n}`, { ids: 'export' });
    for (const [topic, body] of sequence.toSpliced(n % 4, 0, ['orders/create', sale]))
      await deliver(topic, body, { sellerId: `s${n}` });
  }
  await drained();
  for (const n of sequences.keys()) expect(await figures({}, `s${n}`)).toEqual({ 'SKU-1': [1, 900] });
});

test("a product's entry beats what orders imply, and only an active product is listed", async () => {
  const { connectShopify, deliver, drained, figures, client } = await shopSite();
  await connectShopify();
  await deliver(
    'products/update',
    product(10, [1], { status: 'draft', image: { src: 'https://img.example/1.png' } }),
  );
  await deliver('orders/create', order(1, [item(1, 1, '9.00')], { processed_at: at(30) }));
  await drained();
  expect(await figures({})).toEqual({});
  await deliver('products/update', product(10, [1], { updated_at: at(2), image: { src: 'javascript:1' } }));
  await drained();
  expect(await figures({ category: 'Apparel' })).toEqual({ 1: [1, 900] });
  expect(await client.product('s', 1)).toMatchObject({ name: 'Shirt - Size 1', parentId: '10' });
});

test('a forgotten order of a sealed day is skipped and counted, and fails no job', async () => {
  const { connectShopify, deliver, drained, figures, client, store } = await shopSite();
  await connectShopify();
  await deliver('orders/create', order(1, [item(1, 1, '9.00')]));
  await drained();
  await sweep(store, { ordersMs: 1000, boardsMs: 1e12 }, Date.now() + 60_000);
  await deliver('orders/updated', order(1, [item(1, 1, '9.00')], { updated_at: at(5), cancelled_at: at(5) }));
  await drained();
  expect(await figures()).toEqual({ 1: [1, 900] });
  expect(await client.shops.get('s')).toMatchObject({ state: 'ok', skipped: { sealed: 1 } });
  expect(await store.queue('purchase').getFailedCount()).toBe(0);
});

test('what cannot be read becomes a failed job with nothing of the buyer, and counts once mended', async () => {
  const { connectShopify, deliver, failedJobs, comesTo, client, logs } = await shopSite();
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

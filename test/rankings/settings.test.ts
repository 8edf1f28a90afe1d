import { rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { purchaseJobs } from '../../shared/rankings/jobs.js';
import { readConflicts } from '../../shared/rankings/orders/anomalies.js';
import { readStored } from '../../shared/rankings/read/order.js';
import { readSeller } from '../../shared/rankings/sellers/settings.js';
import { runCli } from '../support/processes.js';
import { seeded } from '../support/random.js';
import { tempFolder } from '../support/servers.js';
import { site } from '../workers/web/site.js';
import { credit, purchase, refund } from './events.js';
import { shop } from './shop.js';

const [EUR, USD] = [{ currency: 'eur' }, { currency: 'USD' }];

test('a seller takes the first currency that is stated, and an event in another fails', async () => {
  const { apply, client, revenue } = await shop('standalone', { CURRENCY: 'GBP' });
  const first = await apply([purchase('o1', { A: [1, 100] }, EUR), purchase('o2', { A: [1, 7] }, USD)]);
  expect(first).toEqual([{ index: 1, reason: "currency: the purchase is in USD, and the seller's is EUR" }]);
  const later = await apply([
    refund('o1', 'r', { A: [0, 7] }, USD),
    credit('c', { A: [0, 7] }, USD),
    purchase('o3', { A: [1, 20] }),
    refund('o1', 'r', { A: [0, 1] }, EUR),
    purchase('o1', { A: 1 }, { sellerId: 'unstated' }),
  ]);
  expect(later.map(({ index }) => index)).toEqual([0, 1]);
  expect(await revenue()).toEqual({ A: 119 });
  expect([(await client.seller('s')).currency, (await client.seller('unstated')).currency]).toEqual([
    'EUR',
    'GBP',
  ]);

  await client.purge('s');
  expect(await apply(purchase('o2', { A: [1, 7] }, USD))).toEqual([]);
});

test('after a sale a currency can be given, but changed or removed only with relabel', async () => {
  const { apply, client, env } = await shop();
  await client.setSeller('unsold', EUR);
  await client.setSeller('unsold', USD);
  await apply(purchase('o1', { A: 1 }));
  await client.setSeller('s', EUR);
  await client.setSeller('s', EUR);
  for (const currency of ['USD', null])
    await expect(client.setSeller('s', { currency, name: 'Tea' })).rejects.toMatchObject({
      name: 'ConflictError',
    });
  await expect(client.setSeller('s', { relabel: true })).rejects.toThrow('must state');
  expect(await client.seller('s')).toMatchObject({ currency: 'EUR', name: null });

  const command = ['seller', 's', '--currency', 'USD'];
  expect((await runCli(command, env)).stderr).toContain('--relabel');
  expect((await runCli([...command, '--relabel'], env)).stdout).toMatch(/Currency +USD/);
  expect(await apply([purchase('o2', { A: 1 }, EUR), purchase('o3', { A: 1 }, USD)])).toMatchObject([
    { index: 0 },
  ]);
});

test('over HTTP another currency is 409 without relabel', async () => {
  const { app, work, apply } = await site();
  work(purchaseJobs);
  await apply(purchase('o1', { A: 1 }, EUR));
  const put = (body) => app.inject({ method: 'PUT', url: '/v1/sellers/s', body });
  expect((await put(USD)).statusCode).toBe(409);
  expect((await put({ ...USD, relabel: true, public: null })).json()).toMatchObject({
    ...USD,
    public: false,
  });
});

test("`public` can be unset, and is then the fleet's default", async () => {
  const { client, store } = await shop();
  await client.setSeller('s', { public: false });
  expect((await readSeller(store, 's', 'UTC', true)).public).toBe(false);
  await client.setSeller('s', { public: null });
  expect((await readSeller(store, 's', 'UTC', true)).public).toBe(true);
});

test('a name or `public` that was cleared after a backup stays cleared when that is merged', async () => {
  const { apply, client, env } = await shop();
  const file = join(tempFolder(), 'export.gz');
  onTestFinished(() => rmSync(dirname(file), { recursive: true }));
  await apply(purchase('o1', { A: 1 }));
  await client.setSeller('s', { name: 'Shop', public: true });
  expect((await runCli(['export', file], env)).status).toBe(0);
  await client.setSeller('s', { name: null, public: null });
  expect((await runCli(['restore', file, '--merge'], env)).status).toBe(0);
  expect(await client.seller('s')).toMatchObject({ name: null, public: false });
});

test('a product has the name of the latest purchase, in whatever order and batches they came', async () => {
  const [{ apply, client }, random] = [await shop(), seeded(1)];
  const named = (orderId, hour, name, more = {}) => ({
    ...purchase(orderId, {}, { occurredAt: `2024-07-01T${hour}:00:00Z`, ...more }),
    lines: [{ productId: 'A', quantity: 1, name }],
  });
  const events = [
    named('o1', 10, 'Zinc', { revision: 9 }),
    named('o2', 12, 'Yew'),
    named('o2', 12, '\uffee', { revision: 1 }),
    named('o3', 12, '😀', { revision: 1 }),
    named('o3', 12, undefined, { revision: 2 }),
    named('o4', 14, undefined),
  ];
  for (let sellerId = 0; sellerId < 10; sellerId++) {
    const arrivals = random.shuffle(events).map((event) => ({ ...event, sellerId }));
    while (arrivals.length > 0) await apply(arrivals.splice(0, random.int(1, 4)));
    expect((await client.top(sellerId)).items[0].name).toBe('😀');
  }
});

test('an order sent again with attributes gains them, with no conflict or warning, and keeps them', async () => {
  const { apply, client, store, units } = await shop();
  const [plain, attributes] = [purchase('o1', { A: 1 }), { country: 'DE', store: 7, coupon: null }];
  await apply(plain);
  expect(await (await client.send([{ ...plain, attributes }, plain])).wait()).toMatchObject({
    unchanged: [1],
    warnings: [],
  });
  expect((await readStored(store, 's', 'order', 'o1')).purchase.attributes).toEqual({
    country: 'DE',
    store: '7',
  });
  expect([await units(), await readConflicts(store)]).toEqual([{ A: 1 }, []]);
  const { warnings } = await (await client.send({ ...plain, attributes: { country: 'FR' } })).wait();
  expect(warnings).toMatchObject([{ message: expect.stringContaining('send a revision above 0') }]);
});

test.each([
  [{ Country: 'DE' }, /attributes.Country: a key must be a lower-case letter/],
  [{ ['a'.repeat(33)]: 'DE' }, /a key must be/],
  [JSON.parse('{"__proto__":"x"}'), /a key must be/],
  [{ country: 'é'.repeat(33) }, /attributes.country: must be at most 64 bytes/],
  [{ country: '' }, /attributes.country: must not be empty/],
  [{ gift: true }, /attributes.gift: must be a string or an integer/],
  [['DE'], /attributes: must be an object/],
  [
    Object.fromEntries(Array.from({ length: 9 }, (_, n) => [`K${n}`, n])),
    /attributes: must have at most 8 keys$/,
  ],
])('the attributes %j are refused', async (attributes, message) => {
  const { client } = await shop();
  await expect(client.send(purchase('o1', { A: 1 }, { attributes }))).rejects.toThrow(message);
});

import { describe, expect, onTestFinished, test } from 'vitest';
import { delistJobs, purchaseJobs } from '../../shared/rankings/jobs.js';
import { backfill, fillers } from '../../shared/rankings/sellers/backfill.js';
import { finishPurges } from '../../shared/rankings/sellers/purge.js';
import { FIXTURE_QUEUES, FIXTURE_SETTINGS, loadFixture } from '../release/fixture.js';
import { LATER_ORDERS, ODD, OLD_ORDERS, ORDERS } from '../release/history.js';
import { TARGETS, testFleet } from '../support/fleet.js';
import { seeded } from '../support/random.js';
import { recount, totalsOf } from '../support/recount.js';
import { importReleased, spawnReleasedWorker } from '../support/released.js';
import { delist, entry, purchase } from './events.js';
import { history } from './histories.js';
import { shop } from './shop.js';

const FILLING = { complete: false, incomplete: 'filling' };

async function releasedClient({ env }) {
  const client = (await importReleased()).createClient({
    redisUrl: env.REDIS_URL,
    keyPrefix: env.KEY_PREFIX,
  });
  onTestFinished(() => client.close());
  return client;
}

/** Has a released worker apply the events, and then starts this release's. */
async function applyReleased(fleet, events) {
  const worker = await spawnReleasedWorker('purchase', fleet.env);
  try {
    expect(await (await (await releasedClient(fleet)).send(events)).wait()).toEqual({
      rejected: [],
      pending: [],
    });
  } finally {
    await worker.stop();
  }
  fleet.work(purchaseJobs);
}

describe.each(TARGETS)('on %s', (target) => {
  test("the release's data gains totals, the currency and groups, and says what cannot be known", async () => {
    const fleet = await testFleet(target, FIXTURE_SETTINGS);
    const { client, store } = fleet;
    await loadFixture(fleet);
    for (const name of FIXTURE_QUEUES) await store.queue(name).drain(true);
    await client.setSeller(ODD, { currency: 'JPY' });
    expect(await client.summary('shop')).toMatchObject(FILLING);

    await backfill(store, fillers('EUR'));
    const seller = recount([...Object.values(OLD_ORDERS).flat(), ...ORDERS, ...LATER_ORDERS]).get('shop');
    const summary = (period) => client.summary('shop', { period });
    const all = totalsOf(seller);
    expect(await summary('2024-07')).toMatchObject({
      ...totalsOf(seller, { from: '2024-07-01', to: '2024-07-31' }),
      ...{ currency: 'EUR', complete: true },
    });
    expect(await summary('all')).toMatchObject({ ...all, orders: all.orders - 2, incomplete: 'orders' });
    expect(await summary('2024-03')).toMatchObject({ units: 6, revenue: 8200, incomplete: 'orders' });
    expect(await summary('2023')).toMatchObject({ units: 0, incomplete: 'retention' });
    expect(await client.summary(ODD, { period: '2024-07-09' })).toMatchObject({
      orders: 1,
      currency: 'JPY',
      complete: true,
    });

    fleet.work(delistJobs);
    await fleet.apply(['tea', 'pot'].map((id) => entry(id, { sellerId: 'shop', categories: ['brew'] })));
    expect((await client.top('shop', { group: 'category' })).items).toMatchObject([
      { category: 'brew', units: 20 },
    ]);
  });

  test("the released client's purge reaches the newer keys, and nothing from before it counts", async () => {
    const fleet = await shop(target);
    const { apply, client, store, keys } = fleet;
    const old = await releasedClient(fleet);
    for (const sellerId of ['gone', 'back']) {
      await client.setSeller(sellerId, { name: 'Shop', currency: 'EUR', public: true });
      const events = [purchase('o1', { A: [1, 5], B: 1 }), entry('A', { name: 'Tea', categories: ['home'] })];
      await apply(events.map((event) => ({ ...event, sellerId })));
      await client.top(sellerId, { group: 'category', period: '2024' });
      await apply(delist('B', { sellerId }));
      await old.purge(sellerId);
      expect(await client.summary(sellerId)).toMatchObject({
        orders: 0,
        units: 0,
        currency: null,
        complete: true,
      });
      expect(await client.product(sellerId, 'A')).toBeNull();
      expect((await client.products(sellerId)).items).toEqual([]);
      expect((await client.categories(sellerId)).items).toEqual([]);
    }

    await apply(purchase('o2', { A: [2, 7] }, { sellerId: 'back' }));
    await finishPurges(store);
    expect((await keys()).filter((key) => key.includes('gone'))).toEqual([]);
    expect(await client.sellers()).toEqual(['back']);
    expect(await client.summary('back')).toMatchObject({ orders: 1, units: 2, revenue: 7, complete: true });
    expect((await client.top('back')).items).toMatchObject([{ name: null, units: 2 }]);
    expect((await client.top('back', { group: 'category', period: '2024' })).items).toEqual([]);
  });
});

test('the backfill beside live writes equals a recount', async () => {
  const fleet = await testFleet();
  const { apply, client, store } = fleet;
  // The release knows no revision of a refund.
  const events = history(seeded(5), 3000)
    .filter(({ type }) => !type.endsWith('list'))
    .map((event) => (event.type === 'refund' ? { ...event, revision: undefined } : event));
  await applyReleased(fleet, events.slice(0, 1000));
  await apply(events.slice(1000, 1100));
  expect(await client.summary('plain')).toMatchObject(FILLING);

  async function write() {
    for (let from = 1100; from < events.length; from += 50)
      expect(await apply(events.slice(from, from + 50))).toEqual([]);
  }
  await Promise.all([write(), backfill(store, fillers())]);
  for (const [sellerId, seller] of recount(events)) {
    const { series, ...summary } = await client.summary(sellerId);
    expect(summary).toMatchObject({ ...totalsOf(seller), complete: true });
    expect(series).toEqual(series.map(({ day }) => ({ day, ...totalsOf(seller, { from: day, to: day }) })));
  }
});

test('a seller that was set up while released workers still ran is filled too', async () => {
  const fleet = await testFleet();
  await fleet.client.setSeller('s', { timeZone: 'Europe/Berlin' });
  await applyReleased(fleet, [purchase('o1', { A: [2, 200] })]);
  expect(await fleet.client.summary('s')).toMatchObject(FILLING);
  await backfill(fleet.store, fillers('EUR'));
  expect(await fleet.client.summary('s')).toMatchObject({
    orders: 1,
    revenue: 200,
    currency: 'EUR',
    complete: true,
  });
});

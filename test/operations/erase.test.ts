import { expect, test } from 'vitest';
import { delistJobs, purchaseJobs } from '../../shared/rankings/jobs.js';
import { sellerKeys } from '../../shared/rankings/keys.js';
import { withLock } from '../../shared/rankings/sellers/access.js';
import { addAsText } from '../../shared/runtime/bullmq/stored.js';
import { retry } from '../../shared/runtime/jobs/job.js';
import { masters } from '../../shared/runtime/redis/connection.js';
import { KEY_TYPES } from '../release/fixture.js';
import { shopSite, wooShop } from '../shops/rig.js';
import { item, order, product } from '../shops/shopify-bodies.js';
import { line } from '../shops/stand-in.js';
import { TARGETS, testFleet } from '../support/fleet.js';
import { until } from '../support/until.js';

/** All that is this seller's, its orders and products too, has "secret" in its name. */
const GONE = 'secret:é';
const sale = (sellerId, n, quantity = 1) => {
  const own = sellerId === GONE ? 'secret' : 'open';
  return {
    type: 'purchase',
    sellerId,
    orderId: `${own}-${n}`,
    lines: [{ productId: `${own}-tea`, quantity }],
  };
};

/** The keys, queues included, that have the word in their name or their value. */
async function traces({ redis, prefix }, word = 'secret') {
  const keys = (await Promise.all(masters(redis).map((node) => node.keys(`${prefix}*`)))).flat();
  async function read(key) {
    const type = await redis.type(key);
    // A string, such as a job's lock, may be gone by now.
    return JSON.stringify([
      key,
      await (type === 'string' ? redis.get(key) : KEY_TYPES[type]?.read(redis, key)),
    ]);
  }
  return (await Promise.all(keys.map(read))).filter((text) => text.includes(word));
}

const unitsOf = async ({ client }, sellerId) => (await client.top(sellerId)).items[0]?.units;
const idle = (queue) => until(async () => (await queue.getJobCountByTypes('waiting', 'active')) === 0);

/** Leaves the seller in its own keys, in those about all sellers, and in completed and failed jobs. */
async function fillWithFinished(target) {
  const fleet = await testFleet(target, { JOB_ATTEMPTS: '1' });
  const { client, store, redis } = fleet;
  const queue = store.queue('purchase');
  const worker = fleet.work(purchaseJobs);
  fleet.work(delistJobs);
  await client.setSeller(GONE, { name: 'secret shop' });
  await fleet.apply([
    sale(GONE, 1),
    sale('kept', 1),
    { type: 'cancel', sellerId: GONE, orderId: 'secret-early' },
  ]);
  await fleet.apply([
    sale(GONE, 1, 2),
    { type: 'product.set', sellerId: GONE, productId: 'secret-tea', categories: ['c'] },
  ]);
  await client.top(GONE, { category: 'c' });
  await queue.add('batch', [sale(GONE, 2), sale(GONE, 3, -1)], { jobId: 'secret-batch' });
  await queue.add('batch', [sale(GONE, 4, -1), sale('kept', 4, -1)]);
  await addAsText(queue, [{ name: 'purchase', data: JSON.stringify(sale(GONE, 5)).slice(0, -1), opts: {} }]);
  await idle(queue);

  // A damaged key fails an event with a reason that names the key.
  const names = `${sellerKeys(store.keyspace, GONE).base}:names`;
  await redis.set(names, 'x');
  await fleet.apply([{ ...sale(GONE, 6), lines: [{ productId: 'p', quantity: 1, name: 'P' }] }]);
  await redis.del(names);

  await worker.stop();
  const failing = fleet.work({
    ...purchaseJobs,
    open: () => ({ handle: async (events) => events.map(() => retry(`cannot write ${GONE}`)) }),
  });
  await queue.add('batch', [sale(GONE, 6), sale('broken', 6, 7)], { jobId: 'mixed' });
  await idle(queue);
  await failing.stop();
  fleet.work(purchaseJobs);
  expect(await queue.getJob('mixed')).toMatchObject({ failedReason: expect.stringContaining('secret') });
  return { fleet, queue };
}

async function expectOthersKept(fleet, queue) {
  expect((await queue.getFailed()).map(({ data }) => data)).toEqual([
    [{ erased: true }, expect.objectContaining({ sellerId: 'broken' })],
    sale('kept', 4, -1),
  ]);
  await (await queue.getJob('mixed')).retry();
  await until(async () => (await queue.getJobState('mixed')) === 'completed');
  expect(await unitsOf(fleet, 'broken')).toBe(7);
}

test.each(TARGETS)('after a purge no key or value has anything of the seller (%s)', async (target) => {
  const { fleet, queue } = await fillWithFinished(target);
  await queue.pause();
  const receipt = await fleet.client.send([sale(GONE, 7), sale('kept', 7), sale(GONE, 8), sale('kept', 1)]);
  await queue.add('purchase', sale(GONE, 9), { priority: 1 });
  await queue.add('purchase', sale(GONE, 10), { delay: 3_600_000, deduplication: { id: 'secret-10' } });
  await queue.upsertJobScheduler('hourly', { every: 3_600_000 }, { name: 'purchase', data: sale(GONE, 11) });
  const escaped = JSON.stringify(sale(GONE, 12)).replace('é', '\\u00e9');
  await addAsText(queue, [{ name: 'purchase', data: escaped, opts: {} }]);
  expect((await traces(fleet)).length).toBeGreaterThan(25);

  expect(await fleet.client.purge(GONE)).toBe(true);
  // What `rollup` has published goes at its next turn.
  await expect.poll(() => traces(fleet)).toEqual([]);

  await queue.resume();
  expect(await receipt.wait()).toMatchObject({ rejected: [], pending: [] });
  await idle(queue);
  await expectOthersKept(fleet, queue);
  expect(await unitsOf(fleet, 'kept')).toBe(2);
  expect(await traces(fleet)).toEqual([]);
  expect(await fleet.client.purge(GONE)).toBe(false);
});

test.each(TARGETS)('nor of sellers with shops, beside a running market (%s)', async (target) => {
  const [fleet, shop] = [await shopSite({}, { target, market: true }), await wooShop()];
  const { client, deliver } = fleet;
  const [hooked, polled] = ['secret-hooked', 'secret-polled'];
  shop.order(1, { line_items: [line(1, 1, '1.00')] });
  shop.order(2, { line_items: 'unreadable' });
  await Promise.all([
    fleet.connectShopify(hooked),
    fleet.connectShopify('kept'),
    fleet.connectWoo(shop, polled),
  ]);
  for (const sellerId of [hooked, 'kept']) {
    await deliver('orders/create', order(1, [item(1, 1, '9.00')]), { sellerId });
    await deliver('products/update', product(10, [1]), { sellerId });
    await deliver('orders/create', { id: 'unreadable' }, { sellerId });
  }
  await fleet.failedJobs(3);
  await fleet.drained();
  await client.setSeller(polled, { currency: 'EUR' });
  const sellers = async () =>
    (await client.market.top({ group: 'seller', currency: 'EUR' })).items
      .map(({ sellerId }) => sellerId)
      .sort();
  await expect.poll(sellers).toEqual(['kept', hooked, polled]);
  await client.market.ranks([{ sellerId: hooked, productId: '1' }], { currency: 'EUR' });
  // A reader would take a purged seller off the list of shops only when its turn came.
  await fleet.reader.stop();
  await client.send([{ type: 'shop.read', sellerId: polled }]);
  const before = (await traces(fleet, 'secret-')).join();
  for (const name of ['market:published', 'ordertally:shops', ':shop:products', 'shop.unread'])
    expect(before).toContain(name);

  for (const sellerId of [hooked, polled]) expect(await client.purge(sellerId)).toBe(true);
  await expect.poll(() => traces(fleet, 'secret-')).toEqual([]);
  expect(await sellers()).toEqual(['kept']);
  expect(await client.shops.list()).toMatchObject([{ sellerId: 'kept' }]);
  expect(await fleet.store.queue('shop').getFailedCount()).toBe(1);
});

test.each(TARGETS)(
  "nor do receipts' warnings, whether or not their jobs are still there (%s)",
  async (target) => {
    const fleet = await testFleet(target);
    const { client, store } = fleet;
    const queue = store.queue('purchase');
    fleet.work(purchaseJobs);
    const stray = (sellerId, productId) => {
      const { orderId } = sale(sellerId, 1);
      return { type: 'refund', sellerId, orderId, refundId: productId, lines: [{ productId, quantity: 1 }] };
    };
    await fleet.apply([sale(GONE, 1), sale('kept', 1), sale('locked', 1)]);
    await fleet.apply(stray(GONE, 'secret-"gone"'));
    await idle(queue);
    await queue.clean(0, 100, 'completed');
    await fleet.apply([stray(GONE, 'secret-shared'), sale('kept', 2)]);
    await withLock(store, 'locked', async () => {
      await client.send([stray(GONE, 'secret-held'), sale('locked', 2)]);
      await until(async () => (await traces(fleet, 'secret-held')).some((text) => text.includes('warnings')));
      expect((await traces(fleet, 'remarks')).join()).toMatch(/secret-shared/);
      await client.purge(GONE);
      expect(await traces(fleet)).toEqual([]);
    });
    await until(() => client.order('locked', 'open-2'));
    expect(await traces(fleet)).toEqual([]);
  },
);

test('a purge ends the connection before it erases jobs, so the shop adds none behind it', async () => {
  const fleet = await shopSite();
  await fleet.connectShopify();
  const queue = fleet.store.queue('purchase');
  const job = await queue.add('purchase', sale('s', 1), { delay: 3_600_000 });
  const lock = `${queue.toKey(job.id)}:lock`;
  await fleet.redis.set(lock, 'a worker');
  const purged = fleet.client.purge('s');
  await until(async () => !(await fleet.client.shops.get('s')));
  await fleet.redis.del(lock);
  expect(await purged).toBe(true);
});

test.each(['meta', 'shop'])('a purge also removes a %s key of the wrong type', async (name) => {
  const fleet = await testFleet();
  await fleet.client.setSeller(GONE, { name: 'secret shop' });
  await fleet.redis.set(`${sellerKeys(fleet.store.keyspace, GONE).base}:${name}`, 'x');
  expect(await fleet.client.purge(GONE)).toBe(true);
  expect(await traces(fleet)).toEqual([]);
});

test('a purge waits for a job that a worker is running', async () => {
  const fleet = await testFleet();
  let [started, release] = [false, undefined];
  const released = new Promise((resolve) => {
    release = resolve;
  });
  function open(context) {
    const writer = purchaseJobs.open(context);
    async function handle(...args) {
      started = true;
      await released;
      return writer.handle(...args);
    }
    return { handle };
  }
  fleet.work({ ...purchaseJobs, open });
  const queue = fleet.store.queue('purchase');
  await fleet.client.send([sale(GONE, 1), sale('kept', 1)]);
  await until(() => started);
  const delayed = await queue.add('purchase', sale(GONE, 2), { delay: 3_600_000 });

  const purged = fleet.client.purge(GONE);
  await until(async () => !(await queue.getJob(delayed.id))).finally(release);
  await purged;
  expect(await traces(fleet)).toEqual([]);
  expect(await unitsOf(fleet, 'kept')).toBe(1);
});

test("a seller with a number for an id takes no other's events with it", async () => {
  const { client, store } = await testFleet();
  const queue = store.queue('purchase');
  const others = [sale(12, 1), sale('1 ', 1), [sale(21, 1)], { ...sale(2, 1), orderId: 1 }];
  const job = await queue.add('batch', [sale(1, 1), ...others, sale('1', 2), [sale(1, 3)]]);
  expect(await client.purge(1)).toBe(true);
  const erased = { erased: true };
  expect((await queue.getJob(job.id)).data).toEqual([erased, ...others, erased, erased]);
});

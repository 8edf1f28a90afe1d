import { expect, test } from 'vitest';
import { sellerKeys } from '../../shared/rankings/keys.js';
import { withLock } from '../../shared/rankings/sellers/access.js';
import { closeOldDays } from '../../shared/rankings/sellers/retention.js';
import { DAY_MS } from '../../shared/runtime/events/fields.js';
import { TARGETS } from '../support/fleet.js';
import { delist, entry, purchase } from './events.js';
import { shop } from './shop.js';

const metaOf = (store) => sellerKeys(store.keyspace, 's').meta;

test.each(TARGETS)(
  "a locked seller's events wait without failing, and delay no other's (%s)",
  async (target) => {
    const { apply, client, store, units } = await shop(target, { JOB_ATTEMPTS: '1' });
    await apply(purchase('o1', { A: 1, B: 1 }));
    const own = [purchase('o2', { A: 2 }), delist('B'), entry('A', { name: 'Tea' })];
    const others = own.map((event) => ({ ...event, sellerId: 'other' }));

    const receipt = await withLock(store, 's', async () => {
      const receipt = await client.send([...own, ...others]);
      await expect.poll(() => receipt.wait(0)).toMatchObject({ pending: [0, 1, 2], rejected: [] });
      expect(await apply(purchase('o3', { A: 5 }, { sellerId: 'other' }))).toEqual([]);
      expect((await client.top('other')).items).toMatchObject([{ name: 'Tea', units: 7 }]);
      expect(await units()).toEqual({ A: 1, B: 1 });
      return receipt;
    });
    expect(await receipt.wait()).toMatchObject({ pending: [], rejected: [], unchanged: [] });
    expect((await client.top('s')).items).toMatchObject([{ name: 'Tea', units: 3 }]);
  },
);

test('the lock of a process that died lapses within 10 seconds', async () => {
  const { client, redis, store, units } = await shop();
  const work = withLock(store, 's', async () => {
    const receipt = await client.send(purchase('o1', { A: 1 }));
    const [holdUntil, [seconds]] = [await redis.hget(metaOf(store), 'holdUntil'), await redis.time()];
    expect(holdUntil / 1000 - seconds).toBeLessThan(11);
    // Another token, so that this holder's renewals find nothing to renew.
    await redis.hset(metaOf(store), 'hold', 'dead', 'holdUntil', 1000 * seconds + 1200);
    expect(await receipt.wait()).toMatchObject({ pending: [], rejected: [] });
  });
  await expect(work).rejects.toThrow('The lock on seller s lapsed');
  expect(await units()).toEqual({ A: 1 });
});

test('holders take turns, and one that fails lets go', async () => {
  const { store, keys } = await shop();
  let [inside, most] = [0, 0];
  const work = (n) =>
    withLock(store, 's', async () => {
      most = Math.max(most, ++inside);
      await keys();
      inside--;
      if (n === 0) throw new Error('failed');
    });
  const results = await Promise.allSettled([0, 1, 2].map(work));
  expect(results.map(({ status }) => status)).toEqual(['rejected', 'fulfilled', 'fulfilled']);
  expect(most).toBe(1);
  expect(await store.redis.exists(metaOf(store))).toBe(0);
});

test('retention passes a locked seller by, and a purge ends its lock', async () => {
  const { apply, client, store } = await shop();
  await apply(purchase('o1', { A: 1 }));
  const work = withLock(store, 's', async () => {
    const closed = await closeOldDays(store, DAY_MS);
    expect(closed).toMatchObject({ orders: 0, days: 0 });
    await client.purge('s');
  });
  await expect(work).rejects.toThrow('or the seller was purged');
});

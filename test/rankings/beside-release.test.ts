import { expect, onTestFinished, test } from 'vitest';
import { readUnmatched } from '../../shared/rankings/orders/anomalies.js';
import { fillers as allFillers, backfill, readBackfill } from '../../shared/rankings/sellers/backfill.js';
import { testFleet } from '../support/fleet.js';
import { importReleased, spawnReleasedWorker } from '../support/released.js';
import { cancel, delist, purchase } from './events.js';
import { shop } from './shop.js';

const YEAR = { period: '2024' };
const unitsOf = ({ items }) => Object.fromEntries(items.map(({ productId, units }) => [productId, units]));

async function releasedClient({ env }) {
  const client = (await importReleased()).createClient({
    redisUrl: env.REDIS_URL,
    keyPrefix: env.KEY_PREFIX,
  });
  onTestFinished(() => client.close());
  return client;
}

/** A store that the released workers write to. */
async function releasedShop() {
  const fleet = await testFleet();
  for (const name of ['purchase', 'delist']) {
    const worker = await spawnReleasedWorker(name, fleet.env);
    onTestFinished(() => worker.stop());
  }
  const old = await releasedClient(fleet);
  return { ...fleet, old, apply: async (events) => (await old.send(events)).wait() };
}

test("the released client's views are kept current, and never trusted", async () => {
  const fleet = await shop();
  const { apply, units, redis, prefix } = fleet;
  const old = await releasedClient(fleet);
  await apply(purchase('o1', { A: 1, B: 2, C: 3 }));
  await old.top('s', YEAR);
  await apply([purchase('o2', { A: 5, D: 1 }), delist('B')]);
  expect(unitsOf(await old.top('s', YEAR))).toEqual({ A: 6, C: 3, D: 1 });

  expect(await redis.zrem(`${prefix}seller:rank:s:view:20240101-20241231:units`, 'A')).toBe(1);
  expect(await units(YEAR)).toEqual({ A: 6, C: 3, D: 1 });
});

test('views follow what released workers write, and what the released client purges', async () => {
  const { apply, client, old } = await releasedShop();
  await apply(purchase('o1', { A: 1, B: 2 }));
  expect(unitsOf(await client.top('s', YEAR))).toEqual({ A: 1, B: 2 });
  for (let day = 10; day < 20; day++) await old.top('s', { period: `2024-07-01..2024-07-${day}` });
  await apply([purchase('o2', { A: 5, C: 1 }), delist('B')]);
  expect(unitsOf(await client.top('s', YEAR))).toEqual({ A: 6, C: 1 });

  await old.purge('s');
  await apply(purchase('o3', { D: 1 }));
  expect(unitsOf(await client.top('s', YEAR))).toEqual({ D: 1 });
});

test('the backfill goes on where it stopped, passes a seller that fails, and ends with the capability', async () => {
  const { apply, store } = await releasedShop();
  await apply(['a', 'b', 'c'].map((sellerId) => cancel('o1', { sellerId })));
  const [visited, stop] = [[], new AbortController()];
  const fillers = allFillers().map((filler, index) => ({
    ...filler,
    async fill(store, sellerId) {
      if (index === 0 && visited.push(sellerId) === 2) throw new Error('damaged');
      await filler.fill(store, sellerId);
      stop.abort();
    },
  }));

  await backfill(store, fillers, stop.signal);
  expect(await readBackfill(store)).toMatchObject({ sellersDone: 1, sellers: 3, fault: null });
  await expect(backfill(store, fillers)).rejects.toThrow('left out seller b: damaged');
  expect(await readBackfill(store)).toMatchObject({ fault: 'seller b: damaged' });
  await backfill(store, fillers);
  await backfill(store, fillers);
  expect(visited.join('')).toBe('abcabc');
  expect(await readBackfill(store)).toBeNull();
  expect((await readUnmatched(store, Date.now() + 2 * 86_400_000)).count).toBe(3);
});

import { expect, onTestFinished, test } from 'vitest';
import { readUnmatched } from '../../shared/rankings/orders/anomalies.js';
import { closeOldDays } from '../../shared/rankings/sellers/retention.js';
import { spawnRedis } from '../support/servers.js';
import { purchase, refund } from './events.js';
import { shop } from './shop.js';

const DAY = 86_400_000;
const manyProducts = (count, more) =>
  Array.from({ length: count }, (_, n) => purchase(`o${n}`, { [`p${n}`]: 1 + n }, more));

/** On a Redis of its own, whose commands can be counted. */
async function ownShop() {
  const server = await spawnRedis();
  onTestFinished(server.stop);
  const fleet = await shop('standalone', { REDIS_URL: server.url });
  const calls = async (command) =>
    Number(
      new RegExp(`cmdstat_${command}:calls=(\\d+)`).exec(await fleet.redis.info('commandstats'))?.[1] ?? 0,
    );
  return { ...fleet, calls };
}

test('on a full Redis retention frees memory', async () => {
  const { apply, redis, store } = await ownShop();
  await apply([...manyProducts(4000), purchase('o', { A: 1 }, { sellerId: 'small' })]);
  await redis.config('SET', 'maxmemory', '1');
  await expect(redis.set('any', 'thing')).rejects.toThrow('OOM');

  expect(await closeOldDays(store, DAY)).toEqual({ orders: 4001, days: 2, faults: [] });
});

test('counting unmatched orders costs the same however many sellers have one', async () => {
  const { apply, store, calls } = await ownShop();
  const sellers = Array.from({ length: 500 }, (_, sellerId) => ({ sellerId }));
  await apply(sellers.map((seller) => refund('o1', 'r', { A: 1 }, seller)));
  await apply(sellers.slice(100).map((seller) => purchase('o1', { A: 1 }, seller)));
  const before = await calls('zcount');
  expect((await readUnmatched(store, Date.now() + 2 * DAY)).count).toBe(100);
  expect(await calls('zcount')).toBe(before + 1);
});

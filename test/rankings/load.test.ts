import { expect, onTestFinished, test } from 'vitest';
import { readUnmatched } from '../../shared/rankings/orders/anomalies.js';
import { FirstReads } from '../../shared/rankings/read/first-reads.js';
import { sweep } from '../../shared/rankings/sellers/retention.js';
import { spawnRedis } from '../support/servers.js';
import { purchase, refund } from './events.js';
import { shop } from './shop.js';

const DAY = 86_400_000;
const manyProducts = (count, more) =>
  Array.from({ length: count }, (_, n) => purchase(`o${n}`, { [`p${n}`]: 1 + n }, more));
const range = (n) => `2024-07-01..2024-08-${10 + n}`;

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

test('limited first reads are bounded per seller; other sellers, and readers of the same period, are let in', async () => {
  const { apply, client } = await shop();
  await apply([...manyProducts(4000), ...manyProducts(4000, { sellerId: 't' })]);
  const read = (sellerId, n) =>
    client.top(sellerId, { period: range(n) }, { limited: true }).then(
      ({ total }) => total,
      ({ name }) => name,
    );
  const results = await Promise.all([
    ...Array.from({ length: 10 }, (_, n) => read('s', n)),
    read('s', 0),
    read('t', 0),
  ]);
  expect(results).toEqual([...Array(6).fill(4000), ...Array(4).fill('BusyError'), 4000, 4000]);
  expect(await read('s', 9)).toBe(4000);
});

test('a period that is summed in one step is a first read too, if its other figure takes many', async () => {
  const { apply, client } = await shop();
  const day = (n) => new Date(Date.UTC(2024, 6, 2 + (n % 30))).toISOString();
  await apply(manyProducts(1000).map((order, n) => ({ ...order, occurredAt: day(n) })));
  const read = (n) =>
    client.top('s', { period: range(n), limit: 1000 }, { limited: true }).then(
      ({ items }) => items.length,
      ({ name }) => name,
    );
  const results = await Promise.all(Array.from({ length: 10 }, (_, n) => read(n)));
  expect(results).toEqual([...Array(6).fill(1000), ...Array(4).fill('BusyError')]);
  expect(await read(9)).toBe(1000);
});

test('first reads are bounded in all, and a seller that has used its burst gets a fifth of the time', () => {
  const reads = new FirstReads();
  const [leave] = Array.from({ length: 24 }, (_, n) => reads.enter(`s${n}`, 'view'));
  expect(() => reads.enter('one more', 'view')).toThrow('Too many periods are');
  leave();
  reads.enter('one more', 'view');

  reads.charge('s', 4000, 0);
  expect(reads.delayMs('s', 0)).toBe(0);
  reads.charge('s', 4, 0);
  expect([reads.delayMs('s', 0), reads.delayMs('s', 20), reads.delayMs('t', 0)]).toEqual([20, 0, 0]);
});

test('a period that nobody waits for is not added up further', async () => {
  const { apply, client, calls } = await ownShop();
  await apply(manyProducts(20_000));
  const caller = new AbortController();
  const reading = client.top('s', { period: '2024' }, { signal: caller.signal });
  while ((await calls('zscan')) === 0);
  caller.abort();
  await expect(reading).rejects.toThrow('aborted');
  expect(await calls('zscan')).toBeLessThan(5);
  expect((await client.top('s', { period: '2024' })).total).toBe(20_000);
});

test('on a full Redis a period is read for the first time, and retention frees memory', async () => {
  const { apply, client, redis, store } = await ownShop();
  await apply([...manyProducts(4000), purchase('o', { A: 1 }, { sellerId: 'small' })]);
  await redis.config('SET', 'maxmemory', '1');
  await expect(redis.set('any', 'thing')).rejects.toThrow('OOM');

  expect((await client.top('s', { period: '2024' })).total).toBe(4000);
  expect((await client.top('small', { period: '2024' })).total).toBe(1);
  const swept = await sweep(store, { ordersMs: DAY, boardsMs: DAY }, Date.now() + 2 * DAY);
  expect(swept).toEqual({ orders: 4001, days: 2, faults: [] });
});

test('counting unmatched orders costs the same however many sellers have one', async () => {
  const { apply, store, calls } = await ownShop();
  const sellers = Array.from({ length: 500 }, (_, sellerId) => ({ sellerId }));
  await apply(sellers.map((seller) => refund('o1', 'r', { A: 1 }, seller)));
  await apply(sellers.slice(100).map((seller) => purchase('o1', { A: 1 }, seller)));
  expect((await readUnmatched(store, Date.now() + 2 * DAY)).count).toBe(100);
  expect(await calls('zcount')).toBe(1);
});

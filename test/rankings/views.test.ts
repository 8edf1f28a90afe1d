import { expect, test } from 'vitest';
import { compareRankings } from '../support/compare.js';
import { recount } from '../support/recount.js';
import { purchase } from './events.js';
import { shop } from './shop.js';

const PERIODS = ['2024', '2024-07', '2024-W27', '2024-07-01..2024-07-02'];

test('a long order reaches every derived board in use, in both figures', async () => {
  const { apply, client } = await shop();
  const products = (step) =>
    Object.fromEntries(Array.from({ length: 250 }, (_, n) => [`p${n}`, [1 + ((n * step) % 7), n + step]]));
  const events = [];
  for (const step of [1, 2, 3]) {
    events.push(purchase(`o${step}`, products(step)));
    await apply(events.at(-1));
    expect((await compareRankings(client, recount(events), PERIODS)).differences).toEqual([]);
  }
});

test('a derived board takes a batch of short orders without adding anything up again', async () => {
  const { apply, client, redis, prefix, units } = await shop();
  const orders = (round) =>
    Array.from({ length: 1500 }, (_, n) => purchase(`${round}-${n}`, { [`p${n + round}`]: [1, 5] }));
  const events = orders(0);
  await apply(events);
  for (const round of [1, 2]) {
    expect((await compareRankings(client, recount(events), PERIODS)).differences).toEqual([]);
    events.push(...orders(round));
    await apply(orders(round));
  }
  // Adding up would find nothing.
  await redis.del(`${prefix}seller:rank:s:20240701`);
  expect(await units({ period: '2024', limit: 1 })).toEqual({ p999: 3 });
});

test('a derived board that the log has left behind is built again', async () => {
  const { apply, units, redis, prefix } = await shop();
  await apply(purchase('first', { A: 1 }));
  await units({ period: '2024' });
  const lines = Object.fromEntries(Array.from({ length: 2000 }, (_, n) => [`p${n}`, 1]));
  await apply(purchase('lost', { A: 100 }));
  await apply(Array.from({ length: 11 }, (_, n) => purchase(`o${n}`, lines)));
  expect(await redis.llen(`${prefix}seller:rank:s:log`)).toBe(20_000);
  expect(await units({ period: '2024', limit: 2 })).toEqual({ A: 101, p999: 11 });
});

test('an order that fails after it has reached a derived board is taken back from it', async () => {
  const { apply, redis, prefix, units } = await shop();
  await apply(purchase('o1', { A: 1 }));
  await units({ period: '2024' });
  await redis.set(`${prefix}seller:rank:s:names`, 'text');
  const named = { ...purchase('o2', {}), lines: [{ productId: 'A', quantity: 1, name: 'Tea' }] };
  expect(await apply(named)).toHaveLength(1);
  await redis.del(`${prefix}seller:rank:s:names`);
  expect(await units({ period: '2024' })).toEqual({ A: 1 });
});

/** Reads a period while one of the seller's keys has the wrong type, and then puts the key right. */
async function failRead({ redis, prefix, client }, ending, period) {
  const key = `${prefix}seller:rank:s${ending}`;
  const saved = await redis.dumpBuffer(key);
  await redis.set(key, 'text');
  await expect(client.top('s', { period })).rejects.toThrow('WRONGTYPE');
  await (saved ? redis.restore(key, 0, saved, 'REPLACE') : redis.del(key));
}

test('a first read that fails leaves no figure to go stale', async () => {
  const fleet = await shop();
  await fleet.apply(purchase('o1', { A: [1, 5] }));
  await failRead(fleet, ':names', '2024');
  await fleet.apply(purchase('o2', { A: [1, 5] }));
  expect((await fleet.client.top('s', { period: '2024' })).items).toMatchObject([{ units: 2, revenue: 10 }]);
});

test('a later read that fails forgets no new product', async () => {
  const fleet = await shop();
  await fleet.apply(purchase('o1', { A: 1 }));
  await fleet.units({ period: '2024' });
  await fleet.apply(purchase('o2', { B: 2 }));
  await failRead(fleet, ':20240701:revenue', '2024');
  expect(await fleet.units({ period: '2024' })).toEqual({ A: 1, B: 2 });
});

test('a read that fails does not empty the derived board that made way for it', async () => {
  const fleet = await shop();
  await fleet.apply(purchase('o1', { A: 1 }));
  const periods = Array.from({ length: 64 }, (_, n) => `2024-0${1 + (n % 4)}-01..2024-07-${10 + (n >> 2)}`);
  for (const period of periods) await fleet.units({ period });
  await failRead(fleet, ':20240701', '2024');
  for (const period of periods) expect(await fleet.units({ period })).toEqual({ A: 1 });
});

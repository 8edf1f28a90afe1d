import { expect, test } from 'vitest';
import { readDiffering, verifyNext } from '../../../shared/rankings/audit/rounds.js';
import { bucketOf, sellerKeys } from '../../../shared/rankings/keys.js';
import { sweep } from '../../../shared/rankings/sellers/retention.js';
import { TARGETS } from '../../support/fleet.js';
import { until } from '../../support/until.js';
import { cancel, credit, delist, purchase, refund } from '../events.js';
import { shop } from '../shop.js';

const DAY = 86_400_000;
const on = (day) => ({ occurredAt: `2024-07-0${day}T12:00:00Z` });
const PERIOD = '2024-07-01..2024-07-09';

const HISTORY = [
  purchase('o1', { A: [5, 500], B: [2, 100], H: [3, 30] }),
  refund('o1', 'r', { A: 1 }),
  purchase('o2', { A: [1, 100] }, on(2)),
  purchase('edited', { Old: [1, 1] }, on(3)),
  purchase('void', { Z: [1, 1] }, on(2)),
  cancel('void'),
  cancel('early'),
  credit('c', { B: [3, 150] }, on(2)),
  delist('H'),
  { type: 'product.set', sellerId: 's', productId: 'A', parentId: 'P', categories: ['tea'] },
];

async function stocked(target = 'standalone') {
  const fleet = await shop(target);
  await fleet.inTurn(HISTORY, purchase('edited', { B: [4, 40] }, { revision: 1, ...on(2) }));
  const { client } = fleet;
  const { board, base } = sellerKeys(fleet.store.keyspace, 's');
  const queries = ['all', '2024-07-01', '2024-07-02', '2024-07-05', PERIOD].flatMap((period) =>
    [{}, { by: 'revenue' }, { includeDelisted: true }, { group: 'parent' }, { category: 'tea' }].map(
      (more) => ({ period, ...more }),
    ),
  );
  const answers = () =>
    Promise.all([
      client.summary('s'),
      client.categories('s'),
      ...queries.map((query) => client.top('s', query)),
    ]);
  /** A Redis command, with a key named by what follows the seller's base. */
  const damage = (words) => {
    const [command, name, ...rest] = words.split(' ');
    return fleet.redis.call(command, name === 'board' ? board : `${base}:${name}`, ...rest);
  };
  return { ...fleet, answers, damage, base, before: await answers() };
}

const DAMAGES = [
  ['ZINCRBY board 1 A', 'all-time units', 'A', '6', '5'],
  ['ZADD board 9 Ghost', 'all-time units', 'Ghost', '9', null],
  ['ZADD board 0 Z', 'all-time units', 'Z', '0', null],
  ['ZADD board 3 H', 'all-time units', 'H', '3', null],
  ['DEL revenue', 'all-time revenue', 'Z', null, '0'],
  ['ZINCRBY hidden 0.5 H', 'all-time units of delisted products', 'H', '3.5', '3'],
  ['DEL hidden:revenue', 'all-time revenue of delisted products', 'H', null, '30'],
  ['ZADD 20240701 inf A', 'units of 2024-07-01', 'A', 'inf', '4'],
  ['ZADD 20240702:revenue 7 Ghost', 'revenue of 2024-07-02', 'Ghost', '7', null],
  ['DEL 20240702:revenue', 'revenue of 2024-07-02', 'B', null, '-110'],
  ['ZADD 20240705 7 A', 'units of 2024-07-05', 'A', '7', null],
  ['HINCRBY totals 20240702:orders 1', 'totals', '20240702:orders', '3', '2'],
  ['HSET totals 20240701:units many', 'totals', '20240701:units', 'many', '9'],
  ['HSET totals dropped:revenue 5', 'totals', 'dropped:revenue', '5', null],
  ['DEL totals', 'totals', '20240701:revenue', null, '530'],
  ['ZREM days 20240701', 'the index of days', '20240701', null, expect.any(String)],
  ['ZADD days 1 20240701', 'the index of days', '20240701', '1', expect.any(String)],
  ['ZADD days 1 20240708', 'the index of days', '20240708', '1', null],
  ['ZADD days 1 junk', 'the index of days', 'junk', '1', null],
  ['HSET meta delisted 0', 'the number of delisted products', 'delisted', '0', '1'],
  ['DEL unmatched', 'orders with no purchase', 'early', null, expect.any(String)],
  ['HDEL categories tea', 'categories', 'tea', null, '1'],
  [`HSET orders:${bucketOf('x')} x junk`, 'an unreadable order', 'x', 'junk', null],
  ['SET board x', 'all-time units', null, 'a string', 'a zset'],
  ['SET 20240701 x', 'units of 2024-07-01', null, 'a string', 'a zset'],
  ['SET days x', 'the index of days', null, 'a string', 'a zset'],
  ['SET totals x', 'totals', null, 'a string', 'a hash'],
];

test.for(TARGETS)('names and mends damage to each kind of key, on %s', async (target) => {
  const { client, answers, before, damage } = await stocked(target);
  const clean = {
    sellerId: 's',
    orders: 6,
    differences: [],
    uncheckable: { sealedDays: [], droppedDays: [], totals: false },
  };
  expect(await client.verify('s')).toEqual(clean);
  for (const [words, what, member, found, expected] of DAMAGES) {
    await damage(words);
    const { differences } = await client.verify('s');
    expect(differences, words).toContainEqual(
      expect.objectContaining({ what, member, found, expected, repairable: true, repaired: false }),
    );
    const mended = differences.map((each) => ({ ...each, repaired: true }));
    expect((await client.verify('s', { repair: true })).differences, words).toEqual(mended);
    expect(await answers(), words).toEqual(before);
    expect(await client.verify('s'), words).toEqual(clean);
  }
  await expect(client.verify('nobody')).rejects.toThrow('nothing is stored for seller "nobody"');
});

test('after orders are lost and the boards mended, sending them again counts them once', async () => {
  const { client, apply, damage, units, answers, before } = await stocked();
  for (const orderId of ['o1', 'o2']) await damage(`SET orders:${bucketOf(orderId)} x`);
  await client.verify('s', { repair: true });
  expect(await units()).toEqual({ B: 1 });
  await apply(HISTORY);
  expect(await answers()).toEqual(before);
});

/** Its first day is sealed, and with `drop` has lost its boards too. */
async function aged(drop) {
  const fleet = await stocked();
  const key = `${fleet.base}:orders:${bucketOf('o1')}`;
  await fleet.redis.hset(key, 'o1', (await fleet.redis.hget(key, 'o1')).replace(/^\w+/, '1'));
  if (drop) await fleet.damage('ZADD days 1 20240701');
  await sweep(fleet.store, { ordersMs: DAY, boardsMs: DAY }, Date.now());
  const repair = async (...damages) => {
    for (const words of damages) await fleet.damage(words);
    const { differences } = await fleet.client.verify('s', { repair: true });
    return differences.map(({ what, repaired }) => `${what}: ${repaired ? 'repaired' : 'left'}`);
  };
  return { ...fleet, repair, before: await fleet.answers() };
}

test('a sealed day is not recounted, and what may be its damage is never spread', async () => {
  const { client, answers, before, repair, units } = await aged(false);
  expect(await client.verify('s')).toMatchObject({
    differences: [],
    uncheckable: { sealedDays: ['2024-07-01'], droppedDays: [] },
  });
  expect(await repair('ZINCRBY board 1 A')).toEqual(['all-time units: repaired']);
  expect(await repair('HINCRBY totals 20240701:units 1')).toEqual(['totals: repaired']);
  expect(await repair('ZREM days 20240701', 'HDEL meta sealed')).toEqual([
    'the mark of sealed days: repaired',
    'the index of days: repaired',
  ]);
  expect(await answers()).toEqual(before);

  expect(await repair('ZREM 20240701 A', 'ZINCRBY 20240702 1 A')).toEqual([
    'units of 2024-07-02: repaired',
    'the sum of units of sealed 2024-07-01: left',
    'all-time units: left',
  ]);
  expect(await repair('DEL sealed')).toEqual(['sealed days, without which nothing can be checked: left']);
  expect((await units()).A).toBe(5);
  expect(await client.summary('s')).toEqual(before[0]);
  expect(await repair('SET meta x')).toEqual(['settings, without which nothing can be checked: left']);
});

test('with a day dropped, all time is checked in sum and left as it is', async () => {
  const { client, answers, before, repair, units } = await aged(true);
  expect(await client.verify('s')).toMatchObject({
    differences: [],
    uncheckable: { droppedDays: ['2024-07-01'] },
  });
  expect(await repair('ZREM hidden H', 'ZADD board 3 H')).toEqual([
    'all-time units: repaired',
    'all-time units of delisted products: repaired',
  ]);
  expect(await answers()).toEqual(before);

  await repair('DEL totals');
  expect(await client.summary('s')).toEqual({
    ...before[0],
    orders: 2,
    complete: false,
    incomplete: 'orders',
  });
  expect(await repair('ZINCRBY board 1 A')).toEqual(['the sum of all-time units: left']);
  expect((await units()).A).toBe(6);
});

test('sums past 2^53 are compared exactly', async () => {
  const { client, apply } = await shop();
  await apply(
    Array.from({ length: 5 }, (_, n) =>
      purchase(
        `o${n}`,
        Object.fromEntries(Array.from({ length: 2000 }, (_, p) => [`p${p}`, [1, 1e12 - 1 - n]])),
      ),
    ),
  );
  await apply(purchase('odd', { A: [1, 1] }));
  expect(await client.verify('s')).toMatchObject({ orders: 6, differences: [] });
});

test('no false alarm beside live writes and reads', async () => {
  const { client, apply } = await stocked();
  const writes = Array.from({ length: 3 }, async (_, lane) => {
    for (let n = 0; n < 8; n++) {
      await apply([
        purchase(`${lane}-${n}`, { [`p${n}`]: [2, 10], A: 1 }, on(1 + (n % 5))),
        refund(`${lane}-${n - 1}`, 'r', { A: 1 }),
        { ...delist(`p${n}`), type: lane % 2 ? 'relist' : 'delist' },
      ]);
      await client.top('s', { period: PERIOD });
    }
  });
  let writing = true;
  const written = Promise.all(writes).finally(() => {
    writing = false;
  });
  const seen = new Set();
  let counted = 0;
  while (writing) {
    const { orders, differences } = await client.verify('s');
    expect(differences).toEqual([]);
    seen.add(orders);
    // Holds that followed each other at once would keep every write out.
    await until(async () => !writing || (await client.summary('s')).orders !== counted);
    counted = (await client.summary('s')).orders;
  }
  await written;
  expect(seen.size).toBeGreaterThan(2);
});

test('the scheduler takes the sellers in turn, and lists one until it verifies or is purged', async () => {
  const { store, client, apply, damage } = await stocked();
  await apply(purchase('o', { A: 1 }, { sellerId: 'a' }));
  await damage('ZINCRBY board 1 A');
  const turns = [];
  for (const minutes of [0, 0.5, 1, 60, 61, 121])
    turns.push((await verifyNext(store, 24, minutes * 60_000))?.sellerId);
  expect(turns).toEqual([undefined, undefined, 'a', undefined, 's', 'a']);
  expect(await verifyNext(store, 0, 9 * DAY)).toBeUndefined();

  await client.verify('s');
  expect(await readDiffering(store)).toEqual({ count: 1, examples: ['s'] });
  await client.verify('s', { repair: true });
  expect((await readDiffering(store)).count).toBe(0);

  await damage('DEL board');
  await verifyNext(store, 24, DAY);
  expect((await readDiffering(store)).count).toBe(1);
  await client.purge('s');
  expect((await readDiffering(store)).count).toBe(0);
});

import { describe, expect, test } from 'vitest';
import { bucketOf } from '../../shared/rankings/keys.js';
import { TARGETS } from '../support/fleet.js';
import { cancel, credit, delist, purchase, refund } from './events.js';
import { shop } from './shop.js';

test('the public leaderboards hold net units; only the all-time one hides delisted products', async () => {
  const { inTurn, redis, prefix } = await shop();
  await inTurn(purchase('o1', { A: 3, B: 2, C: 1 }), refund('o1', 'r1', { C: 1 }), delist('B'));
  expect(await redis.zrevrange(`${prefix}seller:rank:s`, 0, 49, 'WITHSCORES')).toEqual(['A', '3']);
  expect(await redis.zrevrange(`${prefix}seller:rank:s:20240701`, 0, 49, 'WITHSCORES')).toEqual([
    'A',
    '3',
    'B',
    '2',
  ]);
});

test("an id cannot reach another seller's keys", async () => {
  const { apply, units, keys } = await shop();
  await apply(
    ['s', 's:20240701', 's%3A20240701', '{s}'].map((sellerId) => purchase('o1', { A: 1 }, { sellerId })),
  );
  expect(await units({ period: '2024-07-01' })).toEqual({ A: 1 });
  const leaderboards = ['seller:rank:s%3A20240701', 'seller:rank:s%253A20240701', 'seller:rank:%7Bs%7D'];
  expect(await keys()).toEqual(expect.arrayContaining(leaderboards));
});

test.each([
  ['cluster', {}],
  ['standalone', { HASH_TAGS: 'true' }],
])('with hash tags (%s) the all-time leaderboard keeps its name', async (target, settings) => {
  const { apply, keys, prefix } = await shop(target, settings);
  await apply(purchase('o1', { A: 1 }));
  expect(await keys()).toEqual(
    expect.arrayContaining(['seller:rank:s', `{${prefix}seller:rank:s}:20240701`]),
  );
});

test('an order is stored in this bucket, as this text', async () => {
  const { inTurn, redis, prefix } = await shop();
  await inTurn(
    purchase('o1', { 'B;': [2, 500], A: 1 }, { revision: 40, attributes: { country: 'DE', channel: 'a,b' } }),
    refund('o1', 'r1', { A: 1 }),
    cancel('o1', { revision: 3 }),
  );
  expect(['o1', '1234567890123', '茶'].map(bucketOf)).toEqual([51, 23, 4]);
  expect(await redis.hget(`${prefix}seller:rank:s:orders:${bucketOf('o1')}`, 'o1')).toBe(
    'fcx,ppxc0,14,channel=a%2Cb,country=DE;A,1,;B%3B,2,dw|r3|r1;A,1,,1',
  );
});

test.each([
  '',
  ':revenue',
  ':20240701',
  ':20240701:revenue',
  ':days',
  ':totals',
  ':orders:51',
  ':names',
  ':named',
  ':meta',
])(
  'a key of the wrong type at seller:rank:s%s fails the event whole and spares other sellers',
  async (ending) => {
    const { apply, redis, prefix, keys, client, units, revenue } = await shop();
    const order = { ...purchase('o1', {}), lines: [{ productId: 'A', quantity: 1, amount: 5, name: 'Tea' }] };
    await redis.set(`${prefix}seller:rank:s${ending}`, 'text');
    const rejected = await apply([order, { ...order, sellerId: 't' }]);
    expect(rejected).toEqual([
      { index: 0, reason: expect.stringContaining(`${prefix}seller:rank:s${ending} is a string`) },
    ]);
    const counted = (await keys()).filter((key) => /^seller:rank:s($|:\d{8}|:orders)/.test(key));
    expect(counted.filter((key) => key !== `seller:rank:s${ending}`)).toEqual([]);
    expect((await client.top('t')).total).toBe(1);

    await redis.del(`${prefix}seller:rank:s${ending}`);
    await apply(order);
    expect([await units(), await revenue(), await revenue({ period: '2024' })]).toEqual([
      { A: 1 },
      { A: 5 },
      { A: 5 },
    ]);
  },
);

describe.each(TARGETS)('on %s', (target) => {
  test('purge removes every key of one seller, who can then start afresh', async () => {
    const { inTurn, client, keys, units } = await shop(target);
    await inTurn(purchase('o1', { A: 1 }, { sellerId: 's2' }));
    const before = await keys();
    await inTurn(
      purchase('o1', { A: 1, B: 1 }),
      purchase('o1', { A: 3 }),
      credit('c', { B: 1 }),
      cancel('o9'),
      delist('B'),
    );
    await client.top('s', { period: '2024' });

    expect(await client.purge('s')).toBe(true);
    expect(await keys()).toEqual(before);
    expect(await client.sellers()).toEqual(['s2']);
    expect(await client.purge('s')).toBe(false);
    await client.setTimeZone('s', 'Pacific/Kiritimati');
    await inTurn(purchase('o1', { B: 2 }));
    expect(await units({ period: '2024-07-02' })).toEqual({ B: 2 });
  });
});

test('an edit that cannot be counted on its new day leaves its record and its old day as they were', async () => {
  const { apply, redis, prefix, client } = await shop();
  await apply(purchase('o1', { A: [2, 20], B: [1, 10] }));
  const state = async () => [
    await client.order('s', 'o1'),
    await client.top('s'),
    await client.top('s', { period: '2024-07-01..2024-07-02' }),
  ];
  const before = await state();
  await redis.set(`${prefix}seller:rank:s:20240709:revenue`, 'text');
  const moved = purchase('o1', { A: [1, 5], C: [1, 5] }, { revision: 1, occurredAt: '2024-07-09T12:00:00Z' });
  expect(await apply(moved)).toHaveLength(1);
  expect(await state()).toEqual(before);
});

test("a seller's write stands when a later seller's in the same call is taken back", async () => {
  const { apply, redis, prefix, units } = await shop();
  await redis.set(`${prefix}seller:rank:t`, 'text');
  const rejected = await apply([purchase('o1', { A: 1 }), purchase('o1', { A: 1 }, { sellerId: 't' })]);
  expect([rejected.map(({ index }) => index), await units()]).toEqual([[1], { A: 1 }]);
});

import { expect, onTestFinished, test, vi } from 'vitest';
import { verifyNext } from '../../../shared/rankings/audit/verify.js';
import { bucketOf, fleetKeys, sellerKeys } from '../../../shared/rankings/keys.js';
import { withLock } from '../../../shared/rankings/sellers/access.js';
import { readListed } from '../../../shared/rankings/sellers/directory.js';
import { TARGETS, testFleet } from '../../support/fleet.js';
import { cancel, credit, delist, purchase, refund } from '../events.js';
import { shop } from '../shop.js';
import { closeBefore, seal } from './forget.js';

const DAY = 86_400_000;
const on = (day) => ({ occurredAt: `2024-07-0${day}T12:00:00Z` });
const PERIOD = '2024-07-01..2024-07-09';

const HISTORY = [
  purchase('o1', { A: [5, 500], B: [2, 100], H: [3, 30] }, { attributes: { country: 'DE' } }),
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
  const { leaderboard, base } = sellerKeys(fleet.store.keyspace, 's');
  const queries = ['all', '2024-07-01', '2024-07-02', '2024-07-05', PERIOD].flatMap((period) =>
    [{}, { by: 'revenue' }, { includeDelisted: true }].map((more) => ({ period, ...more })),
  );
  const answers = () => Promise.all([client.summary('s'), ...queries.map((query) => client.top('s', query))]);
  /** A Redis command, with a key named by what follows the seller's base. */
  const damage = (words) => {
    const [command, name, ...rest] = words.split(' ');
    return fleet.redis.call(command, name === 'units' ? leaderboard : `${base}:${name}`, ...rest);
  };
  return { ...fleet, answers, damage, base, before: await answers() };
}

const DAMAGES = [
  ['ZINCRBY units 1 A', 'all-time units', 'A', '6', '5'],
  ['ZADD units 9 Ghost', 'all-time units', 'Ghost', '9', null],
  ['ZADD units 0 Z', 'all-time units', 'Z', '0', null],
  ['ZADD units 3 H', 'all-time units', 'H', '3', null],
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
  ['ZREM days 20240701', 'the index of days', '20240701', null, '20240701'],
  ['ZADD days 1 20240701', 'the index of days', '20240701', '1', '20240701'],
  ['ZADD days 1 junk', 'the index of days', 'junk', '1', null],
  ['HSET meta delisted 0', 'the number of delisted products', 'delisted', '0', '1'],
  ['DEL unmatched', 'orders with no purchase', 'early', null, expect.any(String)],
  ['HDEL categories tea', 'categories', 'tea', null, '1'],
  [`HSET orders:${bucketOf('x')} x junk`, 'an unreadable order', 'x', 'junk', null],
  ['SET units x', 'all-time units', null, 'a string', 'a zset'],
  ['SET 20240701 x', 'units of 2024-07-01', null, 'a string', 'a zset'],
  ['SET days x', 'the index of days', null, 'a string', 'a zset'],
  ['SET totals x', 'totals', null, 'a string', 'a hash'],
];

test.for(TARGETS)('names and fixes damage to each kind of key, on %s', async (target) => {
  const { client, answers, before, damage } = await stocked(target);
  const clean = {
    sellerId: 's',
    orders: 6,
    differences: [],
    uncheckable: { sealedDays: [], droppedDays: [] },
  };
  expect(await client.verify('s')).toEqual(clean);
  for (const [words, what, member, found, expected] of DAMAGES) {
    await damage(words);
    const { differences } = await client.verify('s');
    expect(differences, words).toContainEqual(
      expect.objectContaining({ what, member, found, expected, repairable: true, repaired: false }),
    );
    // What is expected of an order with no purchase is the current second, which may have moved on.
    const fixed = differences.map((each) => ({
      ...each,
      repaired: true,
      ...(each.what === what && each.member === member && { expected }),
    }));
    expect((await client.verify('s', { repair: true })).differences, words).toEqual(fixed);
    expect(await answers(), words).toEqual(before);
    expect(await client.verify('s'), words).toEqual(clean);
  }
  await expect(client.verify('nobody')).rejects.toThrow('nothing is stored for seller "nobody"');
});

test('after orders are lost and the leaderboards fixed, sending them again counts them once', async () => {
  const { client, apply, damage, units, answers, before } = await stocked();
  for (const orderId of ['o1', 'o2']) await damage(`SET orders:${bucketOf(orderId)} x`);
  await client.verify('s', { repair: true });
  expect(await units()).toEqual({ B: 1 });
  await apply(HISTORY);
  expect(await answers()).toEqual(before);
});

test('a repair rewrites an order of format 1, and deletes none that can be read', async () => {
  const { client, redis, base, answers, before } = await stocked();
  const key = `${base}:orders:${bucketOf('o2')}`;
  const record = await redis.hget(key, 'o2');
  await redis.hset(key, 'o2', `sfx1a2 ${record}`);
  expect(await client.verify('s', { repair: true })).toMatchObject({
    orders: 6,
    differences: [{ what: 'an order in format 1', member: 'o2', repaired: true }],
  });
  expect(await redis.hget(key, 'o2')).toBe(record);

  const wrong = `${base}:orders:${bucketOf('o2') ^ 1}`;
  await redis.multi().hdel(key, 'o2').hset(wrong, 'o2', record).exec();
  const { differences } = await client.verify('s', { repair: true });
  expect(differences[0]).toMatchObject({ what: 'a misplaced order', repairable: false });
  expect(await redis.hget(wrong, 'o2')).toBe(record);
  expect(await answers()).toEqual(before);
});

test.each(['HSET meta migrating x', 'HSET meta counted 1', 'SADD sealed fd5'])(
  'after %s, nothing is repaired',
  async (words) => {
    const { client, damage, answers, before } = await stocked();
    await damage(words);
    await damage(`HDEL orders:${bucketOf('o1')} o1`);
    expect((await client.verify('s', { repair: true })).differences).toMatchObject([
      { found: 'an unfinished migration', repairable: false },
    ]);
    expect(await answers()).toEqual(before);
  },
);

test("an order with no purchase is listed again by Redis's clock", async () => {
  const { client, redis, damage } = await stocked();
  await damage('DEL unmatched');
  const [start] = await redis.time();
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() - 400 * DAY });
  onTestFinished(() => vi.useRealTimers());
  await client.verify('s', { repair: true });
  expect(Number(await damage('ZSCORE unmatched early'))).toBeGreaterThan(start - 60);
});

/** Its first day is sealed or closed. */
async function aged(how) {
  const fleet = await stocked();
  await (how === 'sealed' ? seal(fleet, 'o1') : closeBefore(fleet, '2024-07-02'));
  const repair = async (...damages) => {
    for (const words of damages) await fleet.damage(words);
    const { differences } = await fleet.client.verify('s', { repair: true });
    return differences.map(({ what, repaired }) => `${what}: ${repaired ? 'repaired' : 'left'}`);
  };
  return { ...fleet, repair, before: await fleet.answers() };
}

test.each([
  ['sealed', { sealedDays: ['2024-07-01'], droppedDays: [] }, '20240701'],
  ['closed', { sealedDays: [], droppedDays: [], closedBefore: '2024-07-02' }, 'dropped'],
])('with a %s day, a repair is exact as long as its sums are there', async (how, uncheckable, total) => {
  const { client, answers, before, repair } = await aged(how);
  expect(await client.verify('s')).toEqual({ sellerId: 's', orders: 5, differences: [], uncheckable });
  expect(await repair('ZINCRBY units 1 A')).toEqual(['all-time units: repaired']);
  expect(await repair(`HINCRBY totals ${total}:units 1`)).toEqual(['totals: repaired']);
  await repair('DEL totals', 'DEL 20240701', 'DEL hidden', 'DEL days');
  expect(await answers()).toEqual(before);

  const left = await repair('DEL rest');
  expect(left).toContain('all-time units: left');
  expect(left.join()).not.toContain('repaired');
  expect(await answers()).toEqual(before);
  for (const words of ['HSET meta gaps {', 'SET meta x'])
    expect(await repair(words)).toEqual(['settings, without which nothing can be checked: left']);
});

test('a day that retention has marked, and is still to empty, is no difference', async () => {
  const { client, damage } = await stocked();
  await damage(`HSET meta gaps {"closedBefore":${Date.UTC(2024, 6, 2) / DAY}}`);
  expect((await client.verify('s')).differences).toEqual([]);
  await damage('HINCRBY totals 20240701:units 1');
  expect((await client.verify('s')).differences).toMatchObject([{ member: 'dropped:units' }]);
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

/** Runs the scheduler's check of seller `s`, and awaits `between` before each of its steps. */
async function scheduled(fleet, target, between) {
  const { store } = await testFleet(target, { KEY_PREFIX: fleet.prefix });
  const { call } = store.redis;
  let steps = 0;
  store.redis.call = async (...words) => {
    if (words[0] === 'evalsha' && `${words[1]}`.includes(fleet.base)) await between(steps++);
    return call.apply(store.redis, words);
  };
  await fleet.redis.hset(fleetKeys(store.keyspace).rounds, { at: 0, turn: 0 });
  return { verification: await verifyNext(store, 24, DAY), steps };
}

test.for(TARGETS)(
  'events are applied between all steps of the scheduled check, which stays exact, on %s',
  async (target) => {
    const fleet = await stocked(target);
    const { apply, damage } = fleet;
    // A bucket, a day and all time each take several steps.
    const ids = Array.from({ length: 100_000 }, (_, n) => `o${n}`).filter((id) => bucketOf(id) === 9);
    await apply(ids.map((id, n) => purchase(id, { [`p${n}`]: [3, 30], A: 1 })));
    let round = 0;
    const sell = async () => {
      const some = ids.slice(20 * ++round, 20 * round + 20);
      const events = [
        ...some.slice(0, 8).map((id) => refund(id, 'r', { A: 1 })),
        ...some
          .slice(8, 16)
          .map((id) => purchase(id, { [`q${round}`]: [1, 5] }, { revision: 1, ...on(1 + (round % 9)) })),
        ...some.slice(16).map((id) => cancel(id)),
        // These orders change in two or three rounds, and come back to what they were.
        purchase(`new${round}`, { A: [2, 9], B: 1 }, on(3)),
        cancel(`new${round - 1}`),
        refund(`new${round + 1}`, 'r', { B: 1 }),
        credit(`c${round}`, { H: [1, 1] }),
        delist(`p${round}`),
        { type: 'product.set', sellerId: 's', productId: `p${round}`, categories: ['tea'] },
      ];
      // This would never end if the check made events wait.
      expect(await apply(events)).toEqual([]);
    };

    const { verification, steps } = await scheduled(fleet, target, sell);
    expect(steps).toBeGreaterThan(15);
    expect(verification.differences).toEqual([]);
    expect(await fleet.redis.exists(`${fleet.base}:verifying`)).toBe(0);

    // All but the last are changed by every round.
    for (const words of [
      'ZINCRBY units 1 A',
      'ZINCRBY 20240703:revenue 1 A',
      'HINCRBY totals 20240701:orders 1',
      'ZREM 20240701 p1500',
    ])
      await damage(words);
    const { differences } = (await scheduled(fleet, target, sell)).verification;
    expect(differences.map(({ what, member, found, expected }) => [what, member, found - expected])).toEqual([
      ['totals', '20240701:orders', 1],
      ['units of 2024-07-01', 'p1500', -3],
      ['all-time units', 'A', 1],
      ['revenue of 2024-07-03', 'A', 1],
    ]);
  },
);

test('a check that misses a change gives up, unless a person asked for it', async () => {
  const fleet = await stocked();
  const { client, store, damage } = fleet;
  const causes = [
    () => client.uncancel('s', ['void']),
    () => damage('RPOP verifying'),
    () => closeBefore(fleet, '2024-07-02'),
  ];
  for (const cause of causes) {
    const { verification } = await scheduled(fleet, 'standalone', (step) => step === 3 && cause());
    expect(verification).toBeUndefined();
    await damage('DEL verifying');
  }
  expect(
    (await withLock(store, 's', () => scheduled(fleet, 'standalone', () => {}))).verification,
  ).toBeUndefined();

  await damage('RPUSH verifying #another');
  expect(await client.verify('s')).toMatchObject({ orders: 5, differences: [] });
});

test('the scheduler takes the sellers in turn, and lists one until it verifies or is purged', async () => {
  const { store, client, apply, damage } = await stocked();
  await apply(purchase('o', { A: 1 }, { sellerId: 'a' }));
  await damage('ZINCRBY units 1 A');
  const turns = [];
  for (const minutes of [0, 0.5, 1, 60, 61, 121])
    turns.push((await verifyNext(store, 24, minutes * 60_000))?.sellerId);
  expect(turns).toEqual([undefined, undefined, 'a', undefined, 's', 'a']);
  expect(await verifyNext(store, 0, 9 * DAY)).toBeUndefined();

  await client.verify('s');
  expect(await readListed(store, 'differing')).toEqual({ count: 1, examples: ['s'] });
  await client.verify('s', { repair: true });
  expect((await readListed(store, 'differing')).count).toBe(0);

  await damage('DEL units');
  await verifyNext(store, 24, DAY);
  expect((await readListed(store, 'differing')).count).toBe(1);
  await client.purge('s');
  expect((await readListed(store, 'differing')).count).toBe(0);
});

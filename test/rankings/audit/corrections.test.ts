import { expect, test } from 'vitest';
import { ConflictError } from '../../../shared/client/index.js';
import { rezoneSeller } from '../../../shared/rankings/corrections.js';
import { BUCKETS, sellerKeys } from '../../../shared/rankings/keys.js';
import { readUnmatched } from '../../../shared/rankings/orders/anomalies.js';
import { readListed } from '../../../shared/rankings/sellers/directory.js';
import { readPairs } from '../../../shared/runtime/redis/scan.js';
import { TARGETS, testFleet } from '../../support/fleet.js';
import { cancel, credit, delist, purchase, refund } from '../events.js';
import { shop } from '../shop.js';
import { closeBefore, seal } from './forget.js';

const DAY = 86_400_000;
const ZONE = 'Asia/Tokyo';
const at = (time) => ({ occurredAt: `2024-07-${time}:00:00Z` });

const HISTORY = [
  purchase('stays', { A: [2, 200] }, at('01T10')),
  purchase('moves', { A: [5, 500], H: [1, 10] }, { ...at('01T20'), attributes: { country: 'DE' } }),
  refund('moves', 'r', { A: 1 }, { revision: 2 }),
  purchase('alone', { B: [1, 70] }, at('05T23')),
  purchase('edited', { B: [9, 9] }, at('09T10')),
  purchase('edited', { B: [3, 30] }, { revision: 1, ...at('02T16') }),
  purchase('void', { B: [1, 1] }, at('02T17')),
  cancel('void'),
  cancel('early'),
  credit('c', { A: [1, 100] }, at('02T18')),
  delist('H'),
];

const PERIODS = ['all', '2024-07-01', '2024-07-02', '2024-07-03', '2024-07-05', '2024-07-02..2024-07-05'];

async function stateOf({ client, store }, sellerId) {
  const records = {};
  const { base } = sellerKeys(store.keyspace, sellerId);
  for (let n = 0; n < BUCKETS; n++)
    for (const [field, value] of await readPairs(store, 'HSCAN', `${base}:orders:${n}`))
      records[field] = value;
  const reads = PERIODS.flatMap((period) => [
    client.summary(sellerId, { period }),
    client.top(sellerId, { period }),
    client.top(sellerId, { period, by: 'revenue', includeDelisted: true }),
  ]);
  const answers = (await Promise.all([client.seller(sellerId), ...reads])).map((answer) => ({
    ...answer,
    sellerId: '',
  }));
  return { records, answers };
}

/** The same events under seller `right`, which had the zone from the start. */
async function twins(target = 'standalone') {
  const fleet = await shop(target);
  await fleet.client.setTimeZone('right', ZONE);
  const both = (events) => fleet.apply(events.flatMap((event) => [event, { ...event, sellerId: 'right' }]));
  await both(HISTORY);
  return { ...fleet, both, ...sellerKeys(fleet.store.keyspace, 's') };
}

test.for(TARGETS)('rezone gives what the zone would have given from the start, on %s', async (target) => {
  const fleet = await twins(target);
  const { client } = fleet;
  const before = await stateOf(fleet, 's');
  await expect(client.setTimeZone('s', ZONE)).rejects.toThrow('`ordertally rezone` moves them to Asia/Tokyo');

  expect(await client.rezone('s', 'asia/tokyo')).toEqual({ timeZone: ZONE, moved: 5 });
  expect(await stateOf(fleet, 's')).toEqual(await stateOf(fleet, 'right'));
  expect((await client.verify('s')).differences).toEqual([]);
  expect((await client.rezone('s', ZONE)).moved).toBe(0);

  await client.rezone('s', 'UTC');
  expect(await stateOf(fleet, 's')).toEqual(before);
});

test('a rezone cut short at any step says so, bears live writes, and can be repeated', async () => {
  const fleet = await twins();
  const { client, redis, meta, both } = fleet;
  const other = await testFleet('standalone', { KEY_PREFIX: fleet.prefix });
  const { call } = other.store.redis;
  let cuts = 0;
  for (let steps = 1; ; steps++) {
    // The lock lapses just before this script.
    let left = steps;
    other.store.redis.call = async (...words) => {
      if (words[0] === 'evalsha' && --left === 0) await redis.hdel(meta, 'hold', 'holdUntil');
      return call.apply(other.store.redis, words);
    };
    const failure = await rezoneSeller(other.store, 's', ZONE).then(
      () => undefined,
      (error) => error,
    );
    if (left > 0) break;
    if (failure) {
      expect(failure.message).toContain('lapsed');
      cuts++;
    }
    const filling = await redis.hexists(meta, 'filling');
    if (filling) {
      expect((await client.top('s')).incomplete).toBe('filling');
      expect(await readListed(fleet.store, 'unfinished')).toEqual({ count: 1, examples: ['s'] });
      expect((await client.verify('s')).differences).toContainEqual(
        expect.objectContaining({ member: 'filling', repairable: false }),
      );
    }
    await both([
      purchase(`live${steps}`, { A: [1, 5] }, at('01T21')),
      refund('moves', `r${steps}`, { A: [0, 1] }),
    ]);

    await client.rezone('s', ZONE);
    expect(await stateOf(fleet, 's'), `cut at ${steps}`).toEqual(await stateOf(fleet, 'right'));
    expect((await client.verify('s')).differences).toEqual([]);
    expect((await readListed(fleet.store, 'unfinished')).count).toBe(0);
    await client.rezone('s', 'UTC');
  }
  expect(cuts).toBeGreaterThan(6);
});

test('a sealed day refuses a rezone, and so do figures that differ', async () => {
  const fleet = await twins();
  const { client, redis, leaderboard, units } = fleet;
  await redis.zincrby(leaderboard, 1, 'A');
  await expect(client.rezone('s', ZONE)).rejects.toThrow('figures differ');
  await redis.zincrby(leaderboard, -1, 'A');
  await seal(fleet, 'stays');
  const refusal = await client.rezone('s', ZONE).catch((error) => error);
  expect(refusal).toBeInstanceOf(ConflictError);
  expect(refusal.message).toContain('2024-07-01 is sealed');
  expect(await client.top('s')).toMatchObject({ timeZone: 'UTC', complete: true });
  expect(await units({ period: '2024-07-01' })).toEqual({ A: 6 });
  await expect(client.rezone('s', 'Mars/Base')).rejects.toThrow('IANA');
  await expect(client.rezone('nobody', ZONE)).rejects.toThrow('nothing is stored');
});

test('retention waits for an unfinished rezone, which closes a day that would get closed hours', async () => {
  const fleet = await twins();
  const { client, redis, meta, units, apply } = fleet;
  await redis.hset(meta, 'filling', 'rezone');
  await closeBefore(fleet, '2024-07-02');
  expect(await client.order('s', 'stays')).not.toBeNull();
  await redis.hdel(meta, 'filling');
  await closeBefore(fleet, '2024-07-02');
  const allTime = await units();

  expect(await client.rezone('s', ZONE)).toEqual({ timeZone: ZONE, moved: 4, closedDays: ['2024-07-02'] });
  expect(await client.top('s', { period: '2024-07-02' })).toMatchObject({ incomplete: 'retention' });
  const open = { period: '2024-07-03..2024-07-09' };
  expect(await client.top('s', open)).toEqual({ ...(await client.top('right', open)), sellerId: 's' });
  expect(await apply(HISTORY[1])).toHaveLength(1);
  expect(await units()).toEqual(allTime);

  // Westwards, the first open day only gives hours away.
  expect(await client.rezone('s', 'UTC')).toEqual({ timeZone: 'UTC', moved: 4 });
  expect(await units()).toEqual(allTime);
  expect((await client.verify('s')).differences).toEqual([]);
  expect((await client.uncancel('s', ['void'])).unknown).toEqual(['void']);
});

test.for(TARGETS)('uncancel removes any cancel, and the same cancel applies again, on %s', async (target) => {
  const { client, store, apply, units } = await shop(target);
  const sales = [
    purchase('final', { A: [3, 30] }),
    purchase('%revised', { B: 2 }),
    purchase('fine', { C: 1 }),
  ];
  await apply([
    ...sales,
    refund('final', 'r', { A: 1 }),
    refund('refunded', 'r', { D: 1 }),
    cancel('%revised', { revision: 4 }),
    ...['final', 'early', 'refunded'].map((orderId) => cancel(orderId)),
  ]);
  const period = { period: '2024-07' };
  expect(await units(period)).toEqual({ C: 1 });

  expect(await client.uncancel('s', ['final', '%revised', 'early', 'refunded', 'final', 'fine', 7])).toEqual({
    uncancelled: ['final', '%revised', 'early', 'refunded'],
    notCancelled: ['fine'],
    unknown: ['7'],
  });
  expect(await units(period)).toEqual({ A: 2, B: 2, C: 1 });
  expect(await client.summary('s')).toMatchObject({ orders: 3, revenue: 20 });
  expect(await client.order('s', 'early')).toBeNull();
  expect((await readUnmatched(store, Date.now() + 2 * DAY)).examples).toEqual([
    { sellerId: 's', orderId: 'refunded' },
  ]);
  expect((await client.verify('s')).differences).toEqual([]);

  await apply([purchase('early', { E: 1 }), purchase('refunded', { D: 4 }), cancel('final')]);
  expect(await units(period)).toEqual({ B: 2, C: 1, D: 3, E: 1 });
});

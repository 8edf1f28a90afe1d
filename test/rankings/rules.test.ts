import { expect, test } from 'vitest';
import { readConflicts, readUnmatched } from '../../shared/rankings/orders/anomalies.js';
import { OrderWriter } from '../../shared/rankings/write/writer.js';
import { cancel, credit, delist, NOON, purchase, refund, relist } from './events.js';
import { shop } from './shop.js';

const DAY = 86_400_000;

test('different lines under one revision are a conflict, noted once; a repeat or an edit is none', async () => {
  const { inTurn, store, logs } = await shop();
  await inTurn(purchase('o1', { A: 1 }), purchase('o1', { A: 1 }), purchase('o1', { A: 3 }, { revision: 1 }));
  expect(await readConflicts(store)).toEqual([]);
  await inTurn(...[2, 2].map((A) => purchase('o1', { A }, { revision: 1 })));
  expect(await readConflicts(store)).toEqual([{ sellerId: 's', orderId: 'o1', revision: 1 }]);
  expect(logs.filter(({ msg }) => msg.startsWith('conflict'))).toHaveLength(1);
});

test('an edit moves the order to its new day', async () => {
  const { inTurn, units } = await shop();
  await inTurn(
    purchase('o1', { A: 1 }),
    purchase('o1', { A: 1 }, { revision: 1, occurredAt: '2024-07-02T00:00:00Z' }),
  );
  expect([await units({ period: '2024-07-01' }), await units({ period: '2024-07-02' })]).toEqual([
    {},
    { A: 1 },
  ]);
});

test.each([
  ['a share of the price, rounded down', [3, 1000], { A: 1 }, 2, 667],
  ['a stated amount', [3, 1000], { A: [1, 50] }, 2, 950],
  ['money alone', [3, 1000], { A: [0, 200] }, 3, 800],
  ['more than was bought', [3, 1000], { A: [9, 5000] }, 0, 0],
  ['units of a line with quantity 0', [0, 1000], { A: 1 }, 0, 1000],
  [
    'a share that doubles would round',
    [9_999_999, 999_999_999_998],
    { A: 9_899_999 },
    100_000,
    10_000_001_000,
  ],
])('a refund of %s', async (_name, bought, refunded, units, revenue) => {
  const { inTurn, client } = await shop();
  await inTurn(
    refund('o1', 'r1', refunded, { occurredAt: '2024-08-01T00:00:00Z' }),
    purchase('o1', { A: bought }),
  );
  expect(await client.product('s', 'A', { period: '2024-07-01' })).toMatchObject({ units, revenue });
});

test('the 201st refund of an order fails alone', async () => {
  const { apply, units } = await shop();
  const refunds = Array.from({ length: 201 }, (_, n) => refund('o1', `r${n}`, { A: 1 }));
  const rejected = await apply([purchase('o1', { A: 500 }), ...refunds, refunds[0]]);
  expect(rejected).toEqual([{ index: 201, reason: 'the order already has 200 refunds' }]);
  expect(await units()).toEqual({ A: 300 });
});

test("a refund fails that would take its order's refunds past 1 MB, and a correction makes room", async () => {
  const { apply, inTurn, units } = await shop();
  const strays = Object.fromEntries(Array.from({ length: 2000 }, (_, n) => [`${n}`.padEnd(256, 'x'), 1]));
  await inTurn(purchase('o1', { A: 5 }), refund('o1', 'r1', strays));
  const second = refund('o1', 'r2', strays);
  expect(await apply([second, refund('o1', 'r3', { A: 1 })])).toEqual([
    { index: 0, reason: "the order's refunds would take more than 1 MB" },
  ]);
  expect(await apply([refund('o1', 'r1', { A: 1 }, { revision: 1 }), second])).toEqual([]);
  expect(await units()).toEqual({ A: 3 });
});

test('a higher revision restores a cancel with a revision, but not one without', async () => {
  const { inTurn, units } = await shop();
  await inTurn(cancel('o1', { revision: 1 }), cancel('o2'), purchase('o1', { A: 1 }, { revision: 1 }));
  expect(await units()).toEqual({});
  await inTurn(purchase('o1', { A: 2 }, { revision: 2 }), purchase('o2', { B: 2 }, { revision: 2 }));
  expect(await units()).toEqual({ A: 2 });
});

test('a credit counts on its own day, apart from the order of the same id', async () => {
  const { inTurn, units, redis, prefix } = await shop();
  await inTurn(purchase('1', { A: 2 }), credit('1', { A: 5 }, { occurredAt: '2024-07-02T00:00:00Z' }));
  expect([await units(), await units({ period: '2024-07-01' })]).toEqual([{}, { A: 2 }]);
  expect(await redis.zscore(`${prefix}seller:rank:s`, 'A')).toBe('-3');
});

test('delist wins a tie, and the later time wins', async () => {
  const { inTurn, units } = await shop();
  await inTurn(
    purchase('o1', { A: 1 }),
    delist('A', { occurredAt: NOON }),
    relist('A', { occurredAt: NOON }),
  );
  expect(await units()).toEqual({});
  await inTurn(relist('A', { occurredAt: '2024-07-01T12:00:00.001Z' }), delist('A', { occurredAt: NOON }));
  expect(await units()).toEqual({ A: 1 });
});

test("the first sale fixes the seller's zone; a refund does not", async () => {
  const { inTurn, client, units } = await shop('standalone', { TIME_ZONE: 'Asia/Tokyo' });
  await inTurn(refund('o1', 'r1', { A: 1 }), purchase('o1', { A: 1 }, { sellerId: 'other' }));
  await client.setTimeZone('s', 'Europe/Paris');
  await client.setTimeZone('s', 'asia/kolkata');
  await inTurn(purchase('o1', { A: 2 }, { occurredAt: '2024-07-01T18:29:59.999Z' }));
  expect(await units({ period: '2024-07-01' })).toEqual({ A: 1 });
  expect(await client.setTimeZone('s', 'Asia/Calcutta')).toBe('Asia/Kolkata');
  await expect(client.setTimeZone('s', 'UTC')).rejects.toThrow('already counted in Asia/Kolkata');
  await expect(client.setTimeZone('s', '+05:30')).rejects.toThrow('timeZone: must be an IANA time zone');
  expect(await client.seller('other')).toMatchObject({ timeZone: 'Asia/Tokyo', timeZoneFixed: true });
});

test('refunds and cancels with no purchase show after a day, until it comes', async () => {
  const { inTurn, store } = await shop();
  await inTurn(refund('%1', 'r1', { A: 1 }), cancel('o2'), purchase('o3', { A: 1 }), cancel('o3'));
  expect((await readUnmatched(store, Date.now())).count).toBe(0);
  expect((await readUnmatched(store, Date.now() + 2 * DAY)).count).toBe(2);
  await inTurn(purchase('o2', { A: 1 }));
  expect(await readUnmatched(store, Date.now() + 2 * DAY)).toEqual({
    count: 1,
    examples: [{ sellerId: 's', orderId: '%1' }],
  });
});

test('an order that would make a total inexact fails, and its neighbours count', async () => {
  const { apply, revenue } = await shop();
  const huge = (orderId) => ({
    ...purchase(orderId, {}),
    lines: Array(2000).fill({ productId: 'A', quantity: 1, amount: 1e12 }),
  });
  await apply(['1', '2', '3'].map(huge));
  const rejected = await apply([huge('5'), purchase('6', { A: [1, 1] })]);
  expect(rejected).toEqual([{ index: 0, reason: expect.stringContaining('7e15') }]);
  expect(await revenue()).toEqual({ A: 6e15 + 1 });
});

test('orders of one batch are refused from the one that would take a total too far, either way', async () => {
  const { apply, redis, prefix } = await shop();
  const lines = Array(2000).fill({ productId: 'A', quantity: 0, amount: 1e12 });
  for (const [sellerId, event, total] of [
    ['up', purchase, 6e15],
    ['down', credit, -6e15],
  ]) {
    const rejected = await apply([1, 2, 3, 4, 5].map((id) => event(id, {}, { sellerId, lines })));
    expect(rejected.map(({ index }) => index)).toEqual([3, 4]);
    expect(await apply(event(6, {}, { sellerId, lines }))).toHaveLength(1);
    expect(Number(await redis.zscore(`${prefix}seller:rank:${sellerId}:revenue`, 'A'))).toBe(total);
  }
});

test('a refused edit does not take its own order down with it', async () => {
  const { apply, units, store } = await shop();
  const trillions = (orderId, count) => ({
    ...purchase(orderId, {}),
    lines: Array(count).fill({ productId: 'A', quantity: 0, amount: 1e12 }),
  });
  await apply([2000, 2000, 2000, 1000].map((count, n) => trillions(`${n}`, count)));
  // Straight to the writer, since the runner would try an array's failed events again one by one.
  const occurredAt = Date.parse(NOON);
  const events = [
    purchase('o1', { B: 5 }, { occurredAt }),
    purchase('o1', { A: [1, 1] }, { revision: 1, occurredAt }),
  ];
  const outcomes = await new OrderWriter(store, { defaultZone: 'UTC' }).handle(events, Date.now());
  expect(outcomes).toEqual([
    { kind: 'applied' },
    { kind: 'rejected', reason: expect.stringContaining('7e15') },
  ]);
  expect(await units()).toEqual({ B: 5 });
});

test('an order of 2,000 products can be bought, delisted from and moved', async () => {
  const { inTurn, client } = await shop();
  const products = (start) =>
    Object.fromEntries(Array.from({ length: 2000 }, (_, n) => [`${start}${n}`, n + 1]));
  const named = (event) => ({ ...event, lines: event.lines.map((line) => ({ ...line, name: 'N' })) });
  await inTurn(named(purchase('o1', products('p'))), delist('q1999'));
  await client.top('s', { period: '2024' });
  await inTurn(named(purchase('o1', products('q'), { revision: 1, occurredAt: '2024-09-01T00:00:00Z' })));
  for (const period of ['all', '2024']) {
    expect(await client.top('s', { period, limit: 1 })).toMatchObject({
      total: 1999,
      items: [{ productId: 'q1998', name: 'N' }],
    });
  }
});

import { describe, expect, test } from 'vitest';
import { rankingCsv } from '../../shared/rankings/read/csv.js';
import { ranksQuery } from '../../shared/rankings/read/queries.js';
import { compareRankings, readRanking } from '../support/compare.js';
import { TARGETS } from '../support/fleet.js';
import { seeded } from '../support/random.js';
import { rankingOf, recount } from '../support/recount.js';
import { cancel, delist, NOON, purchase, refund, relist } from './events.js';
import { shop } from './shop.js';

const on = (day) => ({ occurredAt: `${day}T12:00:00Z` });
const ranks = (items) => items.map(({ rank, productId }) => `${rank} ${productId}`);

test('ties share a rank, on later pages too', async () => {
  const { apply, client } = await shop();
  await apply(purchase('o1', { A: 9, B: 5, C: 5, D: 1, E: [0, 100] }));
  expect(ranks((await client.top('s')).items)).toEqual(['1 A', '2 C', '2 B', '4 D']);
  expect(ranks((await client.top('s', { offset: 2 })).items)).toEqual(['2 B', '4 D']);
  expect(await client.top('s', { offset: 4 })).toMatchObject({ total: 4, items: [] });
  expect(ranks((await client.top('s', { by: 'revenue' })).items)).toEqual(['1 E']);
});

test('a ranking has its heading, names and both figures', async () => {
  const { apply, client } = await shop();
  await apply({
    ...purchase('o1', {}),
    lines: [{ productId: 7, quantity: 2, amount: 598, name: 'Tea \ud83d' }],
  });
  expect(await client.top('s', { period: '2024-07' })).toEqual({
    ...{
      sellerId: 's',
      period: '2024-07',
      from: '2024-07-01',
      to: '2024-07-31',
      timeZone: 'UTC',
      by: 'units',
      total: 1,
      complete: true,
      currency: null,
    },
    items: [{ rank: 1, productId: '7', name: 'Tea \ufffd', units: 2, revenue: 598 }],
  });
});

test('reading an unknown seller is empty and stores nothing', async () => {
  const { client, keys } = await shop();
  expect(await client.top('nobody', { period: '30d' })).toMatchObject({ total: 0, items: [] });
  expect([await client.product('nobody', 'A'), await client.order('nobody', 'o1')]).toEqual([null, null]);
  expect((await keys()).filter((key) => !key.includes('market'))).toEqual([]);
});

test("today is the seller's today", async () => {
  const { apply, client } = await shop();
  for (const [sellerId, timeZone] of Object.entries({
    east: 'Pacific/Kiritimati',
    west: 'Pacific/Pago_Pago',
  })) {
    await client.setTimeZone(sellerId, timeZone);
    await apply(purchase('o1', { A: 1 }, { sellerId, occurredAt: undefined }));
    const today = new Intl.DateTimeFormat('sv', { timeZone }).format();
    expect(await client.top(sellerId, { period: 'today' })).toMatchObject({
      from: today,
      timeZone,
      total: 1,
    });
  }
});

test('compare gives each rank in the period before', async () => {
  const { apply, client } = await shop();
  await apply([
    purchase('o1', { A: 5, B: 1 }, on('2024-02-01')),
    purchase('o2', { A: 1, B: 2, C: 3 }, on('2024-03-31')),
  ]);
  const { items } = await client.top('s', { period: '2024-03', compare: true });
  expect(items.map(({ previousRank }) => previousRank)).toEqual([null, 2, 1]);
});

test('a product has its rank, neighbours and days', async () => {
  const { inTurn, client } = await shop();
  await inTurn(
    purchase('o1', { A: 9, B: 8, C: 7, D: [2, 20], E: 1 }),
    purchase('o2', { D: [1, 5] }, on('2024-07-03')),
    delist('B'),
  );
  const standing = await client.product('s', 'D');
  expect(standing).toMatchObject({ rank: 3, total: 4, units: 3, revenue: 25, delisted: false });
  expect([ranks(standing.neighbours.above), ranks(standing.neighbours.below)]).toEqual([
    ['1 A', '2 C'],
    ['4 E'],
  ]);
  expect(standing.series.map(Object.values)).toEqual([
    ['2024-07-01', 2, 20],
    ['2024-07-02', 0, 0],
    ['2024-07-03', 1, 5],
  ]);
  expect(await client.product('s', 'B', { period: '2024-W27' })).toMatchObject({
    rank: null,
    units: 8,
    delisted: true,
  });
  expect(await client.product('s', 'B', { includeDelisted: true })).toMatchObject({ rank: 2 });
});

test('an order shows how it was counted', async () => {
  const { inTurn, client } = await shop();
  await inTurn(purchase('o1', { A: [4, 400] }, { revision: 2 }), refund('o1', 'r1', { A: 1 }), cancel('o2'));
  expect(await client.order('s', 'o1')).toEqual({
    ...{
      sellerId: 's',
      orderId: 'o1',
      revision: 2,
      occurredAt: '2024-07-01T12:00:00.000Z',
      day: '2024-07-01',
      cancelled: false,
    },
    lines: [{ productId: 'A', quantity: 4, amount: 400, units: 3, revenue: 300 }],
    refunds: [{ refundId: 'r1', lines: [{ productId: 'A', quantity: 1, amount: 0, unpriced: 1 }] }],
  });
  expect(await client.order('s', 'o2')).toMatchObject({ revision: null, cancelled: true, lines: [] });
});

test('CSV keeps formulas as text and figures as numbers', () => {
  const items = [{ rank: 1, productId: '-1', name: '=1+1,"x"', units: 2, revenue: -5 }];
  expect(rankingCsv({ items })).toBe(`rank,productId,name,units,revenue\n1,'-1,"'=1+1,""x""",2,-5\n`);
});

test.each([
  [8450, '84.50'],
  [-5, '-0.05'],
  [6_999_999_999_999_999, '69999999999999.99'],
])('CSV gives a revenue of %d as %s', (revenue, text) => {
  const items = [{ rank: 1, productId: 'A', name: null, units: 2, revenue }];
  expect(rankingCsv({ items }, 2)).toContain(`1,A,,2,${text}\n`);
});

describe.each(TARGETS)('on %s', (target) => {
  test('large periods, read by many while writes go on, equal the recount', async () => {
    const random = seeded(1);
    const { apply, client } = await shop(target);
    const order = (n) =>
      purchase(
        `o${n}`,
        { [`p${random.int(0, 5000)}`]: [random.int(1, 9), random.int(0, 999)] },
        on(`2024-07-1${n % 10}`),
      );
    const events = [...Array.from({ length: 9000 }, (_, n) => order(n)), delist('p1', on('2024-07-01'))];
    await apply(events);

    const periods = Array.from({ length: 9 }, (_, n) => `2024-07-10..2024-07-1${n + 1}`);
    const reading = Promise.all(periods.map((period) => client.top('s', { period })));
    for (let round = 0; round < 20; round++) {
      const listing = random.pick([delist, relist])(`p${random.int(0, 5)}`, {
        occurredAt: NOON.replace('12:00', `13:${10 + round}`),
      });
      const more = [
        listing,
        cancel(`o${round}`),
        ...Array.from({ length: 50 }, (_, n) => order(10_000 + 50 * round + n)),
      ];
      events.push(...more);
      await apply(more);
    }
    await reading;

    const sellers = recount(events);
    expect((await compareRankings(client, sellers, periods.slice(-4).reverse())).differences).toEqual([]);
    const { rows } = await readRanking(client, 's', { includeDelisted: true });
    expect(rows).toEqual(rankingOf(sellers.get('s'), { includeDelisted: true }));
  });
});

test('equal filters are asked in one form, so that they share a table of sums', () => {
  const asked = (where) => JSON.stringify(ranksQuery.parse({ where }));
  expect(asked([])).toBe(asked(undefined));
  expect(asked(['b:2', 'a:1', 'b:2'])).toBe(asked(['a:1', 'b:2']));
});

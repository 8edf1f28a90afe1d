import { describe, expect, test } from 'vitest';
import { purchaseJobs } from '../../shared/rankings/jobs.js';
import { withoutLabel } from '../support/compare.js';
import { TARGETS } from '../support/fleet.js';
import { seeded } from '../support/random.js';
import { categoriesOf, inByteOrder, moversOf, rankingOf, recount, totalsOf } from '../support/recount.js';
import { CATEGORIES, entries, history, PRODUCTS, ZONES } from './histories.js';
import { shop } from './shop.js';

// Each period's days, and those of the period before.
const PERIODS = {
  all: [null, null],
  '2025-01-01': ['2025-01-01', '2025-01-01', '2024-12-31', '2024-12-31'],
  '2025-W01': ['2024-12-30', '2025-01-05', '2024-12-23', '2024-12-29'],
  '2025-03-11..2025-03-13': ['2025-03-11', '2025-03-13', '2025-03-08', '2025-03-10'],
  2025: ['2025-01-01', '2025-12-31', '2024-01-01', '2024-12-31'],
};
const GROUPINGS = [
  {},
  { group: 'parent' },
  { group: 'category' },
  ...CATEGORIES.flatMap((category, n) => ({ category, group: n % 2 ? 'parent' : 'product' })),
];
const QUERIES = Object.keys(PERIODS).flatMap((period) =>
  GROUPINGS.flatMap((grouping) =>
    ['units', 'revenue'].flatMap((by) =>
      [false, true].map((includeDelisted) => ({ period, by, includeDelisted, ...grouping })),
    ),
  ),
);
const ASKED = [...PRODUCTS.map(String), 'unsold', 'family "x"', 'unknown'];

async function expectRankings(client, sellerId, seller, query, currency) {
  const [from, to, previousFrom, previousTo] = PERIODS[query.period];
  const [ranged, before] = [{ ...query, from, to }, from && { from: previousFrom, to: previousTo }];
  const where = JSON.stringify({ sellerId, query });
  const rows = rankingOf(seller, ranged);
  const rankIn = (ranking, id) => ranking.find((row) => (row.category ?? row.productId) === id)?.rank ?? null;
  const shown = rows.map((row) => {
    const { name = null, url, imageUrl } = seller.entries.get(row.productId) ?? {};
    const id = row.category ?? row.productId;
    return {
      ...row,
      ...(row.productId && { name, url, imageUrl }),
      ...(before && { previousRank: rankIn(rankingOf(seller, { ...query, ...before }), id) }),
    };
  });
  const { items, ...heading } = await client.top(sellerId, { ...query, compare: true });
  expect(items, where).toEqual(shown);
  expect(heading, where).toMatchObject({ total: rows.length, currency, complete: true });
  const page = await client.top(sellerId, { ...query, compare: true, offset: 1, limit: 2 });
  expect(page.items, where).toEqual(shown.slice(1, 3));

  if (before) {
    const movers = await client.movers(sellerId, query);
    expect(movers.items.map(withoutLabel), where).toEqual(moversOf(seller, ranged, before));
  }
  if (query.group !== 'category') {
    expect((await client.ranks(sellerId, ASKED, query)).items, where).toEqual(
      ASKED.map((productId) => ({ productId, rank: rankIn(rows, productId) })),
    );
  }
}

async function expectTotals(client, sellerId, seller, currency) {
  for (const [period, [from, to, previousFrom, previousTo]] of Object.entries(PERIODS)) {
    const { series, previous, ...summary } = await client.summary(sellerId, { period, compare: true });
    expect(summary, period).toMatchObject({ ...totalsOf(seller, { from, to }), currency, complete: true });
    expect(previous).toEqual(from ? totalsOf(seller, { from: previousFrom, to: previousTo }) : undefined);
    expect(series).toEqual(series.map(({ day }) => ({ day, ...totalsOf(seller, { from: day, to: day }) })));
    expect(series.reduce((sum, { orders }) => sum + orders, 0)).toBe(summary.orders);
    if (from) expect(series).toHaveLength((Date.parse(to) - Date.parse(from)) / 86_400_000 + 1);
  }
}

async function expectCatalogue(client, sellerId, seller) {
  expect((await client.categories(sellerId)).items).toEqual(categoriesOf(seller));
  // A product of an order that came to nothing may be known or not, by the order of arrival.
  const sold = seller.sales
    .filter(({ units, revenue }) => units || revenue)
    .map(({ productId }) => productId);
  const known = [...new Set([...seller.products, ...sold])].sort(inByteOrder);
  for (const search of ['', 'a', 'AP', '😀']) {
    const matches = (text = '') => text.normalize('NFKC').toLowerCase().includes(search.toLowerCase());
    const { items } = await client.products(sellerId, { search });
    expect(
      items
        .filter(({ productId }) => known.includes(productId) || !matches(productId))
        .map(({ isParent, ...item }) => item),
    ).toEqual(
      known
        .map((productId) => ({
          productId,
          name: null,
          parentId: null,
          categories: [],
          ...seller.entries.get(productId),
        }))
        .filter(({ productId, name }) => matches(productId) || matches(name ?? '')),
    );
  }
}

describe.each(TARGETS)('on %s', (target) => {
  test.each([1])(
    'groups, totals, movers, ranks and search equal the recount of history %i, with purges and changes of currency',
    async (seed) => {
      const random = seeded(seed + (target === 'cluster' ? 200 : 300));
      const { client, apply, work } = await shop(target, { CURRENCY: 'GBP' });
      work(purchaseJobs);
      const currencies = {};
      async function setUp(sellerId) {
        currencies[sellerId] = random.pick(['EUR', 'JPY']);
        await client.setSeller(sellerId, {
          timeZone: ZONES[sellerId],
          currency: currencies[sellerId],
          relabel: true,
        });
      }
      for (const sellerId of Object.keys(ZONES)) await setUp(sellerId);

      const arrivals = random.shuffle(
        [...history(random, 450), ...entries(random, 150)].flatMap((event) =>
          Array(random.pick([1, 1, 2])).fill(event),
        ),
      );
      let sent = [];
      async function expectRecount(queries) {
        const checks = [...recount(sent, (id) => ZONES[id])].flatMap(([id, seller]) => [
          ...queries.map((query) => expectRankings(client, id, seller, query, currencies[id])),
          expectTotals(client, id, seller, currencies[id]),
          expectCatalogue(client, id, seller),
        ]);
        await Promise.all(checks);
      }

      // The scripts and the SQL are the same on Cluster, so fewer queries are enough there.
      const sampled = target === 'cluster' ? 3 : 10;
      // Read after every round, so that later writes must keep their cached rankings and sums current.
      const watched = random.shuffle(QUERIES).slice(0, sampled);
      for (let round = 1; arrivals.length > 0; round++) {
        const batches = [1, 5, 30, 70].map((size) => arrivals.splice(0, size)).filter(({ length }) => length);
        sent.push(...batches.flat());
        expect((await Promise.all(batches.map(apply))).flat()).toEqual([]);
        const sellerId = random.pick(Object.keys(ZONES));
        if (round % 3 === 0) {
          await client.purge(sellerId);
          sent = sent.filter((event) => `${event.sellerId}` !== sellerId);
        }
        await setUp(sellerId);
        await expectRecount(watched);
      }
      await expectRecount(random.shuffle(QUERIES).slice(0, 6 * sampled));
    },
  );
});

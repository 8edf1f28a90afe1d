import { describe, expect, onTestFinished, test } from 'vitest';
import { startRollup } from '../../shared/analytics/rollup.js';
import { closeOldDays } from '../../shared/rankings/sellers/retention.js';
import { CATEGORIES, entries, history, PRODUCTS, ZONES } from '../rankings/histories.js';
import { shop } from '../rankings/shop.js';
import { TARGETS } from '../support/fleet.js';
import { comparedMarketOf, figuresOnly, marketOf, marketTotalsOf, settled } from '../support/market.js';
import { seeded } from '../support/random.js';
import { categoriesOf, inByteOrder, recount } from '../support/recount.js';

// Each period's days, and those of the period before.
const PERIODS = {
  all: [null, null],
  '2025-01-01': ['2025-01-01', '2025-01-01', '2024-12-31', '2024-12-31'],
  '2025-W01': ['2024-12-30', '2025-01-05', '2024-12-23', '2024-12-29'],
  2025: ['2025-01-01', '2025-12-31', '2024-01-01', '2024-12-31'],
};
const GROUPS = ['product', 'parent', 'item', 'category', 'seller'];
const SELLERS = Object.keys(ZONES);
const PAIRS = [...SELLERS, 'unknown'].flatMap((sellerId) =>
  [...PRODUCTS, 'family "x"'].map((productId) => ({ sellerId, productId: `${productId}` })),
);

function queryOf({ pick, chance }, group) {
  const category = group !== 'category' && chance(0.4) ? pick(CATEGORIES) : undefined;
  const by = pick(['units', 'revenue', ...(group === 'seller' && !category ? ['orders'] : [])]);
  const [period, currency] = [pick(Object.keys(PERIODS)), pick(['EUR', 'EUR', 'XXX'])];
  return { period, currency, by, group, category, includeDelisted: chance(0.3), storefront: chance(0.2) };
}

async function expectRecount({ market }, everyone, settings, lost, { storefront, ...query }) {
  const sellers = new Map(
    [...everyone].filter(([id]) => {
      const { currency, inMarket, public: isPublic } = settings[id];
      return (currency ?? 'XXX') === query.currency && inMarket && (isPublic || !storefront);
    }),
  );
  const [from, to, previousFrom, previousTo] = PERIODS[query.period];
  const [ranged, before] = [{ ...query, from, to }, from && { from: previousFrom, to: previousTo }];
  // Retention takes a seller's days, and leaves its all-time figures.
  for (const id of from ? lost : []) {
    if (sellers.has(id)) sellers.set(id, { ...sellers.get(id), sales: [], orderDays: [] });
  }
  const where = JSON.stringify({ query, storefront });
  const read = (call, ...args) => settled(() => market[call](...args, { storefront }));
  const rows = before ? comparedMarketOf(sellers, ranged, before) : marketOf(sellers, ranged);
  const shown = rows.map(({ gain, ...row }) => row);

  const [top, page, movers, ranks, summary, categories] = await Promise.all([
    read('top', { ...query, compare: true }),
    read('top', { ...query, compare: true, offset: 1, limit: 2 }),
    before && read('movers', query),
    ['product', 'parent'].includes(query.group) && read('ranks', PAIRS, query),
    read('summary', { ...query, category: undefined, compare: true }),
    read('categories', query),
  ]);
  expect(top.items.map(figuresOnly), where).toEqual(shown);
  expect(top, where).toMatchObject({ total: rows.length, currency: query.currency, from, to });
  if (lost.length === 0 || !from) expect([top.complete, summary.complete], where).toEqual([true, true]);
  for (const { sellerId, productId, name, url } of top.items.filter((row) => row.sellerId && row.productId)) {
    const entry = sellers.get(sellerId).entries.get(productId);
    expect({ name, url }, where).toEqual({ name: entry?.name ?? null, url: entry?.url });
  }
  expect(page.items, where).toEqual(top.items.slice(1, 3));
  if (movers) {
    const gained = rows.filter(({ gain }) => gain > 0).sort((a, b) => b.gain - a.gain);
    expect(movers.items.map(figuresOnly), where).toEqual(gained);
  }
  if (ranks) {
    const rankOf = (pair) =>
      rows.find((row) => row.sellerId === pair.sellerId && row.productId === pair.productId)?.rank;
    expect(ranks.items, where).toEqual(PAIRS.map((pair) => ({ ...pair, rank: rankOf(pair) ?? null })));
  }
  expect(summary, where).toMatchObject(marketTotalsOf(sellers, { from, to }));
  expect(summary.previous, where).toEqual(before ? marketTotalsOf(sellers, before) : undefined);
  for (const { day, ...totals } of from || lost.length === 0 ? summary.series.slice(0, 90) : []) {
    expect(totals, where).toEqual(marketTotalsOf(sellers, { from: day, to: day }));
  }
  expect(categories.items, where).toEqual(
    [...new Set([...sellers.values()].flatMap(categoriesOf))].sort(inByteOrder),
  );
}

describe.each(TARGETS)('on %s', (target) => {
  test.each([1])(
    'the market equals the recount of history %i whenever lagMs is 0, through settings, purges, restarts and retention',
    async (seed) => {
      const random = seeded(seed + (target === 'cluster' ? 400 : 500));
      const { client, apply, context, store } = await shop(target);
      let rollup = await startRollup(context);
      onTestFinished(() => rollup.stop());

      const settings = {};
      async function setUp(sellerId) {
        const [currency, inMarket] = [random.pick(['EUR', 'EUR', null]), random.chance(0.85)];
        settings[sellerId] = { currency, inMarket, public: random.chance(0.6) };
        await client.setSeller(sellerId, { timeZone: ZONES[sellerId], ...settings[sellerId], relabel: true });
      }
      for (const sellerId of SELLERS) await setUp(sellerId);
      const arrivals = random.shuffle(
        [...history(random, 450), ...entries(random, 150)].flatMap((event) =>
          Array(random.pick([1, 1, 2])).fill(event),
        ),
      );
      let sent = [];
      async function expectAll(queries, lost = []) {
        const sellers = recount(sent, (id) => ZONES[id]);
        await Promise.all(queries.map((query) => expectRecount(client, sellers, settings, lost, query)));
      }

      // Read after every round, so that they are kept current rather than summed anew.
      // The SQL is the same on Cluster, so one question of each grouping is enough there.
      const groups = target === 'cluster' ? GROUPS : [...GROUPS, ...GROUPS];
      const watched = groups.map((group) => queryOf(random, group));
      for (let round = 1; arrivals.length > 0; round++) {
        if (round === 5) {
          await rollup.stop();
          rollup = await startRollup(context);
        }
        const batches = [1, 5, 30, 70].map((size) => arrivals.splice(0, size)).filter(({ length }) => length);
        sent.push(...batches.flat());
        expect((await Promise.all(batches.map(apply))).flat()).toEqual([]);
        const sellerId = random.pick(SELLERS);
        // A seller's own question takes its changes ahead of the market's turn.
        await client.top(sellerId, { period: '2025', group: 'parent' });
        if (round % 3 === 0) {
          await client.purge(sellerId);
          sent = sent.filter((event) => `${event.sellerId}` !== sellerId);
          await expectAll(watched);
        }
        await setUp(sellerId);
        await expectAll(watched);
      }
      await expectAll(groups.map((group) => queryOf(random, group)));

      await closeOldDays(store, 1000);
      await expectAll(watched, SELLERS);
    },
  );
});

// The market, worked out from the recount of each seller. It shares no code with the product.
import { isDeepStrictEqual } from 'node:util';
import { inByteOrder, rowsOf, totalsOf } from './recount.js';
import { until } from './until.js';

const keyOf = ({ sellerId, productId, category }) => JSON.stringify([sellerId, productId, category]);

function unranked(sellers, query) {
  const { group = 'product', category } = query;
  const parts = [...sellers].flatMap(([sellerId, seller]) => {
    if (group === 'seller' && category === undefined) return { sellerId, ...totalsOf(seller, query) };
    const own = rowsOf(seller, { ...query, group: ['item', 'seller'].includes(group) ? 'product' : group });
    return own.map(({ id, ...figures }) => ({
      ...{ item: { productId: id }, category: { category: id }, seller: { sellerId } }[group],
      ...(['product', 'parent'].includes(group) && { sellerId, productId: id }),
      ...figures,
    }));
  });
  const rows = new Map();
  for (const part of parts) {
    const { units = 0, revenue = 0 } = rows.get(keyOf(part)) ?? {};
    rows.set(keyOf(part), { ...part, units: units + part.units, revenue: revenue + part.revenue });
  }
  return rows;
}

/** The whole ranking of some sellers, as `recount` gives them. `from` and `to` are dates, or null. */
export function marketOf(sellers, query = {}) {
  const { by = 'units' } = query;
  const tie = (a, b, field) => inByteOrder(b[field] ?? '', a[field] ?? '');
  const rows = [...unranked(sellers, query).values()]
    .filter((row) => row[by] > 0)
    .sort(
      (a, b) => b[by] - a[by] || tie(a, b, 'sellerId') || tie(a, b, 'productId') || tie(a, b, 'category'),
    );
  for (const [i, row] of rows.entries()) row.rank = rows[i - 1]?.[by] === row[by] ? rows[i - 1].rank : i + 1;
  return rows;
}

/** The same, with each row's `previousRank` in the period `before` and its `gain` on it. */
export function comparedMarketOf(sellers, query, before) {
  const { by = 'units' } = query;
  const figures = unranked(sellers, { ...query, ...before });
  const ranks = new Map(marketOf(sellers, { ...query, ...before }).map((row) => [keyOf(row), row.rank]));
  return marketOf(sellers, query).map((row) => ({
    ...row,
    previousRank: ranks.get(keyOf(row)) ?? null,
    gain: row[by] - Math.max(0, figures.get(keyOf(row))?.[by] ?? 0),
  }));
}

export function marketTotalsOf(sellers, days = {}) {
  const all = [...sellers.values()].map((seller) => totalsOf(seller, days));
  const sum = (name) => all.reduce((total, totals) => total + totals[name], 0);
  return { orders: sum('orders'), units: sum('units'), revenue: sum('revenue') };
}

export const figuresOnly = ({ name, sellerName, url, imageUrl, ...row }) => row;

/** The first answer that says it is not behind. */
export const settled = (read, timeoutMs?) =>
  until(async () => {
    const answer = await read().catch((error) => {
      if (error.name !== 'UnavailableError') throw error;
    });
    return answer?.lagMs === 0 && answer;
  }, timeoutMs);

/** Compares the first 1,000 rows of every grouping of a market in one currency, and its totals, with the recount. */
export async function compareMarket({ market }, sellers, periods = ['all', 'today', '7d']) {
  const differences = [];
  let compared = 0;
  function compare(query, found, expected) {
    compared++;
    if (!isDeepStrictEqual(found, expected)) differences.push({ query, found, expected });
  }
  for (const period of periods) {
    const { from, to, orders, units, revenue } = await settled(() => market.summary({ period }), 90_000);
    compare({ period }, { orders, units, revenue }, marketTotalsOf(sellers, { from, to }));
    for (const group of ['product', 'parent', 'item', 'category', 'seller']) {
      const query = { period, group, by: group === 'item' ? 'revenue' : 'units', limit: 1000 };
      const { items, total, complete, from, to } = await settled(() => market.top(query), 90_000);
      const rows = marketOf(sellers, { ...query, from, to });
      const expected = { total: rows.length, complete: true, items: rows.slice(0, 1000) };
      compare(query, { total, complete, items: items.map(figuresOnly) }, expected);
    }
  }
  return { compared, differences };
}

import { rankingOf } from './recount.js';

/** A row in the recount's shape. */
export const withoutLabel = ({ name, url, imageUrl, ...row }) => row;

/** A whole ranking as the client reads it, page by page, in the recount's shape. */
export async function readRanking(client, sellerId, query) {
  const rows = [];
  for (;;) {
    const { items, total, from, to } = await client.top(sellerId, {
      ...query,
      limit: 1000,
      offset: rows.length,
    });
    rows.push(...items.map(withoutLabel));
    if (rows.length >= total) return { rows, from, to };
  }
}

/**
 * Compares each seller of a `recount` with what the client reads, for both figures. `periods` may be a
 * function of the seller's recount. Gives how many rankings were read, the first difference in each that
 * differs, and the units that are missing from or surplus to the all-time rankings. `more` joins each query.
 */
export async function compareRankings(client, sellers, periods = allTimeAndDays, more = {}) {
  const result = { rankings: 0, differences: [], lostUnits: 0, extraUnits: 0 };
  for (const [sellerId, seller] of sellers) {
    for (const period of typeof periods === 'function' ? periods(seller) : periods) {
      for (const by of ['units', 'revenue']) {
        const { rows, from, to } = await readRanking(client, sellerId, { period, by, ...more });
        const expected = rankingOf(seller, { from, to, by, ...more });
        result.rankings++;
        if (JSON.stringify(rows) === JSON.stringify(expected)) continue;

        const at = [...rows, null].findIndex((row, i) => JSON.stringify(row) !== JSON.stringify(expected[i]));
        result.differences.push({ sellerId, period, by, found: rows[at], expected: expected[at] });
        if (period === 'all' && by === 'units') addGaps(result, rows, expected);
      }
    }
  }
  return result;
}

const allTimeAndDays = ({ sales }) => ['all', ...new Set(sales.map(({ day }) => day))];

function addGaps(result, rows, expected) {
  const gaps = new Map(rows.map(({ productId, units }) => [productId, units]));
  for (const { productId, units } of expected) gaps.set(productId, (gaps.get(productId) ?? 0) - units);
  for (const gap of gaps.values()) result[gap < 0 ? 'lostUnits' : 'extraUnits'] += Math.abs(gap);
}

import { messageOf } from '../../runtime/errors.js';
import { isOutage } from '../../runtime/redis/outage.js';
import { readEntry } from '../catalogue/entry.js';
import { readDayKey } from '../keys.js';
import { FIGURES, type Figure } from '../orders/order.js';
import { type Board, BoardReader } from '../read/board-reader.js';
import { MAX_LIMIT } from '../read/queries.js';
import { isDelisted } from './books.js';
import { type Audit, sumDays } from './figures.js';
import { addTo, type Sum } from './findings.js';

/** As `:derived` describes it; see ../lua/views.lua. */
interface View extends Pick<Board, 'by' | 'category' | 'group'> {
  from: number;
  to: number;
  withDelisted: boolean;
  pool: 'seller' | 'storefront';
  building?: boolean;
}

type Sums = Record<Figure, Map<string, Sum>>;

function rowsOf({ books }: Audit, view: View, products: Map<string, Sum>): Map<string, Sum> {
  const rows = new Map<string, Sum>();
  for (const [product, value] of products) {
    if (!view.withDelisted && isDelisted(books, product)) continue;
    const { parentId, categories = [] } = readEntry(
      Boolean(view.group || view.category) && books.catalogue.entries.get(product),
    );
    if (view.category && !categories.includes(view.category)) continue;
    const own = view.group === 'category' ? categories : [(view.group === 'parent' && parentId) || product];
    for (const row of own) addTo(rows, row, value);
  }
  return rows;
}

/** Reads the view as anyone would, which brings it up to date and bears its eviction halfway. */
async function checkView(audit: Audit, key: string, view: View, allTime: Sums): Promise<void> {
  const { seller, counted, findings } = audit;
  const range =
    view.from === 0 ? undefined : { from: readDayKey(`${view.from}`), to: readDayKey(`${view.to}`) };
  const rows = (figure: Figure): Map<string, Sum> =>
    rowsOf(audit, view, range ? sumDays(counted, figure, range.from, range.to) : allTime[figure]);
  const sums: Sums = { units: rows('units'), revenue: rows('revenue') };
  const reader = new BoardReader(seller.store, 'UTC');
  const options = { ...seller.options, storefront: view.pool === 'storefront' };

  for (const by of view.group || view.category ? FIGURES : [view.by]) {
    const other = sums[by === 'units' ? 'revenue' : 'units'];
    const board = {
      ...view,
      by,
      sellerId: seller.sellerId,
      includeDelisted: view.withDelisted,
      rangeOn: () => range,
    };
    const found = new Map<string, string>();
    for (let offset = 0, total = 1; offset < total; offset += MAX_LIMIT) {
      const { reply } = await reader.read(board, { offset, limit: MAX_LIMIT }, Date.now(), options);
      for (const [n, score] of (reply.others ?? []).entries())
        found.set(reply.rows?.[2 * n] as string, `${Number(reply.rows?.[2 * n + 1])} and ${Number(score)}`);
      total = reply.total ?? 0;
    }
    for (const member of new Set([...found.keys(), ...sums[by].keys()])) {
      const [is, value] = [found.get(member) ?? null, sums[by].get(member) ?? 0];
      const expected = value > 0 ? `${value} and ${other.get(member) ?? 0}` : null;
      if (is !== expected)
        findings.add({ what: `a view by ${by}`, key, member, found: is, expected }, ['UNLINK', key]);
    }
  }
}

/** Views are checked against boards that are known to be right. Any repair drops them all. */
export async function checkViews(audit: Audit, allTime: Sums): Promise<void> {
  const { seller, books, findings } = audit;
  for (const [id, json] of books.derived.entries) {
    const key = seller.key(`derived:${id}`);
    try {
      const view: View = JSON.parse(json);
      if (!view.building) await checkView(audit, key, view, allTime);
    } catch (error) {
      const found = messageOf(error);
      if (isOutage(error) || !(error instanceof SyntaxError || found.includes('WRONGTYPE'))) throw error;
      findings.add({ what: 'a view', key, member: null, found, expected: 'its rows' }, ['UNLINK', key]);
    }
  }
}

import type { MarketRanking, MarketRow } from '../../shared/rankings/market/queries.js';
import { type Cell, printable, table } from '../terminal.js';

const BAR_WIDTH = 20;
const NAME_WIDTH = 40;

type Heading = Pick<MarketRanking, 'from' | 'to' | 'since' | 'timeZone'> & {
  sellerId?: string;
  currency: string | null;
};
type Row = MarketRow & { gain?: number };

/** A seller's or the market's, of any grouping. */
type Ranking = Heading & Pick<MarketRanking, 'by' | 'total'> & { items: Row[] };

const PLURALS: Record<string, string> = {
  product: 'products',
  parent: 'parents',
  item: 'items',
  category: 'categories',
  seller: 'sellers',
};

function bar(share: number): string {
  const eighths = Math.max(1, Math.round(share * BAR_WIDTH * 8));
  return '█'.repeat(Math.floor(eighths / 8)) + ['', ...'▏▎▍▌▋▊▉'][eighths % 8];
}

export function shorten(text: string | null): string {
  const letters = [...(text ?? '')];
  return letters.length > NAME_WIDTH ? `${letters.slice(0, NAME_WIDTH - 1).join('')}…` : letters.join('');
}

const moneyFormats: Intl.NumberFormat[] = [];

export function money(minorUnits: number, decimals: number): string {
  // As text with an exponent, since dividing would round the largest totals.
  const exact = `${minorUnits}e-${decimals}` as `${number}`;
  moneyFormats[decimals] ??= new Intl.NumberFormat('en', { minimumFractionDigits: decimals });
  return moneyFormats[decimals].format(exact);
}

export const revenueHeader = ({ currency }: Heading): string =>
  currency && currency !== 'XXX' ? `Revenue (${currency})` : 'Revenue';

export function titleOf({ sellerId, from, to, since, timeZone }: Heading): string {
  const days = from ? `${from === to ? from : `${from} to ${to}`} (${timeZone})` : 'all time';
  const period = since ? `since ${since}` : days;
  return `${sellerId === undefined ? 'Market' : `Seller ${printable(sellerId)}`}, ${period}`;
}

/** Has the columns that its rows have. `bars` draws each row's figure against the greatest. */
export function rankingTable(ranking: Ranking, decimals: number, bars: boolean, group = 'product'): string {
  const { by, total, items } = ranking;
  if (total === 0) return `${titleOf(ranking)}: no ${group in PLURALS ? group : 'value'} has ${by} above 0`;
  const title = `${titleOf(ranking)}, by ${by}: ${items.length} of ${total.toLocaleString('en')} ${PLURALS[group] ?? 'values'}`;
  if (items.length === 0) return title;

  const revenue = revenueHeader(ranking);
  const drawn = (row: Row): number => row.gain ?? row[by] ?? 0;
  const cellsOf = (row: Row): Record<string, Cell | undefined> => ({
    '#': row.rank,
    Before: row.previousRank === null ? '-' : row.previousRank?.toLocaleString('en'),
    Seller: row.sellerId,
    Category: row.category,
    Value: row.value,
    Product: row.productId,
    Name: row.name === undefined ? undefined : shorten(row.name),
    Orders: row.orders,
    Units: row.units,
    [revenue]: money(row.revenue, decimals),
    Gain: row.gain && by === 'revenue' ? money(row.gain, decimals) : row.gain,
    '': bars ? bar(drawn(row) / drawn(items[0] as Row)) : '',
  });
  const rows = items.map(cellsOf);
  const header = Object.keys(rows[0] ?? {}).filter((name) => rows[0]?.[name] !== undefined);
  const cells = rows.map((row) => header.map((name) => row[name] ?? ''));
  return `${title}\n\n${table(header, cells, ['Before', revenue, 'Gain'])}`;
}

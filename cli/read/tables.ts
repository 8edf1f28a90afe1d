/** The answers of the reading commands, as tables for a terminal. */
import type * as market from '../../shared/rankings/market/queries.js';
import type * as read from '../../shared/rankings/read/queries.js';
import { type Cell, counted, printable, table } from '../terminal.js';

const BAR_WIDTH = 20;
const NAME_WIDTH = 40;

type Heading = Pick<market.MarketRanking, 'from' | 'to' | 'since' | 'timeZone'> & {
  sellerId?: string;
  currency: string | null;
};
type Row = market.MarketRow & { gain?: number };

/** A seller's or the market's, of any grouping. */
type Ranking = Heading & Pick<market.MarketRanking, 'by' | 'total'> & { items: Row[] };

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

function shorten(text: string | null): string {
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

const revenueHeader = ({ currency }: Heading): string =>
  currency && currency !== 'XXX' ? `Revenue (${currency})` : 'Revenue';

function titleOf({ sellerId, from, to, since, timeZone }: Heading): string {
  const days = from ? `${from === to ? from : `${from} to ${to}`} (${timeZone})` : 'all time';
  const period = since ? `since ${since}` : days;
  return `${sellerId === undefined ? 'Market' : `Seller ${printable(sellerId)}`}, ${period}`;
}

/** Lays out rows whose cells are keyed by their column's title. A column that the first row lacks is left out. */
function keyedTable(rows: Record<string, Cell | undefined>[], right: string[] = []): string {
  const header = Object.keys(rows[0] ?? {}).filter((name) => rows[0]?.[name] !== undefined);
  const cells = rows.map((row) => header.map((name) => row[name] ?? ''));
  return table(header, cells, right);
}

/** `bars` draws each row's figure against the greatest. */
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
  return `${title}\n\n${keyedTable(items.map(cellsOf), ['Before', revenue, 'Gain'])}`;
}

export function ranksTable(ranks: read.Ranks | market.MarketRanks): string {
  const rows = ranks.items.map((item) => ({
    '#': item.rank?.toLocaleString('en') ?? '-',
    Seller: 'sellerId' in item ? item.sellerId : undefined,
    Product: item.productId,
    'In categories': item.categories?.map(({ category, rank }) => `${category} ${rank ?? '-'}`).join(', '),
  }));
  return `${titleOf(ranks)}, by ${ranks.by}\n\n${keyedTable(rows, ['#'])}`;
}

export function summaryTable(
  summary: read.Summary | market.MarketSummary,
  decimals: number,
  days: boolean,
): string {
  const { series, delisted, previous, previousFrom, previousTo } = summary;
  const row = (name: string, totals: { orders?: number; units: number; revenue: number }): Cell[] => [
    name,
    totals.orders ?? '',
    totals.units,
    money(totals.revenue, decimals),
  ];
  const rows = [...(days ? series.map((totals) => row(totals.day, totals)) : []), row('Total', summary)];
  if (delisted) rows.push(row('Of delisted products', delisted));
  if (previous) rows.push(row(`${previousFrom} to ${previousTo}`, previous));
  const revenue = revenueHeader(summary);
  return `${titleOf(summary)}\n\n${table(['', 'Orders', 'Units', revenue], rows, [revenue])}`;
}

export function productsTable({ items, total }: read.FoundProducts | market.MarketProducts): string {
  const title = `${items.length} of ${counted(total, 'product')}`;
  const rows = items.map((item) => ({
    Seller: 'sellerId' in item ? item.sellerId : undefined,
    Product: item.productId,
    Name: shorten(item.name),
    Parent: item.parentId ?? '',
    Categories: item.categories.join(', '),
  }));
  return rows.length > 0 ? `${title}\n\n${keyedTable(rows)}` : title;
}

export function attributesTable({ attributes }: read.AttributeList): string {
  const rows = attributes.flatMap(({ key, values }) =>
    values.map(({ value, orders }) => [key, value, orders]),
  );
  return rows.length > 0 ? table(['Attribute', 'Value', 'Orders'], rows) : 'No order has an attribute';
}

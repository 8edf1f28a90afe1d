import Big from 'big.js';
import type { AnyTopQuery } from './queries.js';

/** Text that would run as a formula gets a leading apostrophe. */
export function cell(value: string): string {
  const text = /^[=+\-@\t\r＝＋－＠]/.test(value) ? `'${value}` : value;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

const PRODUCT_COLUMNS = ['rank', 'productId', 'name', 'units', 'revenue'];

/** Those of a plain ranking, unless the query has a category or a grouping. */
export function columnsFor({
  group = 'product',
  category,
}: Pick<AnyTopQuery, 'group' | 'category'>): string[] {
  if (group === 'category') return ['rank', 'category', 'units', 'revenue'];
  return group === 'product' && category === undefined
    ? PRODUCT_COLUMNS
    : [...PRODUCT_COLUMNS, 'url', 'imageUrl'];
}

/** A ranking for a spreadsheet. */
export function rankingCsv({ items }: { items: object[] }, decimals = 0, columns = PRODUCT_COLUMNS): string {
  const rows = (items as Record<string, string | number | null | undefined>[]).map((item) =>
    columns.map((column) => {
      const value = item[column] ?? '';
      if (typeof value === 'string') return cell(value);
      return column === 'revenue' ? Big(`${value}e-${decimals}`).toFixed(decimals) : value;
    }),
  );
  return [columns, ...rows].map((row) => `${row.join(',')}\n`).join('');
}

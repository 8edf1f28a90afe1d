import Big from 'big.js';
import type { Ranking } from './queries.js';

/** Text that would run as a formula gets a leading apostrophe. */
function cell(value: string): string {
  const text = /^[=+\-@\t\r＝＋－＠]/.test(value) ? `'${value}` : value;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** A ranking for a spreadsheet. */
export function rankingCsv({ items }: Ranking, decimals = 0): string {
  const rows = items.map(({ rank, productId, name, units, revenue }) => [
    rank,
    cell(productId),
    cell(name ?? ''),
    units,
    Big(`${revenue}e-${decimals}`).toFixed(decimals),
  ]);
  return [['rank', 'productId', 'name', 'units', 'revenue'], ...rows]
    .map((row) => `${row.join(',')}\n`)
    .join('');
}

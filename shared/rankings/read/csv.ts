import Big from 'big.js';
import { type CastingContext, stringify } from 'csv-stringify/sync';
import type { Ranking } from './queries.js';

/** A ranking for a spreadsheet. Text that would run as a formula gets a leading apostrophe. */
export function rankingCsv({ items }: Ranking, decimals = 0): string {
  const columns = ['rank', 'productId', 'name', 'units', 'revenue'];
  const text = (value: string): string => (/^[=+\-@\t\r＝＋－＠]/.test(value) ? `'${value}` : value);
  const figure = (value: number, { column }: CastingContext): string =>
    column === 'revenue' ? Big(`${value}e-${decimals}`).toFixed(decimals) : `${value}`;
  // csv-stringify's own escape_formulas would turn a negative figure into text too.
  return stringify(items, { header: true, columns, cast: { string: text, number: figure } });
}

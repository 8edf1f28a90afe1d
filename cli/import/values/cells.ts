import { InvalidArgumentError } from 'commander';
import { id } from '../../../shared/runtime/events/fields.js';
import { printable } from '../../terminal.js';
import { memoize } from '../collections.js';

/** Only a workbook has numbers; its dates are given as ISO text with no offset. */
export type Cell = string | number;

/** What exports write in a cell that has no value. */
const PLACEHOLDERS = new Set(['', '-', '--', '---', '–', '—', 'N/A', 'n/a', 'NULL', 'null', 'NaN', '\\N']);
export const isBlank = (cell: Cell): boolean =>
  typeof cell === 'string' && cell.length <= 4 && PLACEHOLDERS.has(cell);

/** Exports write `="007"`, `'007` or `'-4.50` to keep a spreadsheet from reading a number or a formula. */
const GUARDED = /^(?:="([^"]*)"|['`](\d+|-\d[\d.,]*))$/;

/** The default length is more than that of any valid id, name, number or time. */
export function tidy(cell: Cell | undefined = '', maxLength = 300): Cell {
  if (typeof cell === 'number') return cell;
  const text = cell.trim().slice(0, maxLength);
  const guarded = GUARDED.exec(text);
  return guarded ? (guarded[1] ?? guarded[2] ?? '') : text;
}

/** The form in which headers and conditions are compared: whatever their case, spacing or letter width. */
export function fold(cell: Cell): string {
  return String(cell).normalize('NFKC').replace(/\s+/g, ' ').trim().toLowerCase();
}

export function quote(cell: Cell): string {
  const text = String(cell);
  return `"${printable(text.length > 60 ? `${text.slice(0, 60).toWellFormed()}…` : text)}"`;
}

/** `COLUMN=A|B` or `COLUMN!=A|B`. `*` is any text, and an empty value is a blank cell. */
export interface Condition {
  text: string;
  column: string;
  negated: boolean;
  /** Whether a cell has one of the values, whatever the operator. */
  hasValue(cell: Cell): boolean;
  /** Whether any row has had one of them. If none has, they are probably misspelled. */
  isSeen?: boolean;
}

export function parseCondition(text: string): Condition {
  const [, column, operator, values = ''] = /^(.+?)(!=|==?)(.*)$/s.exec(text) ?? [];
  if (!column)
    throw new InvalidArgumentError('It must be COLUMN=VALUE or COLUMN!=VALUE, with | between values.');
  const escaped = values.split('|').map((value) => fold(value).replace(/[\\^$.+?()[\]{}]/g, '\\$&'));
  const pattern = new RegExp(`^(?:${escaped.join('|').replace(/\*+/g, '.*')})$`);
  const hasValue = memoize((cell: Cell) => pattern.test(fold(cell)) || (isBlank(cell) && pattern.test('')));
  return { text, column, negated: operator === '!=', hasValue };
}

/** How a workbook's date with no time of day ends. */
export const MIDNIGHT = /(?<=^\d{4}-\d\d-\d\d)T00:00:00\.000$/;

/** A whole number as a data frame or a number format writes it: `17850.0`, `1,001`. */
const FORMATTED = /^(?:[1-9]\d{0,14}\.0|[1-9]\d{0,2}(?:[,\u00a0\u202f]\d{3}){1,4})$/;

export function unformatted(cell: Cell): string {
  const text = String(cell);
  return FORMATTED.test(text) ? text.replace(/\.0$|\D/g, '') : text;
}

const ROUNDED = 'is an id that a spreadsheet has rounded; export the column as text';

/** Why a cell cannot be an id, if it cannot. */
export function idFault(cell: Cell): string | undefined {
  if (isBlank(cell)) return 'is blank';
  // A spreadsheet keeps 15 digits of a number.
  if (typeof cell === 'number') return Math.abs(cell) >= 1e15 ? ROUNDED : undefined;
  // Most ids are this plain, and are spared the slower checks below.
  if (/^[\w-]{1,256}$/.test(cell)) return undefined;
  if (/^(?:\d+(?:[.,]\d+)?E\+\d+|\d[.,]\d+E\d\d?)$/i.test(cell)) return ROUNDED;
  if (MIDNIGHT.test(cell)) return 'is an id that a spreadsheet has made a date; export the column as text';
  if (/^#(?:N\/A|REF!|VALUE!|NAME\?|NUM!|DIV\/0!|#+)$/.test(cell)) return 'is a spreadsheet error';
  if (/(?![\t\r\n])\p{Cc}/u.test(cell)) return 'holds a control character';
  return id.safeParse(cell).error?.issues[0]?.message;
}

/** The ids of one column. `2.0` is the number 2 only if the whole column is numbers written that way. */
export class IdColumn {
  #allNumbers = true;
  /** An id that is read otherwise than it is written, if there is one. */
  rewritten: string | undefined;

  observe(cell: Cell): void {
    if (!this.#allNumbers || typeof cell === 'number' || isBlank(cell)) return;
    if (FORMATTED.test(cell)) this.rewritten ??= cell;
    else if (!/^\d{1,3}$|^0\.0$/.test(cell)) [this.#allNumbers, this.rewritten] = [false, undefined];
  }

  read(cell: Cell): string {
    return this.rewritten ? unformatted(cell) : String(cell);
  }
}

import { InvalidArgumentError } from 'commander';
import { id } from '../../../shared/runtime/events/fields.js';
import { printable } from '../../terminal.js';

/** Only a workbook has numbers; its dates are given as ISO text with no offset. */
export type Cell = string | number;

/** Why a cell cannot be used. Returned, not thrown: a wrong flag can make a million of them. */
export class Fault {
  constructor(readonly reason: string) {}
}

export const BLANK = new Fault('is blank');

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

/** Caches a slow reading of values that repeat from row to row. */
export function remembered<Key, Value>(read: (key: Key) => Value): (key: Key) => Value {
  const known = new Map<Key, Value>();
  return (key) => {
    const found = known.get(key);
    if (found !== undefined || known.has(key)) return found as Value;
    if (known.size >= 20_000) known.clear();
    const value = read(key);
    known.set(key, value);
    return value;
  };
}

/** `COLUMN=A|B` or `COLUMN!=A|B`. `*` is any text, and an empty value is a blank cell. */
export interface Condition {
  text: string;
  column: string;
  negated: boolean;
  /** Whether the cell is one of the values, negation apart. */
  names(cell: Cell): boolean;
}

export function parseCondition(text: string): Condition {
  const [, column, operator, values = ''] = /^(.+?)(!=|==?)(.*)$/s.exec(text) ?? [];
  if (!column)
    throw new InvalidArgumentError('It must be COLUMN=VALUE or COLUMN!=VALUE, with | between values.');
  const escaped = values.split('|').map((value) => fold(value).replace(/[\\^$.+?()[\]{}]/g, '\\$&'));
  const pattern = new RegExp(`^(?:${escaped.join('|').replace(/\*+/g, '.*')})$`);
  const names = remembered((cell: Cell) => pattern.test(fold(cell)) || (isBlank(cell) && pattern.test('')));
  return { text, column, negated: operator === '!=', names };
}

const ROUNDED = new Fault('is an id that a spreadsheet has rounded; export the column as text');
const DATED = new Fault('is an id that a spreadsheet has made a date; export the column as text');
/** How a workbook's date with no time of day ends. */
export const MIDNIGHT = /(?<=^\d{4}-\d\d-\d\d)T00:00:00\.000$/;

/** A whole number as a data frame or a number format writes it: `17850.0`, `1,001`. */
const FORMATTED = /^(?:[1-9]\d{0,14}\.0|[1-9]\d{0,2}(?:[,\u00a0\u202f]\d{3}){1,4})$/;

export function unformatted(cell: Cell): string {
  const text = String(cell);
  return FORMATTED.test(text) ? text.replace(/\.0$|\D/g, '') : text;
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

  read(cell: Cell): string | Fault {
    if (isBlank(cell)) return BLANK;
    // A spreadsheet keeps 15 digits of a number.
    if (typeof cell === 'number') return Math.abs(cell) >= 1e15 ? ROUNDED : String(cell);
    // Most ids, and none that the checks below are about.
    if (/^[\w-]{1,256}$/.test(cell)) return cell;
    if (/^(?:\d+(?:[.,]\d+)?E\+\d+|\d[.,]\d+E\d\d?)$/i.test(cell)) return ROUNDED;
    if (MIDNIGHT.test(cell)) return DATED;
    if (/^#(?:N\/A|REF!|VALUE!|NAME\?|NUM!|DIV\/0!|#+)$/.test(cell))
      return new Fault('is a spreadsheet error');
    if (/(?![\t\r\n])\p{Cc}/u.test(cell)) return new Fault('holds a control character');
    const { error } = id.safeParse(cell);
    if (error) return new Fault(`${error.issues[0]?.message}`);
    return this.rewritten ? unformatted(cell) : cell;
  }
}

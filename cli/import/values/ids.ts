import { id } from '../../../shared/runtime/events/fields.js';
import { BLANK, type Cell, Fault } from './cells.js';

const ROUNDED = new Fault('is an id that a spreadsheet has rounded; export the column as text');
const DATED = new Fault('is an id that a spreadsheet has made a date; export the column as text');

/** A whole number as a data frame or a number format writes it: `17850.0`, `1,001`. */
const DRESSED = /^(?:[1-9]\d{0,14}\.0|[1-9]\d{0,2}(?:[,\u00a0\u202f]\d{3}){1,4})$/;

export function undress(cell: Cell): string {
  const text = String(cell);
  return DRESSED.test(text) ? text.replace(/\.0$|\D/g, '') : text;
}

/** The ids of one column. `2.0` is the number 2 only if the whole column is numbers written that way. */
export class IdColumn {
  #allNumbers = true;
  #example: string | undefined;

  observe(cell: Cell): void {
    if (!this.#allNumbers || typeof cell === 'number' || cell === '') return;
    if (DRESSED.test(cell)) this.#example ??= cell;
    else if (!/^\d{1,3}$|^0\.0$/.test(cell)) this.#allNumbers = false;
  }

  /** An id that is read otherwise than it is written, if there is one. */
  get rewritten(): string | undefined {
    return this.#allNumbers ? this.#example : undefined;
  }

  read(cell: Cell): string | Fault {
    if (cell === '') return BLANK;
    // A spreadsheet keeps 15 digits of a number.
    if (typeof cell === 'number') return Math.abs(cell) >= 1e15 ? ROUNDED : String(cell);
    // Most ids, and none that the checks below are about.
    if (/^[\w-]{1,256}$/.test(cell)) return cell;
    if (/^(?:\d+(?:[.,]\d+)?E\+\d+|\d[.,]\d+E\d\d?)$/i.test(cell)) return ROUNDED;
    if (/^\d{4}-\d\d-\d\dT00:00:00\.000$/.test(cell)) return DATED;
    if (/^#(?:N\/A|REF!|VALUE!|NAME\?|NUM!|DIV\/0!|#+)$/.test(cell))
      return new Fault('is a spreadsheet error');
    if (/(?![\t\r\n])\p{Cc}/u.test(cell)) return new Fault('holds a control character');
    const { error } = id.safeParse(cell);
    if (error) return new Fault(`${error.issues[0]?.message}`);
    return this.rewritten ? undress(cell) : cell;
  }
}

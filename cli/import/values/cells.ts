import { printable } from '../../terminal.js';

/** Only a workbook has numbers; its dates are given as ISO text with no offset. */
export type Cell = string | number;

/** A CSV file or one sheet of a workbook, from its header on. */
export interface Table {
  name: string;
  header: string[];
  /** Many at a time, since awaiting each would cost as much as reading it. */
  rows: AsyncIterable<Iterable<TableRow>> | Iterable<TableRow>[];
  /** Its day numbers count from 1904, as in workbooks from old Macs. */
  from1904?: boolean;
}

export interface TableRow {
  line: number;
  cells: Cell[];
}

/** Why a cell cannot be used. Returned, not thrown: a wrong flag can make a million of them. */
export class Fault {
  constructor(readonly reason: string) {}
}

export const BLANK = new Fault('is blank');

/** Longer than any valid id, name, number or time. */
const MAX_CELL_LENGTH = 300;

/** Exports write `="007"`, `'007` or `'-4.50` to keep a spreadsheet from reading a number or a formula. */
const GUARDED = /^(?:="([^"]*)"|['`](\d+|-\d[\d.,]*))$/;

export function tidy(cell: Cell | undefined = '', maxLength = MAX_CELL_LENGTH): Cell {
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

import mysql, { type FieldPacket } from 'mysql2';
import { failed, type Loaded, MAX_ROW_BYTES, TOO_LARGE } from './source.js';

const { Charsets, Types } = mysql;

/** A value as the server sent it. */
export type Cell = Buffer | null;

const NUMBERS = new Set<number | undefined>([
  Types.TINY,
  Types.SHORT,
  Types.INT24,
  Types.LONG,
  Types.LONGLONG,
  Types.YEAR,
  Types.DECIMAL,
  Types.NEWDECIMAL,
  Types.FLOAT,
  Types.DOUBLE,
]);

/** MariaDB keeps JSON as text, and says apart that it is JSON. */
const isJson = (column: FieldPacket): boolean =>
  column.columnType === Types.JSON || column.extendedFormat === 'json';

const withoutTrailingZeros = (time: string): string =>
  time.replace(/\.\d+$/, (fraction) => fraction.replace(/\.?0*$/, ''));

/** A value's text as PostgreSQL would write it in JSON. No value passes through a JavaScript number or date. */
export function textOf(cell: Buffer, column: FieldPacket): string {
  // JSON has no leading zeros, which ZEROFILL adds.
  if (NUMBERS.has(column.columnType))
    return cell
      .toString()
      .replace(/^0+(?=\d)/, '')
      .replace(/e(?=\d)/, 'e+');
  switch (column.columnType) {
    case Types.DATE:
      return cell.toString();
    case Types.TIME:
    case Types.DATETIME:
      return withoutTrailingZeros(cell.toString()).replace(' ', 'T');
    case Types.TIMESTAMP:
      return `${withoutTrailingZeros(cell.toString()).replace(' ', 'T')}+00:00`;
    case Types.BIT:
      return BigInt(`0x${cell.toString('hex')}`)
        .toString(2)
        .padStart(column.columnLength ?? 0, '0');
    default:
      return column.characterSet === Charsets.BINARY && !isJson(column)
        ? `\\x${cell.toString('hex')}`
        : cell.toString();
  }
}

function jsonOf(cell: Cell | undefined, column: FieldPacket): string {
  if (!cell) return 'null';
  const text = textOf(cell, column);
  // MariaDB's own check lets some text through that is not JSON, and can be switched off.
  if (isJson(column)) JSON.parse(text);
  return isJson(column) || NUMBERS.has(column.columnType) ? text : JSON.stringify(text);
}

/** A row as PostgreSQL's `row_to_json` would write it. */
export function rowToJson(cells: Cell[], columns: FieldPacket[]): Loaded {
  if (cells.some((cell) => cell && cell.length > MAX_ROW_BYTES)) return failed(TOO_LARGE);
  try {
    const json = `{${columns.map((column, n) => `${JSON.stringify(column.name)}:${jsonOf(cells[n], column)}`).join(',')}}`;
    return Buffer.byteLength(json) > MAX_ROW_BYTES ? failed(TOO_LARGE) : { kind: 'found', json };
  } catch {
    return failed('a JSON column holds text that is not JSON');
  }
}

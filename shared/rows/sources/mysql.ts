import mysql, { type FieldPacket } from 'mysql2';
import { type Cell, isJson, MysqlPool, NUMBERS, textOf } from '../../runtime/database/mysql.js';
import type { Config } from '../../runtime/process/config.js';
import { failed, type Loaded, MAX_ROW_BYTES, TOO_LARGE } from './source.js';
import { type KeyedRow, TableSource } from './table.js';

/** An id like `\x00ff` may also name a binary key. */
function literalsOf(rowId: string): string[] {
  const text = MysqlPool.literal(rowId);
  return /^\\x([0-9a-f]{2})+$/.test(rowId) ? [text, `X'${rowId.slice(2)}'`] : [text];
}

function jsonOf(cell: Cell | undefined, column: FieldPacket): string {
  if (!cell) return 'null';
  const text = textOf(cell, column);
  // MariaDB's own check lets some text through that is not JSON, and can be switched off.
  if (isJson(column)) JSON.parse(text);
  return isJson(column) || NUMBERS.has(column.columnType) ? text : JSON.stringify(text);
}

/** A row as PostgreSQL's `row_to_json` would write it. */
function rowToJson(cells: Cell[], columns: FieldPacket[]): Loaded {
  if (cells.some((cell) => cell && cell.length > MAX_ROW_BYTES)) return failed(TOO_LARGE);
  try {
    const json = `{${columns.map((column, n) => `${JSON.stringify(column.name)}:${jsonOf(cells[n], column)}`).join(',')}}`;
    return Buffer.byteLength(json) > MAX_ROW_BYTES ? failed(TOO_LARGE) : { kind: 'found', json };
  } catch {
    return failed('a JSON column holds text that is not JSON');
  }
}

/** MySQL or MariaDB. */
export class MysqlSource extends TableSource<MysqlPool> {
  readonly #from: string;

  constructor(url: string, { ROW_TABLE = '', ROW_KEY, ROW_TIMEOUT, ROW_CONCURRENCY }: Config) {
    const limits = { setting: 'ROW_SOURCE', connections: ROW_CONCURRENCY, timeoutMs: ROW_TIMEOUT };
    super(`the MySQL table ${ROW_TABLE}`, new MysqlPool(url, limits), ROW_TIMEOUT);
    const key = `source.${mysql.escapeId(ROW_KEY, true)}`;
    this.#from = `${key}, source.* FROM ${MysqlPool.name(ROW_TABLE)} AS source WHERE ${key} IN`;
  }

  protected async select(rowIds: string[], timeoutMs: number): Promise<KeyedRow[]> {
    const literals = rowIds.flatMap(literalsOf).join(',') || 'NULL';
    const [rows, [keyColumn, ...columns]] = await this.pool.select(`${this.#from} (${literals})`, timeoutMs);
    return rows.map(([key, ...cells]) => ({
      key: textOf(key as Buffer, keyColumn as FieldPacket),
      loaded: rowToJson(cells, columns),
    }));
  }
}

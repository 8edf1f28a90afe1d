/** A table or view of PostgreSQL, MySQL or MariaDB as the source, read many rows to a query. */
import mysql, { type FieldPacket } from 'mysql2';
import pTimeout, { TimeoutError } from 'p-timeout';
import { escapeIdentifier, escapeLiteral } from 'pg';
import { type Cell, isJson, MysqlPool, NUMBERS, textOf } from '../../runtime/database/mysql.js';
import { PostgresPool } from '../../runtime/database/postgres.js';
import { messageOf } from '../../runtime/errors.js';
import type { Config } from '../../runtime/process/config.js';
import { failed, GONE, type Loaded, MAX_ROW_BYTES, type RowSource, TIMED_OUT, TOO_LARGE } from './source.js';

type KeyedRow = [key: string, loaded: Loaded];

/** Gives at least the rows with these keys, and has the server give up after this time. There may be no keys. */
type Select = (rowIds: string[], timeoutMs: number) => Promise<KeyedRow[]>;

/** PostgreSQL writes the JSON, so no value passes through a JavaScript number or date. */
function postgresSelect(pool: PostgresPool, table: string, keyColumn: string): Select {
  const key = `source.${escapeIdentifier(keyColumn)}`;
  // OFFSET 0 has the JSON written once, rather than once for each mention.
  const start = `
    SELECT ${key}::text, CASE WHEN octet_length(written.json) <= ${MAX_ROW_BYTES} THEN written.json END
    FROM ${PostgresPool.name(table)} AS source, LATERAL (SELECT row_to_json(source.*)::text AS json OFFSET 0) AS written
    WHERE ${key} IN`;
  return async (rowIds, timeoutMs) => {
    // Quoted literals take the key's type, so its index is used. No key can hold NUL, which would end the query.
    const literals = rowIds.filter((rowId) => !rowId.includes('\0')).map(escapeLiteral);
    const sql = `${start} (${literals.join(',') || 'NULL'})`;
    const { rows } = await pool.query<[key: string, json: string | null]>(sql, timeoutMs);
    return rows.map(([key, json]) => [key, json === null ? TOO_LARGE : { kind: 'found', json }]);
  };
}

/** An id like `\x00ff` may also name a binary key. */
function mysqlLiterals(rowId: string): string[] {
  const text = MysqlPool.literal(rowId);
  return /^\\x([0-9a-f]{2})+$/.test(rowId) ? [text, `X'${rowId.slice(2)}'`] : [text];
}

function cellToJson(cell: Cell | undefined, column: FieldPacket): string {
  if (!cell) return 'null';
  const text = textOf(cell, column);
  // MariaDB's own check lets some text through that is not JSON, and can be switched off.
  if (isJson(column)) JSON.parse(text);
  return isJson(column) || NUMBERS.has(column.columnType) ? text : JSON.stringify(text);
}

/** A row of MySQL as PostgreSQL's `row_to_json` would write it. */
function rowToJson(cells: Cell[], columns: FieldPacket[]): Loaded {
  if (cells.some((cell) => cell && cell.length > MAX_ROW_BYTES)) return TOO_LARGE;
  try {
    const fields = columns.map(
      (column, n) => `${JSON.stringify(column.name)}:${cellToJson(cells[n], column)}`,
    );
    const json = `{${fields.join(',')}}`;
    return Buffer.byteLength(json) > MAX_ROW_BYTES ? TOO_LARGE : { kind: 'found', json };
  } catch {
    return failed('a JSON column holds text that is not JSON');
  }
}

function mysqlSelect(pool: MysqlPool, table: string, keyColumn: string): Select {
  const key = `source.${mysql.escapeId(keyColumn, true)}`;
  const start = `${key}, source.* FROM ${MysqlPool.name(table)} AS source WHERE ${key} IN`;
  return async (rowIds, timeoutMs) => {
    const literals = rowIds.flatMap(mysqlLiterals).join(',') || 'NULL';
    const [rows, [first, ...columns]] = await pool.select(`${start} (${literals})`, timeoutMs);
    return rows.map(([key, ...cells]) => [
      textOf(key as Buffer, first as FieldPacket),
      rowToJson(cells, columns),
    ]);
  };
}

export function sqlSource(url: string, config: Config): RowSource {
  const { ROW_TABLE = '', ROW_KEY, ROW_TIMEOUT, ROW_CONCURRENCY } = config;
  const limits = { setting: 'ROW_SOURCE', connections: ROW_CONCURRENCY, timeoutMs: ROW_TIMEOUT };
  const pool = url.startsWith('mysql') ? new MysqlPool(url, limits) : new PostgresPool(url, limits);
  const isMysql = pool instanceof MysqlPool;
  const select = isMysql ? mysqlSelect(pool, ROW_TABLE, ROW_KEY) : postgresSelect(pool, ROW_TABLE, ROW_KEY);

  async function query(rowIds: string[], deadline: number): Promise<KeyedRow[]> {
    const [milliseconds, message] = [Math.floor(deadline - performance.now()), TIMED_OUT.reason];
    if (milliseconds <= 0) throw new TimeoutError(message);
    return pTimeout(select(rowIds, milliseconds), { milliseconds, message });
  }

  /** Halves a query that one row spoils, such as by text for an integer key, until that row is asked for alone. */
  async function load(rowIds: string[], deadline: number): Promise<Loaded[]> {
    try {
      const found = new Map<string, Loaded>();
      for (const [key, loaded] of await query(rowIds, deadline))
        found.set(key, found.has(key) ? failed('several rows have this ROW_KEY') : loaded);
      // Ids are compared exactly: asking for 042 finds 42, which is another id.
      return rowIds.map((rowId) => found.get(rowId) ?? GONE);
    } catch (error) {
      // On a busy machine, a timer of the driver's own may fire before ours.
      const isLate = error instanceof TimeoutError || performance.now() >= deadline;
      const cause = isLate ? 'timeout' : pool.causeOf(error);
      if (cause !== 'one row' || rowIds.length === 1)
        return rowIds.map(() => (cause === 'timeout' ? TIMED_OUT : failed(messageOf(error))));
      const half = Math.ceil(rowIds.length / 2);
      return [
        ...(await load(rowIds.slice(0, half), deadline)),
        ...(await load(rowIds.slice(half), deadline)),
      ];
    }
  }

  return {
    label: `the ${isMysql ? 'MySQL' : 'PostgreSQL'} table ${ROW_TABLE}`,
    batchSize: 200,
    load: (rowIds, timeoutMs = ROW_TIMEOUT) => load(rowIds, performance.now() + timeoutMs),
    check: () => query([], performance.now() + ROW_TIMEOUT),
    close: () => pool.close(),
  };
}

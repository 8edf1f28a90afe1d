import { readFileSync } from 'node:fs';
import mysql, { type FieldPacket, type Pool, type PoolOptions, type SslOptions } from 'mysql2/promise';
import { OrdertallyError } from '../../runtime/errors.js';
import type { Config } from '../../runtime/process/config.js';
import { type Cell, rowToJson, textOf } from './mysql-json.js';
import { type KeyedRow, TableSource } from './table.js';

/** MySQL's and MariaDB's numbers for a query that ran out of time. */
const TIMEOUTS = [3024, 1969];
/** mysql2's code for the same. */
const LATE = 'PROTOCOL_SEQUENCE_TIMEOUT';
/** An id that the key's character set cannot hold. */
const NOT_COMPARABLE = [1267, 1270, 1271, 3854, 3988];
/** SQLSTATE classes that one row of a view can cause: a subquery's extra row, bad data, a raised exception. */
const ONE_ROW_AT_FAULT = /^(21|22|45)/;

/** By `ssl-mode`, as MySQL's own client reads it. */
const TLS_MODES: Record<string, SslOptions | undefined> = {
  DISABLED: undefined,
  REQUIRED: { rejectUnauthorized: false },
  VERIFY_CA: { rejectUnauthorized: true },
  VERIFY_IDENTITY: { rejectUnauthorized: true, verifyIdentity: true },
};

/** mysql2 would ignore `ssl-mode`, which hosted databases put in their URLs, and connect in plain text. */
function addressOf(text: string): PoolOptions {
  const url = new URL(text);
  const { 'ssl-ca': caFile, 'ssl-mode': stated, ...others } = Object.fromEntries(url.searchParams);
  const mode = stated?.toUpperCase() ?? (caFile ? 'VERIFY_CA' : 'DISABLED');
  if (Object.keys(others).length > 0 || !Object.hasOwn(TLS_MODES, mode)) {
    const modes = Object.keys(TLS_MODES).join(', ');
    throw new OrdertallyError(
      `A mysql:// ROW_SOURCE takes only the parameters ssl-ca and ssl-mode (${modes})`,
    );
  }
  url.search = '';
  const tls = TLS_MODES[mode];
  // Anyone can get a certificate from the public authorities, so with those the name is checked too.
  const trust = caFile ? { ca: readFileSync(caFile) } : { verifyIdentity: tls?.rejectUnauthorized };
  return { uri: url.href, ssl: tls && { ...tls, ...trust } };
}

/** In hexadecimal, which reads the same under every `sql_mode`. An id like `\x00ff` may also name a binary key. */
function literalsOf(rowId: string): string[] {
  const text = `_utf8mb4 X'${Buffer.from(rowId).toString('hex')}'`;
  return /^\\x([0-9a-f]{2})+$/.test(rowId) ? [text, `X'${rowId.slice(2)}'`] : [text];
}

/** MySQL or MariaDB. */
export class MysqlSource extends TableSource {
  readonly #pool: Pool;
  readonly #from: string;
  readonly #prepared = new WeakSet<object>();

  constructor(url: string, { ROW_TABLE = '', ROW_KEY, ROW_TIMEOUT, ROW_CONCURRENCY }: Config) {
    super(`the MySQL table ${ROW_TABLE}`, ROW_TIMEOUT);
    this.#pool = mysql.createPool({
      ...addressOf(url),
      connectionLimit: ROW_CONCURRENCY,
      connectTimeout: ROW_TIMEOUT,
      flags: ['-LOCAL_FILES'],
      rowsAsArray: true,
      typeCast: false,
    });
    const key = `source.${mysql.escapeId(ROW_KEY, true)}`;
    this.#from = `${key}, source.* FROM ${mysql.escapeId(ROW_TABLE)} AS source WHERE ${key} IN`;
  }

  protected async select(rowIds: string[], timeout: number): Promise<KeyedRow[]> {
    // Each server obeys its own limit on time, and takes the other's for a comment.
    const sql = `/*M! SET STATEMENT max_statement_time = ${timeout / 1000} FOR */
      SELECT /*+ MAX_EXECUTION_TIME(${timeout}) */ ${this.#from} (${rowIds.flatMap(literalsOf).join(',') || 'NULL'})`;
    const [rows, [keyColumn, ...columns]] = await this.#query(sql, timeout);
    return rows.map(([key, ...cells]) => ({
      key: textOf(key as Buffer, keyColumn as FieldPacket),
      loaded: rowToJson(cells, columns),
    }));
  }

  async #query(sql: string, timeout: number): Promise<[Cell[][], FieldPacket[]]> {
    const lent = await this.#pool.getConnection();
    try {
      if (!this.#prepared.has(lent.connection)) {
        // On a server without autocommit, every query would see the rows as the first one did.
        await lent.query({ sql: "SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1", timeout });
        this.#prepared.add(lent.connection);
      }
      const started = performance.now();
      const answer = await lent.query({ sql, timeout });
      // MariaDB may answer a query that it has cut short with rows, whose values are then wrong.
      if (performance.now() - started >= timeout) throw Object.assign(new Error('too late'), { code: LATE });
      lent.release();
      return answer as [never, FieldPacket[]];
    } catch (error) {
      // Closed, since the query may still be running.
      lent.destroy();
      throw error;
    }
  }

  protected causeOf(error: unknown): 'timeout' | 'one row' | undefined {
    const { errno = 0, sqlState = '', code } = error as { errno?: number; sqlState?: string; code?: string };
    if (TIMEOUTS.includes(errno) || code === LATE) return 'timeout';
    return NOT_COMPARABLE.includes(errno) || ONE_ROW_AT_FAULT.test(sqlState) ? 'one row' : undefined;
  }

  /** A connection that never opened fails to close, which is no news. */
  close(): Promise<void> {
    return this.#pool.end().catch(() => {});
  }
}

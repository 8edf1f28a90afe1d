/** Connections to MySQL and MariaDB, for the row cache and the order source. */
import { readFileSync } from 'node:fs';
import driver from 'mysql2';
import mysql, { type FieldPacket, type Pool, type PoolConnection, type SslOptions } from 'mysql2/promise';
import { OrdertallyError } from '../errors.js';
import { checkUrl, type PoolLimits, type QueryFault } from './pool.js';

const { Charsets, Types } = driver;

/** MySQL's and MariaDB's numbers for a query that ran out of time. */
const TIMEOUTS = [3024, 1969];
/** mysql2's code for the same. */
const LATE = 'PROTOCOL_SEQUENCE_TIMEOUT';
/** An id that the key's character set cannot hold. */
const NOT_COMPARABLE = [1267, 1270, 1271, 3854, 3988];
/** SQLSTATE classes that one row of a view can cause: a subquery's extra row, bad data, a raised exception. */
const ONE_ROW_AT_FAULT = /^(21|22|45)/;

/** By `ssl-mode`, as MySQL's own client reads it: what to try first, and what if the server has no TLS. */
const TLS_MODES: Record<string, (SslOptions | undefined)[]> = {
  DISABLED: [undefined],
  PREFERRED: [{ rejectUnauthorized: false }, undefined],
  REQUIRED: [{ rejectUnauthorized: false }],
  VERIFY_CA: [{ rejectUnauthorized: true }],
  VERIFY_IDENTITY: [{ rejectUnauthorized: true, verifyIdentity: true }],
};

export class MysqlPool {
  readonly #pools: Pool[];
  readonly #prepared = new WeakSet<object>();
  #lacksTls = false;

  /** mysql2 would ignore `ssl-mode`, which hosted databases put in their URLs, and connect in plain text. */
  constructor(text: string, { setting, connections, timeoutMs }: PoolLimits) {
    checkUrl(setting, text);
    const url = new URL(text);
    const { 'ssl-ca': caFile, 'ssl-mode': stated, ...others } = Object.fromEntries(url.searchParams);
    const attempts = TLS_MODES[stated?.toUpperCase() ?? (caFile ? 'VERIFY_CA' : 'PREFERRED')];
    if (Object.keys(others).length > 0 || !attempts) {
      const modes = Object.keys(TLS_MODES).join(', ');
      throw new OrdertallyError(
        `A mysql:// ${setting} takes only the parameters ssl-ca and ssl-mode (${modes})`,
      );
    }
    url.search = '';
    this.#pools = attempts.map((tls) => {
      // Anyone can get a certificate from the public authorities, so with those the name is checked too.
      const trust = caFile ? { ca: readFileSync(caFile) } : { verifyIdentity: tls?.rejectUnauthorized };
      return mysql.createPool({
        uri: url.href,
        ssl: tls && { ...tls, ...trust },
        connectionLimit: connections,
        connectTimeout: timeoutMs,
        flags: ['-LOCAL_FILES'],
        rowsAsArray: true,
        typeCast: false,
      });
    });
  }

  /** A table's name, which may have its schema before it. */
  static name(name: string): string {
    return mysql.escapeId(name);
  }

  /** In hexadecimal, which reads the same under every `sql_mode`. */
  static literal(text: string): string {
    return `_utf8mb4 X'${Buffer.from(text).toString('hex')}'`;
  }

  /** Runs SELECT with the rest of the statement. */
  async select(rest: string, timeout: number): Promise<[Cell[][], FieldPacket[]]> {
    // Each server obeys its own limit on time, and takes the other's for a comment.
    const sql = `/*M! SET STATEMENT max_statement_time = ${timeout / 1000} FOR */
      SELECT /*+ MAX_EXECUTION_TIME(${timeout}) */ ${rest}`;
    const lent = await this.#connect();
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

  async #connect(): Promise<PoolConnection> {
    const [first, plain] = this.#pools as [Pool, Pool?];
    if (plain && this.#lacksTls) {
      // A server that comes back may have TLS.
      return plain.getConnection().catch((error: unknown) => {
        this.#lacksTls = false;
        throw error;
      });
    }
    return first.getConnection().catch((error: { code?: string }) => {
      if (!plain || error.code !== 'HANDSHAKE_NO_SSL_SUPPORT') throw error;
      this.#lacksTls = true;
      return plain.getConnection();
    });
  }

  causeOf(error: unknown): QueryFault {
    const { errno = 0, sqlState = '', code } = error as { errno?: number; sqlState?: string; code?: string };
    if (TIMEOUTS.includes(errno) || code === LATE) return 'timeout';
    return NOT_COMPARABLE.includes(errno) || ONE_ROW_AT_FAULT.test(sqlState) ? 'one row' : undefined;
  }

  /** A connection that never opened fails to close, which is no news. */
  async close(): Promise<void> {
    await Promise.allSettled(this.#pools.map((pool) => pool.end()));
  }
}

/** A value as the server sent it. */
export type Cell = Buffer | null;

export const NUMBERS = new Set<number | undefined>([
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
export const isJson = (column: FieldPacket): boolean =>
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

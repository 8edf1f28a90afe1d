import { DatabaseError, escapeIdentifier, escapeLiteral, type QueryArrayResult } from 'pg';
import type { Config } from '../../runtime/process/config.js';
import { PostgresPool } from './postgres-pool.js';
import { failed, MAX_ROW_BYTES, TOO_LARGE } from './source.js';
import { type KeyedRow, TableSource } from './table.js';

type Row = [key: string, json: string | null];

/** SQLSTATE classes that one id or row can cause: bad data, a limit, an exception raised under a view. */
const ONE_ROW_AT_FAULT = /^(22|54|P0)/;
const QUERY_CANCELED = '57014';

/** PostgreSQL writes the JSON, so no value passes through a JavaScript number or date. */
export class PostgresSource extends TableSource {
  readonly #pool: PostgresPool;
  readonly #select: string;

  constructor(url: string, { ROW_TABLE = '', ROW_KEY, ROW_TIMEOUT, ROW_CONCURRENCY }: Config) {
    super(`the PostgreSQL table ${ROW_TABLE}`, ROW_TIMEOUT);
    this.#pool = new PostgresPool(url, {
      max: ROW_CONCURRENCY,
      connectionTimeoutMillis: ROW_TIMEOUT,
      fallback_application_name: 'ordertally',
    });

    const table = ROW_TABLE.split('.').map(escapeIdentifier).join('.');
    const key = `source.${escapeIdentifier(ROW_KEY)}`;
    // OFFSET 0 has the JSON written once, rather than once for each mention.
    this.#select = `
      SELECT ${key}::text, CASE WHEN octet_length(written.json) <= ${MAX_ROW_BYTES} THEN written.json END
      FROM ${table} AS source, LATERAL (SELECT row_to_json(source.*)::text AS json OFFSET 0) AS written
      WHERE ${key} IN`;
  }

  /**
   * Quoted literals take the key's type, so its index is used. Unlike parameters, they let the timeout and the
   * query travel as one message, which poolers that share a connection, and PGlite, keep together.
   */
  protected async select(rowIds: string[], timeoutMs: number): Promise<KeyedRow[]> {
    // No key can hold NUL, and it would end the query's text.
    const literals = rowIds.filter((rowId) => !rowId.includes('\0')).map(escapeLiteral);
    const text = `SET LOCAL statement_timeout = ${timeoutMs}; ${this.#select} (${literals.join(',') || 'NULL'})`;
    // query_timeout frees the connection if the server has stopped answering altogether.
    const query = { text, rowMode: 'array', query_timeout: timeoutMs + 5 };
    const [, { rows }] = (await this.#pool.query(query)) as [unknown, QueryArrayResult<Row>];
    return rows.map(([key, json]) => ({
      key,
      loaded: json === null ? failed(TOO_LARGE) : { kind: 'found', json },
    }));
  }

  protected causeOf(error: unknown): 'timeout' | 'one row' | undefined {
    const state = (error instanceof DatabaseError && error.code) || '';
    if (state === QUERY_CANCELED) return 'timeout';
    return ONE_ROW_AT_FAULT.test(state) ? 'one row' : undefined;
  }

  close(): Promise<void> {
    return this.#pool.close();
  }
}

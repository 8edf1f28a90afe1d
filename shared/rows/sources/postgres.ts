import { escapeIdentifier, escapeLiteral } from 'pg';
import { PostgresPool } from '../../runtime/database/postgres.js';
import type { Config } from '../../runtime/process/config.js';
import { failed, MAX_ROW_BYTES, TOO_LARGE } from './source.js';
import { type KeyedRow, TableSource } from './table.js';

type Row = [key: string, json: string | null];

/** PostgreSQL writes the JSON, so no value passes through a JavaScript number or date. */
export class PostgresSource extends TableSource<PostgresPool> {
  readonly #select: string;

  constructor(url: string, { ROW_TABLE = '', ROW_KEY, ROW_TIMEOUT, ROW_CONCURRENCY }: Config) {
    const limits = { setting: 'ROW_SOURCE', connections: ROW_CONCURRENCY, timeoutMs: ROW_TIMEOUT };
    super(`the PostgreSQL table ${ROW_TABLE}`, new PostgresPool(url, limits), ROW_TIMEOUT);
    const table = PostgresPool.name(ROW_TABLE);
    const key = `source.${escapeIdentifier(ROW_KEY)}`;
    // OFFSET 0 has the JSON written once, rather than once for each mention.
    this.#select = `
      SELECT ${key}::text, CASE WHEN octet_length(written.json) <= ${MAX_ROW_BYTES} THEN written.json END
      FROM ${table} AS source, LATERAL (SELECT row_to_json(source.*)::text AS json OFFSET 0) AS written
      WHERE ${key} IN`;
  }

  /** Quoted literals take the key's type, so its index is used. */
  protected async select(rowIds: string[], timeoutMs: number): Promise<KeyedRow[]> {
    // No key can hold NUL, and it would end the query's text.
    const literals = rowIds.filter((rowId) => !rowId.includes('\0')).map(escapeLiteral);
    const { rows } = await this.pool.query<Row>(
      `${this.#select} (${literals.join(',') || 'NULL'})`,
      timeoutMs,
    );
    return rows.map(([key, json]) => ({
      key,
      loaded: json === null ? failed(TOO_LARGE) : { kind: 'found', json },
    }));
  }
}

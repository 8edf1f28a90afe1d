import pTimeout, { TimeoutError } from 'p-timeout';
import { DatabaseError, escapeIdentifier, escapeLiteral, type QueryArrayResult } from 'pg';
import { messageOf } from '../../runtime/errors.js';
import type { Config } from '../../runtime/process/config.js';
import { STEP } from '../keys.js';
import { PostgresPool } from './postgres-pool.js';
import { failed, GONE, type Loaded, MAX_ROW_BYTES, type RowSource, TIMED_OUT, TOO_LARGE } from './source.js';

type Row = [key: string, json: string | null];

/** SQLSTATE classes that one id or row can cause: bad data, a limit, an exception raised under a view. */
const ONE_ROW_AT_FAULT = /^(22|54|P0)/;
const QUERY_CANCELED = '57014';

const isTimeout = (error: unknown): boolean =>
  error instanceof TimeoutError || (error instanceof DatabaseError && error.code === QUERY_CANCELED);

/** Many rows per query. PostgreSQL writes the JSON, so no value passes through a JavaScript number or date. */
export class PostgresSource implements RowSource {
  readonly label: string;
  readonly batchSize = STEP;
  readonly #pool: PostgresPool;
  readonly #timeoutMs: number;
  readonly #select: string;

  constructor(url: string, { ROW_TABLE = '', ROW_KEY, ROW_TIMEOUT, ROW_CONCURRENCY }: Config) {
    this.label = `the PostgreSQL table ${ROW_TABLE}`;
    this.#timeoutMs = ROW_TIMEOUT;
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

  async load(rowIds: string[], timeoutMs: number = this.#timeoutMs): Promise<Loaded[]> {
    const results = new Map<string, Loaded>();
    // No key can hold NUL, and it would end the query's text.
    const possible = rowIds.filter((rowId) => !rowId.includes('\0'));
    if (possible.length > 0) await this.#loadInto(results, possible, performance.now() + timeoutMs);
    return rowIds.map((rowId) => results.get(rowId) ?? GONE);
  }

  /** Halves a query that one row spoils, such as by text for an integer key, until that row stands alone. */
  async #loadInto(results: Map<string, Loaded>, rowIds: string[], deadline: number): Promise<void> {
    try {
      const rows = await this.#query(rowIds.map(escapeLiteral), deadline);
      // Ids are compared exactly: asking for 042 finds 42, which is another id.
      const asked = new Set(rowIds);
      for (const [key, json] of rows) {
        if (!asked.has(key)) continue;
        const loaded: Loaded = json === null ? failed(TOO_LARGE) : { kind: 'found', json };
        results.set(key, results.has(key) ? failed('several rows have this ROW_KEY') : loaded);
      }
    } catch (error) {
      if (rowIds.length > 1 && error instanceof DatabaseError && ONE_ROW_AT_FAULT.test(error.code ?? '')) {
        const half = Math.ceil(rowIds.length / 2);
        await this.#loadInto(results, rowIds.slice(0, half), deadline);
        await this.#loadInto(results, rowIds.slice(half), deadline);
      } else {
        const loaded = isTimeout(error) ? TIMED_OUT : failed(messageOf(error));
        for (const rowId of rowIds) results.set(rowId, loaded);
      }
    }
  }

  /**
   * Quoted literals take the key's type, so its index is used. Unlike parameters, they let the timeout and the
   * query travel as one message, which poolers that share a connection, and PGlite, keep together.
   */
  async #query(literals: string[], deadline: number): Promise<Row[]> {
    const message = TIMED_OUT.reason;
    const milliseconds = Math.floor(deadline - performance.now());
    if (milliseconds <= 0) throw new TimeoutError(message);
    const text = `SET LOCAL statement_timeout = ${milliseconds}; ${this.#select} (${literals.join(',')})`;
    // query_timeout frees the connection if the server has stopped answering altogether.
    const query = { text, rowMode: 'array', query_timeout: milliseconds + 1 };
    const answer = await pTimeout(this.#pool.query(query), { milliseconds, message });
    return (answer as [unknown, QueryArrayResult<Row>])[1].rows;
  }

  async check(): Promise<void> {
    await this.#query(['NULL'], performance.now() + this.#timeoutMs);
  }

  close(): Promise<void> {
    return this.#pool.close();
  }
}

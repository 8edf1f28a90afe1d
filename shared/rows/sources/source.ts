/** What a source said of one row. A reason is logged, so it must hold no credentials. */
export type Loaded = { kind: 'found'; json: string } | { kind: 'gone' } | { kind: 'failed'; reason: string };

export const GONE: Loaded = { kind: 'gone' };
export const failed = (reason: string): Loaded => ({ kind: 'failed', reason });
export const TIMED_OUT = { kind: 'failed', reason: 'no answer within ROW_TIMEOUT' } satisfies Loaded;

export const MAX_ROW_BYTES = 1024 * 1024;
export const TOO_LARGE = failed('the row is larger than 1 MB');
export const NO_SOURCE =
  'ROW_SOURCE is not set: give the cache-row process a postgres:// or mysql:// URL, or an http(s):// URL containing {id}';

/** Where rows come from. */
export interface RowSource {
  /** Names the source without its credentials. */
  label: string;
  /** The most rows that one request asks for. */
  batchSize: number;
  /**
   * Gives one result per id, in order, within `timeoutMs` (default ROW_TIMEOUT): `TIMED_OUT` itself for a row
   * that has no answer by then. It never throws: a refused connection would pass for an outage of Redis.
   */
  load(rowIds: string[], timeoutMs?: number): Promise<Loaded[]>;
  /** Throws if no row could be loaded. */
  check(): Promise<unknown>;
  close(): Promise<void>;
}

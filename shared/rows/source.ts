/** What a source said of one row. A reason is logged, so it must hold no credentials. */
export type Loaded = { kind: 'found'; json: string } | { kind: 'gone' } | { kind: 'failed'; reason: string };

export const GONE: Loaded = { kind: 'gone' };
export const failed = (reason: string): Loaded => ({ kind: 'failed', reason });

export const MAX_ROW_BYTES = 1024 * 1024;
export const TOO_LARGE = 'the row is larger than 1 MB';
export const NO_SOURCE =
  'ROW_SOURCE is not set: give the cache-row process a postgres:// URL, or an http(s):// URL containing {id}';

export const timedOut = (timeoutMs: number): string => `no answer within ROW_TIMEOUT (${timeoutMs} ms)`;

/** Where rows come from. */
export interface RowSource {
  /** Names the source without its credentials. */
  label: string;
  /** The most rows that one request asks for. */
  batchSize: number;
  /**
   * Gives one result per id, in order, within ROW_TIMEOUT. It never throws: the job runner would take a
   * refused connection for an outage of Redis.
   */
  load(rowIds: string[]): Promise<Loaded[]>;
  /** Throws if no row could be loaded. */
  check(): Promise<void>;
  close(): Promise<void>;
}

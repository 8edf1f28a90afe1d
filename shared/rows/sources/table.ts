import pTimeout, { TimeoutError } from 'p-timeout';
import type { QueryFault } from '../../runtime/database/pool.js';
import { messageOf } from '../../runtime/errors.js';
import { STEP } from '../keys.js';
import { failed, GONE, type Loaded, type RowSource, TIMED_OUT } from './source.js';

export interface KeyedRow {
  key: string;
  loaded: Loaded;
}

interface Pool {
  causeOf(error: unknown): QueryFault;
  close(): Promise<void>;
}

/** A table or view of an SQL database, read many rows to a query. */
export abstract class TableSource<P extends Pool> implements RowSource {
  readonly batchSize = STEP;

  constructor(
    readonly label: string,
    protected readonly pool: P,
    private readonly timeoutMs: number,
  ) {}

  /** Gives at least the rows with these keys, and has the server give up after this time. There may be no keys. */
  protected abstract select(rowIds: string[], timeoutMs: number): Promise<KeyedRow[]>;

  close(): Promise<void> {
    return this.pool.close();
  }

  async load(rowIds: string[], timeoutMs: number = this.timeoutMs): Promise<Loaded[]> {
    const results = new Map<string, Loaded>();
    await this.#loadInto(results, rowIds, performance.now() + timeoutMs);
    return rowIds.map((rowId) => results.get(rowId) ?? GONE);
  }

  /** Halves a query that one row spoils, such as by text for an integer key, until that row stands alone. */
  async #loadInto(results: Map<string, Loaded>, rowIds: string[], deadline: number): Promise<void> {
    try {
      // Ids are compared exactly: asking for 042 finds 42, which is another id.
      const asked = new Set(rowIds);
      for (const { key, loaded } of await this.#query(rowIds, deadline)) {
        if (asked.has(key))
          results.set(key, results.has(key) ? failed('several rows have this ROW_KEY') : loaded);
      }
    } catch (error) {
      // On a busy machine, a timer of the driver's own may fire before ours.
      const isLate = error instanceof TimeoutError || performance.now() >= deadline;
      const cause = isLate ? 'timeout' : this.pool.causeOf(error);
      if (rowIds.length > 1 && cause === 'one row') {
        const half = Math.ceil(rowIds.length / 2);
        await this.#loadInto(results, rowIds.slice(0, half), deadline);
        await this.#loadInto(results, rowIds.slice(half), deadline);
      } else {
        const loaded = cause === 'timeout' ? TIMED_OUT : failed(messageOf(error));
        for (const rowId of rowIds) results.set(rowId, loaded);
      }
    }
  }

  async #query(rowIds: string[], deadline: number): Promise<KeyedRow[]> {
    const message = TIMED_OUT.reason;
    const milliseconds = Math.floor(deadline - performance.now());
    if (milliseconds <= 0) throw new TimeoutError(message);
    return pTimeout(this.select(rowIds, milliseconds), { milliseconds, message });
  }

  async check(): Promise<void> {
    await this.#query([], performance.now() + this.timeoutMs);
  }
}

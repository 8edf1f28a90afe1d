import { valueKey } from '../rows/keys.js';
import { parseId } from '../runtime/events/fields.js';
import type { Id, Link } from './link.js';
import type { Receipt } from './receipt.js';

/** The row cache. */
export class RowCalls {
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
  }

  /** Asks the fleet to load a row now and every `delay` seconds. Resolves once the request is queued. */
  schedule(rowId: Id, delay: number): Promise<Receipt> {
    return this.#link.producer.send([{ type: 'row.schedule', rowId, delay }]);
  }

  /** Asks the fleet to remove a row from the cache. Resolves once the request is queued. */
  uncache(rowId: Id): Promise<Receipt> {
    return this.schedule(rowId, 0);
  }

  /**
   * A cached row as JSON text, or null if it is not cached. Parsing is left to the caller, since `JSON.parse`
   * rounds a bigint or a long numeric.
   */
  async json(rowId: Id): Promise<string | null> {
    const { store } = this.#link;
    const key = valueKey(store.keyspace, parseId('rowId', rowId));
    return this.#link.read(() => store.redis.get(key));
  }
}

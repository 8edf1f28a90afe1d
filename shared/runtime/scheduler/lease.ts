import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { script } from '../redis/lua.js';
import type { Store } from '../redis/store.js';

const holdLease = script<0 | 1>(import.meta.url, 'hold-lease');

/**
 * The key `ordertally:<name>`, held by one owner at a time, who keeps it by asking again before it expires. It
 * works on a full Redis. A pause or a failover can leave two owners for a moment, so the work must be safe to overlap.
 * A lock library would not do: redis-semaphore takes its lock with a plain SET, which a full Redis refuses.
 */
export class Lease {
  readonly #key: string;
  readonly #token = `${randomUUID()}:${hostname()}:${process.pid}`;

  /** A killed owner is replaced within `milliseconds` and one more try. */
  constructor(
    private readonly store: Store,
    name: string,
    private readonly milliseconds = 3000,
  ) {
    this.#key = store.keyspace.internal(name);
  }

  /** Renews the lease, or takes it if it is free. False if another has it. */
  async hold(): Promise<boolean> {
    return (await holdLease(this.store, [this.#key], [this.#token, this.milliseconds])) === 1;
  }

  /** Frees the lease if it is this owner's. */
  async release(): Promise<void> {
    await holdLease(this.store, [this.#key], [this.#token, 0]);
  }
}

import { Mutex } from 'redis-semaphore';
import type { Store } from './store.js';

/** A killed leader is replaced within this time and one more try. */
const LOCK_MS = 3000;

export const leaderKey = (store: Store): string => store.keyspace.internal('leader');

/** A lock with an owner token and an expiry, which its owner renews by asking again. */
export class LeaderLock extends Mutex {
  constructor(store: Store, owner: string) {
    // The library's own renewal runs on a timer, where an outage would be an unhandled rejection.
    super(store.redis, 'leader', {
      lockTimeout: LOCK_MS,
      refreshInterval: 0,
      acquireAttemptsLimit: 1,
      retryInterval: 0,
      identifierSuffix: owner,
    });
    // The library would put "mutex:" before KEY_PREFIX.
    this._key = leaderKey(store);
  }

  /** Renews the lock, or takes it if it is free. False if another has it. */
  async hold(): Promise<boolean> {
    return (await this._refresh()) || this._acquire();
  }

  /** Frees the lock if it is this owner's. */
  override release(): Promise<void> {
    return this._release();
  }
}

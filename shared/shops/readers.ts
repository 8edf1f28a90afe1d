import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../runtime/errors.js';
import type { Context } from '../runtime/process/context.js';
import { throttle } from '../runtime/process/log.js';
import { encodeId } from '../runtime/redis/keyspace.js';
import { isOutage } from '../runtime/redis/outage.js';
import { Lease } from '../runtime/scheduler/lease.js';
import { DatabaseSource } from './database/source.js';
import { LOOK_MS, takeSourceTurn, takeTurn } from './reader.js';
import type { Send } from './reading.js';
import { SOURCE, shopsKey } from './stored.js';

/** How often to look for what is due while there is no shop and no database. */
const IDLE_LOOK_MS = 1000;
const LEASE_MS = 5000;
const RENEW_MS = 1000;
/** A shop that hangs takes up one of these, and no job. */
const SHOPS_AT_ONCE = 500;

/** Gives each shop that is due a turn, side by side, and the database too. Each has one reader in the whole fleet. */
export class Readers {
  readonly #turns = new Map<string, { done: Promise<void>; end: AbortController }>();
  readonly #stopping = new AbortController();
  readonly #mayLog = throttle();
  readonly #looking: Promise<void>;
  readonly #source: DatabaseSource | undefined;
  #sourceDueAt = 0;
  #hasStarted = false;

  constructor(
    private readonly context: Context,
    private readonly send: Send,
  ) {
    this.#source = context.config.ORDER_SOURCE ? new DatabaseSource(context.config) : undefined;
    this.#looking = this.#keepLooking();
  }

  async #keepLooking(): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      const isIdle = await this.#look().catch((error: unknown) => this.#report(error));
      await sleep(isIdle ? IDLE_LOOK_MS : LOOK_MS, undefined, { signal }).catch(() => {});
    }
  }

  /** Starts the turns that are due. True if there is nothing to read at all. */
  async #look(): Promise<boolean> {
    const { store } = this.context;
    const key = shopsKey(store);
    if (!this.#source && (await store.use(() => store.redis.exists(key))) === 0) return true;
    if (!this.#hasStarted) {
      // This process may have another SECRET_KEY or other intervals than the last, so every shop is looked at.
      await store.use(() => store.redis.call('ZUNIONSTORE', key, 1, key, 'WEIGHTS', 0));
      this.#hasStarted = true;
    }
    const due = await store.use(() =>
      store.redis.zrangebyscore(key, '-inf', Date.now(), 'LIMIT', 0, 4 * SHOPS_AT_ONCE),
    );
    if (this.#source && this.#sourceDueAt <= Date.now()) due.unshift(SOURCE);
    for (const sellerId of due) {
      if (this.#turns.has(sellerId) || this.#turns.size >= SHOPS_AT_ONCE) continue;
      const end = new AbortController();
      const done = store
        .use(() => this.#underLease(sellerId, end))
        .catch((error: unknown) => (end.signal.aborted ? undefined : this.#report(error, sellerId)))
        .finally(() => this.#turns.delete(sellerId));
      this.#turns.set(sellerId, { done, end });
    }
    return false;
  }

  async #underLease(sellerId: string, end: AbortController): Promise<void> {
    const lease = new Lease(this.context.store, `shop:reader:${encodeId(sellerId)}`, LEASE_MS);
    if (!(await lease.hold())) return;
    const renew = async (): Promise<void> => {
      if (!(await lease.hold().catch(() => false))) end.abort();
    };
    const timer = setInterval(renew, RENEW_MS);
    try {
      if (sellerId === SOURCE && this.#source)
        this.#sourceDueAt = await takeSourceTurn(this.context, this.#source, this.send, end.signal);
      else await takeTurn(this.context, sellerId, this.send, end.signal);
    } finally {
      clearInterval(timer);
      await lease.release();
    }
  }

  /** The shop stays due, so it is tried again. */
  #report(error: unknown, sellerId?: string): void {
    const { outage, log } = this.context;
    if (isOutage(error)) outage.failed(error);
    else if (this.#mayLog())
      log.error({ sellerId, reason: messageOf(error) }, 'could not give a shop its turn');
  }

  /** Requests under way are given up: their steps are taken again. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#looking;
    const turns = [...this.#turns.values()];
    for (const { end } of turns) end.abort();
    await Promise.all([...turns.map(({ done }) => done), this.#source?.close()]);
  }
}

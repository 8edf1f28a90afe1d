import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { masters } from '../runtime/redis/connection.js';
import type { Store } from '../runtime/redis/store.js';

const RECONNECT_PAUSE_MS = 250;
/** A connection that only listens would never notice a peer that hangs. */
const PING_EVERY_MS = 5000;

export interface FeedListener {
  /** Prepares each new connection: listens to it and renews the subscriptions. */
  attach(connection: Redis): Promise<unknown>;
  /** A lost connection has been replaced, and `attach` has finished. */
  resumed(): void;
}

/**
 * A subscriber connection to one node, which on Cluster hears what any node publishes. ioredis can resubscribe by
 * itself, but does not say when that is complete, and on Cluster does not say that there was a break at all.
 */
export class FeedConnection {
  #current: Promise<Redis> | undefined;
  #closed = false;

  constructor(
    private readonly store: Store,
    private readonly listener: FeedListener,
  ) {}

  /** The open connection, or a new one. Rejects while Redis is away. */
  get(): Promise<Redis> {
    this.#current ??= this.store
      .use(() => this.#openAny())
      .catch((error: unknown) => {
        this.#current = undefined;
        throw error;
      });
    return this.#current;
  }

  /** Runs a command if there is a connection. One that is lost meanwhile has no subscriptions left to change. */
  ifOpen(command: (connection: Redis) => unknown): Promise<unknown> | undefined {
    return this.#current?.then(command).catch(() => {});
  }

  async #openAny(): Promise<Redis> {
    let failure: unknown = new Error('Connection is closed.');
    for (const node of masters(this.store.redis)) {
      try {
        return await this.#open(node);
      } catch (error) {
        failure = error;
      }
    }
    throw failure;
  }

  async #open(node: Redis): Promise<Redis> {
    const connection = node.duplicate({
      lazyConnect: true,
      retryStrategy: null,
      sentinelRetryStrategy: () => null,
    });
    connection.on('error', () => {});
    try {
      await connection.connect();
      await this.listener.attach(connection);
    } catch (error) {
      connection.disconnect();
      throw error;
    }
    const pings = setInterval(() => connection.ping().catch(() => {}), PING_EVERY_MS).unref();
    connection.once('end', () => {
      clearInterval(pings);
      this.#current = undefined;
      if (this.#closed) return;
      // With Sentinel this also closes the connections that watch for a failover.
      connection.disconnect();
      void this.#reconnect();
    });
    return connection;
  }

  async #reconnect(): Promise<void> {
    while (!this.#closed) {
      if (await this.get().catch(() => undefined)) return this.listener.resumed();
      await sleep(RECONNECT_PAUSE_MS, undefined, { ref: false });
    }
  }

  close(): void {
    this.#closed = true;
    void this.ifOpen((connection) => connection.disconnect());
  }
}

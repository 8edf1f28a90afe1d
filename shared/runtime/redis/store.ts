import { setTimeout as sleep } from 'node:timers/promises';
import type { ConnectionOptions } from 'node:tls';
import { Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import { Batcher } from '../batcher.js';
import { messageOf, OrdertallyError, UnavailableError } from '../errors.js';
import { type Connection, connect, explainRefusal, masters, type Patience, whenReady } from './connection.js';
import { Keyspace } from './keyspace.js';
import { type Argument, FORCED_WRITE, ignoreMaxmemory } from './maxmemory.js';
import { isOutage, isSlotMove } from './outage.js';
import { parseRedisUrl, type RedisAddress } from './url.js';

export interface StoreOptions {
  /** `redis://`, `rediss://`, `redis+sentinel://` or `redis+cluster://`. */
  redisUrl: string;
  /** Reads a plain URL as a seed node of a Cluster. */
  cluster?: boolean;
  /** Goes before every key, queue and channel. */
  keyPrefix?: string;
  /** Uses the Cluster key names on any Redis. */
  hashTags?: boolean;
  /** For `rediss://`: a private authority, a client certificate. */
  tls?: ConnectionOptions;
  /** Acknowledges a write only once this many replicas have it. Default 0. */
  replicas?: number;
  /** How long Redis may stay silent before a call fails. Default 5,000. */
  timeoutMs?: number;
}

/** How long a read waits for a Cluster slot to finish moving. */
const SLOT_MOVE_MS = 30_000;
const SLOT_MOVE_RETRY_MS = 100;
/** How long a reading of Redis's clock is carried forward. */
const CLOCK_MS = 5000;
const REPLICA_WAIT_MS = 1000;

/** A fail-fast connection to Redis, with the names and queues of one installation. */
export class Store {
  readonly address: RedisAddress;
  readonly keyspace: Keyspace;
  readonly redis: Connection;
  /** Awaited before all work, which it stops by throwing. It must not call `use`. */
  gate: (() => Promise<void>) | undefined;
  /** Set by `ignoreMaxmemory`. */
  ignoresMaxmemory = false;
  readonly #replicas: number;
  readonly #timeoutMs: number;
  readonly #queues = new Map<string, Queue>();
  #connecting: Promise<void> | undefined;
  #connections = 0;
  #socketsLost = 0;
  #closed = false;

  constructor({ redisUrl, cluster, keyPrefix = '', hashTags, tls, replicas, timeoutMs }: StoreOptions) {
    if (/[{}]/.test(keyPrefix)) throw new OrdertallyError('The key prefix must not contain { or }');
    this.address = parseRedisUrl(redisUrl ?? '', cluster, tls);
    this.keyspace = new Keyspace(keyPrefix, hashTags || this.isCluster);
    this.#timeoutMs = timeoutMs ?? 5000;
    this.redis = this.connect('fail-fast');
    // A Cluster stays ready while it replaces the connection to one node.
    for (const event of ['ready', '+node']) this.redis.on(event, () => this.#connections++);
    this.redis.on(this.isCluster ? '-node' : 'close', () => this.#socketsLost++);
    this.#replicas = replicas ?? 0;
  }

  get isCluster(): boolean {
    return this.address.kind === 'cluster';
  }

  /** Opens another connection, which the caller closes. */
  connect(patience: Patience): Connection {
    const connection = connect(this.address, patience, this.#timeoutMs);
    if (this.ignoresMaxmemory) ignoreMaxmemory(connection);
    return connection;
  }

  /** From now on, scripts and a job's writes go on past `maxmemory`. For a process that only works off a queue. */
  ignoreMaxmemory(): void {
    this.ignoresMaxmemory = true;
    ignoreMaxmemory(this.redis);
  }

  /** Runs a command on one key even past `maxmemory`. For small bookkeeping, without which no memory is freed. */
  forceWrite(command: string, key: string, ...args: Argument[]): Promise<unknown> {
    return this.redis.eval(FORCED_WRITE, 1, key, command, ...args);
  }

  /** Gives a function that reuses the answer of `ask` for `milliseconds`, or until a failure or a reconnect. */
  cached<T>(ask: () => Promise<T>, milliseconds: number): () => Promise<T> {
    let answer: Promise<T> | undefined;
    let [connections, askedAt] = [0, 0];
    return () => {
      if (answer && connections === this.#connections && performance.now() - askedAt < milliseconds)
        return answer;
      [connections, askedAt] = [this.#connections, performance.now()];
      answer = ask().catch((error: unknown) => {
        answer = undefined;
        throw error;
      });
      return answer;
    };
  }

  /** Gives a function that runs `check` until it has passed, and again after each reconnect. */
  oncePerConnection(check: () => Promise<void>): () => Promise<void> {
    return this.cached(check, Number.POSITIVE_INFINITY);
  }

  /** Redis's time in milliseconds. Whatever is deleted for its age goes by this, as a process's clock may be wrong. */
  async now(): Promise<number> {
    return Math.round((await this.#clockOrigin()) + performance.now());
  }

  readonly #clockOrigin = this.cached(async () => {
    // The key is only there so that on Cluster it is always the queues' master that is asked.
    const time = await this.redis.eval("return redis.call('TIME')", 1, this.keyspace.queuePrefix);
    const [seconds, microseconds] = time as string[];
    return Number(seconds) * 1000 + Number(microseconds) / 1000 - performance.now();
  }, CLOCK_MS);

  queue(name: string): Queue {
    let queue = this.#queues.get(name);
    if (!queue) {
      // Without all three skips, a queue opened while Redis is away waits, or stays broken after it is back.
      queue = new Queue(name, {
        connection: this.redis,
        prefix: this.keyspace.queuePrefix,
        skipWaitingForReady: true,
        skipVersionCheck: true,
        skipMetasUpdate: true,
      });
      queue.on('error', () => {});
      this.#queues.set(name, queue);
    }
    return queue;
  }

  /** Runs `work` once connected, and turns every kind of outage into an `UnavailableError`. */
  async use<T>(work: () => Promise<T>): Promise<T> {
    if (this.#closed) throw new OrdertallyError('The connection has been closed');
    if (this.redis.status !== 'ready') {
      this.#connecting ??= this.#whenReady();
      await this.#connecting;
    }
    try {
      if (this.gate) await this.gate();
      return await work();
    } catch (error) {
      throw isOutage(error) ? this.#unavailable(error) : error;
    }
  }

  async #whenReady(): Promise<void> {
    try {
      await whenReady(this.redis, this.#timeoutMs);
    } catch (error) {
      throw this.#unavailable((!this.#closed && (await explainRefusal(this.address))) || error);
    } finally {
      this.#connecting = undefined;
    }
  }

  /** Like `use`, for work that is harmless to repeat: it also waits while a Cluster slot moves. */
  read<T>(work: () => Promise<T>): Promise<T> {
    const deadline = performance.now() + SLOT_MOVE_MS;
    return this.use(async () => {
      for (; ; await sleep(SLOT_MOVE_RETRY_MS)) {
        try {
          return await work();
        } catch (error) {
          if (!isSlotMove(error) || performance.now() > deadline) throw error;
        }
      }
    });
  }

  /** Like `use`, and resolves only once the required replicas have what `work` wrote. */
  write<T>(work: () => Promise<T>): Promise<T> {
    if (this.#replicas === 0) return this.use(work);
    return this.use(async () => {
      // A Cluster drops a master that dies from its list, and that one may be the one with the write.
      const [before, socketsLost] = [masters(this.redis), this.#socketsLost];
      const result = await work();
      const copies = await this.#replicaCounts.add([...before, ...masters(this.redis)]);
      // WAIT covers only the writes on its own socket, so after a failover its answer means nothing.
      if (copies.every((count) => count >= this.#replicas) && this.#socketsLost === socketsLost)
        return result;
      throw new UnavailableError(`fewer than ${this.#replicas} replicas confirmed the write`);
    });
  }

  /** WAIT blocks its connection, so concurrent writes share one for each master rather than queue up a second each. */
  readonly #replicaCounts = new Batcher<Redis, number>(Number.POSITIVE_INFINITY, (nodes) => {
    // A master that has become a replica answers with an error.
    const wait = (node: Redis): Promise<number> => node.wait(this.#replicas, REPLICA_WAIT_MS).catch(() => 0);
    const counts = new Map([...new Set(nodes)].map((node) => [node, wait(node)]));
    return Promise.all(nodes.map((node) => counts.get(node) ?? 0));
  });

  close(): void {
    this.#closed = true;
    this.redis.disconnect();
  }

  #unavailable(cause: unknown): UnavailableError {
    if (cause instanceof UnavailableError) return cause;
    // The cause is not attached: ioredis puts the failed command's arguments, passwords included, on it.
    return new UnavailableError(`Redis at ${this.address.label} is unavailable: ${messageOf(cause)}`);
  }
}

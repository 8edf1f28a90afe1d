import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { invalidField } from '../runtime/errors.js';
import { matchesParts, parseId } from '../runtime/events/fields.js';
import { type ChangeKind, channelStart, marketChannel } from '../runtime/redis/changes.js';
import { masters } from '../runtime/redis/connection.js';
import { encodeId, escapeGlob } from '../runtime/redis/keyspace.js';
import type { Store } from '../runtime/redis/store.js';

export interface Change {
  kind: ChangeKind | 'market';
  id: string;
}

export interface SubscribeOptions {
  /** Called when the subscription is back after a break. Changes during the break were missed, so read again. */
  onResume?(): void;
}

export type Unsubscribe = () => Promise<void>;

interface Subscriber extends SubscribeOptions {
  onChange(change: Change): void;
  /** A pattern's text between its stars. */
  parts?: string[] | undefined;
}

const RECONNECT_PAUSE_MS = 250;
/** A connection that only listens would never notice a peer that hangs. */
const PING_EVERY_MS = 5000;

/** The channel, or the pattern of channels, that Redis is asked for. */
function channelOf(
  { keyspace }: Store,
  name: string,
  isPattern: boolean,
): { channel: string; parts?: string[] } {
  if (isPattern && name === '*') return { channel: `${escapeGlob(keyspace.prefix)}changed:*` };
  if (name === 'market' && !isPattern) return { channel: marketChannel(keyspace) };
  const [, kind, text] = /^(seller|article|row):(.+)$/s.exec(name) ?? [];
  if (!kind) throw invalidField('name', 'must be seller:<id>, article:<id> or row:<id>');
  const [start, id] = [channelStart(keyspace, kind as ChangeKind), parseId('name', text)];
  if (!isPattern) return { channel: start + encodeId(id) };
  const parts = id.split('*');
  return { channel: escapeGlob(start) + parts.map(encodeId).map(escapeGlob).join('*'), parts };
}

/**
 * The change channels, over one connection that opens with the first subscription. On Cluster, any node hears what
 * any other publishes. ioredis can resubscribe by itself, but does not say when that is complete, and on Cluster
 * does not say that there was a break at all.
 */
export class Feed {
  /** Subscribers by channel, and by pattern of channels. */
  readonly #channels = new Map<string, Set<Subscriber>>();
  readonly #patterns = new Map<string, Set<Subscriber>>();
  #connection: Promise<Redis> | undefined;
  #closed = false;

  constructor(private readonly store: Store) {}

  /** `name` is `kind:id`. In a pattern, `*` stands for any text. */
  async add(name: string, isPattern: boolean, callbacks: Subscriber): Promise<Unsubscribe> {
    const { channel, parts } = channelOf(this.store, name, isPattern);
    const subscriber = { ...callbacks, parts };
    const connection = await this.#connect();
    const channels = isPattern ? this.#patterns : this.#channels;
    const subscribers = channels.get(channel) ?? new Set();
    channels.set(channel, subscribers.add(subscriber));

    const unsubscribe = async (): Promise<void> => {
      if (!subscribers.delete(subscriber) || subscribers.size > 0) return;
      channels.delete(channel);
      this.#ifOpen(
        (open) => channels.has(channel) || open[isPattern ? 'punsubscribe' : 'unsubscribe'](channel),
      );
    };
    try {
      await this.store.use(() => connection[isPattern ? 'psubscribe' : 'subscribe'](channel));
    } catch (error) {
      await unsubscribe();
      throw error;
    }
    return unsubscribe;
  }

  #deliver(subscribers: Set<Subscriber> | undefined, channel: string, id: string): void {
    const start = `${this.store.keyspace.prefix}changed:`.length;
    const isMarket = channel === marketChannel(this.store.keyspace);
    const kind = isMarket ? 'market' : (channel.slice(start, channel.indexOf(':', start)) as ChangeKind);
    for (const subscriber of subscribers ?? []) {
      // Redis matches encoded ids, where `*A` would also find `a:` as `a%3A`. This checks the id itself.
      if (subscriber.parts && !matchesParts(subscriber.parts, id)) continue;
      // On its own, so that a listener that throws disturbs neither the others nor ioredis's parser.
      queueMicrotask(() => subscribers?.has(subscriber) && subscriber.onChange({ kind, id }));
    }
  }

  /** The open connection, or a new one to the first master that answers. Rejects while Redis is away. */
  #connect(): Promise<Redis> {
    this.#connection ??= this.store
      .use(() => {
        let opened = Promise.reject<Redis>(new Error('Connection is closed.'));
        for (const node of masters(this.store.redis)) opened = opened.catch(() => this.#open(node));
        return opened;
      })
      .catch((error: unknown) => {
        this.#connection = undefined;
        throw error;
      });
    return this.#connection;
  }

  async #open(node: Redis): Promise<Redis> {
    const connection = node
      .duplicate({ lazyConnect: true, retryStrategy: null, sentinelRetryStrategy: () => null })
      .on('error', () => {})
      .on('message', (channel, id) => this.#deliver(this.#channels.get(channel), channel, id))
      .on('pmessage', (pattern, channel, id) => this.#deliver(this.#patterns.get(pattern), channel, id));
    try {
      await connection.connect();
      await Promise.all([
        ...Array.from(this.#channels.keys(), (channel) => connection.subscribe(channel)),
        ...Array.from(this.#patterns.keys(), (pattern) => connection.psubscribe(pattern)),
      ]);
    } catch (error) {
      connection.disconnect();
      throw error;
    }
    const pings = setInterval(() => connection.ping().catch(() => {}), PING_EVERY_MS).unref();
    return connection.once('end', () => {
      clearInterval(pings);
      this.#connection = undefined;
      if (this.#closed) return;
      // With Sentinel this also closes the connections that watch for a failover.
      connection.disconnect();
      void this.#resume();
    });
  }

  async #resume(): Promise<void> {
    while (!(await this.#connect().catch(() => undefined))) {
      await sleep(RECONNECT_PAUSE_MS, undefined, { ref: false });
      if (this.#closed) return;
    }
    for (const subscribers of [...this.#channels.values(), ...this.#patterns.values()])
      for (const subscriber of subscribers) queueMicrotask(() => subscriber.onResume?.());
  }

  /** Sends a command if there is a connection, and does not wait: a lost one has no subscriptions left to change. */
  #ifOpen(command: (connection: Redis) => unknown): void {
    this.#connection?.then(command).catch(() => {});
  }

  close(): void {
    this.#closed = true;
    this.#ifOpen((connection) => connection.disconnect());
  }
}

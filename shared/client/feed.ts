import type { Redis } from 'ioredis';
import { InvalidInputError } from '../runtime/errors.js';
import { parseId } from '../runtime/events/fields.js';
import { type ChangeKind, channelStart, marketChannel } from '../runtime/redis/changes.js';
import { encodeId } from '../runtime/redis/keyspace.js';
import type { Store } from '../runtime/redis/store.js';
import { FeedConnection } from './feed-connection.js';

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
}

interface Topic {
  /** The channel, or the pattern of channels, that Redis is asked for. */
  channel: string;
  /** A pattern's text between its stars. */
  parts?: string[];
}

const GLOB = /[*?[\]\\]/g;
const literal = (text: string): string => text.replace(GLOB, '\\$&');

/** Redis matches encoded ids, where `*A` would also find `a:` as `a%3A`. This checks the id itself. */
function matches(parts: string[], id: string): boolean {
  const [first = '', ...rest] = parts;
  const last = rest.pop();
  if (last === undefined) return id === first;
  let from = first.length;
  for (const part of rest) {
    const found = id.indexOf(part, from);
    if (found < 0) return false;
    from = found + part.length;
  }
  return id.startsWith(first) && id.slice(from).endsWith(last);
}

/** The change channels, over one connection that opens with the first subscription. */
export class Feed {
  /** By Redis command and its channel or pattern. */
  readonly #subscribers = {
    subscribe: new Map<string, Set<Subscriber & Topic>>(),
    psubscribe: new Map<string, Set<Subscriber & Topic>>(),
  };
  readonly #connection: FeedConnection;

  constructor(private readonly store: Store) {
    this.#connection = new FeedConnection(store, {
      attach: (connection) => this.#attach(connection),
      resumed: () => this.#resume(),
    });
  }

  /** `name` is `kind:id`. In a pattern, `*` stands for any text. */
  async add(name: string, isPattern: boolean, callbacks: Subscriber): Promise<Unsubscribe> {
    const command = isPattern ? 'psubscribe' : 'subscribe';
    const subscriber = { ...callbacks, ...this.#topic(name, isPattern) };
    const { channel } = subscriber;
    const connection = await this.#connection.get();
    const channels = this.#subscribers[command];
    const subscribers = channels.get(channel) ?? new Set();
    channels.set(channel, subscribers.add(subscriber));

    const unsubscribe = async (): Promise<void> => {
      if (!subscribers.delete(subscriber) || subscribers.size > 0) return;
      channels.delete(channel);
      // Not awaited: the listener is already gone, however long Redis takes.
      void this.#connection.ifOpen(
        (open) => channels.has(channel) || open[isPattern ? 'punsubscribe' : 'unsubscribe'](channel),
      );
    };
    try {
      await this.store.use(() => connection[command](channel));
    } catch (error) {
      await unsubscribe();
      throw error;
    }
    return unsubscribe;
  }

  #topic(name: string, isPattern: boolean): Topic {
    const { keyspace } = this.store;
    if (isPattern && name === '*') return { channel: `${literal(keyspace.prefix)}changed:*` };
    if (name === 'market' && !isPattern) return { channel: marketChannel(keyspace) };
    const [, kind, text] = /^(seller|article|row):(.+)$/s.exec(name) ?? [];
    if (!kind) {
      throw new InvalidInputError([
        { field: 'name', message: 'must be seller:<id>, article:<id> or row:<id>' },
      ]);
    }
    const [start, id] = [channelStart(keyspace, kind as ChangeKind), parseId('name', text)];
    if (!isPattern) return { channel: start + encodeId(id) };
    const parts = id.split('*');
    return { channel: literal(start) + parts.map(encodeId).map(literal).join('*'), parts };
  }

  #attach(connection: Redis): Promise<unknown> {
    const { subscribe, psubscribe } = this.#subscribers;
    connection.on('message', (channel, id) => this.#deliver(subscribe.get(channel), channel, id));
    connection.on('pmessage', (pattern, channel, id) => this.#deliver(psubscribe.get(pattern), channel, id));
    return Promise.all([
      ...[...subscribe.keys()].map((channel) => connection.subscribe(channel)),
      ...[...psubscribe.keys()].map((pattern) => connection.psubscribe(pattern)),
    ]);
  }

  #deliver(subscribers: Set<Subscriber & Topic> | undefined, channel: string, id: string): void {
    const start = `${this.store.keyspace.prefix}changed:`.length;
    const isMarket = channel === marketChannel(this.store.keyspace);
    const kind = isMarket ? 'market' : (channel.slice(start, channel.indexOf(':', start)) as ChangeKind);
    for (const subscriber of subscribers ?? []) {
      if (subscriber.parts && !matches(subscriber.parts, id)) continue;
      // On its own, so that a listener that throws disturbs neither the others nor ioredis's parser.
      queueMicrotask(() => subscribers?.has(subscriber) && subscriber.onChange({ kind, id }));
    }
  }

  #resume(): void {
    for (const channels of Object.values(this.#subscribers)) {
      for (const subscribers of channels.values()) {
        for (const subscriber of subscribers) queueMicrotask(() => subscriber.onResume?.());
      }
    }
  }

  close(): void {
    this.#connection.close();
  }
}

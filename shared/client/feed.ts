import { Cluster } from 'ioredis';
import { type ChangeKind, channelStart } from '../runtime/changes.js';
import { InvalidInputError } from '../runtime/errors.js';
import { encodeId } from '../runtime/keyspace.js';
import type { Connection } from '../runtime/redis.js';
import type { Store } from '../runtime/store.js';

export interface Change {
  kind: ChangeKind;
  id: string;
}

export interface SubscribeOptions {
  /** Called when the connection is back after a break. Changes during the break were missed, so read again. */
  onResume?(): void;
}

export type Unsubscribe = () => Promise<void>;

interface Subscriber extends SubscribeOptions {
  onChange(change: Change): void;
}

const GLOB = /[*?[\]\\]/g;
const literal = (text: string): string => text.replace(GLOB, '\\$&');

/** The change channels, over one connection that opens with the first subscription. */
export class Feed {
  /** By Redis command and its channel or pattern. */
  readonly #subscribers = {
    subscribe: new Map<string, Set<Subscriber>>(),
    psubscribe: new Map<string, Set<Subscriber>>(),
  };
  #connection: Connection | undefined;

  constructor(private readonly store: Store) {}

  /** `name` is `kind:id`. In a pattern, `*` stands for any text. */
  async add(name: string, isPattern: boolean, subscriber: Subscriber): Promise<Unsubscribe> {
    const command = isPattern ? 'psubscribe' : 'subscribe';
    const channel = this.#channel(name, isPattern);
    const connection = await this.store.use(async () => this.#connect());
    const channels = this.#subscribers[command];
    const subscribers = channels.get(channel) ?? new Set();
    channels.set(channel, subscribers.add(subscriber));
    await connection[command](channel);

    return async () => {
      if (!subscribers.delete(subscriber) || subscribers.size > 0) return;
      channels.delete(channel);
      // Not awaited: while Redis is away the command waits, and the listener is already gone.
      connection[isPattern ? 'punsubscribe' : 'unsubscribe'](channel).catch(() => {});
    };
  }

  #channel(name: string, isPattern: boolean): string {
    const { keyspace } = this.store;
    if (isPattern && name === '*') return `${literal(keyspace.prefix)}changed:*`;
    const [, kind, id] = /^(seller|article|row):(.+)$/s.exec(name) ?? [];
    if (!kind || !id) {
      throw new InvalidInputError([
        { field: 'name', message: 'must be seller:<id>, article:<id> or row:<id>' },
      ]);
    }
    const channel = [channelStart(keyspace, kind as ChangeKind), encodeId(id)] as const;
    return isPattern ? literal(channel[0]) + channel[1].split('*').map(literal).join('*') : channel.join('');
  }

  #connect(): Connection {
    if (this.#connection) return this.#connection;
    const connection = this.store.connect('patient');
    const start = `${this.store.keyspace.prefix}changed:`.length;
    const deliver = (subscribers: Set<Subscriber> | undefined, channel: string, id: string): void => {
      const kind = channel.slice(start, channel.indexOf(':', start)) as ChangeKind;
      for (const subscriber of subscribers ?? []) subscriber.onChange({ kind, id });
    };
    connection.on('message', (channel, id) => deliver(this.#subscribers.subscribe.get(channel), channel, id));
    connection.on('pmessage', (pattern, channel, id) =>
      deliver(this.#subscribers.psubscribe.get(pattern), channel, id),
    );
    connection.once('ready', () => {
      connection.on('ready', () => this.#resume());
      // A Cluster stays ready while it moves its subscriptions from a lost node to another.
      if (connection instanceof Cluster) connection.on('-node', () => this.#resume());
    });
    this.#connection = connection;
    return connection;
  }

  #resume(): void {
    for (const channels of Object.values(this.#subscribers)) {
      for (const subscribers of channels.values())
        for (const subscriber of subscribers) subscriber.onResume?.();
    }
  }

  close(): void {
    this.#connection?.disconnect();
  }
}

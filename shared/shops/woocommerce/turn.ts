import { createHash } from 'node:crypto';
import type { z } from 'zod';
import { InvalidInputError } from '../../runtime/errors.js';
import { parseInput } from '../../runtime/events/fields.js';
import type { Context } from '../../runtime/process/context.js';
import { shopQueue } from '../events.js';
import { fieldsRead, type Outgoing, type Send, type Terms, termsOf } from '../reading.js';
import type { WooSettings } from '../settings.js';
import { type Command, type Connection, change, set } from '../stored.js';
import { type Item, WooApi } from './api.js';

/** The connection has ended or changed, or another reader has it. */
export class TurnOver extends Error {}

/** One reader's time with one shop. Nothing is written once another has taken over. */
export class Turn {
  readonly api: WooApi;
  readonly terms: Terms;
  #clock: number;

  constructor(
    readonly context: Context,
    readonly connection: Connection<WooSettings>,
    private readonly send: Send,
    signal: AbortSignal,
  ) {
    const { sellerId, fields, settings } = connection;
    this.api = new WooApi(settings, context.config.SHOP_TIMEOUT, signal);
    this.terms = termsOf(sellerId, fields, context.config);
    this.#clock = Math.max(Number(fields.clock ?? 0), Number(fields.connectedAt));
  }

  /** The revision for what is read next: the time, but above that of every earlier read, on whichever machine. */
  tick(): number {
    // By 2, since a variant that is gone is delisted a millisecond after it was last seen.
    this.#clock = Math.max(Date.now(), this.#clock + 2);
    return this.#clock;
  }

  /** Gives the last command's reply. */
  async change(commands: Command[]): Promise<unknown> {
    const [{ store }, { sellerId, fields }] = [this.context, this.connection];
    const replies = await store.write(() => change(store, sellerId, commands, fields.reader));
    if (!replies) throw new TurnOver();
    return replies[0];
  }

  /** Makes `notes`, and then queues the events. */
  async queue(events: Outgoing[], notes: Command[] = []): Promise<void> {
    if (events.length + notes.length === 0) return;
    await this.change([set({ clock: this.#clock }), ...notes]);
    await this.send(events);
  }

  /** What `map` makes of an order or product. One that cannot be read becomes a failed job, and holds up no other. */
  async read<Schema extends z.ZodType, T>(
    kind: 'order' | 'product',
    schema: Schema,
    item: Item,
    map: (body: z.output<Schema>) => T,
  ): Promise<T | undefined> {
    try {
      return map(parseInput(schema, item));
    } catch (error) {
      if (!(error instanceof InvalidInputError)) throw error;
      const [{ store }, { sellerId }] = [this.context, this.connection];
      const event = {
        sellerId,
        topic: `${kind}.updated`,
        reason: error.message,
        fields: fieldsRead(schema, item),
      };
      // Under one id, as every reread meets it again.
      const jobId = `unread-${createHash('sha1').update(JSON.stringify(event)).digest('hex')}`;
      await this.change([
        set({ lastError: `${kind} ${item.id} could not be read: ${error.message}`, lastErrorAt: Date.now() }),
      ]);
      await store.write(() =>
        store.queue(shopQueue.name).add('shop.unread', { type: 'shop.unread', ...event }, { jobId }),
      );
      return undefined;
    }
  }
}

const WANTED_PER_COMMAND = 1000;

/** Asks the shop's reader for orders or products, from `now` on. */
export function want(kind: 'order' | 'product', ids: string[], now: number): Command[] {
  return Array.from({ length: Math.ceil(ids.length / WANTED_PER_COMMAND) }, (_, n): Command => {
    const some = ids.slice(n * WANTED_PER_COMMAND, (n + 1) * WANTED_PER_COMMAND);
    return ['ZADD', 'shop:wanted', ...some.flatMap((id) => [now, `${kind} ${id}`])];
  });
}

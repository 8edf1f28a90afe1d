/** What a platform must provide: an `Adapter` for the reader, and `Webhooks` if it delivers. Neither writes to Redis. */
import type { z } from 'zod';
import { InvalidInputError } from '../runtime/errors.js';
import { parseInput } from '../runtime/events/fields.js';
import type { Command, Connection, List } from './connection.js';
import { fieldsRead, type Outgoing, type ProductRead, type Sale } from './mapping.js';
import type { VariantNews } from './variants.js';

/** What follows from a delivery or a read. */
export interface Effect {
  events?: Outgoing[];
  /** What it says about the variants of products. */
  news?: VariantNews[];
  /** Redis commands that change the connection's state. */
  commands?: Command[];
}

/** An order as it now stands. Its events and news are sent only if the order has changed. */
export interface OrderRead extends Omit<Effect, 'commands'> {
  sellerId: string;
  orderId: string;
  /** Net of refunds. Undefined if the order does not count, or is gone. */
  sale?: Sale | undefined;
}

/** An order that the reader has counted. */
export interface CountedOrder {
  sellerId: string;
  orderId: string;
  placedAt: number;
}

/** An order or product that cannot be counted. It becomes one failed job, and holds up nothing else. */
export interface Unreadable {
  sellerId: string;
  list: List;
  id: string;
  reason: string;
  fields?: unknown;
}

/** What one call of an adapter has read. Orders and products are queued if they have changed, the rest as it is. */
export class Found implements Effect {
  orders: OrderRead[] = [];
  products: ProductRead[] = [];
  unreadable: Unreadable[] = [];
  events: Outgoing[] = [];
  news: VariantNews[] = [];
  commands: Command[] = [];
  /** The time of the latest change that was met. Polls go on from there, so it must not be in the future. */
  newest = 0;
  /** Where the list goes on, as JSON data; undefined at its end. */
  next: unknown;
  /** An error that spoiled only a part. It is thrown once the rest has been stored. */
  fault: Error | undefined;

  /** Hands a valid item to `take`. If the schema or `take` refuses it, it is noted as unreadable. */
  async parse<Schema extends z.ZodType>(
    subject: Pick<Unreadable, 'sellerId' | 'list' | 'id'>,
    schema: Schema,
    item: unknown,
    take: (body: z.output<Schema>) => unknown,
  ): Promise<void> {
    try {
      await take(parseInput(schema, item));
    } catch (error) {
      if (!(error instanceof InvalidInputError)) throw error;
      this.unreadable.push({ ...subject, reason: error.message, fields: fieldsRead(schema, item) });
    }
  }
}

/** `at` is the reader's clock just before the call, which dates product events and news. */
export interface Adapter {
  /** How much earlier than the last poll a change may be dated. */
  overlapMs: Record<List, number>;
  /** One page of what changed after `since`, or with 0 of everything. `place` is the last page's `next`. */
  list(list: List, since: number, place: unknown, at: number): Promise<Found>;
  /** One page of the latest changes after `since`. */
  latest?(list: List, since: number): Promise<Found>;
  /** One order or product that was asked for with `want`. */
  read?(list: List, id: string, at: number): Promise<Found>;
  /** Gives those of the orders that are gone as orders with no sale, or asks for them with `want`. */
  findGone(orders: CountedOrder[]): Promise<Found>;
}

/** What a shop says of itself when it is connected. */
export interface ShopFacts {
  /** Undefined if the shop does not tell, or has only an offset that no zone keeps all year. */
  timeZone?: string | undefined;
  currency?: string;
  /** Something that its owner should know. */
  notice?: string | undefined;
}

/** One kind of delivery. `read` throws an `InvalidInputError` for what cannot be counted. */
export interface Topic<Schema extends z.ZodType = z.ZodType> {
  /** The fields that are read. No other is ever stored. */
  schema: Schema;
  read(body: z.output<Schema>, shop: Connection): Effect | Promise<Effect>;
}

export const topic = <Schema extends z.ZodType>(schema: Schema, read: Topic<Schema>['read']): Topic => ({
  schema,
  read,
});

/** How a platform delivers. All sign the raw body with HMAC-SHA256, in base64. */
export interface Webhooks {
  signatureHeader: string;
  topicHeader: string;
  /** Is `true` on a delivery of sample data. */
  testHeader?: string;
  /** Deliveries of any other topic are ignored. */
  topics: Record<string, Topic>;
  /** An unsigned body with which the platform tries an address. */
  ping?: RegExp;
  /** What to enter in the shop, for its owner. */
  setUp(address: string): string[];
}

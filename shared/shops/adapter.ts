/** What the one reader (reader.ts) asks of WooCommerce, Shopify or a database. An adapter only reads. */
import type { z } from 'zod';
import { InvalidInputError } from '../runtime/errors.js';
import { parseInput } from '../runtime/events/fields.js';
import type { News } from './products.js';
import { fieldsRead, type OrderInput, type ProductInput } from './reading.js';
import type { Command } from './stored.js';

export type List = 'products' | 'orders';

export type Sale = Pick<Extract<OrderInput, { type: 'purchase' }>, 'lines'> & {
  occurredAt: string;
  currency?: string | undefined;
  attributes?: Record<string, string> | undefined;
};

/** An order as it now stands. The reader states it at its own revision, unless the figures have just this. */
export interface OrderRead {
  sellerId: string;
  orderId: string;
  /** Net of refunds. Undefined if the order does not count, or is gone. */
  sale?: Sale | undefined;
  /** Sent only if the order is. */
  events?: ProductInput[];
  news?: News[];
}

/** A product as it now stands, which is sent only if the catalogue differs. */
export interface ProductRead {
  entry: Extract<ProductInput, { type: 'product.set' }> & { sellerId: string; productId: string };
  /** Undefined leaves its listing alone. */
  listed: boolean | undefined;
}

/** What cannot be counted. It becomes one failed job, however often it is read, and holds up nothing else. */
export interface Unread {
  sellerId: string;
  list: List;
  id: string;
  reason: string;
  fields: unknown;
}

/** What one call has read. */
export class Found {
  orders: OrderRead[] = [];
  products: ProductRead[] = [];
  /** Sent as they are, with a delist for each variant that `news` shows to be gone. */
  events: ProductInput[] = [];
  news: News[] = [];
  unread: Unread[] = [];
  /** To be read by themselves, with `Adapter.read`. */
  wanted: [List, id: string][] = [];
  /** Changes to the connection's state. */
  notes: Command[] = [];
  /** The latest time of a change that was met, by the shop's clock. Polls go on from there. */
  newest = 0;
  /** Where the list goes on, as JSON data; undefined at its end. */
  next: unknown;
  /** Counts as a failure once the rest has been stored. */
  fault: Error | undefined;

  /** Hands a valid item to `take`. If the schema or `take` refuses it, it is noted with only the schema's fields. */
  parse<Schema extends z.ZodType>(
    subject: Pick<Unread, 'sellerId' | 'list' | 'id'>,
    schema: Schema,
    item: unknown,
    take: (body: z.output<Schema>) => void,
  ): void {
    try {
      take(parseInput(schema, item));
    } catch (error) {
      if (!(error instanceof InvalidInputError)) throw error;
      this.unread.push({ ...subject, reason: error.message, fields: fieldsRead(schema, item) });
    }
  }
}

/** An order that counts, and that the reader may have stated. */
export interface Counted {
  sellerId: string;
  orderId: string;
  placedAt: number;
}

/** `at` is the reader's clock just before the call, for the times of product events and news. */
export interface Adapter {
  /** How much earlier than the last poll a change may be dated. */
  overlapMs: Record<List, number>;
  /** One page of what changed after `since`, or with 0 of everything. `place` is the last page's `next`. */
  list(list: List, since: number, place: unknown, at: number): Promise<Found>;
  /** Finds those of the orders that are gone, and gives each as `wanted`, or in `orders` with no sale. */
  findGone(orders: Counted[]): Promise<Found>;
  /** One order or product that a delivery named, or that was `wanted`. */
  read?(list: List, id: string, at: number): Promise<Found>;
  /** How far ahead of the clock a change may be dated. */
  aheadMs?: number;
}

/** What a shop says of itself when it is connected. */
export interface ShopFacts {
  /** Undefined if the shop does not tell, or has only an offset that no zone keeps all year. */
  timeZone?: string | undefined;
  currency?: string;
  /** Something that its owner should know. */
  notice?: string | undefined;
}

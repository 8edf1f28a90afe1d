import type { z } from 'zod';
import type { Context } from '../runtime/process/context.js';
import type { Store } from '../runtime/redis/store.js';
import type { Reading } from './products.js';
import { type Outgoing, type Terms, termsOf } from './reading.js';
import type { Settings } from './settings.js';
import type { Command, Connection, Fields } from './stored.js';

/** What a delivery comes to. */
export interface Effect extends Partial<Reading<Outgoing>> {
  /** Changes to the connection's state. */
  notes?: Command[];
}

/** What an order or product of a shop is read under. */
export interface Occasion extends Terms {
  ids: Settings['ids'];
  /** The shop has a reader. */
  isRead: boolean;
  fields: Fields;
  store: Store;
  now: number;
}

export function occasionOf({ store, config }: Context, connection: Connection, now: number): Occasion {
  const { sellerId, fields, settings } = connection;
  const isRead = Boolean(settings.url);
  return { ...termsOf(sellerId, fields, config), ids: settings.ids, isRead, fields, store, now };
}

/** One kind of delivery. `read` writes nothing, and throws an `InvalidInputError` for what cannot be counted. */
export interface Topic<Schema extends z.ZodType = z.ZodType> {
  /** The fields that are read. No other is ever stored. */
  schema: Schema;
  read(body: z.output<Schema>, occasion: Occasion): Effect | Promise<Effect>;
}

export const topic = <Schema extends z.ZodType>(schema: Schema, read: Topic<Schema>['read']): Topic => ({
  schema,
  read,
});

/** How a platform delivers. All sign the raw body with HMAC-SHA256, in base64. */
export interface Platform {
  signatureHeader: string;
  topicHeader: string;
  /** Is `true` on a delivery of sample data. */
  testHeader?: string;
  /** Any other is of no use. */
  topics: Record<string, Topic>;
  /** An unsigned body with which it tries an address. */
  ping?: RegExp;
  /** What to enter in the shop, for its owner. */
  setUp(address: string): string[];
}

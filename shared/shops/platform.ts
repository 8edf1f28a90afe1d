import type { z } from 'zod';
import { sellerKeys } from '../rankings/keys.js';
import { dayToken } from '../rankings/orders/record.js';
import { readStored } from '../rankings/read/order.js';
import { dayIn } from '../runtime/events/time-zone.js';
import type { Store } from '../runtime/redis/store.js';
import type { Reading } from './products.js';
import type { Outgoing, Terms } from './reading.js';
import type { Settings } from './settings.js';
import type { Command, Connection } from './stored.js';

/** What a delivery comes to. */
export interface Effect extends Partial<Reading<Outgoing>> {
  /** Changes to the connection's state. */
  notes?: Command[];
}

export interface Occasion extends Terms {
  ids: Settings['ids'];
  now: number;
}

/** One kind of delivery. `read` is pure, and throws an `InvalidInputError` for what cannot be counted. */
export interface Topic<Schema extends z.ZodType = z.ZodType> {
  /** The fields that are read. No other is ever stored. */
  schema: Schema;
  read(body: z.output<Schema>, occasion: Occasion): Effect;
}

export const topic = <Schema extends z.ZodType>(schema: Schema, read: Topic<Schema>['read']): Topic => ({
  schema,
  read,
});

/** How a platform delivers. All sign the raw body with HMAC-SHA256, in base64. */
export interface Platform {
  signatureHeader: string;
  topicHeader: string;
  /** Any other is of no use. */
  topics: Record<string, Topic>;
  /** An unsigned body with which it tries an address. */
  ping?: RegExp;
  /** What to enter in the shop, for its owner. */
  setUp(address: string): string[];
}

/** Whether the workers would refuse this purchase: its day is sealed, so it may be counted and forgotten. */
export async function isSealed(
  store: Store,
  { sellerId, fields }: Connection,
  { orderId, occurredAt }: { orderId: string | number; occurredAt?: string | null | undefined },
): Promise<boolean> {
  if (!fields.hasSealedDays) return false;
  const day = dayToken(dayIn(fields.zone ?? 'UTC', Date.parse(`${occurredAt}`)));
  if (!(await store.redis.sismember(`${sellerKeys(store.keyspace, sellerId).base}:sealed`, day)))
    return false;
  return !(await readStored(store, sellerId, 'order', `${orderId}`))?.purchase;
}

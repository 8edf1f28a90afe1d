import { z } from 'zod';
import { defineQueue, type EventOf } from '../runtime/events/events.js';
import { expecting, id, occurredAt } from '../runtime/events/fields.js';

/** An id that a platform gave. One past 2^53 comes as text. */
export const platformId = id.refine((value) => /^\d{1,20}$/.test(value), 'must be a whole number in decimal');

const read = z
  .object({
    type: z.literal('shop.read'),
    sellerId: id,
    orderId: platformId.nullish(),
    productId: platformId.nullish(),
    occurredAt,
  })
  .describe('Reads an order or a product from a shop; with neither, all of them');

const unread = z
  .object({
    type: z.literal('shop.unread'),
    sellerId: id,
    topic: z.string(expecting('a string')),
    reason: z.string(expecting('a string')),
    fields: z.unknown().optional(),
    size: z.int().optional(),
    sha256: z.string().optional(),
    occurredAt,
  })
  .describe('What a shop sent and could not be read. The fleet queues these itself, to become failed jobs.');

export const shopQueue = defineQueue({
  name: 'shop',
  schemas: { 'shop.read': read, 'shop.unread': unread },
  subject: ['sellerId', 'orderId', 'productId'],
});

export type ShopEvent = EventOf<typeof shopQueue>;

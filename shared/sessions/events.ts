import { z } from 'zod';
import { defineQueue, type EventOf } from '../runtime/events/events.js';
import { expecting, id, occurredAt } from '../runtime/events/fields.js';

const touch = z.object({
  type: z.literal('session.touch'),
  token: id,
  user: id.nullish(),
  item: id.nullish(),
  occurredAt,
});
const logout = z.object({ type: z.literal('session.logout'), token: id, occurredAt });
const cart = z.object({
  type: z.literal('cart.set'),
  token: id,
  item: id,
  count: z.int(expecting('a safe integer')),
  occurredAt,
});

export const sessionQueue = defineQueue({
  name: 'session',
  schemas: { 'session.touch': touch, 'session.logout': logout, 'cart.set': cart },
  subject: ['token'],
});

export type SessionEvent = EventOf<typeof sessionQueue> & { occurredAt: number };

export const cleanupQueue = defineQueue({
  name: 'session-cleanup',
  schemas: {
    'session.cleanup': z.object({ type: z.literal('session.cleanup'), occurredAt }),
    'session.rescale': z.object({ type: z.literal('session.rescale'), occurredAt }),
  },
  subject: [],
});

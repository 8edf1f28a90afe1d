import { z } from 'zod';
import { defineQueue, type EventOf } from '../runtime/events/events.js';
import { displayName, expecting, id, occurredAt } from '../runtime/events/fields.js';

export const MAX_TAGS = 100;
export const MAX_FOLLOWS = 10_000;

const profile = z.object({
  type: z.literal('user.set'),
  user: id,
  name: displayName.nullish(),
  tags: z
    .array(id, expecting(`an array of up to ${MAX_TAGS} tags`))
    .max(MAX_TAGS)
    .nullish(),
  occurredAt,
});

const relation = <Type extends string>(type: Type) =>
  z
    .object({ type: z.literal(type), user: id, target: id, occurredAt })
    .refine(({ user, target }) => user !== target, { path: ['target'], message: 'must not be the user' });

export const followQueue = defineQueue({
  name: 'follow',
  schemas: { 'user.set': profile, follow: relation('follow'), unfollow: relation('unfollow') },
  subject: ['user', 'target'],
});

export type PeopleEvent = EventOf<typeof followQueue> & { occurredAt: number };

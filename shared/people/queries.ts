import { z } from 'zod';
import { displayName, expecting, integer } from '../runtime/events/fields.js';
import { MAX_FOLLOWS } from './events.js';

export const listQuery = z.object({
  limit: integer(1, 1000).default(50),
  offset: integer(0, 1e9).default(0),
});

export const nameQuery = z.object({ name: displayName.describe('In any case'), ...listQuery.shape });

export const suggestionQuery = z.object({
  via: z.enum(['follows', 'tags'], expecting('follows or tags')).default('follows'),
  min: integer(1, MAX_FOLLOWS).optional().describe('The lowest score: by default 1 via follows, 2 via tags'),
  ...listQuery.shape,
});

const person = z.object({ user: z.string(), name: z.string().nullable() });
const total = z.number().describe('How many the whole list holds');

export const userProfile = person.extend({
  tags: z.array(z.string()),
  following: z.number(),
  followers: z.number(),
});

export const peopleList = z.object({ total, items: z.array(person).describe('By id') });

export const inCommon = peopleList.extend({ tags: z.array(z.string()).describe('The tags that both have') });

export const suggestions = z.object({
  total,
  complete: z.boolean().describe('False if there was too much to read: the total and scores may be too low'),
  items: z.array(person.extend({ score: z.number() })).describe('Highest first, then by id'),
});

export type ListQuery = z.input<typeof listQuery>;
export type Window = z.output<typeof listQuery>;
export type SuggestionQuery = z.input<typeof suggestionQuery>;
export type Person = z.output<typeof person>;
export type UserProfile = z.output<typeof userProfile>;
export type PeopleList = z.output<typeof peopleList>;
export type InCommon = z.output<typeof inCommon>;
export type Suggestions = z.output<typeof suggestions>;

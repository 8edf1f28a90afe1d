import { z } from 'zod';
import { expecting, integer } from '../runtime/events/fields.js';

export const popularQuery = z.object({
  limit: integer(1, 1000).default(50),
  offset: integer(0, 1e9).default(0),
});

export const visitorsQuery = z.object({
  day: z.iso.date(expecting('a date such as 2026-12-25')).optional().describe('Default today'),
});

export const session = z.object({
  user: z.string().nullable().describe('Null for a guest'),
  lastSeen: z.iso.datetime(),
  cart: z.array(z.object({ item: z.string(), count: z.number() })).describe('In order of item'),
  viewed: z.array(z.object({ item: z.string(), viewedAt: z.iso.datetime() })).describe('Latest first'),
});

export const popularItems = z.object({
  items: z.array(z.object({ item: z.string(), views: z.number().describe('Halved every 5 minutes') })),
});

export const visitors = z.object({
  day: z.iso.date(),
  timeZone: z.string(),
  visitors: z.number().describe('Distinct users; guests are not counted'),
  exact: z.boolean().describe('False above 10,000, where the count is an estimate'),
});

export type PopularQuery = z.input<typeof popularQuery>;
export type VisitorsQuery = z.input<typeof visitorsQuery>;
export type Session = z.output<typeof session>;
export type PopularItems = z.output<typeof popularItems>;
export type Visitors = z.output<typeof visitors>;

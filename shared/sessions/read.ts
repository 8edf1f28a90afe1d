import { z } from 'zod';
import { expecting, integer } from '../runtime/events/fields.js';
import { DomainScript } from '../runtime/redis/domain.js';
import { pairsOf } from '../runtime/redis/scan.js';
import type { Store } from '../runtime/redis/store.js';

export const readScript = new DomainScript(import.meta.url, 'sessions', 'read');

/** `lua/keys.lua` lists the names. */
export const keyOf = ({ keyspace }: Store, name: string): string => keyspace.group('sessions') + name;

export const EXACT_VISITORS = 10_000;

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

type StoredSession = { lastSeen: string; user?: string; cart?: string[]; views?: string[] };

const isoTime = (seconds: string): string => new Date(Math.round(Number(seconds) * 1000)).toISOString();

export async function readSession(store: Store, token: string): Promise<Session | null> {
  const stored = await readScript.run<StoredSession | null>(store, 'session', { token });
  if (!stored) return null;
  const cart = pairsOf(stored.cart ?? []).sort(([a], [b]) => (a < b ? -1 : 1));
  const views = pairsOf(stored.views ?? []).reverse();
  return {
    user: stored.user ?? null,
    lastSeen: isoTime(stored.lastSeen),
    cart: cart.map(([item, count]) => ({ item, count: Number(count) })),
    viewed: views.map(([item, seconds]) => ({ item, viewedAt: isoTime(seconds) })),
  };
}

export async function readPopular(store: Store, query: Required<PopularQuery>): Promise<PopularItems> {
  const last = query.offset + query.limit - 1;
  const scores = await store.redis.zrange(keyOf(store, 'viewed:'), query.offset, `${last}`, 'WITHSCORES');
  return { items: pairsOf(scores).map(([item, score]) => ({ item, views: Math.abs(Number(score)) })) };
}

export async function readVisitors(store: Store, day: string, timeZone: string): Promise<Visitors> {
  const key = keyOf(store, `sessions:visitors:${day}`);
  const size = await store.redis.scard(key);
  const exact = size <= EXACT_VISITORS;
  const estimate = exact ? 0 : await store.redis.pfcount(`${key}:estimate`);
  return { day, timeZone, visitors: Math.max(size, estimate), exact };
}

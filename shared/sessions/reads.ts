import { script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';
import type { PopularItems, PopularQuery, Session, Visitors } from './queries.js';
import { sessionKeys } from './write-sessions.js';

type StoredSession = [lastSeen: string, user: string | null, cart: string[], views: string[]];

const sessionOf = script<StoredSession | null>(import.meta.url, 'read');
const visitorsOn = script<[count: number, exact: 0 | 1]>(import.meta.url, 'read');

/** Redis's flat list of item, number, item, number. */
function pairs(flat: string[]): [item: string, value: number][] {
  return flat.flatMap((item, at) => (at % 2 === 0 ? [[item, Number(flat[at + 1])]] : []));
}

const isoTime = (seconds: number): string => new Date(Math.round(seconds * 1000)).toISOString();

export async function readSession(store: Store, token: string): Promise<Session | null> {
  const { recent, base } = sessionKeys(store.keyspace);
  const stored = await sessionOf(store, [recent], [base, 'session', token]);
  if (!stored) return null;
  const [lastSeen, user, cart, views] = stored;
  return {
    user,
    lastSeen: isoTime(Number(lastSeen)),
    cart: pairs(cart)
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([item, count]) => ({ item, count })),
    viewed: pairs(views).map(([item, seconds]) => ({ item, viewedAt: isoTime(seconds) })),
  };
}

export async function readPopular(
  store: Store,
  { limit, offset }: Required<PopularQuery>,
): Promise<PopularItems> {
  const { popular } = sessionKeys(store.keyspace);
  const flat = await store.redis.zrange(popular, offset, `${offset + limit - 1}`, 'WITHSCORES');
  return { items: pairs(flat).map(([item, score]) => ({ item, views: Math.abs(score) })) };
}

export async function readVisitors(store: Store, day: string, timeZone: string): Promise<Visitors> {
  const { recent, base } = sessionKeys(store.keyspace);
  const [visitors, exact] = await visitorsOn(store, [recent], [base, 'visitors', day]);
  return { day, timeZone, visitors, exact: exact === 1 };
}

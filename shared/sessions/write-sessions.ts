import { DAY_MS } from '../runtime/events/fields.js';
import { dayIn, isoDate } from '../runtime/events/time-zone.js';
import type { Keyspace } from '../runtime/redis/keyspace.js';
import { script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';
import type { SessionEvent } from './events.js';

interface SessionKeys {
  /** The start of every key; on Cluster it puts them in one slot. `lua/keys.lua` builds the rest from it. */
  base: string;
  recent: string;
  popular: string;
  upkeep: string;
}

export function sessionKeys(keyspace: Keyspace): SessionKeys {
  const base = keyspace.group('sessions');
  return { base, recent: `${base}recent:`, popular: `${base}viewed:`, upkeep: `${base}sessions:upkeep` };
}

/** `ignored`: the event is older than the idle time, or its token has logged out. */
export type Written = 'applied' | 'repeat' | 'ignored';

export type TimedEvent = SessionEvent & { occurredAt: number };

export interface SessionRules {
  idleMs: number;
  /** The zone in which visitors' days are counted. */
  timeZone: string;
  /** For calls that skip the queue: they replace a user or a count even if its time is later. */
  direct?: boolean;
}

const write = script<Written[]>(import.meta.url, 'write-sessions');

const EVENTS_PER_CALL = 100;
const VISITOR_DAYS = 90;

function details(event: TimedEvent, timeZone: string, now: number): (string | number)[] {
  if (event.type === 'session.logout') return ['', '', '', ''];
  if (event.type === 'cart.set') return [event.item, Math.max(0, event.count), '', ''];
  if (!event.user) return [event.item ?? '', '', '', ''];
  const day = dayIn(timeZone, event.occurredAt);
  // Two days after a date begins in UTC, it has ended in every zone.
  const keepMs = (day + 2 + VISITOR_DAYS) * DAY_MS - now;
  return [event.item ?? '', event.user, isoDate(day), Math.ceil(keepMs / 1000)];
}

/** Applies events for the worker and for the client's direct calls alike. */
export async function writeSessions(
  store: Store,
  events: TimedEvent[],
  { idleMs, timeZone, direct }: SessionRules,
  now: number,
): Promise<Written[]> {
  const { recent, base } = sessionKeys(store.keyspace);
  const calls: Promise<Written[]>[] = [];
  for (let from = 0; from < events.length; from += EVENTS_PER_CALL) {
    const args = [base, now / 1000, (now - idleMs) / 1000, direct ? 1 : 0];
    for (const event of events.slice(from, from + EVENTS_PER_CALL)) {
      args.push(event.type, event.token, event.occurredAt / 1000, ...details(event, timeZone, now));
    }
    calls.push(write(store, [recent], args));
  }
  return (await Promise.all(calls)).flat();
}

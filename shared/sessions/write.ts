import { chunks } from '../runtime/batcher.js';
import { DAY_MS } from '../runtime/events/fields.js';
import { dayIn, isoDate } from '../runtime/events/time-zone.js';
import { DomainScript } from '../runtime/redis/domain.js';
import type { Store } from '../runtime/redis/store.js';
import type { SessionEvent } from './events.js';
import { EXACT_VISITORS } from './read.js';

export const writeScript = new DomainScript(import.meta.url, 'sessions', 'write');

/** `ignored`: the event is older than the idle time, or its token has logged out. */
type Status = 'applied' | 'repeat' | 'ignored';

export interface SessionRules {
  idleMs: number;
  /** The zone in which visitors' days are counted. */
  timeZone: string;
  /** For calls that skip the queue: they replace a user or a count even if its time is later. */
  direct?: boolean;
}

const PER_CALL = 100;
const VISITOR_DAYS = 90;

/** An event as `lua/write.lua` takes it. */
function encode(event: SessionEvent, timeZone: string, now: number): object {
  const [{ type, token }, time] = [event, `${event.occurredAt / 1000}`];
  switch (event.type) {
    case 'session.logout':
      return { type, token, time };
    case 'cart.set':
      return { type, token, time, item: event.item, count: `${Math.max(0, event.count)}` };
    case 'session.touch': {
      const item = event.item ?? undefined;
      if (!event.user) return { type, token, time, item };
      const day = dayIn(timeZone, event.occurredAt);
      // Two days after a date begins in UTC, it has ended in every zone.
      const keepFor = Math.ceil(((day + 2 + VISITOR_DAYS) * DAY_MS - now) / 1000);
      return { type, token, time, item, user: event.user, day: isoDate(day), keepFor };
    }
  }
}

/** Applies events for the worker and for the client's direct calls alike. */
export async function writeSessions(
  store: Store,
  events: SessionEvent[],
  { idleMs, timeZone, direct }: SessionRules,
  now: number,
): Promise<Status[]> {
  const rules = { now: now / 1000, idleUpTo: (now - idleMs) / 1000, direct, exactVisitors: EXACT_VISITORS };
  const encoded = events.map((event) => encode(event, timeZone, now));
  const calls = chunks(encoded, PER_CALL).map((some) =>
    writeScript.run<Status[]>(store, 'apply', { ...rules, events: some }),
  );
  return (await Promise.all(calls)).flat();
}

import { writeSessions } from '../../shared/sessions/write.js';
import { testFleet } from '../support/fleet.js';

export const DAY = 86_400_000;
export const IDLE = 30 * DAY;
/** A simulated moment, at the start of a rescaling period. */
export const T0 = Date.UTC(2024, 6, 1, 12);

export const touch = (token, occurredAt, fields = {}) => ({
  type: 'session.touch',
  token,
  occurredAt,
  ...fields,
});
export const view = (token, item, occurredAt) => touch(token, occurredAt, { item });
export const cart = (token, item, count, occurredAt) => ({
  type: 'cart.set',
  token,
  item,
  count,
  occurredAt,
});
export const logout = (token, occurredAt) => ({ type: 'session.logout', token, occurredAt });

/** An event as a producer sends it. */
export const sent = (event) => ({ ...event, occurredAt: new Date(event.occurredAt).toISOString() });

export const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));

/** A fleet with short ways to write sessions at a simulated time and to read their keys. */
export async function shop(target = 'standalone', settings = {}) {
  const fleet = await testFleet(target, settings);
  const base = fleet.store.keyspace.group('sessions');
  const rules = { idleMs: IDLE, timeZone: fleet.context.config.TIME_ZONE };
  return {
    ...fleet,
    sessions: fleet.client.sessions,
    key: (name) => base + name,
    write: (events, now = T0) => writeSessions(fleet.store, events, rules, now),
    /** The keys that belong to sessions, without those about all of them. */
    async sessionKeys() {
      const names = (await fleet.keys()).map((key) => key.replace('{sessions}', ''));
      return names.filter((name) => !/^(ordertally:|viewed:$|sessions:(upkeep|visitors))/.test(name));
    },
    /** A sorted set as an object. */
    async scores(name) {
      const flat = await fleet.redis.zrange(base + name, 0, '-1', 'WITHSCORES');
      return Object.fromEntries(times(flat.length / 2, (n) => [flat[2 * n], Number(flat[2 * n + 1])]));
    },
  };
}

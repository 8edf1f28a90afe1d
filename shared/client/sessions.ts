import { z } from 'zod';
import { InvalidInputError, messageOf } from '../runtime/errors.js';
import { type InputOf, parseEvent } from '../runtime/events/events.js';
import { DAY_MS, expecting, parseField, parseId, parseInput } from '../runtime/events/fields.js';
import { dayIn, isoDate } from '../runtime/events/time-zone.js';
import { type SessionEvent, sessionQueue } from '../sessions/events.js';
import * as sessions from '../sessions/read.js';
import { type SessionRules, writeSessions } from '../sessions/write.js';
import type { Id, Link } from './link.js';

export type { PopularItems, PopularQuery, Session, Visitors, VisitorsQuery } from '../sessions/read.js';

/** A call is dated within this of Redis's clock, or a wrong clock would have its session cleaned up as idle. */
const MAX_SKEW_MS = 60_000;

const idleTime = z.number(expecting('a number of milliseconds, 1000 or more')).min(1000);

/** ioredis puts the failed command's arguments on its errors, and callers log errors whole. */
function withoutTokens(error: unknown): never {
  throw new Error(messageOf(error));
}

/**
 * Reads sessions, and changes them without the queue: a change is visible once its call resolves. Changes
 * resolve to false if the token has logged out, which no later call undoes.
 */
export class SessionCalls {
  readonly #link: Link;
  readonly #rules: SessionRules;

  constructor(link: Link) {
    const { sessionIdleMs = 30 * DAY_MS, timeZone = 'UTC' } = link.options;
    const idleMs = parseField('sessionIdleMs', idleTime, sessionIdleMs);
    this.#link = link;
    this.#rules = { idleMs, timeZone, direct: true };
  }

  /** Names the token's user. A guest's cart and views stay. */
  async login(token: Id, user: Id): Promise<boolean> {
    return this.touch(token, parseId('user', user));
  }

  /** Marks the session as active. Naming the user counts them as a visitor today. */
  touch(token: Id, user?: Id | null): Promise<boolean> {
    return this.#apply({ type: 'session.touch', token, user });
  }

  /** Like `touch`, and records that an item was viewed. */
  async view(token: Id, item: Id, user?: Id | null): Promise<boolean> {
    return this.#apply({ type: 'session.touch', token, user, item: parseId('item', item) });
  }

  /** Overwrites an item's count; 0 or less removes it. */
  setCart(token: Id, item: Id, count: number): Promise<boolean> {
    return this.#apply({ type: 'cart.set', token, item, count });
  }

  /** Removes the session with its cart and views. The token cannot be used again. */
  async logout(token: Id): Promise<void> {
    await this.#apply({ type: 'session.logout', token });
  }

  /** Null if the token is unknown, has logged out or has been cleaned up. */
  async get(token: Id): Promise<sessions.Session | null> {
    const parsed = parseId('token', token);
    return this.#link.read(() => sessions.readSession(this.#link.store, parsed).catch(withoutTokens));
  }

  /** The most viewed items, most first. */
  async popular(query: sessions.PopularQuery = {}): Promise<sessions.PopularItems> {
    const parsed = parseInput(sessions.popularQuery, query);
    return this.#link.read(() => sessions.readPopular(this.#link.store, parsed));
  }

  /** How many distinct users were seen on a day. */
  async visitors(query: sessions.VisitorsQuery = {}): Promise<sessions.Visitors> {
    const { timeZone } = this.#rules;
    const { day = isoDate(dayIn(timeZone, Date.now())) } = parseInput(sessions.visitorsQuery, query);
    return this.#link.read(() => sessions.readVisitors(this.#link.store, day, timeZone));
  }

  async #apply(input: InputOf<typeof sessionQueue>): Promise<boolean> {
    const { event: parsed, issues } = parseEvent(sessionQueue.schemas, input);
    if (issues) throw new InvalidInputError(issues);
    const { store, producer } = this.#link;
    const event = parsed as SessionEvent;
    const stamp = producer.stamps.next(() => event.token, Date.now());
    const [status] = await this.#link.write(async () => {
      const now = await store.now();
      const occurredAt = Math.min(Math.max(stamp, now - MAX_SKEW_MS), now + MAX_SKEW_MS);
      return writeSessions(store, [{ ...event, occurredAt }], this.#rules, now).catch(withoutTokens);
    });
    return status !== 'ignored';
  }
}

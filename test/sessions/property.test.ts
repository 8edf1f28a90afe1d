import { describe, expect, test } from 'vitest';
import { sessionJobs } from '../../shared/sessions/jobs.js';
import { TARGETS } from '../support/fleet.js';
import { seeded } from '../support/random.js';
import { recountSession } from './recount.js';
import { cart, DAY, logout, sent, shop, times, touch } from './shop.js';

const TOKENS = ['a', 'b', 'a:b', 'a%3Ab', '{c}', 'é', 'gone', 'gone too'];

/** Few distinct times, on both sides of a midnight, so that ties are common. */
function history(random, midnight) {
  const time = () => midnight + random.int(-8, 8);
  const events = times(1200, () => {
    const token = random.pick(TOKENS);
    if (random.chance(0.4)) return cart(token, `i${random.int(1, 15)}`, random.int(-3, 11), time());
    return touch(token, time(), {
      user: random.chance(0.2) ? `u${random.int(1, 99)}` : undefined,
      item: random.chance(0.8) ? `i${random.int(1, 40)}` : undefined,
    });
  });
  return [...events, logout('gone', time()), logout('gone too', time())];
}

describe.each(TARGETS)('shuffled, repeated and re-batched events on %s', (target) => {
  test.each(target === 'cluster' ? [3, 4] : [1, 2])('equal a recount, seed %i', async (seed) => {
    const { work, apply, sessions, scores } = await shop(target);
    work(sessionJobs);
    work(sessionJobs);
    const random = seeded(seed);
    const midnight = Math.floor(Date.now() / DAY - 1) * DAY;
    const events = history(random, midnight);

    async function deliver() {
      const pile = random.shuffle([...events, ...events.filter(() => random.chance(0.3))]).map(sent);
      const lane = async () => {
        while (pile.length > 0) expect(await apply(pile.splice(0, random.int(1, 200)))).toEqual([]);
      };
      await Promise.all(times(3, lane));
      for (const token of TOKENS) expect(await sessions.get(token)).toEqual(recountSession(events, token));
      for (const start of [midnight - DAY, midnight]) {
        const seen = events.filter(
          ({ user, occurredAt }) => user && occurredAt >= start && occurredAt < start + DAY,
        );
        const { visitors } = await sessions.visitors({ day: new Date(start).toISOString().slice(0, 10) });
        expect(visitors).toBe(new Set(seen.map(({ user }) => user)).size);
      }
      return scores('viewed:');
    }

    const popular = await deliver();
    const kept = TOKENS.flatMap((token) => recountSession(events, token)?.viewed ?? []);
    for (const item of times(40, (n) => `i${n + 1}`)) {
      const views = events.filter((event) => event.type === 'session.touch' && event.item === item);
      const distinct = new Set(views.map(({ token, occurredAt }) => `${token} ${occurredAt}`));
      expect(-popular[item]).toBeLessThanOrEqual(distinct.size);
      expect(-popular[item]).toBeGreaterThanOrEqual(kept.filter((view) => view.item === item).length);
    }
    expect(await deliver()).toEqual(popular);
  });
});

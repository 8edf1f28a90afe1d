import { describe, expect, test } from 'vitest';
import { cleanUp } from '../../shared/sessions/cleanup.js';
import { TARGETS } from '../support/fleet.js';
import { cart, DAY, IDLE, logout, shop, T0, times, touch, view } from './shop.js';

const ONE_STEP = AbortSignal.abort();
const upTo = (limit) => ({ idleMs: IDLE, limit });

/** Full sessions; `t:0` is the oldest. */
const crowd = (count) =>
  times(count, (n) => [
    touch(`t:${n}`, T0 + n, { user: `u${n}`, item: 'tea' }),
    cart(`t:${n}`, 'tea', 1, T0 + n),
  ]).flat();

describe.each(TARGETS)('cleanup on %s', (target) => {
  test('leaves no key of an idle session or an old logout', async () => {
    const { write, store, sessionKeys } = await shop(target);
    await write([...crowd(450), ...times(650, (n) => logout(`out${n}`, T0))]);
    await write([cart('never logged in', 'tea', 1, T0), cart('only removed', 'tea', 0, T0)]);
    expect(await cleanUp(store, upTo(1e7), T0 + IDLE + 1000)).toEqual({
      sessions: 452,
      logouts: 650,
      done: true,
    });
    expect(await sessionKeys()).toEqual([]);
  });

  test('removes the oldest above the limit and no more, however many run', async () => {
    const { write, store, scores, sessionKeys, redis, key } = await shop(target);
    await write(crowd(900));
    const runs = await Promise.all(times(3, () => cleanUp(store, upTo(2), T0 + 1000)));
    expect(runs.reduce((sum, { sessions }) => sum + sessions, 0)).toBe(898);
    expect(Object.keys(await scores('recent:'))).toEqual(['t:898', 't:899']);
    expect(await redis.hgetall(key('login:'))).toEqual({ 't:898': 'u898', 't:899': 'u899' });
    expect(await redis.hlen(key('sessions:login-times'))).toBe(2);
    expect((await sessionKeys()).filter((name) => name.includes('%3A'))).toHaveLength(6);
  });
});

test('a session goes only once it has been idle for the whole time', async () => {
  const { write, store, scores } = await shop();
  await write(crowd(3));
  await cleanUp(store, upTo(10), T0 + IDLE + 1);
  expect(Object.keys(await scores('recent:'))).toEqual(['t:2']);
});

test('a session touched between two steps stays whole', async () => {
  const { write, store, sessions } = await shop();
  const now = T0 + IDLE + 1000;
  await write(crowd(500));
  expect(await cleanUp(store, upTo(1e7), now, ONE_STEP)).toMatchObject({ sessions: 200, done: false });
  await write([cart('t:200', 'jam', 0, now)], now);
  expect(await cleanUp(store, upTo(1e7), now)).toMatchObject({ sessions: 299, done: true });
  expect(await sessions.get('t:200')).toMatchObject({
    user: 'u200',
    cart: [{ item: 'tea' }],
    viewed: [{ item: 'tea' }],
  });
});

test('a logout is remembered until no event of its session can come back', async () => {
  const { write, store } = await shop();
  const ahead = touch('t', T0 + DAY, { user: 'ann' });
  await write([ahead, logout('t', T0 - DAY)]);
  for (const [now, logouts] of [
    [T0 + DAY + IDLE - 1, 0],
    [T0 + DAY + IDLE, 1],
  ]) {
    expect(await cleanUp(store, upTo(10), now)).toMatchObject({ logouts });
    expect(await write([ahead], now)).toEqual(['ignored']);
  }
});

test('a view that is repeated after its session was removed does not count again', async () => {
  const { write, store, scores } = await shop();
  await write(crowd(3));
  await cleanUp(store, upTo(1), T0 + 1000);
  await write([...crowd(3), view('t:0', 'jam', T0 + 2)]);
  expect(await scores('viewed:')).toEqual({ tea: -3, jam: -1 });
});

test('an empty token that another program added does not take the most viewed items with it', async () => {
  const { write, store, redis, key, scores } = await shop();
  await redis.zadd(key('recent:'), 1, '');
  await write([view('t', 'tea', T0)]);
  expect(await cleanUp(store, upTo(10), T0)).toMatchObject({ sessions: 1 });
  expect(await scores('viewed:')).toEqual({ tea: -1 });
});

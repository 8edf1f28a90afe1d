import { inspect } from 'node:util';
import { describe, expect, test } from 'vitest';
import { InvalidInputError } from '../../shared/client/index.js';
import { sessionJobs } from '../../shared/sessions/jobs.js';
import { TARGETS } from '../support/fleet.js';
import { cart, shop, times, touch } from './shop.js';

describe.each(TARGETS)('direct calls on %s', (target) => {
  test('a visit from first view to logout needs no worker', async () => {
    const { sessions } = await shop(target);
    await sessions.view('t', 'tea');
    await sessions.setCart('t', 7, 2);
    expect(await sessions.login('t', 42)).toBe(true);
    await sessions.view('t', 'jam');
    await sessions.view('t', 'jam');
    expect(await sessions.get('t')).toMatchObject({
      user: '42',
      cart: [{ item: '7', count: 2 }],
      viewed: [{ item: 'jam' }, { item: 'tea' }],
    });
    expect((await sessions.popular({ limit: 1 })).items).toEqual([{ item: 'jam', views: 2 }]);

    await sessions.logout('t');
    expect(await sessions.login('t', 42)).toBe(false);
    expect(await sessions.get('t')).toBeNull();
  });

  test('a call takes effect after one from a server whose clock is ahead', async () => {
    const { sessions, write } = await shop(target);
    const [now, ahead] = [Date.now(), Date.now() + 600_000];
    const earlier = [
      touch('t', ahead, { user: 'zoe' }),
      cart('t', 'tea', 5, ahead),
      cart('t', 'jam', 1, ahead),
    ];
    await write(earlier, now);
    await sessions.login('t', 'ann');
    await sessions.setCart('t', 'tea', 2);
    await sessions.setCart('t', 'jam', 0);
    expect(await write(earlier, now)).toEqual(['repeat', 'repeat', 'repeat']);
    expect(await sessions.get('t')).toMatchObject({ user: 'ann', cart: [{ item: 'tea', count: 2 }] });
  });
});

test('the order of calls decides, within a millisecond and across the queue', async () => {
  const { client, sessions, work } = await shop();
  const queued = client.send({ type: 'cart.set', token: 't', item: 'tea', count: 99 });
  await Promise.all(times(50, (n) => sessions.setCart('t', 'tea', 50 - n)));
  work(sessionJobs);
  expect(await (await queued).wait()).toMatchObject({ pending: [], rejected: [] });
  expect((await sessions.get('t')).cart).toEqual([{ item: 'tea', count: 1 }]);
});

test.each([
  ['touch', [''], 'token: must not be empty'],
  ['get', [''], 'token: must not be empty'],
  ['logout', ['x'.repeat(257)], 'token: must be at most 256 bytes'],
  ['login', ['t'], 'user: is required'],
  ['view', ['t'], 'item: is required'],
  ['setCart', ['t', 'tea', 1.5], 'count: must be a safe integer'],
  ['popular', [{ limit: 1001 }], 'limit: must be an integer from 1 to 1000'],
  ['visitors', [{ day: '2026-02-30' }], 'day: must be a date such as 2026-12-25'],
])('%s refuses bad input by name', async (call, args, message) => {
  const { sessions, keys } = await shop();
  const error = await sessions[call](...args).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InvalidInputError);
  expect(error.message).toBe(message);
  expect(await keys()).toEqual([]);
});

test('an error from Redis can be logged whole without showing the token', async () => {
  const { sessions, redis, key } = await shop();
  await redis.set(key('recent:'), 'text');
  for (const call of ['touch', 'get']) {
    const logged = inspect(await sessions[call]('s3cret').catch((error) => error), { depth: null });
    expect(logged).toContain('WRONGTYPE');
    expect(logged).not.toContain('s3cret');
  }
});

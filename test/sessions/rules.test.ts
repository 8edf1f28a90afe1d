import { describe, expect, test } from 'vitest';
import { encodeId } from '../../shared/runtime/redis/keyspace.js';
import { tempFile } from '../operations/backup/site.js';
import { TARGETS } from '../support/fleet.js';
import { cart, DAY, IDLE, logout, shop, T0, times, touch, view } from './shop.js';

describe.each(TARGETS)('sessions on %s', (target) => {
  test('other programs find them under the documented keys', async () => {
    const { write, redis, prefix, scores } = await shop(target);
    await write([touch('t', T0 + 1, { user: 'ann', item: 'tea' }), cart('t', 'tea', 2 ** 53 - 1, T0 + 250)]);
    const base = target === 'cluster' ? `${prefix}{sessions}` : prefix;
    expect(await redis.hgetall(`${base}login:`)).toEqual({ t: 'ann' });
    expect(await redis.hgetall(`${base}cart:t`)).toEqual({ tea: '9007199254740991' });
    expect(await scores('recent:')).toEqual({ t: (T0 + 250) / 1000 });
    expect(await scores('viewed:t')).toEqual({ tea: (T0 + 1) / 1000 });
    expect(await scores('viewed:')).toEqual({ tea: -1 });
  });

  test('a token reaches only its own keys', async () => {
    const { write, sessions, sessionKeys, scores } = await shop(target);
    const tokens = [':', '%3A', 'a:b', '{a}', '%fence', '*', '%1', 'é\n\0'];
    await write(tokens.flatMap((token) => [view(token, 'tea', T0), cart(token, token, 1, T0)]));
    expect(await sessionKeys()).toEqual(expect.arrayContaining(tokens.map((t) => `cart:${encodeId(t)}`)));
    for (const token of tokens) {
      expect((await sessions.get(token)).cart).toEqual([{ item: token, count: 1 }]);
      await write([logout(token, T0)]);
    }
    expect(await sessionKeys()).toEqual(['sessions:logouts']);
    expect(await scores('viewed:')).toEqual({ tea: -tokens.length });
  });
});

test('a guest touch and an older login leave the user in place', async () => {
  const { write, sessions } = await shop();
  await write([touch('t', T0)]);
  expect((await sessions.get('t')).user).toBeNull();
  await write([touch('t', T0 - 1, { user: 'ann' }), touch('t', T0 + 1), touch('t', T0 - 2, { user: 'bob' })]);
  expect(await sessions.get('t')).toMatchObject({ user: 'ann', lastSeen: '2024-07-01T12:00:00.001Z' });
});

test('a view counts when it adds or advances its item among the latest 25', async () => {
  const { write, scores } = await shop();
  const views = times(26, (n) => view('t', `i${n}`, T0 + n));
  await write(views);
  const late = [...views, view('t', 'older', T0 - 1), view('t', 'i5', T0 + 4)];
  expect(await write(late)).toEqual(late.map(() => 'repeat'));
  expect(await write([view('t', 'i5', T0 + 6)])).toEqual(['applied']);

  expect(Object.keys(await scores('viewed:t')).sort()).toEqual(times(25, (n) => `i${n + 1}`).sort());
  expect(await scores('viewed:')).toEqual(Object.fromEntries(times(26, (n) => [`i${n}`, n === 5 ? -2 : -1])));
});

test('in a cart the latest count wins, the larger wins a tie, and a removal is remembered', async () => {
  const { write, sessions } = await shop();
  await write([cart('t', 'a', 5, T0), cart('t', 'a', 2, T0 + 1), cart('t', 'a', 9, T0)]);
  await write([cart('t', 'b', 0, T0), cart('t', 'b', 10, T0), cart('t', 'b', 9, T0)]);
  await write([cart('t', 'c', -1, T0 + 1), cart('t', 'c', 3, T0)]);
  expect((await sessions.get('t')).cart).toEqual([
    { item: 'a', count: 2 },
    { item: 'b', count: 10 },
  ]);
});

test('a merge breaks ties as events do', async () => {
  const [source, target, file] = [await shop(), await shop(), tempFile()];
  await source.write([touch('t', T0, { user: 'zoe' }), cart('t', 'a', 5, T0), cart('t', 'b', 1, T0)]);
  await target.write([touch('t', T0, { user: 'ann' }), cart('t', 'a', 2, T0), cart('t', 'b', 3, T0)]);
  await source.client.backup.export(file, { sessions: true });
  await target.client.backup.restore(file, { merge: true });
  expect(await target.sessions.get('t')).toMatchObject({ user: 'zoe', cart: [{ count: 5 }, { count: 3 }] });
});

test('logout is final, for earlier and later events alike', async () => {
  const { write, sessionKeys } = await shop();
  await write([touch('t', T0 + 5, { user: 'ann', item: 'tea' }), cart('t', 'tea', 1, T0), logout('t', T0)]);
  const after = [touch('t', T0 + 9, { user: 'ann' }), cart('t', 'tea', 1, T0 - 9), logout('t', T0)];
  expect(await write(after)).toEqual(['ignored', 'ignored', 'ignored']);
  expect(await sessionKeys()).toEqual(['sessions:logouts']);
});

test('events as old as the idle time are ignored', async () => {
  const { write, keys } = await shop();
  const old = [touch('t', T0 - IDLE, { user: 'ann' }), cart('t', 'a', 1, T0 - IDLE), logout('t', T0 - IDLE)];
  expect(await write(old)).toEqual(['ignored', 'ignored', 'ignored']);
  expect(await keys()).toEqual([]);
  expect(await write([touch('t', T0 - IDLE + 1)])).toEqual(['applied']);
});

test.each([
  'viewed:t',
  'viewed:',
  'login:',
  'recent:',
  'sessions:login-times',
  'sessions:visitors:2024-07-01',
])('nothing is written when %s has the wrong type', async (name) => {
  const { write, redis, key, keys } = await shop();
  await redis.set(key(name), 'text');
  await expect(write([touch('t', T0, { user: 'ann', item: 'tea' })])).rejects.toThrow('WRONGTYPE');
  expect(await keys()).toEqual([name]);
});

describe('visitors', () => {
  test('are distinct users, on the day of the time zone, whether or not they have logged out', async () => {
    const { write, sessions } = await shop('standalone', { TIME_ZONE: 'Europe/Berlin' });
    const midnight = Date.parse('2024-07-01T22:00:00Z');
    await write([
      touch('a', midnight - 2, { user: 'ann' }),
      touch('b', midnight - 1, { user: 'ann' }),
      touch('guest', midnight - 1),
      touch('a', midnight, { user: 'ann' }),
      logout('c', midnight + 1),
      touch('c', midnight, { user: 'cy' }),
    ]);
    const on = async (day) => (await sessions.visitors({ day })).visitors;
    expect([await on('2024-07-01'), await on('2024-07-02'), await on('2024-07-03')]).toEqual([1, 2, 0]);
  });

  test('are exact up to 10,000, estimated beyond, and expire after 90 days', async () => {
    const { write, sessions, redis, key, keys } = await shop();
    const arrive = (from, count) => write(times(count, (n) => touch('t', T0, { user: `u${from + n}` })));
    await arrive(0, 10_000);
    expect(await sessions.visitors({ day: '2024-07-01' })).toMatchObject({ visitors: 10_000, exact: true });
    await arrive(9000, 4000);
    const { visitors, exact } = await sessions.visitors({ day: '2024-07-01' });
    expect(exact).toBe(false);
    expect(Math.abs(visitors / 13_000 - 1)).toBeLessThan(0.03);

    expect(await redis.scard(key('sessions:visitors:2024-07-01'))).toBe(10_001);
    const names = (await keys()).filter((name) => name.includes('visitors'));
    const days = await Promise.all(
      names.map(async (name) => Math.floor((await redis.pttl(key(name))) / DAY)),
    );
    expect(days).toEqual([91, 91]);
  });
});

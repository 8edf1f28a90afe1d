import { expect, test } from 'vitest';
import { TARGETS } from '../support/fleet.js';
import { follow, network, profile, times, unfollow, usersOf } from './network.js';

test("the client's calls apply in the order they were made", async () => {
  const { people } = await network();
  const receipts = await Promise.all([
    people.set(1, { name: 'Old', tags: ['x'] }),
    people.set(1, { tags: [5, '5', 'tea'] }),
    people.follow(1, 2),
    people.unfollow(1, 2),
    people.follow(1, 2),
  ]);
  for (const receipt of receipts) await receipt.wait();
  expect(await people.get('1')).toEqual({
    user: '1',
    name: null,
    tags: ['5', 'tea'],
    following: 1,
    followers: 0,
  });
  expect((await people.named('old')).total).toBe(0);
});

test('bad events and queries are refused, with the field', async () => {
  const { client, people, store } = await network();
  await expect(people.follow(7, '7')).rejects.toThrow(/target.*must not be the user/);
  await expect(people.set('a', { tags: times(101, String) })).rejects.toThrow(/tags.*up to 100 tags/);
  await expect(people.followers('a', { limit: 1001 })).rejects.toThrow(/limit.*1 to 1000/);
  await expect(people.suggestions('a', { via: 'luck' })).rejects.toThrow(/via.*follows or tags/);

  const queue = store.queue('follow');
  await queue.add('follow', [
    { user: 'a', target: 'a' },
    { user: 'a', target: 'b' },
  ]);
  await expect
    .poll(async () => (await queue.getFailed())[0]?.failedReason)
    .toMatch(/target.*must not be the user/);
  await expect.poll(async () => usersOf(await people.following('a'))).toEqual(['b']);
  const { warnings } = await (await client.send({ type: 'user.set', user: 'a', tag: ['tea'] })).wait();
  expect(warnings).toEqual([{ index: 0, message: expect.stringContaining('tags') }]);
});

test('a follow beyond 10,000 fails and can be sent again once there is room', async () => {
  const { apply, people } = await network();
  expect(await apply(times(10_000, (n) => follow('fan', `u${n}`)))).toEqual([]);
  expect(await apply([follow('fan', 'u1', 5), follow('fan', 'extra')])).toMatchObject([
    { index: 1, reason: 'a user may follow at most 10,000 people' },
  ]);
  expect((await people.followers('extra')).total).toBe(0);
  expect(await apply([unfollow('fan', 'u2', 1), follow('fan', 'extra')])).toEqual([]);
  expect(usersOf(await people.following('fan', { limit: 1 }))).toEqual(['extra']);
  expect((await people.get('fan')).following).toBe(10_000);
});

test("another program's key fails only the events that meet it, and they change nothing", async () => {
  const { apply, people, redis, key } = await network();
  await redis.set(key('user:a'), 'theirs');
  await redis.sadd(key('followers:b'), 'theirs');
  expect(await apply([profile('a', { name: 'A' }), follow('a', 'b'), follow('a', 'c')])).toMatchObject([
    { index: 0, reason: expect.stringMatching(/user:a is a string, not a hash/) },
    { index: 1, reason: expect.stringMatching(/followers:b is a set, not a zset/) },
  ]);
  expect(await people.get('a')).toMatchObject({ name: null, following: 1 });
  await redis.del(key('followers:b'));
  expect(await apply([follow('a', 'b')])).toEqual([]);
  expect(usersOf(await people.followers('b'))).toEqual(['a']);
});

test.each(TARGETS)(
  'suggestions are exact up to 100,000 entries, and say when there are more, on %s',
  async (target) => {
    const { apply, people, redis, key } = await network(target);
    await apply(times(20, (n) => follow('me', `f${n}`)));
    for (let n = 0; n < 20; n++) {
      await redis.zadd(key(`following:f${n}`), times(5000, (m) => [0, `u${n * 100 + m}`]).flat());
    }
    expect(await people.suggestions('me', { limit: 1 })).toEqual({
      total: 6900,
      complete: true,
      items: [{ user: 'u1900', name: null, score: 20 }],
    });
    expect((await people.suggestions('me', { min: 20 })).total).toBe(3100);
    await apply([follow('f3', 'one more')]);
    expect((await people.suggestions('me')).complete).toBe(false);
  },
);

test('a tag that everyone has does not hide those who share rare ones', async () => {
  const { apply, people, redis, key } = await network();
  await apply(['me', 'twin'].map((user) => profile(user, { tags: ['common', 'rare', 'rarer'] })));
  for (let n = 0; n < 10; n++)
    await redis.zadd(key('people:tagged:common'), times(10_000, (m) => [0, `a${n}-${m}`]).flat());
  expect(await people.suggestions('me', { via: 'tags' })).toMatchObject({
    complete: false,
    items: [{ user: 'twin', score: 2 }],
  });
});

import { expect, test } from 'vitest';
import { TARGETS } from '../support/fleet.js';
import { group, post, remove, site, vote, WEEK } from './site.js';

const EVENTS = [
  post('a', { groups: ['tea'] }),
  post('a', { title: 'Earlier', user: 'bo' }, -5),
  vote('a', 'cy'),
  group('a', { add: ['news'] }),
];

test.each(TARGETS)(
  'a removal leaves only a marker, and later events neither change it nor fail, on %s',
  async (target) => {
    const { apply, client, votes, keys, redis, key } = await site(target);
    const changes = [];
    await client.subscribe('article:a', (change) => changes.push(change));
    for (const event of EVENTS) await apply([event]);
    await expect.poll(() => changes).toHaveLength(EVENTS.length);
    expect(await apply([remove('a', -WEEK)])).toEqual([]);
    await expect.poll(() => changes).toHaveLength(EVENTS.length + 1);

    const late = [...EVENTS, vote('a', 'too late', 'up', WEEK + 1000), remove('a')];
    expect(await (await client.send(late)).wait()).toMatchObject({
      rejected: [],
      unchanged: [0, 1, 2, 3, 4, 5],
    });
    expect(await votes.get('a')).toBeNull();
    const left = (await keys()).filter((name) => !name.includes('ordertally:'));
    expect(left.map((name) => name.replace('{votes}', ''))).toEqual(['posted:a', 'removed:']);
    expect(Object.values(await redis.hgetall(key('posted:a'))).join('')).toMatch(/^[01]+$/);
  },
);

test('a removal before the post is final, and ends the wait of an early vote', async () => {
  const { apply, client, votes } = await site();
  const early = await client.send(vote('1', 'cy'));
  await (await votes.remove(1)).wait();
  expect(await early.wait()).toMatchObject({ rejected: [], pending: [] });
  expect(await apply([post('1')])).toEqual([]);
  expect((await votes.post({ user: 'ann', title: 'Tea', link: '' })).id).toBe('2');
  expect((await votes.list()).total).toBe(1);
});

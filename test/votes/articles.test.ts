import { describe, expect, test, vi } from 'vitest';
import { InvalidInputError } from '../../shared/client/index.js';
import { writeArticles, writeScript } from '../../shared/votes/write.js';
import { TARGETS } from '../support/fleet.js';
import { DAY, group, POSTED, post, site, vote, WEEK } from './site.js';

const TEA = { user: 'ann', title: 'Tea', link: 'https://example.com/tea' };
const TAKEN = 'articleId: a different article was posted first under this id';
const range = (length, make) => Array.from({ length }, (_, n) => make(n));

describe.each(TARGETS)('articles, on %s', (target) => {
  test('an article says so while it is recounted, and the recount leaves no key behind', async () => {
    const { handle, store, votes, keys } = await site(target);
    await handle([post('a'), ...range(1500, (n) => vote('a', `u${n}`, 'up', WEEK))]);
    const [before, earlier] = [await keys(), post('a', {}, -DAY)];
    await writeArticles(store, [{ ...earlier, occurredAt: POSTED - DAY }]);
    await handle([vote('a', 'ann')]);
    expect((await votes.list()).items).toMatchObject([{ recounting: true }]);
    await handle([earlier]);
    expect(await votes.get('a')).not.toHaveProperty('recounting');
    expect(await keys()).toEqual(before);
  });

  test('posting takes the next number that no event has used', async () => {
    const { apply, votes, redis, key } = await site(target);
    await apply([...range(600, (n) => post(n + 1)), post(602), post(Number.MAX_SAFE_INTEGER)]);
    const posted = await Promise.all(range(3, () => votes.post(TEA)));
    expect(posted.map(({ id }) => id).sort()).toEqual(['601', '603', '604']);
    expect(await redis.get(key('article:'))).toBe('604');
  });

  test('pages hold 25, and a group shows a vote at once', async () => {
    const { apply, votes, ids } = await site(target);
    await apply(range(60, (n) => post(`a${n}`, { groups: n % 2 ? ['odd'] : [] }, n)));
    expect(await ids()).toEqual(range(25, (n) => `a${59 - n}`));
    expect(await ids({ page: 3 })).toEqual(range(10, (n) => `a${9 - n}`));
    expect(await ids({ group: 'odd', page: 2 })).toEqual(['a9', 'a7', 'a5', 'a3', 'a1']);
    expect(await votes.list({ group: 'odd', page: 3 })).toEqual({
      order: 'score',
      group: 'odd',
      page: 3,
      total: 30,
      items: [],
    });

    await apply(vote('a1', 'ann'));
    expect((await ids({ group: 'odd' }))[0]).toBe('a1');
    expect((await ids({ group: 'odd', order: 'time' }))[0]).toBe('a59');
  });
});

test('the first post counts: a resend is a repeat, and a different article fails', async () => {
  const { apply, votes } = await site();
  await apply([post('a'), vote('a', 'ann')]);
  const rejected = await apply([post('a', {}, 5000), post('a', { title: 'Coffee', groups: ['x'] }, 1)]);
  expect(rejected).toEqual([{ index: 1, reason: TAKEN }]);
  expect(await votes.get('a')).toMatchObject({ title: 'Tea', time: POSTED / 1000, votes: 2, groups: [] });
});

test('of two posts at one time, the same one wins in either order', async () => {
  const { apply, votes, logs } = await site();
  for (const [id, title] of [
    ['a', 'Tea'],
    ['a', 'Coffee'],
    ['b', 'Coffee'],
    ['b', 'Tea'],
  ])
    await apply(post(id, { title }));
  expect((await votes.get('a')).title).toBe((await votes.get('b')).title);
  expect(logs.filter(({ msg }) => msg.startsWith('conflict'))).toHaveLength(1);
});

test('a replaced post is logged although a later call of its batch fails', async () => {
  const { handle, logs } = await site();
  await handle([post('a', {}, 5000)]);
  const each = writeScript.each.bind(writeScript);
  vi.spyOn(writeScript, 'each').mockImplementation((store, type, ...rest) =>
    type === 'vote' ? Promise.reject(new Error('cut')) : each(store, type, ...rest),
  );
  await expect(handle([post('a', { title: 'Coffee' }), vote('a', 'ann')])).rejects.toThrow('cut');
  expect(logs.filter(({ msg }) => msg.startsWith('conflict'))).toHaveLength(1);
});

test('of two posts that state no time and are queued together, the first wins', async () => {
  const { store, votes } = await site();
  const queue = store.queue('vote');
  const posts = [
    ['a', 'Tea'],
    ['a', 'Coffee'],
    ['b', 'Coffee'],
    ['b', 'Tea'],
  ].map(([articleId, title]) => ({ ...TEA, articleId, title }));
  await queue.add('article.post', posts);
  await expect.poll(() => queue.getFailedCount()).toBe(2);
  expect([(await votes.get('a')).title, (await votes.get('b')).title]).toEqual(['Tea', 'Coffee']);
});

test('a recount that a dead worker left is finished by the redelivered post', async () => {
  const { handle, store, counts } = await site();
  await handle([post('a'), ...range(1500, (n) => vote('a', `u${n}`, 'up', n < 500 ? 0 : WEEK))]);
  const earlier = post('a', {}, -DAY);
  await writeArticles(store, [{ ...earlier, occurredAt: POSTED - DAY }]);
  expect(await counts('a')).toEqual([1501, 0]);
  await handle([earlier]);
  expect(await counts('a')).toEqual([501, 0]);
});

test('a recount reaches every voter from any stored cursor', async () => {
  const { handle, store, redis, key, counts } = await site();
  await handle([post('a'), ...range(1500, (n) => vote('a', `u${n}`, 'up', WEEK))]);
  const earlier = post('a', {}, -DAY);
  await writeArticles(store, [{ ...earlier, occurredAt: POSTED - DAY }]);
  await redis.hset(key('posted:a'), 'cursor', 1023);
  await handle([earlier]);
  expect(await counts('a')).toEqual([1, 0]);
});

test('a still earlier post begins the recount anew', async () => {
  const { handle, store, counts } = await site();
  await handle([post('a'), ...range(1500, (n) => vote('a', `u${n}`, 'up', WEEK - DAY))]);
  await writeArticles(store, [{ ...post('a'), occurredAt: POSTED - DAY }]);
  await handle(range(1500, (n) => vote('a', `u${n}`, 'down', WEEK - DAY)));
  await handle([post('a', {}, -2 * DAY)]);
  expect(await counts('a')).toEqual([1, 0]);
});

test('an id handed out by the counter is not taken over by an earlier event', async () => {
  const { apply, votes } = await site();
  const posted = await votes.post(TEA);
  expect(await apply(post(posted.id))).toEqual([{ index: 0, reason: TAKEN }]);
  expect(await votes.get(posted.id)).toEqual(posted);
});

test('reading a group stores nothing', async () => {
  const { apply, ids, keys } = await site();
  await apply(post('a', { groups: ['tea'] }));
  const before = await keys();
  expect([await ids({ group: 'tea' }), await ids({ group: 'unknown' })]).toEqual([['a'], []]);
  expect(await keys()).toEqual(before);
});

test('articles in the most groups are all applied, and one group more is refused', async () => {
  const { apply, votes } = await site();
  const names = (start) => range(100, (n) => `${start}${n}`);
  expect(await apply(range(20, (n) => post(n, { groups: names('p') })))).toEqual([]);
  expect((await votes.list({ group: 'p99' })).total).toBe(20);
  const changes = [
    { add: names('a') },
    { add: names('b') },
    { add: ['c'], remove: ['a1'] },
    { remove: ['a0'] },
  ];
  expect(await apply(changes.map((change) => group(0, change)))).toEqual([
    { index: 2, reason: "an article's group changes may name at most 200 different groups" },
  ]);
  expect((await votes.get(0)).groups).toHaveLength(299);
});

test('client calls made in one turn apply in the order made', async () => {
  const { votes } = await site();
  const { id } = await votes.post({ ...TEA, groups: ['tea', 7] });
  const receipts = await Promise.all([
    votes.vote(id, 'bo', 'down'),
    votes.vote(id, 'bo'),
    votes.group(id, { remove: ['tea', 7] }),
    votes.group(id, { add: [7] }),
  ]);
  await Promise.all(receipts.map((receipt) => receipt.wait()));
  expect(await votes.get(id)).toMatchObject({ votes: 2, downvotes: 0, groups: ['7'] });
  expect(await votes.get('unknown')).toBeNull();
});

test('a title is kept as text, and half a surrogate pair becomes a replacement character', async () => {
  const { votes } = await site();
  const title = '<b>"\\\0\n茶🍵';
  expect((await votes.post({ ...TEA, title: `${title}\ud83c` })).title).toBe(`${title}\ufffd`);
});

test('bad input names its field and takes no id', async () => {
  const { votes, keys } = await site();
  await expect(votes.post({ ...TEA, title: 'x'.repeat(1001) })).rejects.toThrow(/^title: /);
  await expect(votes.list({ page: 0 })).rejects.toThrow(/^page: /);
  await expect(votes.vote('a', 'ann', 'sideways')).rejects.toThrow(/direction: must be up, down or none/);
  await expect(votes.get('')).rejects.toThrow(InvalidInputError);
  expect(await keys()).toEqual([]);
});

import { describe, expect, test } from 'vitest';
import { voteJobs } from '../../shared/votes/jobs.js';
import { tempFile } from '../operations/backup/site.js';
import { TARGETS } from '../support/fleet.js';
import { DAY, group, POSTED, post, site, vote, WEEK } from './site.js';

describe.each(TARGETS)('voting, on %s', (target) => {
  test('other programs find the documented keys', async () => {
    const { apply, redis, key } = await site(target);
    await apply([
      post('a:1', { groups: ['tea:green'] }, 123),
      vote('a:1', 'ann'),
      vote('a:1', 'bo'),
      vote('a:1', 'cy', 'down'),
    ]);
    const time = (POSTED + 123) / 1000;
    expect(await redis.hgetall(key('article:a%3A1'))).toEqual({
      title: 'Tea',
      link: 'https://example.com/tea',
      poster: 'poster',
      time: `${time}`,
      votes: '3',
      downvotes: '1',
    });
    expect(Number(await redis.zscore(key('time:'), 'article:a%3A1'))).toBe(time);
    expect(Number(await redis.zscore(key('score:'), 'article:a%3A1'))).toBeCloseTo(time + 864, 4);
    expect((await redis.smembers(key('voted:a%3A1'))).sort()).toEqual(['ann', 'bo', 'poster']);
    expect(await redis.smembers(key('group:tea%3Agreen'))).toEqual(['article:a%3A1']);
  });

  test("voter records expire a week after the later of the close and the arrival, by Redis's clock", async () => {
    const { handle, redis, key, store } = await site(target);
    const expiries = (id) =>
      Promise.all([`voted:${id}`, `ballots:${id}`].map((name) => redis.pexpiretime(key(name))));
    const before = (await store.now()) - 2000;
    await handle([post('old'), post('new', {}, 8 * DAY)], before - 700 * DAY);
    const [expiry] = await expiries('old');
    expect(expiry).toBeGreaterThan(before + WEEK);
    expect(expiry).toBeLessThan((await store.now()) + 2000 + WEEK);
    expect(await expiries('new')).toEqual(Array(2).fill(POSTED + 8 * DAY + 2 * WEEK));

    await handle([vote('old', 'poster', 'none')]);
    expect(await redis.exists(key('voted:old'))).toBe(0);
    await handle([post('old'), vote('old', 'ann')], before + 700 * DAY);
    expect(await expiries('old')).toEqual([expiry, expiry]);
  });
});

test('a user switches and withdraws, and an older vote changes nothing', async () => {
  const { apply, counts } = await site();
  await apply(post('a'));
  for (const [direction, time, expected] of [
    ['up', 10, [2, 0]],
    ['down', 20, [1, 1]],
    ['up', 15, [1, 1]],
    ['none', 30, [1, 0]],
    ['down', 30, [1, 0]],
    ['up', 40, [2, 0]],
    ['down', 40, [1, 1]],
  ]) {
    await apply(vote('a', 'ann', direction, time));
    expect(await counts('a'), `${direction} at ${time}`).toEqual(expected);
  }
});

test("the poster's own up-vote counts until the poster votes, at whatever time", async () => {
  const { apply, counts } = await site();
  await apply([post('a'), post('b'), vote('a', 'poster'), vote('b', 'poster', 'down', -5000)]);
  await apply(post('b'));
  expect([await counts('a'), await counts('b')]).toEqual([
    [1, 0],
    [0, 1],
  ]);
});

test('8 up-votes and 1 down-vote at once count as one vote', async () => {
  const { apply, work, store, counts } = await site();
  work(voteJobs);
  await apply(post('a'));
  const queue = store.queue('vote');
  const directions = ['up', 'up', 'up', 'up', 'down', 'up', 'up', 'up', 'up'];
  await Promise.all(directions.map((direction) => queue.add('vote', vote('a', 'ann', direction))));
  await expect.poll(() => queue.getJobCountByTypes('waiting', 'active')).toBe(0);
  expect(await counts('a')).toEqual([1, 1]);
});

test('the close is judged by when the vote was cast', async () => {
  const { apply, counts } = await site();
  const rejected = await apply([post('a'), vote('a', 'ann', 'up', WEEK), vote('a', 'ann', 'down', WEEK + 1)]);
  expect(rejected).toEqual([{ index: 2, reason: 'voting closed 7 days after the article was posted' }]);
  expect(await counts('a')).toEqual([2, 0]);
});

test('a vote and a group change wait for their article', async () => {
  const { client, store, apply, votes } = await site();
  const receipt = await client.send([vote('a', 'ann'), group('a', { add: ['tea'] })]);
  await expect.poll(() => store.queue('vote').getDelayedCount()).toBe(1);
  expect((await receipt.wait(0)).pending).toEqual([0, 1]);
  await apply(post('a'));
  expect(await receipt.wait()).toEqual({ rejected: [], pending: [], unchanged: [], warnings: [] });
  expect(await votes.get('a')).toMatchObject({ votes: 2, groups: ['tea'] });
});

test('they wait a day at most, and not at all for a post in their batch', async () => {
  const { handle, keys } = await site();
  const [early, now] = [[vote('a', 'ann'), group('a', { add: ['tea'] })], Date.now()];
  expect(await handle(early, now, now - DAY + 1)).toEqual(Array(2).fill({ kind: 'later', delayMs: 60_000 }));
  expect(await handle(early, now, now - DAY)).toEqual(
    Array(2).fill({ kind: 'rejected', reason: 'articleId: no such article was posted within a day' }),
  );
  expect(await keys()).toEqual([]);
  expect(await handle([...early, post('a')], now, now - DAY)).toEqual(Array(3).fill({ kind: 'applied' }));
});

test('votes fail once the voter records have expired', async () => {
  const { handle, redis, key, counts } = await site();
  const now = Date.now();
  const expired = [{ kind: 'rejected', reason: "the article's voter records have expired" }];
  await handle([post('a'), vote('a', 'ann')], now);
  await redis.del(key('voted:a'), key('ballots:a'));
  await handle([post('a'), post('a', {}, -1)], now);
  expect(await handle([vote('a', 'ann')], now)).toEqual(expired);
  expect(await redis.exists(key('voted:a'), key('ballots:a'))).toBe(0);
  expect(await counts('a')).toEqual([2, 0]);
});

test.each(['voted:a', 'ballots:a', 'posted:a', 'grouped:a', 'article:a', 'group:tea', 'ranked:tea:time'])(
  'with %s of the wrong type, the post writes nothing and its neighbour is applied',
  async (name) => {
    const { apply, redis, key, keys, ids } = await site();
    await redis.set(key(name), 'text');
    const rejected = await apply([post('a', { groups: ['tea'] }), post('b')]);
    expect(rejected).toEqual([{ index: 0, reason: expect.stringContaining('WRONGTYPE') }]);
    expect(await ids()).toEqual(['b']);
    expect((await keys()).filter((found) => /:(a|tea)\b/.test(found))).toEqual([
      expect.stringContaining(name),
    ]);
  },
);

test.each(['bylines:', 'bylines:poster'])(
  'with %s of the wrong type, a post can be sent again',
  async (name) => {
    const { apply, redis, key, ids } = await site();
    await redis.set(key(name), 'text');
    expect(await apply(post('a'))).toEqual([{ index: 0, reason: expect.stringContaining('WRONGTYPE') }]);
    await redis.del(key(name));
    expect(await apply(post('a'))).toEqual([]);
    expect(await ids()).toEqual(['a']);
  },
);

test('a merge counts votes from before 1970', async () => {
  const [source, target, file] = [await site(), await site(), tempFile()];
  const old = (event) => ({ ...event, occurredAt: '1960-01-01T00:00:00Z' });
  await source.apply([post('a'), vote('a', 'ann'), vote('a', 'bo', 'down')].map(old));
  await target.apply([post('a'), vote('a', 'cy')].map(old));
  await source.client.backup.export(file);
  await target.client.backup.restore(file, { merge: true });
  expect(await target.counts('a')).toEqual([3, 1]);
});

import { expect, onTestFinished, test } from 'vitest';
import { rescale } from '../../shared/sessions/rescale.js';
import { shop, T0, times } from '../sessions/shop.js';
import { interruptible } from '../support/interrupt.js';
import { importReleased } from '../support/released.js';
import { DAY, POSTED, post, site, vote, WEEK } from '../votes/site.js';

/** A fleet on a Redis that can be restarted, with the released client beside it. */
async function upgrading(open) {
  const server = await interruptible('restart');
  onTestFinished(server.stop);
  const fleet = await open('standalone', { REDIS_URL: server.url });
  const old = (await importReleased()).createClient({ redisUrl: server.url, keyPrefix: fleet.prefix });
  onTestFinished(() => old.close());
  return { ...fleet, server, old };
}

test('a recount that the release left half done is finished, while its client posts and votes', async () => {
  const { server, old, store, handle, apply, counts } = await upgrading(site);
  const released = await importReleased('shared/votes/write.js');
  await handle([post('a'), ...times(3000, (n) => vote('a', `u${n}`, 'up', WEEK))]);
  const earlier = post('a', {}, -DAY);
  await released.writePosts(store, [{ ...earlier, occurredAt: POSTED - DAY }], Date.now());
  const meanwhile = () => Promise.reject(new Error('stopped'));
  const halfway = server.during(() => released.recount(store, 'a'), { after: (n) => n === 8, meanwhile });
  await expect(halfway).rejects.toThrow('stopped');
  expect((await counts('a'))[0]).toBeLessThan(2000);

  const { id } = await old.votes.post({ user: 'ann', title: 'Tea', link: 'https://example.com/' });
  await old.votes.vote(id, 'bo');
  expect(await apply(earlier)).toEqual([]);
  expect(await old.votes.get('a')).toMatchObject({ votes: 1, downvotes: 0 });
  await expect.poll(() => counts(id)).toEqual([2, 0]);
});

test("a halving that the release left half done is finished, and its client's views count in full", async () => {
  const { server, old, store, redis, key, scores } = await upgrading(shop);
  const released = await importReleased('shared/sessions/rescale.js');
  await redis.zadd(key('viewed:'), ...times(3000, (n) => [-2 * (n + 1), `i${n}`]).flat());
  const expected = Object.fromEntries(times(3000, (n) => [`i${n}`, -(n + 1)]));
  for (let step = 0; step < 6; step++) await released.rescale(store, 3000, T0, AbortSignal.abort());
  await server.interrupt();

  async function meanwhile(steps) {
    for (const item of [`i${steps}`, `i${2999 - steps}`]) {
      await old.sessions.view('t', item);
      expected[item]--;
    }
  }
  await server.during(() => rescale(store, 3000, T0), { meanwhile });
  expect(await scores('viewed:')).toEqual(expected);
});

import { describe, expect, test } from 'vitest';
import { followJobs } from '../../shared/people/jobs.js';
import { TARGETS } from '../support/fleet.js';
import { seeded } from '../support/random.js';
import { post, remove } from '../votes/site.js';
import { askBoth, peopleModel, readsOf } from './model.js';
import { follow, network, profile, times, unfollow } from './network.js';

const USERS = ['ann', 'Ann', '7', '10', 'a:b', 'a%3Ab', '{a}', 'all', '\uffee', '🍵', 'a\0"/b', '(x', '+'];
const NAMES = ['Ann', 'ANN', 'Émile', 'émile', 'a:{b}', '', null];
const TAGS = ['tea', 'Tea', 'a:b', 'a%3Ab', '\uffee', '🍵'];
/** Few, so that ties are common. */
const TIMES = [-1, 0, 1, 1000];

function history(random) {
  const [user, time] = [() => random.pick(USERS), () => random.pick(TIMES)];
  const tags = () => random.pick([null, times(random.int(0, 6), () => random.pick(TAGS))]);
  const articleId = (n) => `${random.pick(['', ':', '%', '🍵', '\uffee'])}${n}`;
  const posts = times(120, (n) => post(articleId(n), { user: user() }, random.int(0, 40)));
  return [
    ...times(500, () => (random.chance(0.65) ? follow : unfollow)(user(), user(), time())),
    ...times(150, () => profile(user(), { name: random.pick(NAMES), tags: tags() }, time())),
    ...posts,
    // An earlier post of the same id moves the article to another poster and time.
    ...posts.slice(0, 20).map(({ articleId }) => post(articleId, { user: user() }, random.int(-40, -1))),
    ...times(15, () => remove(random.pick(posts).articleId)),
  ].filter(({ user, target }) => !target || user !== target);
}

describe.each(TARGETS)('on %s', (target) => {
  test.each(target === 'cluster' ? [4, 5] : [1, 2, 3])(
    'every read equals the model after any order and repeats, seed %i',
    async (seed) => {
      const [{ client, people, work, redis, key }, random] = [await network(target), seeded(seed)];
      work(followJobs);
      const events = history(random);
      const left = random.shuffle([...events, ...events.filter(() => random.chance(0.3))]);
      const receipts = [];
      while (left.length > 0) receipts.push(await client.send(left.splice(0, random.int(1, 60))));
      for (const receipt of receipts) expect((await receipt.wait()).pending).toEqual([]);

      const model = peopleModel(events);
      const window = () => ({ limit: random.int(1, 4), offset: random.int(0, 4) });
      const reads = [
        ...[...USERS, 'nobody'].flatMap((user) => [
          ...readsOf(user, random.pick(USERS)),
          ...readsOf(user, random.pick(USERS), window()),
          ['timeline', user, { page: 3 }],
        ]),
        ...['ann', 'ÉMILE', 'A:{B}', 'An', ''].flatMap((name) => [
          ['named', name],
          ['named', name, window()],
        ]),
      ];
      for (const { key, found, expected } of await askBoth(people, model, reads))
        expect(found, key).toEqual(expected);

      for (const user of USERS) {
        const id = user.replace(/[%:{}]/g, encodeURIComponent);
        const { name, tags } = model.get(user);
        expect(await redis.hgetall(key(`user:${id}`))).toEqual({
          name: name ?? undefined,
          tags: JSON.stringify(tags),
        });
        for (const list of ['following', 'followers']) {
          const members = model[list](user).items.flatMap(({ user }) => [user, '0']);
          expect(await redis.zrange(key(`${list}:${id}`), 0, -1, 'WITHSCORES')).toEqual(members);
        }
      }
    },
  );
});

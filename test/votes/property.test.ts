import { describe, expect, test } from 'vitest';
import { voteJobs } from '../../shared/votes/jobs.js';
import { TARGETS } from '../support/fleet.js';
import { seeded } from '../support/random.js';
import { recountVotes } from './recount.js';
import { DAY, group, post, remove, site, vote, WEEK } from './site.js';

const ARTICLES = ['1', '2', 'a', 'a:1', 'a%3A1', '{a}', '茶 🍵', 'a\0b'];
const USERS = ['ann', 'bo', 'c y', '7', 'up 1', '茶'];
const GROUPS = ['tea', 'tea:score', '{x}', '%', '茶'];
const POST_TIMES = [-DAY, -1, 0, 123];
/** Few, so that ties are common, and on both sides of every possible close. */
const TIMES = [-2 * DAY, -1, 0, 1000, WEEK - DAY, WEEK - DAY + 1, WEEK, WEEK + 1, WEEK + 124];

const inKey = (id) => id.replace(/[%:{}]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);

function history(random) {
  const some = (items) => items.filter(() => random.chance(0.3));
  const posts = ARTICLES.flatMap((id) =>
    random
      .shuffle(POST_TIMES)
      .slice(0, random.int(1, 3))
      .map((time) => post(id, { user: random.pick(USERS), title: `At ${time}`, groups: some(GROUPS) }, time)),
  );
  const others = Array.from({ length: 150 }, () => {
    const [id, time] = [random.pick(ARTICLES), random.pick(TIMES)];
    return random.chance(0.8)
      ? vote(id, random.pick(USERS), random.pick(['up', 'down', 'none', null]), time)
      : group(id, { add: some(GROUPS), remove: some(GROUPS) }, time);
  });
  return [...posts, ...others, ...some(ARTICLES).map((id) => remove(id, random.pick(TIMES)))];
}

/** The events shuffled, a third of them twice, in batches of any size. */
function delivery(random, events) {
  const left = random.shuffle([...events, ...events.filter(() => random.chance(0.3))]);
  const batches = [];
  while (left.length > 0) batches.push(left.splice(0, 1 + random.logUniform(30)));
  return batches;
}

async function expectRecount({ votes, redis, key }, events) {
  const counted = [...recountVotes(events).values()];
  const member = ({ id }) => `article:${inKey(id)}`;
  for (const name of [undefined, ...GROUPS]) {
    const articles = counted
      .map(({ article }) => article)
      .filter(({ groups }) => !name || groups.includes(name));
    for (const order of ['score', 'time']) {
      articles.sort(
        (a, b) => b[order] - a[order] || Buffer.compare(Buffer.from(member(b)), Buffer.from(member(a))),
      );
      expect(await votes.list({ order, group: name })).toMatchObject({
        total: articles.length,
        items: articles,
      });
    }
    if (name)
      expect((await redis.smembers(key(`group:${inKey(name)}`))).sort()).toEqual(articles.map(member).sort());
  }
  for (const { article, upVoters } of counted) {
    const [voted, voters] = [key(`voted:${inKey(article.id)}`), key(`ballots:${inKey(article.id)}`)];
    expect((await redis.smembers(voted)).sort()).toEqual(upVoters);
    expect([await redis.ttl(voted), await redis.ttl(voters)]).not.toContain(-1);
  }
}

describe.each(TARGETS)('shuffled and repeated histories equal a recount, on %s', (target) => {
  test.each(Array.from({ length: 10 }, (_, n) => 2 * n + TARGETS.indexOf(target)))(
    'three batches at a time, seed %i',
    async (seed) => {
      const [fleet, random] = [await site(target), seeded(seed)];
      const events = history(random);
      const batches = delivery(random, events);
      const lane = async () => {
        for (let batch = batches.shift(); batch; batch = batches.shift()) {
          const outcomes = await fleet.handle(batch);
          const waiting = batch.filter((_, index) => outcomes[index].kind === 'later');
          if (waiting.length > 0) batches.push(waiting);
        }
      };
      await Promise.all([lane(), lane(), lane()]);
      await expectRecount(fleet, events);
    },
  );

  test('through the queue and two workers', async () => {
    const [fleet, random] = [await site(target), seeded(100)];
    fleet.work(voteJobs);
    const events = history(random);
    const receipts = [];
    for (const batch of delivery(random, events)) receipts.push(await fleet.client.send(batch));
    for (const receipt of receipts) expect((await receipt.wait()).pending).toEqual([]);
    await expectRecount(fleet, events);
  });
});

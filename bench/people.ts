import { deepStrictEqual } from 'node:assert';
import { spawnWorker } from '../test/support/processes.js';
import { seeded } from '../test/support/random.js';
import { spawnRedis } from '../test/support/servers.js';
import { until } from '../test/support/until.js';
import { type Figure, percentile, type Section } from './figure.js';
import { withRig } from './rig.js';

const USERS = 100_000;
const FOLLOWS_EACH = 20;
/** The reader follows this many, who each follow `THEIR_FOLLOWS` and have posted `ARTICLES_EACH`. */
const FOLLOWED = 500;
const THEIR_FOLLOWS = 200;
const ARTICLES_EACH = 40;
const TAGS = 200;

const occurredAt = new Date(Date.now() - 60_000).toISOString();
const follow = (user: string, target: string) => ({ type: 'follow', user, target, occurredAt });
const times = (count: number, make) => Array.from({ length: count }, (_, n) => make(n));

/** Whom each user follows: the star, and others at random. */
function graph(random, users: number, followed: number): string[][] {
  return times(users, (n) => {
    const targets = new Set(['star']);
    while (targets.size < (n < followed ? THEIR_FOLLOWS : FOLLOWS_EACH))
      targets.add(`u${(n + random.int(1, users - 1)) % users}`);
    return [...targets];
  });
}

async function medianMs(name: string, count: number, read): Promise<Figure> {
  const durations = [];
  for (let n = 0; n < count; n++) {
    const started = performance.now();
    await read();
    durations.push(performance.now() - started);
  }
  return { name, value: percentile(durations, 0.5), unit: 'ms' };
}

/** Since the last call: the slowest kind of command at its 99.9th percentile, and the longest of all. */
async function commandTimes(rig, during: string): Promise<Figure[]> {
  const { redis } = rig.store;
  const tails = [...(await redis.info('latencystats')).matchAll(/usec_(?!config|slowlog).*p99\.9=([\d.]+)/g)];
  const figures = [
    {
      name: `Redis commands ${during}, 99.9th percentile`,
      value: Math.max(...tails.map(([, us]) => us / 1000)),
      unit: 'ms',
    },
    { name: `Redis commands ${during}, longest`, value: await rig.longestCommandMs(), unit: 'ms' },
  ];
  await Promise.all([redis.config('RESETSTAT'), redis.slowlog('RESET')]);
  return figures;
}

/** One `follow` process drains a backlog that builds up while the queue is paused. Then one client reads. */
export const peopleSection: Section = ({ scale, number, progress }) => {
  const server = spawnRedis();
  return withRig(async (rig) => {
    const { client, store } = rig;
    const { url } = await server;
    const { people } = client;
    const random = seeded(number);
    // The quick form is smaller than elsewhere, as the full one is larger.
    const [users, followed, reads] = [Math.ceil(USERS * scale ** 2), FOLLOWED * scale, 200 * scale];
    const targets = graph(random, users, followed);
    const workers = await Promise.all(
      ['follow', 'vote'].map((name) => spawnWorker(name, { REDIS_URL: url })),
    );
    const drained = (name: string) =>
      until(
        async () => (await store.queue(name).getJobCountByTypes('waiting', 'active', 'delayed')) === 0,
        600_000,
      );
    try {
      progress('queueing');
      const tags = () => times(3, () => `t${random.int(1, TAGS)}`);
      await rig.batched([
        ...times(users, (n) => ({
          type: 'user.set',
          user: `u${n}`,
          name: `Name ${n % 500}`,
          tags: tags(),
          occurredAt,
        })),
        ...times(followed, (n) => follow('reader', `u${n}`)),
        ...times(followed * ARTICLES_EACH, (n) => ({
          type: 'article.post',
          articleId: n,
          user: `u${random.int(0, followed - 1)}`,
          title: `Article ${n}`,
          link: `https://example.com/${n}`,
          occurredAt: new Date(Date.parse(occurredAt) - 1000 * n).toISOString(),
        })),
      ]);
      await Promise.all(['follow', 'vote'].map(drained));
      await store.queue('follow').pause();
      const follows = random.shuffle(
        targets.flatMap((own, n) => own.map((target) => follow(`u${n}`, target))),
      );
      await rig.batched(follows);
      const count = follows.splice(0).length;
      await commandTimes(rig, 'before');

      progress('draining');
      const started = performance.now();
      await store.queue('follow').resume();
      await drained('follow');
      const rate = (1000 * count) / (performance.now() - started);
      const figures = [
        { name: 'follows drained, batched', value: rate, unit: 'events/s' },
        ...(await commandTimes(rig, 'while draining')),
      ];

      progress('reading');
      const anyone = () => `u${random.int(0, users - 1)}`;
      figures.push(
        await medianMs('followers of the user whom all follow', reads, () =>
          people.followers('star', { offset: random.int(0, users - 50) }),
        ),
        await medianMs('the same, 1,000 at a time', reads, () => people.followers('star', { limit: 1000 })),
        await medianMs('following', reads, () => people.following('reader')),
        await medianMs('friends', reads, () => people.friends(anyone())),
        await medianMs('common follows', reads, () => people.common('reader', 'u0')),
        await medianMs('by name', reads, () => people.named('name 7')),
        await medianMs('timeline, page 1', reads, () => people.timeline('reader')),
        await medianMs('timeline, page 10', reads, () => people.timeline('reader', { page: 10 })),
        await medianMs('suggestions via follows', reads / 5, () => people.suggestions('reader')),
        await medianMs('suggestions via tags', reads, () => people.suggestions(anyone(), { via: 'tags' })),
        ...(await commandTimes(rig, 'while reading')),
      );

      const { complete, total, items } = await people.suggestions('reader');
      const known = new Set(times(followed, (n) => `u${n}`));
      const candidates = new Set(
        targets
          .slice(0, followed)
          .flat()
          .filter((user) => !known.has(user)),
      );
      deepStrictEqual(
        [complete, total, items[0]],
        [true, candidates.size, { user: 'star', name: null, score: followed }],
      );
      deepStrictEqual(
        (await people.timeline('reader', { page: 10 })).items.map(({ id }) => id),
        times(25, (n) => `${225 + n}`),
      );
      deepStrictEqual((await people.get('star')).followers, users);
      for (const n of times(500, () => random.int(0, users - 1))) {
        const { items: found } = await people.following(`u${n}`, { limit: 1000 });
        deepStrictEqual(
          found.map(({ user }) => user),
          targets[n].toSorted(),
        );
      }
      return figures;
    } finally {
      await Promise.all(workers.map((worker) => worker.stop()));
    }
  }, server);
};

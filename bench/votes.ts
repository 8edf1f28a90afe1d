import { deepStrictEqual } from 'node:assert';
import { createClient } from '../shared/client/index.js';
import { Store } from '../shared/runtime/redis/store.js';
import { spawnWorker } from '../test/support/processes.js';
import { seeded } from '../test/support/random.js';
import { spawnRedis } from '../test/support/servers.js';
import { until } from '../test/support/until.js';
import { recountVotes } from '../test/votes/recount.js';
import type { Section } from './figure.js';

const VOTES = 300_000;
const ARTICLES = 2000;
const USERS = 100_000;
const GROUPS = 20;
const DRAIN_TIMEOUT_MS = 600_000;

/** Articles in two groups each, and votes on them with log-uniform popularity and 5% repeats. */
function workload(random, count: number) {
  const start = Date.now() - 86_400_000;
  const posts = Array.from({ length: ARTICLES }, (_, n) => ({
    type: 'article.post',
    articleId: `${n}`,
    user: `user-${n}`,
    title: `Article ${n}`,
    link: `https://example.com/${n}`,
    groups: [`topic-${n % GROUPS}`, 'front'],
    occurredAt: new Date(start - n).toISOString(),
  }));
  const votes = [];
  for (let n = 0; n < count; n++) {
    const fresh = {
      type: 'vote',
      articleId: `${random.logUniform(ARTICLES)}`,
      user: `user-${random.int(1, USERS)}`,
      direction: random.chance(0.8) ? 'up' : random.pick(['down', 'none']),
      occurredAt: new Date(start + n).toISOString(),
    };
    votes.push(n > 0 && random.chance(0.05) ? random.pick(votes) : fresh);
  }
  return { posts, votes };
}

/** One `vote` process drains a backlog of full jobs, which builds up while the queue is paused. */
export const voteSection: Section = async ({ scale, number, progress }) => {
  const { posts, votes } = workload(seeded(number), Math.ceil(VOTES * scale));
  const server = await spawnRedis();
  const store = new Store({ redisUrl: server.url });
  const client = createClient({ redisUrl: server.url });
  let worker: Awaited<ReturnType<typeof spawnWorker>> | undefined;
  try {
    progress('queueing votes');
    worker = await spawnWorker('vote', { REDIS_URL: server.url });
    await (await client.send(posts)).wait();
    const queue = store.queue('vote');
    await queue.pause();
    for (let from = 0; from < votes.length; from += 1000) await client.send(votes.slice(from, from + 1000));

    progress('draining votes');
    const started = performance.now();
    await queue.resume();
    await until(
      async () => (await queue.getJobCountByTypes('waiting', 'active', 'delayed')) === 0,
      DRAIN_TIMEOUT_MS,
    );
    const seconds = (performance.now() - started) / 1000;

    progress('recounting votes');
    for (const [id, { article }] of recountVotes([...posts, ...votes])) {
      deepStrictEqual(await client.votes.get(id), article);
    }
    return [{ name: 'vote events drained, batched', value: votes.length / seconds, unit: 'events/s' }];
  } finally {
    await worker?.stop();
    await client.close();
    store.close();
    await server.stop();
  }
};

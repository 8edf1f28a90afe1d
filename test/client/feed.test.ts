import { describe, expect, onTestFinished, test } from 'vitest';
import { InvalidInputError, UnavailableError } from '../../shared/client/index.js';
import { announce } from '../../shared/runtime/redis/changes.js';
import { masters } from '../../shared/runtime/redis/connection.js';
import { purchase } from '../rankings/events.js';
import { shop } from '../rankings/shop.js';
import { TARGETS, testFleet } from '../support/fleet.js';
import { onServer, spawnCluster, spawnRedis } from '../support/servers.js';
import { group, post, site, vote } from '../votes/site.js';

async function listen(client, method, name) {
  const listener = { heard: [], resumes: 0, stop: undefined };
  listener.stop = await client[method](name, ({ kind, id }) => listener.heard.push(`${kind} ${id}`), {
    onResume: () => listener.resumes++,
  });
  return listener;
}

/** Announces articles and then a marker, and waits for the marker: what has not come by then never will. */
async function announceAll({ client, store }, ids) {
  const marker = await listen(client, 'subscribe', 'article:end');
  await announce(store, 'article', [...ids, 'end']);
  await expect.poll(() => marker.heard).toEqual(['article end']);
  await marker.stop();
}

const ODD_IDS = ['a', 'a:b', 'a%3Ab', 'a*', '{a}', 'a?', '[a]', 'a\\', 'a\nb', '茶'];

describe.each(TARGETS)('the change feed, on %s', (target) => {
  test('a name hears its own id alone, whatever it contains', async () => {
    const fleet = await testFleet(target);
    const listeners = await Promise.all(
      ODD_IDS.map((id) => listen(fleet.client, 'subscribe', `article:${id}`)),
    );
    await announce(fleet.store, 'row', ODD_IDS);
    await announceAll(fleet, ODD_IDS);
    expect(listeners.map(({ heard }) => heard)).toEqual(ODD_IDS.map((id) => [`article ${id}`]));
  });

  test.each([
    ['article:a:*', ['a:b']],
    ['article:a%*', ['a%3Ab']],
    ['article:*Ab', ['a%3Ab']],
    ['article:a*3*b', ['a%3Ab']],
    ['article:{*}', ['{a}']],
    ['article:a?', ['a?']],
    ['article:[a]*', ['[a]']],
    ['article:*\\', ['a\\']],
    ['article:a*b', ['a:b', 'a%3Ab', 'a\nb']],
    ['article:*', [...ODD_IDS, 'end']],
    ['row:*', []],
  ])('in the pattern %s only the star is special', async (pattern, ids) => {
    const fleet = await testFleet(target);
    const { heard } = await listen(fleet.client, 'subscribePattern', pattern);
    await announceAll(fleet, ODD_IDS);
    await expect.poll(() => heard).toEqual(ids.map((id) => `article ${id}`));
  });

  test('a lone star hears every kind, under its own KEY_PREFIX alone', async () => {
    const other = await testFleet(target);
    const fleet = await testFleet(target, { KEY_PREFIX: `${other.prefix.slice(0, -2)}*` });
    const { heard } = await listen(fleet.client, 'subscribePattern', '*');
    await announce(other.store, 'seller', ['theirs']);
    for (const kind of ['seller', 'article', 'row']) await announce(fleet.store, kind, ['ours']);
    await expect.poll(() => heard.toSorted()).toEqual(['article ours', 'row ours', 'seller ours']);
  });

  test('a batch announces an article once, and a batch that changes nothing not at all', async () => {
    const { client, handle } = await site(target);
    const { heard } = await listen(client, 'subscribePattern', 'article:*');
    const batch = [post('a'), vote('a', 'ann'), vote('a', 'bo'), group('a', { add: ['tea'] })];
    await handle(batch);
    await handle([...batch, vote('a', 'ann', 'up', 2000), vote('missing', 'ann')]);
    await handle([post('b')]);
    await expect.poll(() => heard.toSorted()).toEqual(['article a', 'article b']);
  });

  test('a change is announced only once it can be read', async () => {
    const { client, apply, units } = await shop(target);
    const reads = [];
    await client.subscribe('seller:s', () => reads.push(units()));
    await apply([purchase('o1', { A: 1 }), purchase('o2', { A: 2 })]);
    await expect.poll(() => Promise.all(reads)).toEqual([{ A: 3 }]);
  });

  test('unsubscribing leaves other listeners, and the last one frees the channel', async () => {
    const fleet = await testFleet(target);
    const [first, second] = await Promise.all(
      [1, 2].map(() => listen(fleet.client, 'subscribe', 'article:a')),
    );
    await first.stop();
    await announceAll(fleet, ['a']);
    expect([first.heard, second.heard]).toEqual([[], ['article a']]);

    const channels = () =>
      Promise.all(masters(fleet.redis).map((node) => node.pubsub('CHANNELS', `${fleet.prefix}*`)));
    expect((await channels()).flat()).toContain(`${fleet.prefix}changed:article:a`);
    await second.stop();
    await expect.poll(async () => (await channels()).flat()).toEqual([]);
  });
});

test.each(['a', 'order:1', 'seller:', '*', `row:${'x'.repeat(257)}`])(
  'the name %.20s is refused',
  async (name) => {
    const { client } = await testFleet();
    await expect(client.subscribe(name, () => {})).rejects.toThrow(InvalidInputError);
  },
);

describe('after a break', () => {
  /** A fleet on servers of its own, listened to by name and by pattern. */
  async function listening(spawn) {
    const servers = await spawn();
    onTestFinished(() => servers.stop());
    const fleet = await testFleet('standalone', { REDIS_URL: servers.url, KEY_PREFIX: '' });
    const listeners = [
      await listen(fleet.client, 'subscribe', 'article:a'),
      await listen(fleet.client, 'subscribePattern', 'article:a*'),
    ];
    async function expectResumed(times) {
      await expect.poll(() => listeners.map(({ resumes }) => resumes)).toEqual([times, times]);
      await expect.poll(() => fleet.redis.status).toBe('ready');
      await announceAll(fleet, ['a']);
      expect(listeners.map(({ heard }) => heard.length)).toEqual([times, times]);
    }
    return { servers, listeners, client: fleet.client, expectResumed };
  }

  test.each([
    ['standalone', spawnRedis],
    ['cluster', spawnCluster],
  ])('a cut connection resumes, and says so, on %s', async (_, spawn) => {
    const { servers, expectResumed } = await listening(spawn);
    for (const times of [1, 2]) {
      const nodes = servers.nodes ?? [servers];
      await Promise.all(
        nodes.map(({ url }) => onServer(url, (redis) => redis.client('KILL', 'TYPE', 'pubsub'))),
      );
      await expectResumed(times);
    }
  });

  test('on Cluster the feed moves from a lost node to another', async () => {
    const { servers, listeners } = await listening(spawnCluster);
    const patterns = await Promise.all(
      servers.nodes.map(({ url }) => onServer(url, (redis) => redis.pubsub('NUMPAT'))),
    );
    const lost = patterns.indexOf(1);
    await servers.nodes[lost].kill();
    await expect.poll(() => listeners.map(({ resumes }) => resumes)).toEqual([1, 1]);
    await onServer(servers.nodes[(lost + 1) % 3].url, (redis) => redis.publish('changed:article:a', 'a'));
    await expect.poll(() => listeners.map(({ heard }) => heard)).toEqual([['article a'], ['article a']]);
  });

  test('subscribing fails while Redis is away, and earlier subscriptions outlast it', async () => {
    const { servers, client, expectResumed } = await listening(spawnRedis);
    await servers.kill();
    await expect(client.subscribe('row:1', () => {})).rejects.toThrow(UnavailableError);
    await servers.restart();
    await expectResumed(1);
  });
});

import { expect, onTestFinished, test } from 'vitest';
import { sellerKeys } from '../../shared/rankings/keys.js';
import { compareRankings } from '../support/compare.js';
import { TARGETS } from '../support/fleet.js';
import { seeded } from '../support/random.js';
import { recount } from '../support/recount.js';
import { spawnRedis } from '../support/servers.js';
import { until } from '../support/until.js';
import { credit, delist, entry, purchase, relist } from './events.js';
import { shop } from './shop.js';

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const on = (days, ms = 0) => ({ occurredAt: new Date(Date.UTC(2024, 6, 1 + days) + ms).toISOString() });

/** Reads a ranking until Redis holds this many cached rankings that are whole. */
const readUntilCached = ({ client, redis, store }, query, count = 1) =>
  until(async () => {
    await client.top('s', query);
    const { base } = sellerKeys(store.keyspace, 's');
    const states = await Promise.all(
      (await redis.zrange(`${base}:cached`, 0, -1)).map((id) => redis.get(`${base}:cached:${id}`)),
    );
    return states.filter(Number).length >= count;
  });

test.each(TARGETS)(
  'rankings in use are cached, and equal the recount with no rollup as sales go on (%s)',
  async (target) => {
    const fleet = await shop(target);
    const { int, pick } = seeded(1);
    const events = [];
    async function send(more) {
      events.push(...more);
      expect(await fleet.apply(more)).toEqual([]);
    }
    const any = () => `p${int(0, 5050)}`;
    const some = (count) => Object.fromEntries(times(count, () => [any(), [int(1, 9), int(0, 999)]]));
    const entered = (id) =>
      entry(id, {
        ...on(0, events.length),
        parentId: `p${int(0, 300)}`,
        categories: times(int(0, 3), () => `c${int(0, 4)}`),
      });
    const sell = (lines) =>
      send([
        purchase(`o${events.length}`, some(lines), on(int(0, 3))),
        credit(`c${events.length}`, some(10), on(1)),
      ]);
    const edit = () =>
      send([
        ...times(20, () => entered(any())),
        ...times(20, () => pick([delist, relist])(`p${int(0, 200)}`, on(0, events.length))),
      ]);
    await send([
      ...times(2000, (n) => entered(`p${n}`)),
      ...times(8, (n) => purchase(`first${n}`, some(1500), on(n % 4))),
    ]);
    await edit();

    // Redis adds up the first by itself, and the others come from rollup, while sales keep arriving.
    const queries = [
      { period: '2024-07-02' },
      { period: '2024-07' },
      { period: 'all', group: 'parent', includeDelisted: true },
      { period: '2024-07-01..2024-07-03', group: 'category' },
      { period: '2024-07-02', category: 'c1', group: 'parent' },
    ];
    async function expectRecount() {
      const sellers = recount(events);
      for (const { period, ...query } of queries)
        expect((await compareRankings(fleet.client, sellers, [period], query)).differences).toEqual([]);
    }
    await edit();
    await expectRecount();
    await edit();
    let caching = true;
    const selling = until(() => sell(5).then(() => !caching));
    await Promise.all(queries.map((query) => readUntilCached(fleet, query, queries.length))).finally(
      () => (caching = false),
    );
    await selling;

    await (await fleet.rollup()).stop();
    for (const lines of [1, 2000, 2000]) await sell(lines);
    await expectRecount();
  },
);

test('a cached ranking takes in sales without adding anything up, until the log has left it behind', async () => {
  const fleet = await shop();
  const { apply, units, redis, prefix } = fleet;
  await apply(purchase('first', { A: 1 }));
  await readUntilCached(fleet, { period: '2024' });
  await redis.zadd(`${prefix}seller:rank:s:20240701`, 5, 'unlogged');
  await apply(purchase('second', { A: 1 }));
  expect(await units({ period: '2024' })).toEqual({ A: 2 });

  await apply(purchase('lost', { A: 100 }));
  for (let n = 0; n < 11; n++)
    await apply(purchase(`o${n}`, Object.fromEntries(times(2000, (p) => [`p${p}`, 1]))));
  expect(await redis.llen(`${prefix}seller:rank:s:log`)).toBe(20_000);
  expect(await units({ period: '2024', limit: 2 })).toEqual({ A: 102, p999: 11 });
});

test('a read that fails half way leaves no figure to go stale', async () => {
  const fleet = await shop();
  const { apply, units, redis, prefix } = fleet;
  await apply(purchase('o1', { A: [1, 5] }));
  await readUntilCached(fleet, { period: '2024' });
  await apply(purchase('o2', { A: 1, B: 2 }));
  const [key] = await redis.keys(`${prefix}seller:rank:s:cached:*:revenue`);
  await redis.set(key, 'text');
  await expect(units({ period: '2024' })).rejects.toThrow('WRONGTYPE');
  expect(await units({ period: '2024' })).toEqual({ A: 2, B: 2 });
});

test('single reads, storefronts and made-up categories leave no key, and all that is cached expires', async () => {
  const fleet = await shop();
  const { apply, units, keys, client, redis, prefix } = fleet;
  await apply([purchase('o1', { A: 1 }), entry('A', { categories: ['home'] })]);
  const before = await keys();
  expect(await units({ period: '2024-07' })).toEqual({ A: 1 });
  for (let n = 0; n < 4; n++) {
    expect(await units({ category: 'made-up', period: '2024' })).toEqual({});
    await client.top('s', { period: '2024-W27' }, { storefront: true });
  }
  expect(await keys()).toEqual(before);

  await readUntilCached(fleet, { period: '2024' });
  for (const key of (await keys()).filter((name) => !before.includes(name))) {
    expect(await redis.ttl(prefix + key), key).toSatisfy((seconds) => seconds >= 0 && seconds <= 90);
  }
});

test('a cached ranking takes room for its rows, although they have no revenue', async () => {
  const { apply, client, redis, store } = await shop();
  await apply(
    times(2, (day) => purchase(`o${day}`, Object.fromEntries(times(300, (n) => [`p${n}`, 1])), on(day))),
  );
  // Each minute has its own count, so the read that takes room is repeated if one has just ended.
  const reserved = await until(async () => {
    await client.top('s', { period: '2024' });
    return redis.get(store.keyspace.internal('cached'));
  });
  expect(Number(reserved)).toBeGreaterThanOrEqual(300 * 240);
});

test('a Redis with room for three times its data takes orders after a thousand different reads, and is read when full', async () => {
  const server = await spawnRedis();
  onTestFinished(server.stop);
  const { apply, client, redis, units } = await shop('standalone', { REDIS_URL: server.url });
  const products = (order) =>
    Object.fromEntries(times(500, (n) => [`product-${(order % 6) * 500 + n}`, [1 + n, order]]));
  await apply([
    ...times(18, (order) => purchase(`o${order}`, products(order), on(order % 9))),
    ...times(3000, (n) => entry(`product-${n}`, { categories: [`c${n % 4}`] })),
  ]);
  const used = async () => Number(/used_memory:(\d+)/.exec(await redis.info('memory'))[1]);
  const room = 3 * (await used());
  await redis.config('SET', 'maxmemory', room);

  for (let n = 0; n < 1000; n++) {
    const period = `2024-07-0${1 + (n % 5)}..${on(6 + Math.floor(n / 5)).occurredAt.slice(0, 10)}`;
    const query = { period, limit: 200, ...(n % 10 === 0 && { category: 'c1' }) };
    for (let again = n % 7 ? 1 : 3; again > 0; again--) await client.top('s', query);
  }
  expect(await used()).toBeLessThan(0.75 * room);
  expect(await apply(purchase('late', { new: 10_000 }, on(8)))).toEqual([]);

  await redis.config('SET', 'maxmemory', 1);
  for (const group of ['product', 'parent'])
    expect(await units({ period: '2024', group, limit: 1 })).toEqual({ new: 10_000 });
});

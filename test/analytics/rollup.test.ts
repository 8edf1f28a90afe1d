import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Database } from '../../shared/analytics/database.js';
import { Follower } from '../../shared/analytics/follower.js';
import { folderOf, startRollup } from '../../shared/analytics/rollup.js';
import { sql } from '../../shared/analytics/sql.js';
import { Sums } from '../../shared/analytics/sums.js';
import { sellerKeys } from '../../shared/rankings/keys.js';
import { readMarketState } from '../../shared/rankings/market/ask.js';
import { marketKey } from '../../shared/rankings/market/changes.js';
import { closeOldDays } from '../../shared/rankings/sellers/retention.js';
import { lossKey } from '../../shared/runtime/redis/loss.js';
import { entry, purchase } from '../rankings/events.js';
import { shop } from '../rankings/shop.js';
import { TARGETS } from '../support/fleet.js';
import { settled } from '../support/market.js';
import { spawnWorker } from '../support/processes.js';
import { spawnRedis } from '../support/servers.js';
import { until } from '../support/until.js';

const times = (length, make) => Array.from({ length }, (_, n) => make(n));
const rows = ({ items }) =>
  items.map(({ sellerId, productId, units }) => `${sellerId}/${productId} ${units}`);

async function market(target = 'standalone', settings = {}) {
  const fleet = await shop(target, settings);
  let rollup = await startRollup(fleet.context);
  onTestFinished(() => rollup.stop());
  return {
    ...fleet,
    market: fleet.client.market,
    folder: folderOf(fleet.context),
    top: (query?, options?) => settled(() => fleet.client.market.top(query, options)),
    async whileStopped(work) {
      await rollup.stop();
      await work();
      rollup = await startRollup(fleet.context);
    },
  };
}

/** Calls `instead` in place of the next call to Redis that mentions `text`, with a function that makes that call. */
function intercept({ redis }, text, instead) {
  const call = redis.call.bind(redis);
  return new Promise((resolve) => {
    const spy = vi.spyOn(redis, 'call').mockImplementation((...args) => {
      if (!`${args}`.includes(text)) return call(...args);
      spy.mockRestore();
      const result = instead(() => call(...args));
      result.then(resolve, resolve);
      return result;
    });
  });
}

const fileIn = (folder) =>
  join(
    folder,
    readdirSync(folder).find((name) => name.endsWith('.duckdb')),
  );

describe.each(TARGETS)('on %s', (target) => {
  test('lagMs is above 0 while a sale is being stored, or its seller is dirty with no rollup running', async () => {
    const { market: calls, apply, top, store, whileStopped } = await market(target);
    await apply(purchase('o1', { A: 1 }));
    await top();
    const inHand = intercept(store, '"channel"', async (endTurn) => {
      const { lagMs } = await readMarketState(store);
      await endTurn();
      return lagMs > 0 ? 0 : Promise.reject('up to date');
    });
    await apply(purchase('o2', { A: 2 }));
    expect(await inHand).toBe(0);
    expect(rows(await top())).toEqual(['s/A 3']);

    await whileStopped(async () => {
      await apply(purchase('o3', { A: 4 }));
      const old = await calls.top();
      expect([rows(old), old.lagMs > 0]).toEqual([['s/A 3'], true]);
    });
    expect(rows(await top())).toEqual(['s/A 7']);
  });

  test('a reply that is cut loses no change and counts none twice', async () => {
    const { apply, top, store } = await market(target);
    await apply(purchase('o1', { A: 1 }));
    await top();
    const cut = intercept(store, '"behind"', (call) =>
      call().then(() => Promise.reject(new Error('Connection is closed.'))),
    );
    await apply(purchase('o2', { A: 2 }));
    await cut;
    expect(rows(await top())).toEqual(['s/A 3']);
  });

  test('a purge leaves nothing of its seller in Redis or in the bytes of the file', async () => {
    const { market: calls, apply, client, top, keys, store, folder } = await market(target);
    const secret = { sellerId: 'leaver', attributes: { country: 'secretland' } };
    await apply([
      purchase('o1', { secret: 2 }, secret),
      purchase('o1', { stays: 1 }),
      entry('secret', { sellerId: 'leaver', categories: ['secrets'] }),
    ]);
    for (const group of ['product', 'item', 'seller', 'category', 'attribute:country']) await top({ group });
    await calls.ranks([{ sellerId: 'leaver', productId: 'secret' }]);
    for (let n = 0; n < 3; n++) await client.top('leaver', { group: 'parent' });
    const bytes = () =>
      readdirSync(folder)
        .map((name) => readFileSync(join(folder, name), 'latin1'))
        .join();
    expect(bytes()).toMatch(/secret/);

    await client.purge('leaver');
    expect(rows(await top())).toEqual(['s/stays 1']);
    expect(
      JSON.stringify([await keys(), await store.redis.hvals(marketKey(store.keyspace, 'published'))]),
    ).not.toMatch(/leaver|secret/);
    await expect.poll(() => /leaver|secret/.test(bytes())).toBe(false);
    expect(bytes()).toMatch(/stays/);
    await apply(purchase('o2', { stays: 1 }));
    expect(rows(await top())).toEqual(['s/stays 2']);
  });
});

test('with its file it reads only what changed; one that is missing, cut short, old or foreign is loaded again', async () => {
  const { apply, top, whileStopped, folder, redis, store } = await market();
  const other = await market();
  await other.apply([purchase('o1', { A: 100 }), purchase('o1', { Z: 1 }, { sellerId: 'foreign' })]);
  await other.top();
  const [foreign, old] = ['foreign', 'old'].map((name) => join(folder, '..', name));
  await other.whileStopped(() => cpSync(fileIn(other.folder), foreign));
  await apply(purchase('first', { A: 1 }));
  await top();
  await whileStopped(() => cpSync(fileIn(folder), old));

  const faults = [
    () => rmSync(folder, { recursive: true }),
    () => truncateSync(fileIn(folder), 20_000),
    ...[old, foreign].map((file) => () => cpSync(file, fileIn(folder))),
  ];
  for (const [n, fault] of faults.entries()) {
    await apply(purchase(`before${n}`, { A: 1 }));
    await top();
    await whileStopped(() => Promise.all([fault(), apply(purchase(`during${n}`, { A: 1 }))]));
    expect(rows(await top())).toEqual([`s/A ${3 + 2 * n}`]);
  }
  await whileStopped(async () => {
    // A load would find no order.
    await redis.del(await redis.keys(`${sellerKeys(store.keyspace, 's').base}:orders:*`));
    await apply(purchase('last', { A: 1 }));
  });
  expect(rows(await top())).toEqual(['s/A 10']);
});

/** A follower of the test's own on the market's file, whose batches are stored only while `stores` says so. */
async function byHand({ context, folder }, work, stores = () => true) {
  const database = await Database.open(folder, '1GB');
  const follower = await Follower.open(context, database);
  const transaction = database.transaction.bind(database);
  database.transaction = (steps) => (stores() ? transaction(steps) : Promise.reject(new Error('killed')));
  await work(follower.sync(['s'], new AbortController().signal)).finally(() => database.close());
}

test('a kill in the middle of a backlog loses no order', async () => {
  const fleet = await market();
  const { apply, top, whileStopped } = fleet;
  await apply(purchase('first', { p0: 1 }));
  await top();
  await whileStopped(async () => {
    const lines = Object.fromEntries(times(2000, (n) => [`p${n}`, 1]));
    for (let n = 0; n < 14; n++) await apply(times(10, (order) => purchase(`o${n}-${order}`, lines)));
    let batches = 0;
    await byHand(
      fleet,
      (syncing) => expect(syncing).rejects.toThrow('killed'),
      () => ++batches === 1,
    );
  });
  expect(rows(await top({ limit: 2 }))).toEqual(['s/p0 141', 's/p999 140']);
});

test('a product that first sells during a load keeps its category', async () => {
  const fleet = await market();
  const { apply, top, whileStopped, store, folder } = fleet;
  const products = times(2000, (n) => `p${n}`);
  await whileStopped(async () => {
    rmSync(folder, { recursive: true, force: true });
    await apply(products.map((id) => entry(id, { categories: ['all'] })));
    intercept(store, '"cursor"', (call) =>
      apply(purchase('o1', Object.fromEntries(products.map((id) => [id, 1])))).then(call),
    );
    await byHand(fleet, (syncing) => syncing);
  });
  expect((await top({ category: 'all' })).total).toBe(2000);
});

test('a Redis that goes back to an older file takes the market back with it', async () => {
  const server = await spawnRedis();
  onTestFinished(server.stop);
  const { apply, top, redis, store } = await market('standalone', { REDIS_URL: server.url });
  await apply(purchase('o1', { A: 1 }));
  await top();
  await redis.save();
  await apply(purchase('lost', { B: 5 }));
  expect(rows(await top())).toEqual(['s/B 5', 's/A 1']);
  await server.kill();
  await server.restart();
  await until(() => store.use(() => redis.ping()).catch(() => false));
  // The list of changes is then as long as the one that was read, with another entry.
  await until(() => apply(purchase('o2', { C: 2 })).catch(() => false));
  expect(rows(await top())).toEqual(['s/C 2', 's/A 1']);

  await redis.flushall();
  expect(await top()).toMatchObject({ total: 0 });
});

test('a full disk gives an error that says so, and the right answer once there is room', async () => {
  const { env, apply, client, store } = await shop();
  await apply(purchase('o1', { A: 1 }));
  const rollup = await spawnWorker('rollup', env);
  onTestFinished(() => rollup.stop('SIGKILL'));
  await settled(() => client.market.top());
  const limitFiles = (size) => execFileSync('prlimit', ['--pid', `${rollup.child.pid}`, `--fsize=${size}:`]);
  limitFiles(1);
  await apply(purchase('o2', { A: 2 }));
  await expect
    .poll(async () => (await readMarketState(store)).fault)
    .toMatch(/cannot write its file.*ROLLUP_DIR/);
  await expect(client.top('s', { group: 'parent' })).rejects.toThrow('cannot write its file');
  const old = await client.market.top();
  expect([rows(old), old.lagMs > 0]).toEqual([['s/A 1'], true]);
  limitFiles('unlimited');
  expect(rows(await settled(() => client.market.top()))).toEqual(['s/A 3']);
});

test('a question that takes too long is refused, and holds up no other', async () => {
  const { apply, top, market: calls } = await market('standalone', { QUESTION_TIMEOUT: '3s' });
  await apply(purchase('o1', { A: 1 }));
  await top();
  const building = vi
    .spyOn(Sums.prototype, 'build')
    .mockImplementationOnce((_, transaction) =>
      transaction((run) => run(sql`SELECT max(hash(range)) FROM range(1000000000000)`)),
    );
  let refusal: Error;
  const slow = calls.top({ period: '2024' }).catch((error) => (refusal = error));
  await until(() => building.mock.calls.length > 0);
  expect([rows(await calls.top({ limit: 7 })), refusal]).toEqual([['s/A 1'], undefined]);
  expect(await slow).toMatchObject({
    name: 'UnavailableError',
    message: expect.stringContaining('more than 3 s (QUESTION_TIMEOUT)'),
  });
  expect(rows(await top({ period: '2024' }))).toEqual(['s/A 1']);
});

test('a question that needs too much memory is refused', async () => {
  const { apply, top, market: calls } = await market('standalone', { ROLLUP_MEMORY: '100MB' });
  await apply(purchase('o1', { A: 1 }));
  await top();
  vi.spyOn(Sums.prototype, 'build').mockImplementationOnce((_, transaction) =>
    transaction((run) => run(sql`SELECT len(list(range)) FROM range(100000000)`)),
  );
  await expect(calls.top({ period: '2024' })).rejects.toThrow('more than 100MB of memory');
  expect(rows(await top({ period: '2024' }))).toEqual(['s/A 1']);
});

test.for([
  { name: 'listing', damage: ['SET', 'text'], reason: 'WRONGTYPE' },
  { name: 'rest', damage: ['HSET', 'closed:units:B', 'many'], reason: '"closed:units:B" of :rest' },
])(
  'a seller with a damaged :$name is left out, which every answer says until it is repaired',
  async ({ name, damage: [command, ...words], reason }) => {
    const { apply, top, redis, store, client, logs, whileStopped, folder } = await market();
    await apply([purchase('o1', { A: 1 }), purchase('o1', { B: 2 }, { sellerId: 'bad' })]);
    const key = `${sellerKeys(store.keyspace, 'bad').base}:${name}`;
    await whileStopped(() =>
      Promise.all([redis.call(command, key, ...words), rmSync(folder, { recursive: true, force: true })]),
    );
    const without = await top();
    expect([rows(without), without.incomplete]).toEqual([['s/A 1'], 'damaged']);
    expect((await readMarketState(store)).damaged).toEqual({
      count: 1,
      examples: [{ sellerId: 'bad', reason: expect.stringContaining(reason) }],
    });
    expect(logs).toContainEqual(expect.objectContaining({ sellerId: 'bad', level: 50 }));
    await expect(client.top('bad', { group: 'parent' })).rejects.toThrow('damaged');

    await redis.del(key);
    await client.setSeller('bad', { name: 'Repaired' });
    expect(await top()).toMatchObject({
      complete: true,
      items: [{ sellerName: 'Repaired' }, { sellerId: 's' }],
    });
  },
);

test('a sum past 9e15 is refused, and given again once it fits', async () => {
  const { apply, top, client } = await market();
  const large = {
    ...purchase('', {}),
    lines: Array(2000).fill({ productId: 'A', quantity: 1, amount: 1e12 - 1 }),
  };
  const orders = (sellerId) => ['o1', 'o2', 'o3'].map((orderId) => ({ ...large, orderId, sellerId }));
  expect(await apply(orders('a'))).toEqual([]);
  expect((await top({ group: 'item' })).items[0].revenue).toBe(6000 * (1e12 - 1));
  await apply(orders('b'));
  await expect(top({ group: 'item' })).rejects.toThrow('A total passes 9e15');
  expect((await top()).total).toBe(2);
  await client.purge('b');
  await top();
  expect((await top({ group: 'item' })).items[0].revenue).toBe(6000 * (1e12 - 1));
});

test('the list of changes is trimmed as it is read, and expires when no rollup reads it', async () => {
  const { apply, top, redis, store, client, whileStopped } = await market();
  const key = `${sellerKeys(store.keyspace, 's').base}:changes`;
  await apply(purchase('o1', { A: 1 }));
  await top();
  await apply(purchase('o2', { A: 1 }));
  for (let n = 0; n < 2; n++) await client.products('s');
  expect([await redis.llen(key), await redis.ttl(key)]).toEqual([1, -1]);
  await whileStopped(async () => {
    await apply(purchase('o3', { A: 1 }));
    expect(await redis.ttl(key)).toBeGreaterThan(0);
    await redis.del(key);
    await apply(purchase('o4', { A: 1 }));
    expect(await redis.exists(key)).toBe(0);
  });
  expect(rows(await top())).toEqual(['s/A 4']);
});

test('each currency is a market, and a seller moves with its history', async () => {
  const { apply, client, market: calls, top } = await market();
  await client.setSeller('s', { currency: 'EUR' });
  await client.setSeller('unsold', { name: 'No sale, no currency' });
  await apply(purchase('o1', { A: 1 }));
  expect(await top()).toMatchObject({ currency: 'EUR', total: 1 });

  await apply(['o1', 'o2'].map((id) => purchase(id, { B: 1 }, { sellerId: 't' })));
  expect(await settled(() => calls.currencies())).toMatchObject({
    items: ['EUR', 'XXX'],
    markets: [
      { currency: 'XXX', orders: 2, sellers: 1 },
      { currency: 'EUR', orders: 1, sellers: 1 },
    ],
  });
  await expect(top()).rejects.toMatchObject({ issues: [{ field: 'currency', choices: ['EUR', 'XXX'] }] });
  expect(rows(await top({ currency: 'xxx' }))).toEqual(['t/B 2']);
  expect(await top({ currency: 'JPY' })).toMatchObject({ currency: 'JPY', total: 0 });
  await client.setSeller('t', { currency: 'EUR' });
  await settled(() => calls.currencies());
  expect(rows(await top())).toEqual(['t/B 2', 's/A 1']);
});

test("a storefront learns nothing of private sellers, not even an item's name or a currency", async () => {
  const { apply, client, top } = await market();
  await client.setSeller('s', { public: true });
  await client.setSeller('abroad', { currency: 'JPY' });
  await apply(['s', 'private', 'abroad'].map((sellerId) => purchase('o1', { A: 1 }, { sellerId })));
  await apply(entry('A', { sellerId: 'private', name: 'Hidden' }));
  expect((await top({ group: 'item', currency: 'XXX' })).items).toMatchObject([{ name: 'Hidden', units: 2 }]);
  expect((await top({ group: 'item' }, { storefront: true })).items).toMatchObject([
    { name: null, units: 1 },
  ]);
});

test('a ranking is 11,000 rows deep, counts all its rows, and publishes only the page asked for', async () => {
  const { apply, market: calls, top, redis, store } = await market();
  const products = (order) =>
    Object.fromEntries(times(1000, (n) => [`p${1000 * order + n}`, 12_000 - 1000 * order - n]));
  await apply(times(12, (order) => purchase(`o${order}`, products(order))));
  expect(await top({ offset: 10_000, limit: 2 })).toMatchObject({
    total: 12_000,
    items: [{ rank: 10_001, productId: 'p10000' }, { rank: 10_002 }],
  });
  const asked = ['p10999', 'p11000', 'none'].map((productId) => ({ sellerId: 's', productId }));
  expect((await calls.ranks(asked)).items.map(({ rank }) => rank)).toEqual([11_000, null, null]);
  expect((await redis.hvals(marketKey(store.keyspace, 'published'))).join('').length).toBeLessThan(1000);
  await expect(calls.top({ offset: 10_001 })).rejects.toThrow('offset');
});

test('answers say when a seller is being filled, lacks orders or has a closed day, or Redis has lost data', async () => {
  const { apply, market: calls, top, redis, store, client } = await market();
  const { meta } = sellerKeys(store.keyspace, 's');
  const day = Date.UTC(2024, 6, 1) / 86_400_000;
  await apply(purchase('o1', { A: 1 }));
  async function reasons(query, fields = { name: 'S' }) {
    await redis.hset(meta, fields);
    await client.setSeller('s', { name: 'S' });
    const answers = [
      top(query),
      top({ ...query, group: 'seller' }),
      settled(() => calls.summary(query)),
      top({ ...query, by: 'orders' }),
    ];
    const own = [
      client.top('s', query),
      client.summary('s', query),
      client.top('s', { ...query, group: 'parent' }),
    ];
    return (await Promise.all([...answers, ...own])).map(({ incomplete }) => incomplete ?? '-').join(' ');
  }
  expect(await reasons({}, { gaps: JSON.stringify({ sealed: [day] }) })).toBe('- - - orders - - -');
  expect(await reasons({}, { gaps: JSON.stringify({ sealed: [day], uncounted: [day] }) })).toBe(
    '- orders orders orders - orders -',
  );
  expect(await reasons({ period: '2024-08' })).toBe('- - - - - - -');
  expect(await reasons({}, { filling: 1 })).toBe(Array(7).fill('filling').join(' '));
  await redis.hdel(meta, 'filling', 'gaps');

  await closeOldDays(store, Date.now() - Date.UTC(2024, 6, 15));
  expect(await reasons({ period: '2024-07' })).toBe(Array(7).fill('retention').join(' '));
  expect(await reasons({ period: '2024-08', compare: true })).toBe(Array(7).fill('retention').join(' '));
  expect(await reasons({ period: '2024-08' })).toBe('- - - - - - -');
  expect(await reasons({})).toBe('- - - retention - - -');
  expect([rows(await top()), (await top({ period: '2024' })).total]).toEqual([['s/A 1'], 0]);

  await redis.set(lossKey(store), Date.now());
  await expect.poll(() => reasons({})).toBe(Array(7).fill('loss').join(' '));
});

test("today is the fleet's, and a sale's day its seller's", async () => {
  const { apply, client, top } = await market('standalone', { TIME_ZONE: 'Pacific/Kiritimati' });
  // 25 hours behind, so never on the same day.
  await client.setTimeZone('behind', 'Pacific/Pago_Pago');
  const occurredAt = new Date().toISOString();
  await apply(['s', 'behind'].map((sellerId) => purchase('o1', { A: 1 }, { sellerId, occurredAt })));
  const { from } = await top({ period: 'today' });
  expect(from).toBe((await client.top('s', { period: 'today' })).from);
  expect(rows(await top({ period: from }))).toEqual(['s/A 1']);
  for (const period of ['7d', '1h']) expect(rows(await top({ period }))).toEqual(['s/A 1', 'behind/A 1']);
  expect(await client.top('behind', { period: 'today', group: 'parent' })).toMatchObject({
    timeZone: 'Pacific/Pago_Pago',
    total: 1,
  });
});

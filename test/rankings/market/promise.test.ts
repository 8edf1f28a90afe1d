import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { sellerKeys } from '../../../shared/rankings/keys.js';
import { readMarketState } from '../../../shared/rankings/market/ask.js';
import { marketKey } from '../../../shared/rankings/market/changes.js';
import { TARGETS } from '../../support/fleet.js';
import { spawnRedis } from '../../support/servers.js';
import { until } from '../../support/until.js';
import { entry, purchase } from '../events.js';
import { marketByHand, rows } from './by-hand.js';

/** Calls `instead` in place of the next call to Redis that mentions `text`, with a function that makes that call. */
function intercept({ redis }, text, instead) {
  const call = redis.call.bind(redis);
  const spy = vi.spyOn(redis, 'call').mockImplementation((...args) => {
    if (!`${args}`.includes(text)) return call(...args);
    spy.mockRestore();
    return instead(() => call(...args));
  });
}
const PUBLISHING = '"asOf"';

describe.each(TARGETS)('on %s', (target) => {
  test('lagMs is above 0 while a sale is marked, in hand, or lost with a rollup that died', async () => {
    const { market, apply, top, turn, newRollup, store } = await marketByHand(target);
    await apply(purchase('o1', { A: 1 }));
    expect(await top()).toMatchObject({ lagMs: 0, items: [{ units: 1 }] });

    await apply(purchase('o2', { A: 2 }));
    expect((await market.top()).lagMs).toBeGreaterThan(0);
    intercept(store, PUBLISHING, () => Promise.reject(new Error('killed')));
    await expect(turn()).rejects.toThrow('killed');
    expect(await store.redis.exists(marketKey(store.keyspace, 'marked'))).toBe(0);
    const old = await market.top();
    expect([rows(old), old.lagMs > 0]).toEqual([['s/A 1'], true]);

    await newRollup()();
    expect(await market.top()).toMatchObject({ lagMs: 0, items: [{ units: 3 }] });
  });

  test('a leader that was replaced publishes nothing, and is right if it leads again', async () => {
    const { market, apply, top, turn, newRollup, store } = await marketByHand(target);
    await apply(purchase('o1', { A: 1 }));
    await top();
    await apply(purchase('o2', { A: 2 }));
    intercept(store, PUBLISHING, async (publish) => {
      await apply(purchase('o3', { A: 4 }));
      await newRollup()();
      return publish();
    });
    await turn();
    expect(await market.top()).toMatchObject({ lagMs: 0, items: [{ units: 7 }] });
    await apply(purchase('o4', { A: 8 }));
    expect(await top()).toMatchObject({ lagMs: 0, items: [{ units: 15 }] });
  });

  test('a purge leaves nothing of its seller in the market', async () => {
    const { market, apply, client, served, top, turn, keys, store } = await marketByHand(target);
    await apply([purchase('o1', { secret: 2 }, { sellerId: 'leaver' }), purchase('o1', { A: 1 })]);
    await apply(entry('secret', { sellerId: 'leaver', categories: ['secrets'] }));
    for (const group of ['product', 'item', 'seller', 'category']) await top({ group });
    await served(() => market.categories());
    await served(() => market.ranks([{ sellerId: 'leaver', productId: 'secret' }]));
    await client.purge('leaver');
    await turn();
    const [answers, asked] = ['answers', 'asked:operator'].map((name) => marketKey(store.keyspace, name));
    const stored = [await keys(), await store.redis.hgetall(answers), await store.redis.zrange(asked, 0, -1)];
    expect(JSON.stringify(stored)).not.toMatch(/leaver|secret/);
    expect(rows(await market.top())).toEqual(['s/A 1']);
  });
});

test('a Redis that goes back to an older file takes the market back with it', async () => {
  const server = await spawnRedis();
  onTestFinished(server.stop);
  const { apply, top, redis, store } = await marketByHand('standalone', { REDIS_URL: server.url });
  await apply(purchase('o1', { A: 1 }));
  await top();
  await redis.save();
  await apply(purchase('lost', { B: 5 }));
  expect(rows(await top())).toEqual(['s/B 5', 's/A 1']);
  await server.kill();
  await server.restart();
  await until(() => store.use(() => redis.ping()).catch(() => false));
  // The log is then as long as the one that was read, with another entry.
  await until(() => apply(purchase('o2', { C: 2 })).catch(() => false));
  expect(rows(await top())).toEqual(['s/C 2', 's/A 1']);

  await redis.flushall();
  expect(await top()).toMatchObject({ total: 0, lagMs: 0 });
});

test('a damaged seller is left out, which every answer says until it is mended', async () => {
  const { apply, top, redis, store, client, logs } = await marketByHand();
  await apply([purchase('o1', { A: 1 }), purchase('o1', { B: 2 }, { sellerId: 'bad' })]);
  const key = `${sellerKeys(store.keyspace, 'bad').base}:listing`;
  await redis.set(key, 'text');
  const without = await top();
  expect([rows(without), without.incomplete]).toEqual([['s/A 1'], 'damaged']);
  expect((await readMarketState(store)).damaged).toEqual({
    count: 1,
    examples: [{ sellerId: 'bad', reason: expect.stringContaining('WRONGTYPE') }],
  });
  expect(logs).toContainEqual(expect.objectContaining({ sellerId: 'bad', level: 50 }));

  await redis.del(key);
  await client.setSeller('bad', { name: 'Mended' });
  expect(await top()).toMatchObject({ complete: true, items: [{ sellerName: 'Mended' }, { sellerId: 's' }] });
});

test('a sum past 9e15 is refused, and given again once it fits', async () => {
  const { apply, top, client } = await marketByHand();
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
  expect((await top({ group: 'item' })).items[0].revenue).toBe(6000 * (1e12 - 1));
});

test('the log is trimmed as it is read, and given up when no rollup reads it', async () => {
  const { apply, turn, top, redis, store, keys } = await marketByHand();
  const { base, meta } = sellerKeys(store.keyspace, 's');
  await apply(purchase('o1', { A: 1 }));
  expect((await keys()).filter((key) => /market|:log/.test(key))).toEqual([]);
  await turn();
  await apply(purchase('o2', { A: 1 }));
  expect(await redis.llen(`${base}:log`)).toBe(1);
  await turn();
  expect(await redis.llen(`${base}:log`)).toBe(0);

  await apply(purchase('o3', { A: 1 }));
  await redis.hincrby(meta, 'watched', -601);
  await apply(purchase('o4', { A: 1 }));
  expect(await redis.llen(`${base}:log`)).toBe(0);
  expect(rows(await top())).toEqual(['s/A 4']);
});

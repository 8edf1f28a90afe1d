import { expect, onTestFinished, test } from 'vitest';
import { script } from '../../shared/runtime/redis/lua.js';
import { TARGETS, testFleet } from '../support/fleet.js';
import { spawnRedis } from '../support/servers.js';

const [plain, flagged, nested] = ['plain', 'flagged', 'nested'].map((name) => script(import.meta.url, name));

test("past maxmemory, a producer runs only flagged scripts, and a worker's store runs all", async () => {
  const server = await spawnRedis(['--maxmemory', '1']);
  onTestFinished(() => server.stop());
  const { store, redis } = await testFleet('standalone', { REDIS_URL: server.url });
  await expect(plain(store, ['n'], [])).rejects.toThrow(/^OOM/);
  await expect(redis.set('s', '1')).rejects.toThrow(/^OOM/);
  await expect(store.queue('refused').add('job', {})).rejects.toThrow(/^OOM/);
  expect(await flagged(store, ['n'], [])).toBe(1);
  expect(await store.forceWrite('HSET', 'h', 'field', 1)).toBe(1);

  store.ignoreMaxmemory();
  expect(await plain(store, ['n'], [])).toBe(2);
  expect(await flagged(store, ['n'], [])).toBe(3);
  expect(await redis.set('s', '1')).toBe('OK');
});

test.each(TARGETS)('on %s, flags keep line numbers, and a key needs no hash tag', async (target) => {
  const { store, prefix } = await testFleet(target);
  store.ignoreMaxmemory();
  for (const [index, run] of [plain, flagged].entries()) {
    await expect(run(store, [`${prefix}{n}`], ['fail'])).rejects.toThrow(/user_script:2\b/);
    expect(await run(store, [`${prefix}n`], [])).toBe(index + 1);
  }
});

test('includes are found from the including file, and each is pasted once', async () => {
  expect(await nested((await testFleet()).store, [], [])).toBe(11);
});

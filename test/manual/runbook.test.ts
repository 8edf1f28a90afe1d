import { expect, inject, onTestFinished, test } from 'vitest';
import { sellerKeys } from '../../shared/rankings/keys.js';
import { scratchFolder } from '../ops/run.js';
import { purchase } from '../rankings/events.js';
import { shop } from '../rankings/shop.js';
import { testFleet } from '../support/fleet.js';
import { blocksOf, terminal } from '../support/manual.js';
import { spawnRedis } from '../support/servers.js';

const IMPORT = 'npx ordertally import examples/orders.csv $COLUMNS_123 --wait';

test("the runbook's commands do what it says, from top to bottom", async () => {
  const [flags, ...blocks] = blocksOf('runbook.md', 'sh');
  const server = await spawnRedis(['--appendonly', 'yes']);
  onTestFinished(() => server.stop());
  const fleet = await shop('standalone', { REDIS_URL: server.url });
  const { client, redis } = fleet;
  const run = terminal({ ...fleet.env, CLUSTER_URL: inject('cluster') }, scratchFolder());
  const next = () => run(blocks.shift());
  const figures = async (from = client) => [await from.top('123'), await from.summary('123')];

  await run(`${flags}${IMPORT} --cancel-where Status=cancelled`);
  const right = await figures();
  expect(await next()).toMatch(/6 orders: no differences.*order 1004 .*6 × TEA-GREEN for 39.00/s);
  await redis.zincrby(sellerKeys(fleet.store.keyspace, '123').leaderboard, 5, 'POST');
  expect(await next()).toContain('1 difference; 1 repaired');

  await fleet.apply(purchase('1002', { 'TEA-BLACK': 300 }, { sellerId: '123' }));
  await next();
  expect(await figures()).toEqual(right);
  await run(`${IMPORT} --revision 1 --cancel-where Status=paid`);
  expect(await figures()).not.toEqual(right);
  expect(await next()).toContain('Removed the cancel of 5 orders');
  expect(await figures()).toEqual(right);
  expect(await next()).toContain('moved 2 orders');
  await client.rezone('123', 'UTC');

  await next();
  await redis.flushall();
  await fleet.apply(purchase('since', { POST: [7, 70] }, { sellerId: '123' }));
  expect(await next()).toContain('7 orders: no differences');
  expect((await client.summary('123')).units).toBe(right[1].units + 7);

  expect(await next()).toContain('7 orders: no differences');
  expect(await figures((await testFleet('cluster', { KEY_PREFIX: fleet.prefix })).client)).toEqual(
    await figures(),
  );
  expect(blocks).toEqual([]);
});

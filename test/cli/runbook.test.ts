import { execFile } from 'node:child_process';
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, inject, onTestFinished, test } from 'vitest';
import { sellerKeys } from '../../shared/rankings/keys.js';
import { purchase } from '../rankings/events.js';
import { shop } from '../rankings/shop.js';
import { testFleet } from '../support/fleet.js';
import { MAIN } from '../support/processes.js';
import { spawnRedis, tempFolder } from '../support/servers.js';

const runbook = readFileSync(new URL('../../docs/runbook.md', import.meta.url), 'utf8');
const IMPORT = 'npx ordertally import examples/orders.csv $COLUMNS_123 --wait';

test("the runbook's commands do what it says, from top to bottom", async () => {
  const [flags, ...blocks] = [...runbook.matchAll(/```sh\n(.*?)```/gs)].map(([, text]) => text);
  const [server, cwd] = [await spawnRedis(['--appendonly', 'yes']), tempFolder()];
  onTestFinished(() => server.stop().then(() => rmSync(cwd, { recursive: true })));
  cpSync(new URL('../../examples', import.meta.url), join(cwd, 'examples'), { recursive: true });
  const fleet = await shop('standalone', { REDIS_URL: server.url });
  const { client, redis } = fleet;
  const env = { PATH: process.env.PATH, ...fleet.env, CLUSTER_URL: inject('cluster') };

  async function run(commands) {
    const script = flags + commands.replaceAll('npx ordertally', `"${process.execPath}" "${MAIN}"`);
    const { stdout } = await promisify(execFile)('sh', ['-ec', script], { cwd, env });
    return stdout;
  }
  const next = () => run(blocks.shift());
  const figures = async (from = client) => [await from.top('123'), await from.summary('123')];

  await run(`${IMPORT} --cancel-where Status=cancelled`);
  const right = await figures();
  expect(await next()).toMatch(/6 orders: no differences.*order 1004 .*6 × TEA-GREEN for 39.00/s);
  await redis.zincrby(sellerKeys(fleet.store.keyspace, '123').board, 5, 'POST');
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
}, 240_000);

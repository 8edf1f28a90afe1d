import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../cli/local/redis-server.js';
import { purchaseJobs } from '../../shared/rankings/jobs.js';
import { ROOT, scratchFolder } from '../ops/run.js';
import { purchase } from '../rankings/events.js';
import { shop } from '../rankings/shop.js';
import { testFleet } from '../support/fleet.js';
import { blocksOf, terminal } from '../support/manual.js';
import { startPostgres } from '../support/postgres.js';
import { MAIN, spawnCli, spawnNode } from '../support/processes.js';
import { spawnRedis } from '../support/servers.js';

function own(resource) {
  onTestFinished(() => resource.stop());
  return resource;
}

test("the README's commands, and the manual's other examples, give the example shop's best sellers", async () => {
  const { env, apply, client } = await shop();
  const run = terminal(env);
  const units = async () => (await client.top('123')).items.map((item) => [item.productId, item.units]);

  expect(await run(blocksOf('../README.md', 'sh')[1])).toMatch(
    /Green tea, 100 g +9 .*Black tea, 100 g +5 .*Blue mug +2 .*Iron teapot +1 /s,
  );
  const imported = await units();
  await run(blocksOf('import.md', 'sh')[0]);
  expect(await units()).toEqual(imported);

  const [sale, returns, details] = blocksOf('events.md', 'json');
  const events = [sale, ...returns.trim().split('\n'), details].map((text) => JSON.parse(text));
  expect(await apply(events)).toEqual([]);
  expect(await units()).toContainEqual(['green-tea', 1]);
  expect((await client.categories('123')).items).toEqual(['drinks']);
});

test("the outbox's relay sends what is valid, and each kind of bad event is put right as the guide says", async () => {
  const { env, client, store, work } = await testFleet();
  const db = own(await startPostgres());
  work(purchaseJobs);
  await db.sql(blocksOf('sending.md', 'sql')[0]);
  const order = (quantity) => JSON.stringify(purchase('1002', { mug: quantity }, { sellerId: '123' }));
  await db.sql(`INSERT INTO outbox (event) VALUES ('${order(-1)}')`);
  const args = ['--input-type=module', '--eval', blocksOf('sending.md', 'js')[0]];
  own(spawnNode(args, { ...env, DATABASE_URL: db.url }, { cwd: ROOT }));

  const sold = async () => (await client.top('123')).items.map(({ productId, units }) => [productId, units]);
  const left = () => db.sql('SELECT error FROM outbox');
  await expect.poll(sold).toEqual([['green-tea', 2]]);
  await expect.poll(left).toEqual([{ error: expect.stringContaining('lines[0].quantity: must be') }]);
  await db.sql(`UPDATE outbox SET event = '${order(1)}', error = NULL`);
  await expect.poll(sold).toEqual([
    ['green-tea', 2],
    ['mug', 1],
  ]);
  await expect.poll(left).toEqual([]);

  const inDollars = purchase('1003', { pot: 1 }, { sellerId: '123', currency: 'USD' });
  await db.sql(`INSERT INTO outbox (event) VALUES ('${JSON.stringify(inDollars)}')`);
  const failed = () => store.queue('purchase').getFailedCount();
  await expect.poll(failed).toBe(1);
  expect(await terminal(env)(blocksOf('sending.md', 'sh')[0])).toMatch(/currency: .*USD/);
  expect(await failed()).toBe(0);
});

test('the steps to production give a closed, healthy fleet and a backup', async () => {
  const settings = blocksOf('production.md', 'conf')[0].trim().replace(/^/gm, '--').split(/\s/);
  const redis = own(await spawnRedis(settings));
  const cwd = scratchFolder();
  symlinkSync(MAIN, join(cwd, 'ordertally'));
  const env = {
    PATH: `${cwd}:${process.env.PATH}`,
    ORDERTALLY_HOME: cwd,
    REDIS_URL: redis.url,
    PORT: `${await freePort()}`,
  };
  const shell = async (script) =>
    (await promisify(execFile)('bash', ['-eo', 'pipefail', '-c', script], { cwd, env })).stdout;
  const [setUp, ...rest] = blocksOf('production.md', 'sh');

  expect(await shell(setUp)).not.toMatch(/^(warning|problem)/m);
  for (const [, name, value] of readFileSync(join(cwd, 'ordertally.env'), 'utf8').matchAll(/^(\w+)=(.*)/gm))
    env[name] = value;
  await own(spawnCli(['up', '--single'], env)).printed(/The fleet is up/);
  expect((await fetch(`http://127.0.0.1:${env.PORT}/metrics`)).status).toBe(401);
  const output = await shell(rest.join(''));
  expect(output).toMatch(/"applied":1.*tea +2.*ordertally_redis_memory_used_bytes [1-9]/s);
  expect(output).not.toContain('Not running');
  expect(readdirSync(cwd)).toContainEqual(expect.stringMatching(/\.ndjson\.gz$/));
});

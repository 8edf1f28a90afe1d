import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { purchaseJobs } from '../../shared/rankings/jobs.js';
import { testFleet } from '../support/fleet.js';
import { spawnRedis } from '../support/servers.js';
import { ROOT, run, scratchFolder } from './run.js';

const FOLDER = join(ROOT, 'packages/client');
const WRONG_EVENT = `
// @ts-expect-error a purchase has lines
() => client.send({ type: 'purchase', sellerId: 1, orderId: 1 });`;

test('@ordertally/client installs at most 30 packages, and sends and reads', async () => {
  const app = scratchFolder();
  const inApp = (program, args, env = {}) =>
    run(program, args, { cwd: app, env: { ...process.env, ...env } });
  const file = (
    await run('npm', ['pack', '--silent', '--ignore-scripts', '--pack-destination', app], { cwd: FOLDER })
  ).trim();
  writeFileSync(join(app, 'package.json'), '{"type":"module"}');
  await inApp('npm', ['install', '--prefer-offline', '--engine-strict', `./${file}`]);
  const installed = (await inApp('npm', ['ls', '--all', '--parseable'])).trim().split('\n').slice(1);
  expect(installed.length, installed.join('\n')).toBeLessThanOrEqual(30);

  const exportsOf = (name) => `console.log(Object.keys(await import('${name}')))`;
  expect(await inApp('node', ['--input-type=module', '--eval', exportsOf('@ordertally/client')])).toBe(
    await run('node', ['--input-type=module', '--eval', exportsOf('ordertally')]),
  );

  // Its own example, as a strict program, which also finds any declaration that the package lacks.
  const [, example] = /```ts\n(.*?)```/s.exec(readFileSync(join(FOLDER, 'README.md'), 'utf8'));
  writeFileSync(join(app, 'example.ts'), example + WRONG_EVENT);
  await inApp(join(ROOT, 'node_modules/.bin/tsc'), [
    ...'--strict --module nodenext --target es2022 --types node example.ts --typeRoots'.split(' '),
    join(ROOT, 'node_modules/@types'),
  ]);

  const server = await spawnRedis();
  onTestFinished(() => server.stop());
  const fleet = await testFleet('standalone', { REDIS_URL: server.url, KEY_PREFIX: '' });
  fleet.work(purchaseJobs);
  expect(await inApp('node', ['example.js'], fleet.env)).toMatch(/'green-tea'.*units: 2,\s+revenue: 598/s);
});

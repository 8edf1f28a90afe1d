import { execFile, spawn } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../cli/local/redis-server.js';
import { privateHome } from '../support/home.js';
import { until } from '../support/until.js';
import { ROOT, scratchFolder } from './run.js';

const run = async (cwd, env, command, ...args) =>
  (await promisify(execFile)(command, args, { cwd, env })).stdout;
const example = (page, language) =>
  new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 's').exec(readFileSync(page, 'utf8'))[1];

const NPM_SETTINGS = {
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
};

/** A hash of each of a package's own files, by its path. */
function filesIn(folder) {
  const paths = readdirSync(folder, { recursive: true }).filter(
    (path) => !path.startsWith('node_modules') && statSync(join(folder, path)).isFile(),
  );
  return Object.fromEntries(paths.map((path) => [path, hash('sha1', readFileSync(join(folder, path)))]));
}

const LIST_LOADED = `
  import { register } from 'node:module';
  const hook = 'export const load = (url, c, next) => (process.getBuiltinModule("fs").writeSync(1, url + " "), next(url, c))';
  register('data:text/javascript,' + hook);
  await import('ordertally');`;

/** Both forms are made from the last commit, as building in this folder would disturb the other tests. */
test('installed in an empty folder from a git URL, which gives the files that `npm pack` does', {
  timeout: 600_000,
}, async () => {
  const folder = scratchFolder();
  const [app, clone] = [join(folder, 'app'), join(folder, 'clone')];
  const env = {
    ...process.env,
    ...privateHome(),
    ...NPM_SETTINGS,
    REDIS_URL: '',
    PORT: `${await freePort()}`,
  };
  const inApp = (...args) => run(app, env, ...args);
  mkdirSync(app);
  writeFileSync(join(app, 'package.json'), '{"type":"module"}');
  await inApp('npm', 'install', '--engine-strict', `git+file://${ROOT}`);

  await run(folder, env, 'git', 'clone', '--quiet', ROOT, clone);
  const packed = (await run(clone, env, 'npm', 'pack', '--silent', '--pack-destination', folder)).trim();
  await run(folder, env, 'tar', '-xf', packed);
  // In a checkout, the first `npx` runs `prepare`. That must leave alone the files that a fleet may be running from.
  const builtAt = () => statSync(join(clone, 'dist/cli/main.js')).mtimeMs;
  const before = builtAt();
  await run(clone, env, 'npx', '--cache', join(folder, 'cache'), 'ordertally', '--version');
  expect(builtAt()).toBe(before);
  expect(filesIn(join(folder, 'package'))).toEqual(filesIn(join(app, 'node_modules/ordertally')));

  // In a group of its own, so that it can be stopped as Ctrl-C would: npx passes no signal on.
  const up = spawn('npx', ['ordertally', 'up'], { cwd: app, env, detached: true });
  const closed = once(up, 'close');
  onTestFinished(() => process.kill(-up.pid, 'SIGINT') && closed);
  let output = '';
  for (const stream of [up.stdout, up.stderr]) stream.on('data', (text) => (output += text));
  await until(() => output.includes('The fleet is up'), 90_000);

  writeFileSync(join(app, 'orders.csv'), 'id,sku,qty,when\n1,mug,3,2024-07-01\n');
  await inApp(
    'npx',
    ...'ordertally import orders.csv --seller-id 9 --order id --product sku --quantity qty --time when --wait'.split(
      ' ',
    ),
  );
  expect(await inApp('npx', 'ordertally', 'top', '9', '--csv')).toContain('1,mug,,3,0');
  const page = await (await fetch(`http://127.0.0.1:${env.PORT}/sellers/9`)).text();
  expect(
    (
      await fetch(
        new URL(/<script[^>]* src="([^"]+)"/.exec(page)[1], `http://127.0.0.1:${env.PORT}/sellers/9`),
      )
    ).status,
  ).toBe(200);

  // The docs' own examples, the client's as a strict program.
  const wrong =
    "// @ts-expect-error a purchase has lines\n() => client.send({ type: 'purchase', sellerId: 1, orderId: 1 });";
  writeFileSync(join(app, 'client.ts'), `${example('docs/client.md', 'ts')}${wrong}`);
  writeFileSync(join(app, 'stock.js'), example('docs/events.md', 'js'));
  await inApp(
    join(ROOT, 'node_modules/.bin/tsc'),
    ...'--strict --module nodenext --target es2022 --types node client.ts --typeRoots'.split(' '),
    join(ROOT, 'node_modules/@types'),
  );
  env.REDIS_URL = /redis:\/\/[\d.:]+/.exec(output)[0];
  await inApp('node', 'stock.js');
  expect(await inApp('node', 'client.js')).toContain("productId: 'green-tea'");
  await expect.poll(() => inApp('npx', 'ordertally', 'top', '123', '--csv')).toContain('Green tea,4,1196');

  const loaded = await inApp('node', '--input-type=module', '--eval', LIST_LOADED);
  expect(loaded).toContain('/dist/shared/client/index.js');
  expect(loaded).not.toMatch(
    /\/dist\/(cli|workers)\/|node_modules\/(@?fastify|commander|pino|prom-client|pg)\//,
  );
});

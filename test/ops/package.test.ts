import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../cli/local/redis-server.js';
import { privateHome } from '../support/home.js';
import { tempFolder } from '../support/servers.js';
import { until } from '../support/until.js';

const run = async (cwd, env, command, ...args) =>
  (await promisify(execFile)(command, args, { cwd, env })).stdout;
const example = (page, language) =>
  new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 's').exec(readFileSync(page, 'utf8'))[1];

/** Both forms are made from the last commit, as building in this folder would disturb the other tests. */
const SOURCES = {
  async 'npm pack'(folder, env) {
    const clone = join(folder, 'clone');
    await run('.', env, 'git', 'clone', '--quiet', '.', clone);
    await run(clone, env, 'npm', 'pack', '--pack-destination', folder);
    return join(
      folder,
      readdirSync(folder).find((name) => name.endsWith('.tgz')),
    );
  },
  'a git URL': () => `git+file://${resolve('.')}`,
};

const LIST_LOADED = `
  import { register } from 'node:module';
  const hook = 'export const load = (url, c, next) => (process.getBuiltinModule("fs").writeSync(1, url + " "), next(url, c))';
  register('data:text/javascript,' + hook);
  await import('ordertally');`;

test.each(Object.keys(SOURCES))(
  'installed from %s in an empty folder',
  { timeout: 600_000 },
  async (source) => {
    const folder = tempFolder();
    onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
    const app = join(folder, 'app');
    const env = { ...process.env, ...privateHome(), REDIS_URL: '', PORT: `${await freePort()}` };
    const inApp = (...args) => run(app, env, ...args);
    mkdirSync(app);
    writeFileSync(join(app, 'package.json'), '{"type":"module"}');
    await inApp('npm', 'install', '--engine-strict', await SOURCES[source](folder, env));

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
    await inApp('npm', 'install', '--save-dev', 'typescript', '@types/node@20');
    await inApp('npx', ...'tsc --strict --module nodenext --target es2022 --types node client.ts'.split(' '));
    env.REDIS_URL = /redis:\/\/[\d.:]+/.exec(output)[0];
    await inApp('node', 'stock.js');
    expect(await inApp('node', 'client.js')).toContain("productId: 'green-tea'");
    await expect.poll(() => inApp('npx', 'ordertally', 'top', '123', '--csv')).toContain('Green tea,4,1196');

    const loaded = await inApp('node', '--input-type=module', '--eval', LIST_LOADED);
    expect(loaded).toContain('/dist/shared/client/index.js');
    expect(loaded).not.toMatch(
      /\/dist\/(cli|workers)\/|node_modules\/(@?fastify|commander|pino|prom-client|pg)\//,
    );
  },
);

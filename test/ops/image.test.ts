import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../cli/local/redis-server.js';
import { purchase } from '../rankings/events.js';
import { testFleet } from '../support/fleet.js';
import { spawnRedis } from '../support/servers.js';
import { until } from '../support/until.js';
import { ROOT, run, scratchFolder } from './run.js';

const lines = (name) =>
  readFileSync(join(ROOT, name), 'utf8')
    .replaceAll('\\\n', '')
    .split('\n')
    .filter((line) => line && !line.startsWith('#'));

function copy(from, to) {
  cpSync(from, to, { recursive: true, verbatimSymlinks: true });
}

/**
 * Unpacking the dependencies again would take longer than all else here. So npm only checks the command against the
 * lock file, and the stage gets links to what scripts/install.js has unpacked with the same one. npm's own record is
 * left out, as it is rewritten in place.
 */
const INSTALL = 'npm ci --include=dev --ignore-scripts --no-audit --no-fund';
const BORROW = `${INSTALL} --dry-run && mkdir -p node_modules &&
  { cp -al "$INSTALLED"/* node_modules 2>/dev/null || cp -an "$INSTALLED"/* node_modules; } &&
  cp -a "$INSTALLED/.bin" node_modules`;

/** Carries out the Dockerfile with this machine's Node, each stage's /app being a clean folder. */
async function build() {
  const [ignored, ...allowed] = lines('.dockerignore');
  expect(ignored).toBe('*');
  const context = scratchFolder();
  for (const name of allowed) copy(join(ROOT, name.slice(1)), join(context, name.slice(1)));

  const stages = {};
  const image = { env: {} };
  const steps = {
    FROM(text) {
      image.app = scratchFolder();
      stages[text.split(' AS ')[1]] = image.app;
    },
    WORKDIR: (text) => expect(text).toBe('/app'),
    COPY(text) {
      const [, stage, paths] = /^(?:--from=(\S+) )?(?:--chown=\S+ )?(.*)/.exec(text);
      const sources = paths.split(' ');
      const target = join(image.app, sources.pop());
      for (const source of sources) {
        const from = stage ? source.replace('/app', stages[stage]) : join(context, source);
        // Nothing else needs an earlier stage's files, and moving them is much faster.
        (stage ? renameSync : copy)(
          from,
          statSync(from).isDirectory() ? target : join(target, basename(from)),
        );
      }
    },
    // Without the tools that npm puts on the PATH of a test run.
    RUN: (text) =>
      run('sh', ['-c', text === INSTALL ? BORROW : text], {
        cwd: image.app,
        env: { ...process.env, PATH: cleanPath, INSTALLED: join(ROOT, 'node_modules') },
      }),
    ENV(text) {
      const pairs = text
        .replaceAll('/app', image.app)
        .replace('$PATH', cleanPath)
        .matchAll(/(\w+)=(.*?)(?= \w+=|$)/g);
      for (const [, name, value] of pairs) image.env[name] = value;
    },
    USER: (text) => Object.assign(image, { user: text }),
    EXPOSE: (text) => expect(image.env).toMatchObject({ PORT: text, HEALTH_PORT: text }),
    HEALTHCHECK: (text) => Object.assign(image, { check: JSON.parse(text.split(' CMD ')[1]) }),
    ENTRYPOINT: (text) => Object.assign(image, { entrypoint: JSON.parse(text)[0] }),
    CMD: (text) => Object.assign(image, { command: JSON.parse(text) }),
  };
  const cleanPath = process.env.PATH.split(':')
    .filter((folder) => !folder.includes('node_modules'))
    .join(':');
  for (const line of lines('Dockerfile')) {
    const [, instruction, text] = /^(\w+) (.*)/.exec(line);
    await steps[instruction](text);
  }
  rmSync(stages.build, { recursive: true });
  return image;
}

/** Runs the image's entry point, on loopback and on a port of its own in place of a container's. */
async function start(image, command, settings) {
  const port = `${await freePort()}`;
  const options = {
    cwd: image.app,
    env: { ...image.env, ...settings, HOST: '127.0.0.1', PORT: port, HEALTH_PORT: port },
  };
  const child = spawn(image.entrypoint, command, { ...options, stdio: ['ignore', 'ignore', 'inherit'] });
  const ended = once(child, 'close');
  onTestFinished(() => child.kill() && ended);
  const healthy = () =>
    run(image.check[0], image.check.slice(1), options).then(
      () => true,
      () => false,
    );
  await until(healthy);
  return { url: `http://127.0.0.1:${port}`, healthy };
}

test("the Dockerfile's steps give a lean folder in which every process runs", {
  timeout: 600_000,
}, async () => {
  const image = await build();
  expect(image.user).toMatch(/^[1-9]\d*:/);
  expect(readdirSync(image.app).sort()).toEqual([
    'LICENSE',
    'bin',
    'dist',
    'home',
    'node_modules',
    'package.json',
  ]);
  for (const tool of ['typescript', 'vitest', 'esbuild'])
    expect(existsSync(join(image.app, 'node_modules', tool))).toBe(false);

  await run('node', ['--eval', "require('@duckdb/node-api').DuckDBInstance.create()"], { cwd: image.app });

  const server = await spawnRedis();
  onTestFinished(() => server.stop());
  const { env } = await testFleet('standalone', { REDIS_URL: server.url });
  const web = await start(image, image.command, env);
  const workers = [];
  for (const line of lines('Procfile').slice(1))
    workers.push(await start(image, ['work', line.split(':')[0]], env));

  const posted = await fetch(`${web.url}/v1/events?wait=true`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(purchase('o1', { A: 2 })),
  });
  expect(posted.status).toBe(200);
  const top = await run(image.entrypoint, ['top', 's', '--json'], {
    cwd: '/',
    env: { ...image.env, ...env },
  });
  expect(JSON.parse(top).items).toMatchObject([{ productId: 'A', units: 2 }]);
  for (const path of ['/', '/sellers/s', '/board', '/openapi.json', '/metrics']) {
    expect((await fetch(web.url + path)).status, path).toBe(200);
  }

  await server.kill();
  expect([await web.healthy(), await workers[0].healthy()]).toEqual([false, false]);
});

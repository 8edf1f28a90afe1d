import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Queue } from 'bullmq';
import { expect, onTestFinished, test, vi } from 'vitest';
import which from 'which';
import { environment } from '../../cli/local/private-redis.js';
import { freePort, redisPrograms } from '../../cli/local/redis-server.js';
import { PROCESS_NAMES } from '../../shared/queues.js';
import { liveProcesses } from '../../shared/runtime/process/presence.js';
import { purchase } from '../rankings/events.js';
import { testFleet } from '../support/fleet.js';
import { privateHome } from '../support/home.js';
import { runCli, spawnCli } from '../support/processes.js';
import { onServer } from '../support/servers.js';

function up(args, env) {
  const fleet = spawnCli(['up', ...args], env);
  onTestFinished(() => fleet.stop());
  const pids = (message) =>
    [...fleet.output.stdout.matchAll(new RegExp(`"pid":(\\d+).*"msg":"${message}"`, 'g'))].map(([, pid]) =>
      Number(pid),
    );
  return { ...fleet, pids, ready: fleet.printed(/The fleet is up/) };
}

test('with no REDIS_URL, up runs a Redis that other commands find and that keeps its data', async () => {
  const env = { ...privateHome(), PORT: `${await freePort()}` };
  expect(await runCli(['top', '123'], env)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('start `ordertally up`'),
  });

  const first = up([], env);
  await first.ready;
  const [url] = await first.printed(/redis:\/\/[\d.:]+/);
  await onServer(url, async (connection) => {
    await new Queue('purchase', { connection }).add('purchase', {
      sellerId: 123,
      orderId: 1,
      lines: [{ productId: 'A', quantity: 2 }],
    });
    await expect.poll(() => connection.zrevrange('seller:rank:123', 0, 49, 'WITHSCORES')).toEqual(['A', '2']);
  });
  expect((await first.stop('SIGINT')).status).toBe(0);
  expect(first.pids('stopped')).toHaveLength(PROCESS_NAMES.length);

  const keyFile = join(env.ORDERTALLY_HOME, 'secret.key');
  const key = readFileSync(keyFile, 'utf8');

  // A server that cannot open the files comes first on PATH.
  const bin = join(env.ORDERTALLY_HOME, 'bin');
  const script = `[ "$1" = --version ] && echo v=7.0.15 || echo "Can't handle RDB format version 99"`;
  mkdirSync(bin);
  writeFileSync(join(bin, 'redis-server'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  expect(await runCli(['up'], { ...env, REDIS_SERVER: join(bin, 'redis-server') })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/No Redis here can open the data.*version 99/s),
  });
  const { path, env: libraries } = (await redisPrograms(true).next()).value;
  symlinkSync(which.sync(path), join(bin, 'valkey-server'));
  for (const name of readdirSync(env.ORDERTALLY_HOME))
    if (name.startsWith('redis-')) rmSync(join(env.ORDERTALLY_HOME, name));
  const PRIVATE_REDIS_PORT = `${await freePort()}`;
  const second = up(['--only', 'delist'], {
    ...env,
    ...libraries,
    PATH: bin,
    REDIS_SERVER: '',
    PRIVATE_REDIS_PORT,
  });
  await second.ready;
  const secondUrl = `redis://127.0.0.1:${PRIVATE_REDIS_PORT}`;
  expect(second.output.stderr).toContain(secondUrl);
  expect((await runCli(['status'], env)).stdout).not.toContain('Not running');

  vi.stubEnv('ORDERTALLY_HOME', env.ORDERTALLY_HOME);
  onTestFinished(() => vi.unstubAllEnvs());
  expect(await environment()).toMatchObject({ REDIS_URL: secondUrl, SECRET_KEY: key });
  vi.stubEnv('REDIS_URL', 'redis://127.0.0.1:1');
  expect([(await environment()).SECRET_KEY, key.length, statSync(keyFile).mode & 0o777]).toEqual([
    undefined,
    64,
    0o600,
  ]);
  expect(JSON.parse((await runCli(['top', '123', '--json'], env)).stdout).items).toMatchObject([
    { productId: 'A', units: 2 },
  ]);
});

test('up scales, restarts a killed process, and its processes do not outlive it', async () => {
  const { env, apply } = await testFleet();
  const fleet = up(['--only', 'purchase', '--scale', 'purchase=2'], env);
  await fleet.ready;
  await expect.poll(() => fleet.pids('started')).toHaveLength(2);
  for (const pid of fleet.pids('started')) process.kill(pid, 'SIGKILL');
  expect(await apply(purchase('o1', { A: 1 }))).toEqual([]);
  await expect.poll(() => fleet.pids('started')).toHaveLength(4);

  await fleet.stop('SIGKILL');
  expect(fleet.pids('stopped')).toHaveLength(2);
});

test.each([
  [['up', '--only', 'purchse'], {}, 'There is no process "purchse"'],
  [['up', '--scale', 'purchase'], {}, 'Write it as purchase=4'],
  [['up'], { TIME_ZONE: 'Berlin' }, 'TIME_ZONE: must be an IANA time zone'],
  [['up'], { PRIVATE_REDIS_PORT: 'any' }, 'PRIVATE_REDIS_PORT: must be a whole number'],
  [['up'], { PATH: '' }, 'apt install redis-server'],
])('%s with %o says what is wrong', async (args, env, message) => {
  expect(await runCli(args, { ...privateHome({ borrow: false }), ...env })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(message),
  });
});

test('data in another format stops the boot', async () => {
  const { env, redis, store } = await testFleet();
  await redis.set(store.keyspace.internal('format'), '99 plain');
  const { status, stderr } = await runCli(['up', '--only', 'purchase'], env);
  expect(status).toBe(1);
  expect(stderr).toMatch(/holds data in format 99.*purchase process could not start/s);
});

test('up starts its Redis again if it dies, and never a second one on the same files', async () => {
  const env = privateHome();
  const first = up(['--only', 'delist'], env);
  await first.ready;
  const [url] = await first.printed(/redis:\/\/[\d.:]+/);
  const redisPid = () =>
    onServer(url, async (redis) => Number(/process_id:(\d+)/.exec(await redis.info('server'))[1]));
  const killed = await redisPid();
  process.kill(killed, 'SIGKILL');
  await expect.poll(redisPid).not.toBe(killed);

  const frozen = await redisPid();
  process.kill(frozen, 'SIGSTOP');
  const second = up(['--only', 'delist'], env);
  const found = await second.printed(/redis:\/\/[\d.:]+/).finally(() => process.kill(frozen, 'SIGCONT'));
  await second.ready;
  expect(found[0]).toBe(url);
});

test('up --single runs every process in one, with its probes, and stops them all', async () => {
  const { env, apply, store } = await testFleet();
  const [PORT, HEALTH_PORT] = [await freePort(), await freePort()];
  const fleet = up(['--single'], { ...env, PORT: `${PORT}`, HEALTH_PORT: `${HEALTH_PORT}` });
  await fleet.ready;
  await apply(purchase('o1', { A: 2 }));
  expect((await (await fetch(`http://127.0.0.1:${PORT}/v1/sellers/s/top`)).json()).total).toBe(1);
  expect(await (await fetch(`http://127.0.0.1:${HEALTH_PORT}/readyz`)).text()).toBe('ok');
  const live = async () => (await liveProcesses(store)).map(({ name, pid }) => [name, pid]).sort();
  await expect.poll(live).toEqual(PROCESS_NAMES.map((name) => [name, fleet.child.pid]).sort());

  expect(await fleet.stop()).toMatchObject({ status: 0, stderr: expect.not.stringContaining('Warning') });
  expect(fleet.pids('stopped')).toHaveLength(PROCESS_NAMES.length);
  expect(await live()).toEqual([]);
});

test('up --single ends with status 1 when one of its parts is unhealthy', async () => {
  const { env, redis, prefix } = await testFleet();
  const fleet = up(['--single', '--only', 'purchase,vote'], env);
  await fleet.ready;
  await redis.set(`${prefix}ordertally:format`, '99 plain');
  expect((await fleet.ended).status).toBe(1);
});

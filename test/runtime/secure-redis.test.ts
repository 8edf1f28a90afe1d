import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../cli/local/redis-server.js';
import { exerciseFleet } from '../operations/exercise.js';
import { testFleet } from '../support/fleet.js';
import { runCli, spawnCli } from '../support/processes.js';
import { onServer, type SpawnedRedis, spawnCluster, spawnRedis, tempFolder } from '../support/servers.js';

const PASSWORD = 'p@ss/w#rd';
const LOGIN = `ordertally:${encodeURIComponent(PASSWORD)}@`;
const deployPage = readFileSync(new URL('../../docs/deploy.md', import.meta.url), 'utf8');
const RULE = /^ACL SETUSER (.+)$/m.exec(deployPage)[1].replace('PASSWORD', PASSWORD).split(' ');

const folder = tempFolder();
const file = (name) => join(folder, name);

async function certify(name, extensions, ca) {
  const options = { keyType: 'ec', algorithm: 'sha256', extensions, ca };
  const { cert, private: key } = await generate([{ name: 'commonName', value: name }], options);
  writeFileSync(file(`${name}.crt`), cert);
  writeFileSync(file(`${name}.key`), key);
  return { cert, key };
}

/** Creates the documented user, and locks the default one so that no connection can fall back on it. */
const secure = ({ url }) =>
  onServer(url, async (redis) => {
    await redis.call('acl', 'setuser', ...RULE);
    await redis.call('acl', 'setuser', 'default', '>admin');
  });

const asAdmin = ({ port }, ...command) =>
  onServer(`redis://:admin@127.0.0.1:${port}`, (redis) => redis.call(...command));

let server: SpawnedRedis;
let tls: Record<string, string>;

beforeAll(async () => {
  const leaf = { name: 'basicConstraints', cA: false };
  const ca = await certify('authority', [{ name: 'basicConstraints', cA: true }]);
  await certify('server', [leaf, { name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }], ca);
  await certify('client', [leaf], ca);
  const port = await freePort();
  server = await spawnRedis([
    ...['--appendonly', 'yes', '--tls-port', `${port}`, '--tls-ca-cert-file', file('authority.crt')],
    ...['--tls-cert-file', file('server.crt'), '--tls-key-file', file('server.key')],
  ]);
  await secure(server);
  tls = {
    REDIS_URL: `rediss://${LOGIN}127.0.0.1:${port}`,
    REDIS_CA_FILE: file('authority.crt'),
    REDIS_CERT_FILE: file('client.crt'),
    REDIS_KEY_FILE: file('client.key'),
  };
});

afterAll(async () => {
  await server?.stop();
  rmSync(folder, { recursive: true });
});

/** Runs every part of the fleet, the change feed and the operator's commands, and checks that Redis denied nothing. */
async function runEverything(settings, nodes) {
  const source = createServer((_, response) => response.end('{"stock":3}')).listen(0, '127.0.0.1');
  await once(source, 'listening');
  onTestFinished(() => source.close().closeAllConnections());
  const ROW_SOURCE = `http://127.0.0.1:${source.address().port}/{id}`;
  const fleet = await testFleet('standalone', {
    ...settings,
    KEY_PREFIX: 'shop:',
    ROW_SOURCE,
    PORT: `${await freePort()}`,
  });
  const up = spawnCli(['up', '--single'], fleet.env);
  onTestFinished(() => up.stop());
  await up.printed(/The fleet is up/);

  const changed = new Set();
  await fleet.client.subscribePattern('*', ({ kind }) => changed.add(kind));
  await exerciseFleet(fleet);
  await fleet.apply({ type: 'row.schedule', rowId: '42', delay: 0.1 });
  await expect.poll(() => [...changed].sort()).toEqual(['article', 'row', 'seller']);
  const invalid = await fleet.store.queue('vote').add('vote', {});
  await expect.poll(() => invalid.isFailed()).toBe(true);
  for (const path of [
    '/readyz',
    '/metrics',
    '/v1/articles?group=g',
    '/board/api/queues?activeQueue=vote&status=failed',
  ]) {
    expect((await fetch(`http://127.0.0.1:${fleet.env.PORT}${path}`)).status, path).toBe(200);
  }
  for (const command of ['status', 'pause vote', 'dead retry', 'resume', 'purge s']) {
    expect(await runCli(command.split(' '), fleet.env), command).toMatchObject({ status: 0, stderr: '' });
  }

  const { stdout, stderr } = await up.stop();
  expect(stdout).not.toMatch(/"level":50/);
  for (const password of [PASSWORD, encodeURIComponent(PASSWORD)])
    expect(stdout + stderr).not.toContain(password);
  for (const node of nodes) expect(await asAdmin(node, 'acl', 'log')).toEqual([]);
  return fleet;
}

test('the fleet runs over TLS, with a client certificate, as the documented ACL user', async () => {
  const { env, redis } = await runEverything(tls, [server]);
  const doctor = await runCli(['doctor'], env);
  expect(doctor, doctor.stdout).toMatchObject({ status: 0 });
  for (const command of [['get', 'other'], ['flushall'], ['keys', '*'], ['config', 'get', 'dir']]) {
    await expect(redis.call(...command)).rejects.toThrow('NOPERM');
  }
});

test('the same user runs the fleet on a Cluster', async () => {
  const cluster = await spawnCluster();
  onTestFinished(() => cluster.stop());
  await Promise.all(cluster.nodes.map(secure));
  await runEverything({ REDIS_URL: cluster.url.replace('//', `//${LOGIN}`) }, cluster.nodes);
});

test.each([
  ['an unknown authority', () => ({ REDIS_CA_FILE: '' }), /certificate/],
  [
    'another host name',
    () => ({ REDIS_URL: tls.REDIS_URL.replace('127.0.0.1', 'localhost') }),
    /Host: localhost/,
  ],
  ['no client certificate', () => ({ REDIS_CERT_FILE: '', REDIS_KEY_FILE: '' }), /unavailable/],
  [
    'a wrong password',
    () => ({ REDIS_URL: tls.REDIS_URL.replace(LOGIN, 'ordertally:hunter2@') }),
    /WRONGPASS/,
  ],
  ['keys outside the rule', () => ({ KEY_PREFIX: 'other:' }), /NOPERM/],
])('%s is refused with its cause', async (_, change, cause) => {
  const { status, stderr } = await runCli(['status'], { ...tls, KEY_PREFIX: 'shop:', ...change() });
  expect([status, stderr]).toEqual([1, expect.stringMatching(cause)]);
  expect(stderr).not.toMatch(/hunter2|w(#|%23)rd/);
});

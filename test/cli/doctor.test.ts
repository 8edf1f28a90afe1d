import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { freePort } from '../../cli/local/redis-server.js';
import { diagnose, SERVER_CHECKS } from '../../shared/operations/doctor.js';
import { testFleet } from '../support/fleet.js';
import { runCli } from '../support/processes.js';
import { spawnRedis } from '../support/servers.js';

/** A fleet on a Redis of its own that is set up well, but for `settings`. */
async function patient(settings = [], env = {}) {
  const server = await spawnRedis(['--appendonly', 'yes', ...settings]);
  onTestFinished(() => server.stop());
  const fleet = await testFleet('standalone', { REDIS_URL: server.url, ...env });
  return {
    ...fleet,
    server,
    /** The level of each check that is not ok. */
    async faults() {
      const faults = (await diagnose(fleet.store, fleet.context.config)).filter(
        ({ level }) => level !== 'ok',
      );
      for (const { mend } of faults) expect(mend).toBeTruthy();
      return Object.fromEntries(faults.map(({ check, level }) => [check, level]));
    },
  };
}

test('exits with 0 on a warning and with 1 on a problem, saying how to fix it', async () => {
  const { env, redis } = await patient(['--maxmemory-policy', 'allkeys-lru']);
  expect(await runCli(['doctor'], env)).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^warning +eviction/m),
  });
  await redis.config('SET', 'maxmemory', '1gb');
  expect(await runCli(['doctor'], env)).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^problem +eviction +allkeys-lru.*\n +Set `maxmemory-policy noeviction`/m),
  });
});

const NO_CONFIG = '--rename-command CONFIG hidden';

test.each([
  ['--maxmemory 1gb', {}],
  ['--appendonly no', { persistence: 'problem' }],
  ['--appendonly no --save 3600 1', { persistence: 'warning' }],
  ['--appendfsync no', { persistence: 'warning' }],
  ['--maxmemory 100kb', { memory: 'problem', writes: 'problem' }],
  ['--min-replicas-to-write 1', { writes: 'problem' }],
  [NO_CONFIG, {}],
  [`${NO_CONFIG} --appendonly no`, { persistence: 'warning' }],
  [`${NO_CONFIG} --maxmemory 1gb --maxmemory-policy volatile-ttl`, { eviction: 'problem' }],
  ['--user default on nopass ~* &* +@all -@scripting', { permissions: 'problem' }],
  ['--user default on nopass ~* resetchannels +@all', { permissions: 'problem' }],
])('a Redis with %s has the faults %j', async (settings, faults) => {
  expect(await (await patient(settings.split(' '))).faults()).toEqual(faults);
});

test('finds a save that failed, data in another format, and rows with no source', async () => {
  const { redis, store, prefix, server, faults } = await patient();
  await redis.set(store.keyspace.internal('format'), '99 plain');
  await redis.zadd(`${prefix}schedule:`, 1, '42');
  mkdirSync(join(server.folder, 'dump.rdb'));
  await redis.bgsave();
  await expect.poll(faults).toEqual({ persistence: 'problem', format: 'problem', 'row source': 'warning' });
});

test.each([
  ['version', { redis_version: '6.2.14' }, 'problem'],
  ['version', { redis_version: '10.0.0' }, 'ok'],
  ['memory', { used_memory: '90', maxmemory: '100' }, 'warning'],
  ['memory', { used_memory: '99', mem_not_counted_for_evict: '40', maxmemory: '100' }, 'ok'],
  ['memory', { used_memory: '90', maxmemory: '0', total_system_memory: '100' }, 'warning'],
  ['eviction', { maxmemory_policy: 'noeviction', evicted_keys: '3' }, 'warning'],
  ['eviction', {}, 'warning'],
])('%s with %j is judged %s', (check, info, level) => {
  expect(SERVER_CHECKS[check]({ info }).level).toBe(level);
});

test('checks the row source, and prints none of its credentials', async () => {
  const source = createServer((_, response) => response.writeHead(404).end()).listen(0, '127.0.0.1');
  await once(source, 'listening');
  const ROW_SOURCE = `http://127.0.0.1:${source.address().port}/rows/{id}?key=hunter2`;
  const { env, faults } = await patient([], { ROW_SOURCE });
  expect(await faults()).toEqual({});
  source.close().closeAllConnections();
  const { status, stdout } = await runCli(['doctor'], env);
  expect([status, stdout]).toEqual([1, expect.stringMatching(/^problem +row source +Cannot load rows/m)]);
  expect(stdout).not.toContain('hunter2');
});

test('a Redis that is away is a finding, without its password', async () => {
  const REDIS_URL = `redis://:hunter2@127.0.0.1:${await freePort()}`;
  const { status, stdout } = await runCli(['doctor', '--json'], { REDIS_URL });
  expect([status, JSON.parse(stdout)[0]]).toMatchObject([1, { check: 'connection', level: 'problem' }]);
  expect(stdout).not.toContain('hunter2');
});

test('checks every master of a Cluster', async () => {
  const { store, context } = await testFleet('cluster');
  const findings = await diagnose(store, context.config);
  const nodes = findings.filter(({ check }) => check === 'persistence').map(({ node }) => node);
  expect(nodes.sort()).toEqual(inject('cluster').split('//')[1].split(',').sort());
  expect(findings.filter(({ level, check }) => level !== 'ok' && check !== 'persistence')).toEqual([]);
});

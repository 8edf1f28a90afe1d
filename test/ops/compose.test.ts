import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../shared/runtime/process/config.js';
import { PROCESSES } from '../../workers/index.js';
import { checkAccessSettings } from '../../workers/web/access/settings.js';
import { ROOT, run, scratchFolder } from './run.js';

const NAMES = Object.keys(PROCESSES);
const SECRETS = { API_KEY: 'write-key', ADMIN_PASSWORD: 'admin-password', POSTGRES_PASSWORD: 'p@ss/word' };

/** The services as Compose reads them, with these variables in `.env`. */
async function services(variables = SECRETS) {
  const file = join(scratchFolder(), '.env');
  writeFileSync(
    file,
    Object.entries(variables)
      .map(([name, value]) => `${name}=${value}\n`)
      .join(''),
  );
  const args = ['--env-file', file, 'config', '--format', 'json'];
  return JSON.parse(await run('docker-compose', args, { env: { PATH: process.env.PATH } })).services;
}

test('each process is a service that waits for Redis, restarts, and has settings that it accepts', async () => {
  const all = await services();
  expect(Object.keys(all).sort()).toEqual([...NAMES, 'postgres', 'redis'].sort());
  for (const name of NAMES) {
    expect(all[name]).toMatchObject({
      command: ['work', name],
      depends_on: { redis: { condition: 'service_healthy' } },
      restart: 'unless-stopped',
      stop_grace_period: '25s',
    });
    expect(loadConfig(all[name].environment).REDIS_URL).toBe('redis://redis:6379');
  }
  expect(() => checkAccessSettings(loadConfig({ ...all.web.environment, HOST: '0.0.0.0' }))).not.toThrow();
  expect(all.redis.command.join(' ')).toMatch(/--appendonly yes .*--maxmemory-policy noeviction/);
  const [, home] = /ORDERTALLY_HOME=(\S+)/.exec(readFileSync(join(ROOT, 'Dockerfile'), 'utf8'));
  expect(all.rollup.volumes).toMatchObject([{ type: 'volume', target: home }]);
  for (const name of ['redis', 'postgres']) {
    expect(all[name].healthcheck.test).not.toEqual([]);
    expect(all[name].volumes[0].type).toBe('volume');
  }
});

test('nothing stands in the way of scaling, and ports are published on loopback only', async () => {
  const all = Object.entries(await services({ ...SECRETS, WEB_PORT: '3000-3003' }));
  expect(all.filter(([, service]) => service.container_name || service.network_mode)).toEqual([]);
  expect(
    all.flatMap(([name, { ports = [] }]) => ports.map((port) => `${name} ${port.host_ip}:${port.published}`)),
  ).toEqual(['redis 127.0.0.1:6379', 'web 127.0.0.1:3000-3003']);
});

test.each([
  ['API_KEY', ['web']],
  ['ADMIN_PASSWORD', ['web']],
  ['POSTGRES_PASSWORD', ['cache-row', 'postgres']],
])('%s is required, and reaches only %j', async (secret, users) => {
  await expect(services({ ...SECRETS, [secret]: '' })).rejects.toThrow(secret);
  const holders = Object.entries(await services()).filter(([, service]) =>
    JSON.stringify(service).includes(SECRETS[secret]),
  );
  expect(holders.map(([name]) => name)).toEqual(users);
});

test("the sample database's password is offered to no other row source", async () => {
  const all = await services({ ...SECRETS, ROW_SOURCE: 'postgres://shop@db.example/shop' });
  expect(JSON.stringify(all['cache-row'])).not.toContain(SECRETS.POSTGRES_PASSWORD);
});

test('every setting in .env reaches a process, but for those that the file or the image fixes', async () => {
  const source = readFileSync(join(ROOT, 'shared/runtime/process/config.ts'), 'utf8');
  const settings = [...source.matchAll(/^ {4}([A-Z_]+):/gm)].map(([, name]) => name);
  const all = await services({ ...SECRETS, ...Object.fromEntries(settings.map((name) => [name, 'set'])) });
  const dropped = settings.filter((setting) =>
    NAMES.every((name) => all[name].environment[setting] !== 'set'),
  );
  const fixed = /^(REDIS_.*|HOST|(HEALTH_)?PORT|ORDERTALLY_HOME)$/;
  expect(dropped.filter((name) => !fixed.test(name))).toEqual([]);
});

import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../cli/local/redis-server.js';
import { testFleet } from '../support/fleet.js';
import { spawnWorker } from '../support/processes.js';
import { spawnRedis } from '../support/servers.js';
import { ROOT, run, scratchFolder } from './run.js';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const distinct = (text, pattern) => [...new Set(text.match(pattern))].sort();
const metricsIn = (text) => distinct(text.replace(/_(bucket|sum|count)\b/g, ''), /ordertally_\w+/g);
const alertsIn = (path) => distinct(read(path), /Ordertally[A-Z]\w+/g);

const KEY = 'read-key';

/** A `web` that asks for a key, and the workers that between them register every metric. */
async function watchedFleet(workers) {
  const server = await spawnRedis(['--maxmemory', '1gb']);
  onTestFinished(() => server.stop());
  const [PORT, unused] = [`${await freePort()}`, await freePort()];
  const ROW_SOURCE = `http://127.0.0.1:${unused}/{id}`;
  const fleet = await testFleet('standalone', { REDIS_URL: server.url, READ_API_KEY: KEY, PORT, ROW_SOURCE });
  for (const name of ['web', ...workers]) {
    const worker = await spawnWorker(name, fleet.env);
    onTestFinished(() => worker.stop());
  }
  return { ...fleet, address: `127.0.0.1:${PORT}` };
}

test('the rules pass their unit tests, and each alert is tested and documented', async () => {
  expect(await run('promtool', ['check', 'rules', 'deploy/alerts.yml'])).toContain('SUCCESS');
  expect(await run('promtool', ['test', 'rules', 'deploy/alerts.test.yml'])).toContain('SUCCESS');
  expect(alertsIn('deploy/alerts.test.yml')).toEqual(alertsIn('deploy/alerts.yml'));
  expect(alertsIn('docs/runbook.md')).toEqual(alertsIn('deploy/alerts.yml'));
});

test("a scrape passes promtool's lint, and has the metrics that the docs and the rules name", async () => {
  const fleet = await watchedFleet(['purchase', 'session-cleanup', 'cache-row', 'rollup']);
  await fleet.apply({ type: 'session.cleanup' });
  const headers = { authorization: `Bearer ${KEY}` };
  const scrape = async () => (await fetch(`http://${fleet.address}/metrics`, { headers })).text();
  await expect.poll(async () => metricsIn(await scrape())).toEqual(metricsIn(read('docs/runbook.md')));
  const input = await scrape();
  expect(spawnSync('promtool', ['check', 'metrics'], { input, encoding: 'utf8' })).toMatchObject({
    status: 0,
    stderr: '',
  });
  expect(metricsIn(input)).toEqual(expect.arrayContaining(metricsIn(read('deploy/alerts.yml'))));
});

test("Prometheus scrapes with the shipped configuration, and answers KEDA's query with the lag", async () => {
  const fleet = await watchedFleet([]);
  const queue = fleet.store.queue('purchase');
  await queue.add('purchase', {}, { timestamp: Date.now() - 120_000 });

  const folder = scratchFolder();
  cpSync(join(ROOT, 'deploy/alerts.yml'), join(folder, 'alerts.yml'));
  writeFileSync(join(folder, 'ordertally-key'), `${KEY}\n`);
  const config = read('deploy/prometheus.yml')
    .replace('web:3000', fleet.address)
    .replace('/etc/prometheus', folder);
  writeFileSync(join(folder, 'prometheus.yml'), config.replaceAll('15s', '1s'));
  const address = `127.0.0.1:${await freePort()}`;
  const args = [
    '--config.file=prometheus.yml',
    '--storage.tsdb.path=data',
    `--web.listen-address=${address}`,
  ];
  const prometheus = spawn('prometheus', args, { cwd: folder, stdio: 'ignore' });
  const ended = once(prometheus, 'close');
  onTestFinished(() => prometheus.kill() && ended);

  const ask = async (query) => {
    const { data } = await (
      await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`)
    ).json();
    return Number(data.result[0]?.value[1]);
  };
  const [, lag] = /query: >-(.+?)threshold/s.exec(read('deploy/keda.yml'));
  await expect.poll(() => ask(lag), { interval: 250 }).toBeGreaterThanOrEqual(120);
  await expect
    .poll(() => ask('ALERTS{alertname="OrdertallyQueueLagging",queue="purchase"}'), { interval: 250 })
    .toBe(1);
  await queue.pause();
  await expect.poll(() => ask(lag), { interval: 250 }).toBe(0);
});

import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../cli/local/redis-server.js';
import { purchaseJobs } from '../../shared/rankings/jobs.js';
import { liveProcesses } from '../../shared/runtime/process/presence.js';
import { purchase } from '../rankings/events.js';
import { testFleet } from '../support/fleet.js';
import { spawnCli, spawnWorker } from '../support/processes.js';
import { spawnRedis } from '../support/servers.js';

async function probe(port, path) {
  const response = await fetch(`http://127.0.0.1:${port}${path}`);
  return `${response.status} ${await response.text()}`;
}

/** Leaves the worker connected and taking nothing, as a stock producer's job with the id `active` does. */
const wedge = ({ redis, store }) => redis.hset(store.queue('purchase').toKey('active'), 'data', '{}');

/** Waits until the worker's own heartbeats have covered this much time. */
async function beatsFor({ store }, milliseconds) {
  const from = Date.now();
  const lastBeat = async () => (await liveProcesses(store))[0]?.seenAt ?? 0;
  await expect.poll(lastBeat).toBeGreaterThan(from + milliseconds);
}

test('a worker is ready only while Redis takes writes, and stays healthy through an outage', async () => {
  const server = await spawnRedis();
  onTestFinished(() => server.stop());
  const fleet = await testFleet('standalone', { REDIS_URL: server.url });
  const port = await freePort();
  await server.kill();
  const worker = spawnCli(['work', 'purchase'], { ...fleet.env, HEALTH_PORT: `${port}` });
  onTestFinished(() => worker.stop());
  await worker.printed(/Redis is unavailable/);
  expect(await probe(port, '/healthz')).toBe('200 ok');
  expect(await probe(port, '/readyz')).toMatch(/^503 .*unavailable/);

  await server.restart();
  await expect.poll(() => probe(port, '/readyz')).toBe('200 ok');
  await fleet.store.use(() => fleet.redis.config('SET', 'maxmemory', '1'));
  expect(await probe(port, '/readyz')).toMatch(/^503 .*OOM/);
  expect(await probe(port, '/healthz')).toBe('200 ok');
  await fleet.redis.config('SET', 'maxmemory', '0');
  expect(await probe(port, '/readyz')).toBe('200 ok');
  expect(await probe(port, '/metrics')).toBe('404 ');
});

test.each([
  ['--user default on nopass ~* &* +@all -info', 1, 'Redis must allow INFO'],
  ['--rename-command INFO hidden', 1, 'Redis must allow INFO'],
  ['--maxmemory 1gb --maxmemory-policy allkeys-lru', 1, 'allkeys-lru; set it to noeviction'],
  ['--maxmemory 1gb --maxmemory-policy volatile-lru', 0, 'volatile-lru; set it to noeviction'],
])('on a Redis with %s, the boot says what is wrong', async (settings, status, message) => {
  const server = await spawnRedis(settings.split(' '));
  onTestFinished(() => server.stop());
  const worker = spawnCli(['work', 'delist'], { REDIS_URL: server.url });
  onTestFinished(() => worker.stop());
  if (status === 0) await worker.printed(/"msg":"started"/).then(() => worker.stop());
  const ended = await worker.ended;
  expect([ended.status, ended.stdout + ended.stderr]).toEqual([status, expect.stringContaining(message)]);
});

test('a worker with a backlog and no progress says so and exits; idle or paused, it stays', async () => {
  const fleet = await testFleet('standalone', { STUCK_AFTER: '1s' });
  const port = await freePort();
  const worker = await spawnWorker('purchase', { ...fleet.env, HEALTH_PORT: `${port}` });
  onTestFinished(() => worker.stop());
  const queue = fleet.store.queue('purchase');
  await beatsFor(fleet, 2000);
  await queue.pause();
  await fleet.client.send(purchase('o1', { A: 1 }));
  await beatsFor(fleet, 2000);
  expect(await probe(port, '/healthz')).toBe('200 ok');

  await wedge(fleet);
  await queue.resume();
  const { status, stdout } = await worker.ended;
  expect(status).toBe(1);
  expect(stdout).toMatch(/1 jobs? (is|are) waiting and none was finished.*unhealthy; exiting/);

  await fleet.redis.del(queue.toKey('active'));
  fleet.work(purchaseJobs);
  await expect.poll(async () => (await fleet.client.top('s')).total).toBe(1);
});

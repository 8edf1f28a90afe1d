import { expect, onTestFinished, test } from 'vitest';
import { MetricsFlusher } from '../../../shared/runtime/process/fleet-metrics.js';
import { expectProcesses } from '../../../shared/runtime/process/presence.js';
import { PROCESSES } from '../../../workers/index.js';
import { buildApp } from '../../../workers/web/app.js';
import { purchase } from '../../rankings/events.js';
import { shop } from '../../rankings/shop.js';
import { TARGETS, testFleet } from '../../support/fleet.js';
import { spawnWorker } from '../../support/processes.js';
import { spawnRedis } from '../../support/servers.js';
import { site } from './site.js';

/** Gives a function that scrapes, and gives each series' value under its name less `ordertally_`. */
async function scraper(fleet) {
  const app = await buildApp(fleet.context);
  onTestFinished(() => app.close());
  return async () => {
    const response = await app.inject('/metrics');
    expect([response.statusCode, response.headers['content-type']]).toEqual([
      200,
      expect.stringContaining('version=0.0.4'),
    ]);
    const series = [...response.body.matchAll(/^ordertally_(\S+) (\S+)$/gm)];
    return Object.fromEntries(series.map(([, name, value]) => [name, Number(value)]));
  };
}

test.each(TARGETS)('one scrape adds up every worker, those that have ended too, on %s', async (target) => {
  const fleet = await testFleet(target);
  const scrape = await scraper(fleet);
  const first = await spawnWorker('purchase', fleet.env);
  await fleet.apply(purchase('o1', { A: 1 }));
  await first.stop();
  const second = await spawnWorker('purchase', fleet.env);
  onTestFinished(() => second.stop());
  for (const event of [purchase('o1', { A: 1 }), purchase('o1', { A: 2 })]) await fleet.apply(event);
  await fleet.store.queue('purchase').add('purchase', {});

  await expect.poll(scrape, { interval: 200 }).toMatchObject({
    'events_total{queue="purchase",outcome="applied"}': 2,
    'events_total{queue="purchase",outcome="repeat"}': 1,
    'events_total{queue="purchase",outcome="failed"}': 1,
    'job_latency_seconds_count{queue="purchase"}': 3,
    'dead_letters{queue="purchase"}': 1,
    'processes{process="purchase"}': 1,
    'processes{process="scheduler"}': 0,
    conflicts_total: 1,
    recent_conflicts: 1,
    redis_up: 1,
  });
});

test('reads queues and rows at the time of the scrape', async () => {
  const fleet = await testFleet();
  const scrape = await scraper(fleet);
  const votes = fleet.store.queue('vote');
  await votes.add('vote', {}, { timestamp: Date.now() - 90_000 });
  await votes.pause();
  await fleet.redis.zadd(`${fleet.prefix}schedule:`, 1, 'late');
  const metrics = await scrape();
  expect(metrics).toMatchObject({
    'jobs{queue="vote",state="waiting"}': 1,
    'queue_paused{queue="vote"}': 1,
    'queue_paused{queue="delist"}': 0,
    'oldest_waiting_job_age_seconds{queue="delist"}': 0,
    overdue_rows: 1,
    unmatched_orders: 0,
  });
  expect(metrics['oldest_waiting_job_age_seconds{queue="vote"}']).toBeGreaterThanOrEqual(90);
});

test('buckets rise in whatever order Redis keeps them', async () => {
  const fleet = await shop();
  await fleet.apply(purchase('o1', { A: 1 }));
  await new MetricsFlusher(fleet.store, fleet.worker.metrics).flush();
  const key = fleet.store.keyspace.internal('metrics');
  const reversed = Object.entries(await fleet.redis.hgetall(key)).reverse();
  await fleet.redis.multi().del(key).hset(key, new Map(reversed)).exec();
  const names = Object.keys(await (await scraper(fleet))()).join();
  const bounds = [...names.matchAll(/le="(.+?)"/g)].map(([, bound]) => bound);
  expect(bounds).toEqual(['0.005', '0.025', '0.1', '0.25', '1', '5', '30', '120', '600', '+Inf']);
});

test('tells a full Redis from one that is away, and recovers', async () => {
  const server = await spawnRedis();
  onTestFinished(() => server.stop());
  const fleet = await testFleet('standalone', { REDIS_URL: server.url });
  const scrape = await scraper(fleet);
  await fleet.redis.config('SET', 'maxmemory', '100kb');
  const full = await scrape();
  expect(full).toMatchObject({ redis_up: 1, redis_writable: 0, 'dead_letters{queue="vote"}': 0 });
  expect(full.redis_memory_used_ratio).toBeGreaterThan(1);

  await server.kill();
  expect(await scrape()).toEqual({ redis_up: 0, redis_writable: 0 });
  await server.restart();
  await expect.poll(scrape).toMatchObject({ redis_up: 1, redis_writable: 1 });
});

test('every process that can be started is counted, running or not, once the fleet has used it', async () => {
  const { get, store } = await site({}, { idle: true });
  await expectProcesses(store, ['shop', 'follow', 'rollup'], true);
  const counted = (await get('/metrics')).body.matchAll(/^ordertally_processes\{process="(.+)"\}/gm);
  expect(Array.from(counted, ([, name]) => name)).toEqual(Object.keys(PROCESSES));
});

import { Cluster } from 'ioredis';
import { expect, onTestFinished, test, vi } from 'vitest';
import { purchaseJobs } from '../../shared/rankings/jobs.js';
import { UnavailableError } from '../../shared/runtime/errors.js';
import { apply } from '../../shared/runtime/jobs/executor.js';
import { APPLIED } from '../../shared/runtime/jobs/job.js';
import { Heartbeat } from '../../shared/runtime/process/heartbeat.js';
import { isOutage } from '../../shared/runtime/redis/outage.js';
import { Store } from '../../shared/runtime/redis/store.js';
import { purchase, refund } from '../rankings/events.js';
import { testFleet } from '../support/fleet.js';
import { spawnWorker } from '../support/processes.js';
import { onServer, spawnCluster, spawnRedis } from '../support/servers.js';
import { until } from '../support/until.js';
import { locate } from './reshard.js';

function own(resource) {
  onTestFinished(() => resource.stop('SIGKILL'));
  return resource;
}

async function ownFleet(settings = {}) {
  const redis = own(await spawnRedis());
  return { server: redis, ...(await testFleet('standalone', { REDIS_URL: redis.url, ...settings })) };
}

test.each([
  [true, "OOM command not allowed when used memory > 'maxmemory'. script: 1f, on @user_script:9."],
  [
    true,
    'ERR Error running script (call to f_1f): @user_script:9: @user_script: 9: -OOM command not allowed',
  ],
  [true, "EXECABORT Transaction discarded because of: READONLY You can't write against a read only replica."],
  [true, 'ERR Script attempted to access a non local key in a cluster node script: 1f'],
  [true, 'ERR Script attempted to execute a write command while the cluster is down and readonly'],
  [true, 'ERR max number of clients reached'],
  [true, 'connect ECONNREFUSED 127.0.0.1:1'],
  [true, 'getaddrinfo EAI_AGAIN redis'],
  [false, 'WRONGTYPE seller:rank:BUSY holds a list, not a zset'],
  [false, 'WRONGTYPE article:Connection is closed holds a list, not a hash'],
  [false, 'row ECONNRESET-1 is too large'],
])('outage is %s for: %s', (expected, message) => {
  expect(isOutage(new Error(message))).toBe(expected);
});

test('a worker finishes jobs of every kind in a full Redis, where producers are refused', async () => {
  const { env, client, redis, store } = await ownFleet();
  // A new seller, a refund with no purchase and an invalid neighbour each write outside the main script.
  const events = [purchase('o1', { A: 2 }), refund('o2', 'r1', { A: 1 }), { type: 'purchase' }];
  await store.queue('purchase').add('batch', events);
  own(await spawnWorker('delist', env));
  await redis.config('SET', 'maxmemory', '1');

  const worker = own(await spawnWorker('purchase', env));
  await expect
    .poll(() => store.queue('purchase').getJobCounts('completed', 'failed'))
    .toMatchObject({ completed: 1, failed: 1 });
  expect((await client.top('s')).items).toMatchObject([{ productId: 'A', units: 2 }]);
  await expect(client.send(purchase('o3', { A: 1 }))).rejects.toThrow(/OOM/);
  await worker.printed(/OOM.*Redis is unavailable/);
});

test('completed jobs are kept by size as well as by number', async () => {
  const fleet = await testFleet();
  fleet.work(purchaseJobs);
  const queue = fleet.store.queue('purchase');
  for (let n = 0; n < 5; n++)
    await queue.add('purchase', purchase(`o${n}`, { A: 1 }, { note: 'x'.repeat(600_000) }));
  await expect.poll(() => queue.getJobCountByTypes('waiting', 'active')).toBe(0);
  expect(await queue.getCompletedCount()).toBe(2);
});

test('a Redis that hangs past JOB_TIMEOUT uses no attempt', async () => {
  const { server, context, redis } = await ownFleet({ JOB_TIMEOUT: '1s' });
  process.kill(server.pid(), 'SIGSTOP');
  const outcomes = apply({ handle: () => redis.ping().then(() => [APPLIED]) }, [{}], context);
  await until(() => context.outage.active);
  process.kill(server.pid(), 'SIGCONT');
  expect(await outcomes).toEqual([APPLIED]);
});

test('a worker that was stopped for longer than STUCK_AFTER is given that long again', async () => {
  const { context } = await testFleet('standalone', { STUCK_AFTER: '3s' });
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  // How far the clock has moved at each check: a stop of a minute, then 2,999 ms, then the last one.
  const steps = [60_000, 2999, 1];
  const trouble = async () => {
    vi.setSystemTime(Date.now() + steps.shift());
    return `stuck with ${steps.length} steps left`;
  };
  const heartbeat = new Heartbeat('purchase', { trouble }, context, () => {});
  const reason = await until(() => heartbeat.trouble, Number.POSITIVE_INFINITY);
  await heartbeat.stop();
  expect(reason).toBe('stuck with 0 steps left');
});

test('SIGTERM ends a worker while Redis is away', async () => {
  const { server, env } = await ownFleet();
  const worker = own(await spawnWorker('purchase', env));
  await server.kill();
  await worker.printed(/Redis is unavailable/);
  expect(await worker.stop()).toMatchObject({ status: 0, stderr: '' });
});

test('with no replica to confirm them, concurrent writes are refused together', async () => {
  const { store, redis } = await ownFleet({ REDIS_REPLICAS: '1' });
  const writes = Array.from({ length: 20 }, (_, n) => store.write(() => redis.set(`key${n}`, '1')));
  for (const { reason } of await Promise.allSettled(writes)) expect(reason).toBeInstanceOf(UnavailableError);
  const waits = Number(/cmdstat_wait:calls=(\d+)/.exec(await redis.info('commandstats'))[1]);
  expect(waits).toBeLessThan(10);
});

test('a write is not acknowledged if its Cluster master dies before a replica has confirmed it', async () => {
  const { url, nodes } = own(
    await spawnCluster({ replicas: 1, settings: ['--repl-diskless-sync-delay', '0'] }),
  );
  const store = new Store({ redisUrl: url, replicas: 1 });
  onTestFinished(() => store.close());
  const write = () => store.redis.set('key', '1');
  await until(() => store.write(write).catch(() => false));
  const { master } = await locate(nodes, 'key');

  const dying = store.write(async () => {
    await write();
    const dropped = new Promise((resolve) => store.redis.once('-node', resolve));
    await Promise.all([dropped, master.kill()]);
  });
  await expect(dying).rejects.toThrow(/replicas confirmed/);
});

test('an idle worker takes jobs again after its Cluster was down', async () => {
  const { url, nodes } = own(await spawnCluster({ settings: ['--cluster-node-timeout', '1000'] }));
  const fleet = await testFleet('cluster', { REDIS_URL: url });
  fleet.work(purchaseJobs);
  await fleet.apply(purchase('o1', { A: 1 }));
  const { master } = await locate(nodes, '{bull}');
  const emit = vi.spyOn(Cluster.prototype, 'emit');
  onTestFinished(() => emit.mockRestore());
  process.kill(master.pid(), 'SIGSTOP');
  const witness = nodes.find((node) => node !== master).url;
  await until(async () =>
    /cluster_state:fail/.test(await onServer(witness, (redis) => redis.cluster('INFO'))),
  );
  // BullMQ gives up its wait for a job and reconnects, perhaps before the Cluster is down. This one is surely after.
  const late = fleet.store.connect('patient');
  onTestFinished(() => late.disconnect());
  const reconnected = ([event], call) => event === 'ready' && emit.mock.contexts[call] !== late;
  await until(() => late.status === 'ready' && emit.mock.calls.some(reconnected)).finally(() =>
    process.kill(master.pid(), 'SIGCONT'),
  );

  await until(() => fleet.client.send(purchase('o2', { B: 1 })).catch(() => false));
  await expect.poll(() => fleet.client.order('s', 'o2'), { timeout: 15_000 }).not.toBeNull();
});

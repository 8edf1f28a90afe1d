import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { purchaseJobs } from '../../shared/rankings/jobs.js';
import { consume } from '../../shared/runtime/jobs/runner.js';
import { locate, migrateSlot } from '../faults/reshard.js';
import { testFleet } from '../support/fleet.js';
import { onServer, spawnCluster } from '../support/servers.js';
import { until } from '../support/until.js';

test('a worker stops though its wait for a job is redirected meanwhile', async () => {
  const { url, nodes, stop } = await spawnCluster({ settings: ['--hz', '100'] });
  onTestFinished(stop);
  const { context, store } = await testFleet('cluster', { REDIS_URL: url });
  const key = store.keyspace.queuePrefix;
  const worker = consume(purchaseJobs, context);
  async function waitedOn() {
    const place = await locate(nodes, key);
    const blocked = async (redis) => (await redis.info('clients')).includes('blocked_clients:1');
    await until(() => onServer(place.master.url, blocked));
    return place;
  }
  // The worker has then waited on every master, and has a connection open to each.
  for (const _ of [1, 2]) await waitedOn().then(() => migrateSlot(nodes, key, 0));
  const { slot, master } = await waitedOn();
  const heir = nodes.find((node) => node !== master);
  const heirId = await onServer(heir.url, (redis) => redis.call('cluster', 'myid'));
  const admin = new Redis(master.url);
  onTestFinished(() => admin.disconnect());
  await admin.ping();

  const handedOver = admin.pipeline().flushall().call('cluster', 'setslot', slot, 'node', heirId).exec();
  // With this process held still, MOVED lies unread in the socket when the worker begins to stop.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
  const stopped = worker.stop().then(() => 'stopped');
  await handedOver;
  expect(await Promise.race([stopped, sleep(30_000, 'hangs', { ref: false })])).toBe('stopped');
});

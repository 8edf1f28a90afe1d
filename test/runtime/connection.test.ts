import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { connect, createServer as createRelay } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServer } from 'node:tls';
import { generate } from 'selfsigned';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { freePort, startRedisServer } from '../../cli/local/redis-server.js';
import { readMetrics } from '../../shared/operations/metrics.js';
import { readStatus } from '../../shared/operations/status.js';
import { purchaseJobs } from '../../shared/rankings/jobs.js';
import { countJobs } from '../../shared/runtime/bullmq/stored.js';
import { loadConfig, storeOptions } from '../../shared/runtime/process/config.js';
import { masters } from '../../shared/runtime/redis/connection.js';
import { isSlotMove } from '../../shared/runtime/redis/outage.js';
import { Store } from '../../shared/runtime/redis/store.js';
import { SafeAdapter } from '../../workers/web/bull-board/adapter.js';
import { beginMove, migrateSlot } from '../faults/reshard.js';
import { purchase } from '../rankings/events.js';
import { testFleet } from '../support/fleet.js';
import { onServer, spawnCluster, spawnRedis, tempFolder } from '../support/servers.js';
import { until } from '../support/until.js';

const folder = tempFolder();
afterAll(() => rmSync(folder, { recursive: true }));

function own(server) {
  onTestFinished(() => server.stop());
  return server;
}

/** A self-signed certificate for these names and addresses, with the settings that serve it on a new port. */
async function certified(...altNames) {
  const extensions = [{ name: 'subjectAltName', altNames }];
  const options = { keyType: 'ec', algorithm: 'sha256', extensions };
  const { cert, private: key } = await generate([{ name: 'commonName', value: randomUUID() }], options);
  const port = await freePort();
  const file = join(folder, `${port}.pem`);
  writeFileSync(file, `${cert}\n${key}`);
  const files = ['cert', 'key', 'ca-cert'].flatMap((kind) => [`--tls-${kind}-file`, file]);
  const settings = ['--tls-port', `${port}`, '--tls-auth-clients', 'no', ...files];
  return { cert, key, port, file, settings };
}
const LOCALHOST = { type: 2, value: 'localhost' };

async function read(env) {
  const store = new Store(storeOptions(loadConfig(env)));
  return store.use(() => store.redis.get('absent')).finally(() => store.close());
}

test('TLS sends the server name, and takes a self-signed certificate only when told to', async () => {
  const { cert, key } = await certified(LOCALHOST);
  const redis = own(await spawnRedis());
  const names = [];
  const proxy = createServer({ cert, key }, (socket) => {
    names.push(socket.servername);
    socket
      .on('error', () => {})
      .pipe(connect(redis.port, '127.0.0.1').on('error', () => {}))
      .pipe(socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const REDIS_URL = `rediss://localhost:${proxy.address().port}?family=4`;

  expect(await read({ REDIS_URL, REDIS_TLS_VERIFY: 'false' })).toBeNull();
  expect(await read({ REDIS_URL, REDIS_TLS_VERIFY: 'false', REDIS_TLS_SERVERNAME: 'shop' })).toBeNull();
  expect(names).toEqual(['localhost', 'shop']);
  await expect(read({ REDIS_URL })).rejects.toThrow(/self.signed certificate/);
});

test("a Cluster that announces addresses is verified by the URL's name, and its refusals are named", async () => {
  const { port, file, settings } = await certified(LOCALHOST);
  const bus = ['--cluster-port', `${await freePort()}`, '--cluster-announce-ip', '127.0.0.1'];
  const node = own(
    await spawnRedis([...settings, ...bus, '--cluster-enabled', 'yes', '--tls-cluster', 'yes']),
  );
  await onServer(node.url, async (redis) => {
    await redis.call('cluster', 'addslotsrange', 0, 16383);
    await until(async () => (await redis.call('cluster', 'info')).includes('cluster_state:ok'));
    await redis.config('SET', 'requirepass', 'right');
  });
  const at = (login) => ({ REDIS_URL: `rediss+cluster://${login}:${port}`, REDIS_CA_FILE: file });

  expect(await read(at(':right@localhost'))).toBeNull();
  await expect(read(at(':wrong@localhost'))).rejects.toThrow('WRONGPASS');
  await expect(read(at(':right@127.0.0.1'))).rejects.toThrow("does not match certificate's altnames");
  await expect(read({ ...at(':right@localhost'), REDIS_CA_FILE: '' })).rejects.toThrow(/self.signed/);
});

test.each([
  ["the URL's name", LOCALHOST, true],
  ['its own address', { type: 7, ip: '127.0.0.1' }, true],
  ['another name', { type: 2, value: 'other' }, false],
])('a master that Sentinel announces by address, certified for %s', async (_, name, accepted) => {
  const [master, watcher] = [await certified(name), await certified(LOCALHOST)];
  own(await spawnRedis(master.settings));
  const [conf, REDIS_CA_FILE] = ['conf', 'ca'].map((kind) => join(folder, `${watcher.port}.${kind}`));
  writeFileSync(conf, `sentinel monitor shop 127.0.0.1 ${master.port} 1\n`);
  writeFileSync(REDIS_CA_FILE, `${master.cert}\n${watcher.cert}`);
  own(await startRedisServer(await freePort(), folder, [conf, '--sentinel', ...watcher.settings]));

  const answer = read({ REDIS_URL: `rediss+sentinel://localhost:${watcher.port}/shop`, REDIS_CA_FILE });
  if (accepted) expect(await answer).toBeNull();
  else await expect(answer).rejects.toThrow("does not match certificate's altnames");
});

test('no connection asks for maintenance notifications', async () => {
  const { port } = own(await spawnRedis());
  let requests = '';
  const relay = createRelay((socket) => {
    socket.on('data', (bytes) => (requests += bytes)).on('error', () => {});
    socket.pipe(connect(port, '127.0.0.1').on('error', () => {})).pipe(socket);
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void relay.close());
  const { redis } = await testFleet('standalone', { REDIS_URL: `redis://127.0.0.1:${relay.address().port}` });
  expect(await redis.ping()).toBe('PONG');
  expect(requests).toMatch(/ping/i);
  expect(requests).not.toMatch(/maint_notifications/i);
});

test("status and the metrics wait while the queues' slot moves, and miss no job", async () => {
  const { url, nodes } = own(await spawnCluster());
  const { client, store } = await testFleet('cluster', { REDIS_URL: url });
  for (let n = 0; n < 30; n++) await client.send(purchase(`o${n}`, { A: 1 }));

  let moving = true;
  const moved = migrateSlot(nodes, store.keyspace.queuePrefix, 300).finally(() => {
    moving = false;
  });
  const reads = [];
  for (; moving; await sleep(100)) {
    const status = readStatus(store, Date.now()).then(({ queues }) => queues[0].waiting);
    const scrape = readMetrics(store).then((registry) =>
      registry.getSingleMetricAsString('ordertally_redis_up'),
    );
    reads.push(Promise.all([status, scrape]).catch((error) => error.message));
  }
  await moved;
  expect(await Promise.all(reads)).toEqual(reads.map(() => [30, expect.stringMatching(/ 1$/)]));
});

test("a count of jobs that meets a moving slot waits, where BullMQ's own gives 0", async () => {
  const { url, nodes } = own(await spawnCluster());
  const { client, store } = await testFleet('cluster', { REDIS_URL: url });
  await client.send(purchase('o1', { A: 1 }));
  const board = new SafeAdapter(store, store.queue('purchase'));
  expect(await board.getJobCounts()).toMatchObject({ waiting: 1, failed: 0 });

  await beginMove(nodes, store.keyspace.queuePrefix);
  expect(await store.queue('purchase').getWaitingCount()).toBe(0);
  await expect(countJobs(store, 'purchase', ['waiting'])).rejects.toSatisfy(isSlotMove);
  const [counts] = await Promise.all([
    board.getJobCounts(),
    migrateSlot(nodes, store.keyspace.queuePrefix, 10),
  ]);
  expect(counts).toMatchObject({ waiting: 1, failed: 0 });
});

test('a read waits for as long as its slot is moving', async () => {
  const { url, nodes } = own(await spawnCluster());
  const fleet = await testFleet('cluster', { REDIS_URL: url });
  const worker = fleet.work(purchaseJobs);
  await fleet.apply(purchase('o1', { A: 2 }));
  await worker.stop();
  const [key] = (await fleet.keys()).filter((name) => name.endsWith(':meta'));

  let moving = true;
  const moved = migrateSlot(nodes, fleet.prefix + key, 600).finally(() => {
    moving = false;
  });
  while (moving) expect((await fleet.client.top('s')).items).toMatchObject([{ productId: 'A', units: 2 }]);
  await moved;
  // More refusals than ioredis would have borne.
  const stats = await Promise.all(masters(fleet.redis).map((node) => node.info('errorstats')));
  const counts = [...stats.join().matchAll(/errorstat_(?:TRYAGAIN|ASK):count=(\d+)/g)];
  expect(counts.reduce((sum, [, count]) => sum + Number(count), 0)).toBeGreaterThan(16);
});

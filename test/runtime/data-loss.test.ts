import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../cli/local/redis-server.js';
import { checkFormat, keepFormat } from '../../shared/runtime/redis/format.js';
import { acknowledgeLoss, hasLoss, lossCheck, readLoss } from '../../shared/runtime/redis/loss.js';
import { Store } from '../../shared/runtime/redis/store.js';
import { locate, migrateSlot } from '../faults/reshard.js';
import { testFleet } from '../support/fleet.js';
import { runCli, spawnWorker } from '../support/processes.js';
import { onServer, spawnCluster, spawnRedis } from '../support/servers.js';
import { until } from '../support/until.js';

async function ownFleet(settings = [], env = {}) {
  const server = await spawnRedis(settings);
  onTestFinished(() => server.stop());
  const fleet = await testFleet('standalone', { REDIS_URL: server.url, ...env });
  async function restart() {
    await server.kill();
    await server.restart();
    await until(() => fleet.store.use(() => fleet.redis.ping()).catch(() => false));
  }
  return { ...fleet, restart, watch: () => lossCheck(fleet.store, () => {}) };
}

test('after FLUSHALL everything says so until it is acknowledged, and other key names stay out', async () => {
  const PORT = `${await freePort()}`;
  const { env, redis, prefix } = await ownFleet(['--appendonly', 'yes'], { PORT });
  const web = await spawnWorker('web', env);
  onTestFinished(() => web.stop());
  const get = async (path) => (await fetch(`http://127.0.0.1:${PORT}${path}`)).text();
  await until(() => redis.exists(`${prefix}ordertally:mark`));
  expect(await get('/metrics')).toMatch(/^ordertally_data_lost 0/m);

  await redis.flushall();
  const said = /Redis lost data.*doctor --acknowledge/s;
  await web.printed(said);
  const [status, doctor, intruder] = await Promise.all([
    runCli(['status'], env),
    runCli(['doctor'], env),
    runCli(['work', 'purchase'], { ...env, HASH_TAGS: 'true' }),
  ]);
  expect(status.stdout).toMatch(said);
  expect(doctor).toMatchObject({ status: 1, stdout: expect.stringMatching(said) });
  expect(intruder).toMatchObject({ status: 1, stderr: expect.stringContaining('HASH_TAGS=false') });
  expect(await get('/metrics')).toMatch(/^ordertally_data_lost 1/m);
  expect(await get('/readyz')).toContain('Redis lost data');

  expect(await runCli(['doctor', '--acknowledge'], env)).toMatchObject({ status: 0 });
  expect(await get('/metrics')).toMatch(/^ordertally_data_lost 0/m);
  expect(await get('/readyz')).toBe('ok');
});

test('a restart from an older snapshot is a loss, reported once; one from the latest is none', async () => {
  const { store, redis, restart, watch } = await ownFleet();
  const [early, late, newcomer] = [watch(), watch(), watch()];
  await early();
  await redis.save();
  await restart();
  await early();
  expect(await readLoss(store)).toBeNull();

  await late();
  await restart();
  await redis.config('SET', 'maxmemory', '1');
  await early();
  expect(await readLoss(store)).toBeGreaterThan(0);
  expect(await hasLoss(store)).toBe(true);
  await acknowledgeLoss(store);
  expect(await hasLoss(store)).toBe(false);
  for (const each of [late, newcomer, early]) await each();
  expect(await readLoss(store)).toBeNull();
});

test("any one master's loss is noticed on Cluster, and a slot move is none", async () => {
  const { url, nodes, stop } = await spawnCluster();
  onTestFinished(stop);
  const { store, prefix } = await testFleet('cluster', { REDIS_URL: url });
  const watch = lossCheck(store, () => {});
  await watch();
  const mark = `${prefix}ordertally:mark:{0}`;
  const { master } = await locate(nodes, mark);
  expect(await migrateSlot(nodes, mark, 0)).toBe(1);
  await until(() => watch().then(() => onServer(master.url, (redis) => redis.dbsize())));
  expect(await readLoss(store)).toBeNull();

  for (const node of nodes) {
    await onServer(node.url, (redis) => redis.flushall());
    await watch();
    expect(await readLoss(store)).toBeGreaterThan(0);
    await acknowledgeLoss(store);
  }
});

test('a running process takes an emptied store back from a newcomer with other key names', async () => {
  const { store, env } = await testFleet();
  const newcomer = new Store({ redisUrl: env.REDIS_URL, keyPrefix: env.KEY_PREFIX, hashTags: true });
  onTestFinished(() => newcomer.close());
  await newcomer.use(() => checkFormat(newcomer, true));
  await keepFormat(store);
  await expect(keepFormat(newcomer)).rejects.toThrow('HASH_TAGS=false');
});

test('when Redis comes back with other key names, a worker exits and a client is refused', async () => {
  const { env, redis, prefix, client, restart } = await ownFleet();
  const format = `${prefix}ordertally:format`;
  await redis.set(format, '2 tagged');
  await redis.save();
  await redis.set(format, '2 plain');
  const worker = await spawnWorker('purchase', env);
  onTestFinished(() => worker.stop());
  expect((await client.top('s')).total).toBe(0);

  await restart();
  expect(await worker.ended).toMatchObject({ status: 1, stdout: expect.stringContaining('HASH_TAGS=true') });
  await expect(client.top('s')).rejects.toThrow('HASH_TAGS=true');
  await expect(client.send({ type: 'session.cleanup' })).rejects.toThrow('HASH_TAGS=true');
  expect(await redis.get(format)).toBe('2 tagged');
});

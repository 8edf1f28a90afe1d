import { once } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import { purchaseJobs } from '../../shared/rankings/jobs.js';
import { fleetKeys } from '../../shared/rankings/keys.js';
import { lead } from '../../shared/runtime/scheduler/leader.js';
import { Lease } from '../../shared/runtime/scheduler/lease.js';
import { purchase } from '../rankings/events.js';
import { TARGETS, testFleet } from '../support/fleet.js';
import { spawnWorker } from '../support/processes.js';
import { spawnRedis } from '../support/servers.js';

/** A scheduler in this process, with a task that counts its runs and any others given. */
function candidate({ context }, ...tasks) {
  const seen = { runs: 0, signal: undefined };
  const counting = {
    name: 'counting',
    everyMs: 10,
    async run(_now, signal) {
      await context.store.redis.ping();
      Object.assign(seen, { runs: seen.runs + 1, signal });
    },
  };
  const service = lead([...tasks, counting], context);
  onTestFinished(() => service.stop());
  return Object.assign(seen, { stop: () => service.stop() });
}

describe.each(TARGETS)('the election on %s', (target) => {
  test('one scheduler runs the tasks, and frees the lock for the next when it stops', async () => {
    const fleet = await testFleet(target);
    const first = candidate(fleet);
    await expect.poll(() => first.runs).toBeGreaterThan(0);
    const second = candidate(fleet);
    await expect.poll(() => first.runs).toBeGreaterThan(70);
    expect(second.runs).toBe(0);
    expect(await fleet.keys()).toEqual(['ordertally:leader']);
    // What bounds a takeover when the leader is killed.
    const left = await fleet.redis.pttl(`${fleet.prefix}ordertally:leader`);
    expect(left).toBeGreaterThan(0);
    expect(left).toBeLessThanOrEqual(3000);

    await first.stop();
    await expect.poll(() => second.runs).toBeGreaterThan(0);
    await second.stop();
    expect(await fleet.keys()).toEqual([]);
  });

  test("a leader that finds the lock taken ends its tasks, and leaves the other's lock alone", async () => {
    const fleet = await testFleet(target);
    const leader = candidate(fleet);
    await expect.poll(() => leader.runs).toBeGreaterThan(0);
    await fleet.redis.set(`${fleet.prefix}ordertally:leader`, 'another');
    await expect.poll(() => leader.signal.aborted).toBe(true);
    await leader.stop();
    expect(await fleet.redis.get(`${fleet.prefix}ordertally:leader`)).toBe('another');
  });

  test('a lease expires unless its owner renews it, and leases of other names are apart', async () => {
    const { store, redis, prefix } = await testFleet(target);
    const key = `${prefix}ordertally:shop:1`;
    const [owner, other] = [new Lease(store, 'shop:1', 600_000), new Lease(store, 'shop:1', 50)];
    expect([await owner.hold(), await other.hold()]).toEqual([true, false]);
    expect(await new Lease(store, 'shop:2').hold()).toBe(true);
    await redis.pexpire(key, 60_000);
    expect(await owner.hold()).toBe(true);
    expect(await redis.pttl(key)).toBeGreaterThan(60_000);

    await owner.release();
    expect(await other.hold()).toBe(true);
    await expect.poll(() => owner.hold()).toBe(true);
  });
});

test('on a full Redis a scheduler takes the lead, closes old days and queues the cleanup of sessions', async () => {
  const server = await spawnRedis();
  onTestFinished(() => server.stop());
  const fleet = await testFleet('standalone', { REDIS_URL: server.url });
  fleet.work(purchaseJobs);
  await fleet.apply(purchase('o1', { A: 1 }));
  expect(await fleet.client.order('s', 'o1')).not.toBeNull();
  await fleet.redis.config('SET', 'maxmemory', '1');

  const scheduler = await spawnWorker('scheduler', { ...fleet.env, RETENTION: '1s' });
  onTestFinished(() => scheduler.stop());
  await expect.poll(() => fleet.client.order('s', 'o1')).toBeNull();
  await expect.poll(() => fleet.store.queue('session-cleanup').getWaitingCount()).toBeGreaterThan(0);
  expect(await fleet.redis.get(fleetKeys(fleet.store.keyspace).retention)).toBe('1000');
});

test('a task that hangs or fails holds up no other, and its failures are logged once', async () => {
  const fleet = await testFleet();
  let failures = 0;
  const leader = candidate(
    fleet,
    { name: 'hanging', everyMs: 10, run: (_now, signal) => once(signal, 'abort') },
    { name: 'failing', everyMs: 10, run: () => Promise.reject(new Error(`fault ${++failures}`)) },
  );
  await expect.poll(() => failures).toBeGreaterThan(1);
  expect(leader.runs).toBeGreaterThan(1);
  expect(fleet.logs.filter(({ msg }) => msg === 'task failed')).toMatchObject([{ task: 'failing' }]);
});

test('the tasks go on after an outage of Redis, which is logged once', async () => {
  const server = await spawnRedis();
  onTestFinished(() => server.stop());
  const fleet = await testFleet('standalone', { REDIS_URL: server.url });
  const leader = candidate(fleet);
  await expect.poll(() => leader.runs).toBeGreaterThan(0);
  await server.kill();
  await expect.poll(() => leader.signal.aborted).toBe(true);
  await server.restart();
  await expect.poll(() => leader.signal.aborted).toBe(false);
  expect(fleet.logs.filter(({ level }) => level >= 50)).toMatchObject([
    { msg: 'Redis is unavailable; waiting for it' },
  ]);
});

test('a paused leader is replaced, and steps down when it goes on', async () => {
  const { env, redis, prefix } = await testFleet();
  const owner = () => redis.get(`${prefix}ordertally:leader`);
  const first = await spawnWorker('scheduler', env);
  onTestFinished(() => first.stop('SIGKILL'));
  await first.printed(/took the lead/);
  const second = await spawnWorker('scheduler', env);
  onTestFinished(() => second.stop('SIGKILL'));

  first.child.kill('SIGSTOP');
  await second.printed(/took the lead/);
  first.child.kill('SIGCONT');
  await first.printed(/lost the lead/);
  expect((await first.stop()).status).toBe(0);
  expect(await owner()).toMatch(new RegExp(`:${second.child.pid}$`));
  expect((await second.stop()).status).toBe(0);
  expect(await owner()).toBeNull();
});

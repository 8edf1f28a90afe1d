import { expect, onTestFinished, test } from 'vitest';
import { QUEUE_NAMES } from '../../shared/queues.js';
import { checkFormat } from '../../shared/runtime/redis/format.js';
import { delist, purchase } from '../rankings/events.js';
import { shop } from '../rankings/shop.js';
import { TARGETS, testFleet } from '../support/fleet.js';
import { runCli } from '../support/processes.js';
import { spawnRedis } from '../support/servers.js';

async function pausedQueues({ store }) {
  const paused = await Promise.all(QUEUE_NAMES.map((name) => store.queue(name).isPaused()));
  return QUEUE_NAMES.filter((_, index) => paused[index]);
}

test.each(TARGETS)(
  'a paused queue keeps its jobs until it is resumed, while others work, on %s',
  async (target) => {
    const fleet = await shop(target);
    expect((await runCli(['pause', 'purchase'], fleet.env)).stdout).toBe('Paused purchase\n');
    await fleet.client.send(purchase('o1', { A: 2 }));
    await fleet.apply(delist('B'));
    expect(await fleet.store.queue('purchase').getWaitingCount()).toBe(1);
    expect(await fleet.units()).toEqual({});

    expect((await runCli(['resume', 'purchase'], fleet.env)).stdout).toBe('Resumed purchase\n');
    await expect.poll(fleet.units).toEqual({ A: 2 });
  },
);

test('with no name it takes every queue', async () => {
  const fleet = await testFleet();
  await runCli(['pause'], fleet.env);
  expect(await pausedQueues(fleet)).toEqual(QUEUE_NAMES);
  await runCli(['resume'], fleet.env);
  expect(await pausedQueues(fleet)).toEqual([]);
});

test('an unknown queue, or the other set of key names, is refused', async () => {
  const fleet = await testFleet();
  await checkFormat(fleet.store, true);
  const unknown = await runCli(['pause', 'vote', 'purchases'], fleet.env);
  expect(unknown).toMatchObject({ status: 1, stderr: expect.stringContaining('purchase, delist') });
  const tagged = await runCli(['pause'], { ...fleet.env, HASH_TAGS: 'true' });
  expect(tagged).toMatchObject({ status: 1, stderr: expect.stringContaining('HASH_TAGS=false') });
  expect(await pausedQueues(fleet)).toEqual([]);
});

test('both work on a full Redis', async () => {
  const server = await spawnRedis();
  onTestFinished(() => server.stop());
  const fleet = await testFleet('standalone', { REDIS_URL: server.url });
  await fleet.redis.config('SET', 'maxmemory', '1');
  expect(await runCli(['pause'], fleet.env)).toMatchObject({ status: 0, stderr: '' });
  expect(await pausedQueues(fleet)).toEqual(QUEUE_NAMES);
  expect(await runCli(['resume'], fleet.env)).toMatchObject({ status: 0, stderr: '' });
  expect(await pausedQueues(fleet)).toEqual([]);
});

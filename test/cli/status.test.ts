import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../cli/local/redis-server.js';
import { readQueues, readStatus } from '../../shared/operations/status.js';
import { DAY_MS } from '../../shared/runtime/events/fields.js';
import { writePresence } from '../../shared/runtime/process/presence.js';
import { storeFailed } from '../operations/failures.js';
import { cancel, purchase } from '../rankings/events.js';
import { shop } from '../rankings/shop.js';
import { TARGETS, testFleet } from '../support/fleet.js';
import { runCli, spawnWorker } from '../support/processes.js';

const status = async (fleet) => JSON.parse((await runCli(['status', '--json'], fleet.env)).stdout);

test.each(TARGETS)('shows queues, lag and live processes on %s', async (target) => {
  const fleet = await testFleet(target);
  const worker = await spawnWorker('delist', fleet.env);
  onTestFinished(() => worker.stop());
  const votes = fleet.store.queue('vote');
  await votes.add('vote', {}, { timestamp: Date.now() - 3_600_000 });
  await votes.add('vote', {}, { priority: 1 });
  await votes.add('vote', {}, { delay: DAY_MS });
  await votes.pause();
  await storeFailed(fleet.store, 'vote', [{ id: 'f', reason: 'r' }]);

  const { queues, processes } = await status(fleet);
  expect(queues[2]).toMatchObject({
    name: 'vote',
    paused: true,
    waiting: 2,
    delayed: 1,
    failed: 1,
    workers: 0,
  });
  expect(queues[2].lagSeconds).toBeGreaterThanOrEqual(3600);
  expect(queues[1]).toMatchObject({ name: 'delist', paused: false, lagSeconds: 0, workers: 1 });
  expect(processes).toMatchObject([{ name: 'delist', pid: worker.child.pid }]);

  const { stdout } = await runCli(['status'], fleet.env);
  expect(stdout).toMatch(/^vote +0 +0 +2 +1h +0 +1 +1 +paused$/m);
  expect(stdout).toMatch(/^Not running: web, purchase, vote,.*\n1 failed job/m);
});

test('lag counts from the end of a delay, and takes in prioritized jobs', async () => {
  const { store } = await testFleet();
  const now = Date.now();
  const delayed = await store.queue('purchase').add('x', {}, { timestamp: now - 60_000, delay: 50_000 });
  await delayed.promote();
  await store.queue('delist').add('x', {}, { timestamp: now - 7000, priority: 5 });
  expect((await readQueues(store, now)).map(({ lagSeconds }) => lagSeconds)).toEqual([
    10, 7, 0, 0, 0, 0, 0, 0,
  ]);
});

test("a queue's rate is the sum over its live workers", async () => {
  const { store } = await testFleet();
  const now = Date.now();
  for (const [pid, eventsPerSecond, seenAt] of [
    [1, 30, now],
    [2, 12, now],
    [3, 500, now - 60_000],
  ]) {
    await writePresence(store, {
      name: 'purchase',
      host: 'h',
      pid,
      startedAt: 0,
      seenAt,
      memoryBytes: 0,
      eventsPerSecond,
    });
  }
  expect((await readStatus(store, now)).queues[0]).toMatchObject({ workers: 2, eventsPerSecond: 42 });
});

test('shows conflicts, overdue rows, and after a day the cancels with no purchase', async () => {
  const fleet = await shop();
  await fleet.inTurn(purchase('o\u001b1', { A: 1 }), purchase('o\u001b1', { A: 2 }), cancel('lost'));
  await fleet.redis.zadd(
    `${fleet.prefix}schedule:`,
    Date.now() / 1000 - 60,
    'late',
    Date.now() / 1000 + 600,
    'not due',
  );
  const { stdout } = await runCli(['status'], fleet.env);
  expect(stdout).toMatch(
    /1 row more than 5 s overdue\n1 conflict.*\n {2}seller s, order o\ufffd1, revision 0\n$/,
  );
  const { unmatched } = await readStatus(fleet.store, Date.now() + 2 * DAY_MS);
  expect(unmatched).toEqual({ count: 1, examples: [{ sellerId: 's', orderId: 'lost' }] });

  await fleet.redis.set(`${fleet.prefix}schedule:`, 'text');
  expect((await runCli(['status'], fleet.env)).stdout).toContain('schedule: is not a sorted set');
});

test('says that Redis is away, without its password', async () => {
  const port = await freePort();
  const result = await runCli(['status'], { REDIS_URL: `redis://:hunter2@127.0.0.1:${port}` });
  expect(result).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`127.0.0.1:${port} is unavailable`),
  });
  expect(result.stderr).not.toContain('hunter2');
});

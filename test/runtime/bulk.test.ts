import { FlowProducer, QueueEvents } from 'bullmq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BulkLanes } from '../../shared/runtime/bullmq/bulk.js';
import { APPLIED, rejected } from '../../shared/runtime/job.js';
import { TARGETS } from '../support/fleet.js';
import { until } from '../support/until.js';
import { notes } from './notes.js';

const backlog = (count, from = 0) =>
  Array.from({ length: count }, (_, n) => ({ name: 'note', data: { id: from + n } }));

/** Runs the bulk path alone, with no BullMQ worker beside it, until it finds nothing more. Gives the ids it took. */
async function bulkOnly({ context }, isDone = async () => true) {
  const taken = [];
  const lanes = new BulkLanes('note', context, (jobs) => {
    taken.push(...jobs.map(({ id }) => id));
    return Promise.all(jobs.map(isDone));
  });
  lanes.wake();
  await expect.poll(() => lanes.busy).toBe(false);
  return taken;
}

describe.each(TARGETS)('on %s', (target) => {
  test('a backlog is applied once, its bad jobs fail with their reasons, and nothing is left behind', async () => {
    const decide = ({ id }) => (id === '2500' ? rejected('not this one') : APPLIED);
    const { stock, drain, seen, batches, redis } = await notes({ target, decide });
    await stock.addBulk([...backlog(1500), { name: 'note', data: {} }, ...backlog(1500, 1500)]);
    const reasons = (await drain()).map(({ failedReason }) => failedReason);
    expect(reasons.sort()).toEqual(['invalid event: id: is required', 'not this one']);
    expect(
      seen()
        .filter((id) => id !== '2500')
        .sort((a, b) => a - b),
    ).toEqual(
      backlog(3000)
        .map(({ data }) => `${data.id}`)
        .toSpliced(2500, 1),
    );
    // More than CONCURRENCY allows BullMQ's worker alone.
    expect(Math.max(...batches.map(({ length }) => length))).toBeGreaterThan(200);
    const left = await Promise.all(
      backlog(3001).map((_, n) => redis.exists(stock.toKey(`${n + 1}`), stock.toKey(`${n + 1}:lock`))),
    );
    expect(left.filter(Boolean)).toHaveLength((await stock.getCompletedCount()) + 2);
  });
});

test('to BullMQ a job is active while in hand and completed afterwards', async () => {
  const fleet = await notes();
  const { stock, connection, store } = fleet;
  const events = new QueueEvents('note', {
    connection,
    prefix: store.keyspace.queuePrefix,
    lastEventId: '0',
  });
  onTestFinished(() => events.close());
  const [job] = await stock.addBulk(backlog(1));
  const finished = job.waitUntilFinished(events);
  let inHand = null;
  await bulkOnly(fleet, async () => {
    inHand = [await job.getState(), await stock.getJob(job.id)];
    return true;
  });
  expect(inHand).toMatchObject(['active', { attemptsStarted: 1, processedOn: expect.any(Number) }]);
  expect([await finished, await job.getState()]).toEqual([null, 'unknown']);
});

test('jobs that are not done return to the front in their order, for BullMQ alone', async () => {
  const fleet = await notes();
  await fleet.stock.addBulk(backlog(4));
  expect(await bulkOnly(fleet, async ({ id }) => id === '2')).toEqual(['1', '2', '3', '4']);
  expect((await fleet.stock.getWaiting()).map(({ id }) => id)).toEqual(['1', '3', '4']);
});

test("BullMQ's stall check takes over from a lost lock, and the late finish changes nothing", async () => {
  const fleet = await notes();
  const { stock, redis, start, seen } = fleet;
  await stock.addBulk(backlog(1));
  await bulkOnly(fleet, async ({ id }) => {
    await redis.del(stock.toKey(`${id}:lock`));
    start();
    await expect.poll(() => stock.getCompletedCount()).toBe(1);
    return false;
  });
  expect([seen(), await stock.getJobCountByTypes('waiting', 'active')]).toEqual([['0'], 0]);
});

test('the lock of a job that takes long is renewed', async () => {
  const fleet = await notes();
  await fleet.stock.addBulk(backlog(1));
  const expiries = new Set();
  await bulkOnly(fleet, async ({ id }) => {
    const expiry = () => fleet.redis.pexpiretime(fleet.stock.toKey(`${id}:lock`));
    await until(async () => expiries.add(await expiry()).size > 1);
    return true;
  });
  const [first, next] = expiries;
  expect(next).toBeGreaterThan(first);
});

test.each([
  ['a paused queue', ({ stock }) => stock.pause()],
  ['a global concurrency', ({ stock }) => stock.setGlobalConcurrency(1)],
  ['a global rate limit', ({ stock }) => stock.setGlobalRateLimit(1, 1000)],
  ['a deduplicated job', ({ stock }) => stock.add('note', { id: 1 }, { deduplication: { id: 'd' } })],
  ['a repeating job', ({ stock }) => stock.upsertJobScheduler('s', { every: 60_000 })],
  ['a large job', ({ stock }) => stock.add('note', { id: 1, padding: 'x'.repeat(3000) })],
  [
    'a job with a parent',
    ({ connection, store }) =>
      new FlowProducer({ connection, prefix: store.keyspace.queuePrefix }).add({
        name: 'parent',
        queueName: 'other',
        children: [{ name: 'note', queueName: 'note', data: { id: 1 } }],
      }),
  ],
])('%s is left to BullMQ', async (_name, arrange) => {
  const fleet = await notes();
  await arrange(fleet);
  await fleet.stock.addBulk(backlog(3));
  expect(await bulkOnly(fleet)).toEqual([]);
});

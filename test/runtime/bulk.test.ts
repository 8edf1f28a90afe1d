import { once } from 'node:events';
import { FlowProducer, QueueEvents, Worker } from 'bullmq';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BulkLanes } from '../../shared/runtime/bullmq/bulk.js';
import { WORKER_NAME } from '../../shared/runtime/bullmq/queue-worker.js';
import { APPLIED, later, rejected, retry } from '../../shared/runtime/jobs/job.js';
import { TARGETS } from '../support/fleet.js';
import { until } from '../support/until.js';
import { notes } from './notes.js';

const backlog = (count, from = 0) =>
  Array.from({ length: count }, (_, n) => ({ name: 'note', data: { id: from + n } }));

/** Runs the bulk path alone, with no BullMQ worker beside it, until it finds nothing more. Gives the ids it took. */
async function bulkOnly({ context }, decide = async () => APPLIED) {
  const taken = [];
  const lanes = new BulkLanes('note', context, (jobs) => {
    taken.push(...jobs.map(({ id }) => id));
    return Promise.all(jobs.map(decide));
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
    return APPLIED;
  });
  expect(inHand).toMatchObject(['active', { attemptsStarted: 1, processedOn: expect.any(Number) }]);
  expect([await finished, await job.getState()]).toEqual([null, 'unknown']);
});

test('jobs that are not done return to the front in their order, for BullMQ alone', async () => {
  const fleet = await notes();
  await fleet.stock.addBulk(backlog(4));
  expect(await bulkOnly(fleet, async ({ id }) => (id === '2' ? APPLIED : retry('no')))).toEqual([
    '1',
    '2',
    '3',
    '4',
  ]);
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
    return retry('no');
  });
  expect([seen(), await stock.getJobCountByTypes('waiting', 'active')]).toEqual([['0'], 0]);
});

test('a late finish leaves alone a job that another worker holds', async () => {
  const fleet = await notes();
  const { stock, redis } = fleet;
  const [job] = await stock.addBulk(backlog(1));
  const lock = stock.toKey(`${job.id}:lock`);
  await bulkOnly(fleet, () => redis.set(lock, 'another').then(() => APPLIED));
  expect([await job.getState(), await redis.get(lock)]).toEqual(['active', 'another']);
});

test('jobs that ask to come back later are delayed with no attempt used, and can be taken in bulk again', async () => {
  const fleet = await notes();
  const { stock, redis } = fleet;
  const [job] = await stock.addBulk(backlog(1));
  const before = Date.now();
  await bulkOnly(fleet, async () => later(60_000));
  const dueAt = (await redis.zscore(stock.toKey('delayed'), job.id)) / 4096;
  expect(dueAt).toBeGreaterThanOrEqual(before + 60_000);
  expect(dueAt).toBeLessThanOrEqual(Date.now() + 60_001);
  expect([await job.getState(), (await stock.getJob(job.id)).attemptsMade]).toEqual(['delayed', 0]);
  await job.promote();
  expect(await bulkOnly(fleet)).toEqual([job.id]);
});

test('a backlog of delayed jobs waits, and the jobs behind it are applied', async () => {
  let holding = true;
  const applied = new Set();
  const decide = ({ id }) => (holding && id < 500 ? later(50) : applied.add(id) && APPLIED);
  const { stock, start } = await notes({ decide, settings: { JOB_ATTEMPTS: '1' } });
  await stock.addBulk(backlog(600));
  start();
  await expect.poll(() => applied.size).toBe(100);
  holding = false;
  await expect.poll(() => applied.size).toBe(600);
  expect(await stock.getFailedCount()).toBe(0);
});

/** What an observer can tell of some jobs once `work` is done with them. */
async function traceOf(work) {
  const fleet = await notes();
  const { stock, redis } = fleet;
  const jobs = await stock.addBulk(backlog(3).map((job) => ({ ...job, opts: { removeOnComplete: true } })));
  await jobs[0].log('a line');
  const inHand = {};
  await work(fleet, async ({ id }) => {
    const { timestamp, processedOn, pb, ...fields } = await redis.hgetall(stock.toKey(id));
    const expires = (await redis.pttl(stock.toKey(`${id}:lock`))) > 0;
    inHand[id] = {
      fields,
      expires,
      pb,
      started: processedOn >= timestamp,
      state: await stock.getJobState(id),
    };
    return APPLIED;
  });
  const events = (await redis.xrange(stock.toKey('events'), '-', '+')).map(([, fields]) => fields.join(' '));
  const left = await redis.keys(stock.toKey('[0-9]*'));
  return { inHand, left, last: events.at(-1), events: events.sort(), counts: await stock.getJobCounts() };
}

test("the bulk path leaves the same trace as BullMQ's own worker", async () => {
  const expected = await traceOf(async ({ connection, store }, observe) => {
    const options = { connection, prefix: store.keyspace.queuePrefix, name: WORKER_NAME };
    const worker = new Worker('note', (job) => observe(job).then(() => null), options);
    await once(worker, 'drained');
    await worker.close();
  });
  expect(expected).toMatchObject({ left: [], last: 'event drained', inHand: { 3: { state: 'active' } } });
  expect(await traceOf(bulkOnly)).toEqual(expected);
});

test.each([
  ['true', true],
  ['false', false],
])('with BULK_JOBS=%s a backlog has the same end', async (setting, inBulk) => {
  const decide = ({ id }) => (id === '7' ? rejected('no') : APPLIED);
  const { stock, drain, seen, batches } = await notes({
    decide,
    settings: { BULK_JOBS: setting, CONCURRENCY: '20' },
  });
  await stock.addBulk([...backlog(300, 10), { name: 'note', data: [{ id: 6 }, { id: 7 }, { id: 8 }] }]);
  expect((await drain()).map(({ data }) => data)).toEqual([{ id: 7 }]);
  expect(seen().filter((id) => id !== '7')).toHaveLength(302);
  expect(batches.some(({ length }) => length > 30)).toBe(inBulk);
});

test('the lock of a job that takes long is renewed', async () => {
  const fleet = await notes();
  await fleet.stock.addBulk(backlog(1));
  const expiries = new Set();
  await bulkOnly(fleet, async ({ id }) => {
    const expiry = () => fleet.redis.pexpiretime(fleet.stock.toKey(`${id}:lock`));
    await until(async () => expiries.add(await expiry()).size > 1);
    return APPLIED;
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
  [
    'a job with a delay',
    async ({ stock }) => (await stock.add('note', { id: 1 }, { delay: 60_000 })).promote(),
  ],
  ['a job with progress', async ({ stock }) => (await stock.add('note', { id: 1 })).updateProgress(1)],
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

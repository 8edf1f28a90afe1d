import { FlowProducer } from 'bullmq';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { purchaseJobs } from '../../shared/rankings/jobs.js';
import { DAY_MS } from '../../shared/runtime/events/fields.js';
import { APPLIED, later, rejected } from '../../shared/runtime/jobs/job.js';
import { TARGETS } from '../support/fleet.js';
import { notes } from './notes.js';

test("an event takes its job's name and timestamp when it has neither", async () => {
  const { stock, drain, batches } = await notes();
  const job = await stock.add('note', { id: 1, extra: true });
  await drain();
  expect(batches).toEqual([[{ type: 'note', id: '1', occurredAt: job.timestamp, queuedAt: job.timestamp }]]);
});

test("waiting jobs are joined into batches, by BullMQ's worker alone too", async () => {
  const { stock, drain, batches, seen } = await notes({ settings: { BULK_JOBS: 'false' } });
  await stock.addBulk(Array.from({ length: 300 }, (_, id) => ({ name: 'note', data: { id } })));
  await drain();
  expect(seen().sort((a, b) => a - b)).toEqual(Array.from({ length: 300 }, (_, id) => `${id}`));
  // A worker starts with four jobs, and takes more once it has seen that they are small.
  expect(batches[0]).toHaveLength(4);
  expect(Math.max(...batches.map(({ length }) => length))).toBeGreaterThan(20);
});

test("a delayed job's time is when it is due, for the events split off from it too", async () => {
  const { stock, drain, batches } = await notes({
    decide: ({ id }) => (id === 'no' ? rejected('no') : APPLIED),
  });
  const timestamp = Date.now() - 60_000;
  await stock.add('note', [{ id: 1 }, { id: 'no' }], { timestamp, delay: 50_000 });
  await drain();
  expect(batches.flat().map(({ occurredAt }) => occurredAt - timestamp)).toEqual([50_000, 50_000, 50_000]);
});

test.each([
  ['rate limit', (stock) => stock.setGlobalRateLimit(1, 600_000).then(() => stock.rateLimit(600_000))],
  [
    'concurrency',
    (stock, redis) =>
      stock
        .setGlobalConcurrency(1)
        .then(() => redis.lpush(stock.toKey('active'), 'x'))
        .then(() => redis.set(stock.toKey('x:lock'), 'elsewhere')),
  ],
])('a worker that waits for a global %s is not stuck', async (_name, holdBack) => {
  const { stock, redis, start } = await notes();
  await holdBack(stock, redis);
  await stock.add('note', { id: 1 });
  const worker = start();
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 3_600_000 });
  const trouble = await worker.trouble().finally(() => vi.useRealTimers());
  expect([trouble, await stock.getWaitingCount()]).toEqual([undefined, 1]);
});

test("a flow's parent that is retried while its child has failed fails again", async () => {
  const { stock, start, connection, store } = await notes();
  const { job } = await new FlowProducer({ connection, prefix: store.keyspace.queuePrefix }).add({
    name: 'note',
    queueName: 'note',
    data: { id: 'parent' },
    children: [{ name: 'note', queueName: 'note', data: {}, opts: { failParentOnFailure: true } }],
  });
  start();
  await expect.poll(() => job.getState()).toBe('failed');
  await job.retry();
  await expect.poll(() => job.getState()).toBe('failed');
  expect((await stock.getJob(job.id)).failedReason).toContain('at least one failed child');
});

test.each([
  ['at its start', 0],
  ['after many small ones', 400],
])('a worker takes only a few large jobs %s', async (_name, smallJobs) => {
  let most = 0;
  const decide = async ({ id }) => {
    if (id === 'large') {
      const active = await redis.lrange(stock.toKey('active'), 0, -1);
      most = Math.max(most, active.filter((jobId) => jobId > smallJobs).length);
    }
    return APPLIED;
  };
  const { batchSize } = purchaseJobs;
  const { stock, redis, drain } = await notes({ decide, batchSize, settings: { BULK_JOBS: 'false' } });
  const padding = 'x'.repeat(3_000_000);
  await stock.addBulk(Array(smallJobs).fill({ name: 'note', data: { id: 'small' } }));
  for (let n = 0; n < 20; n++) await stock.add('note', { id: 'large', padding });
  await drain();
  expect(most).toBeGreaterThan(0);
  expect(most).toBeLessThanOrEqual(12);
});

describe.each(TARGETS)('on %s', (target) => {
  test('each bad event of an array fails alone and intact, and its neighbours are applied', async () => {
    const decide = (event) => (event.id === 'no' ? rejected('not this one') : APPLIED);
    const { stock, drain, seen } = await notes({ target, decide });
    const bad = [{ id: '', keep: 'me' }, { type: 'other', id: 1 }, null, [{ id: 'nested' }], { id: 'no' }];
    await stock.add('note', [{ id: 'a' }, ...bad, { id: 'b' }]);
    const failed = (await drain()).sort((a, b) => a.id.localeCompare(b.id));
    expect(failed.map((job) => job.data)).toEqual(bad);
    expect(failed.map((job) => job.failedReason)).toEqual([
      'invalid event: id: must not be empty',
      'invalid event: type: must be one of note',
      'invalid event: an event must be a JSON object',
      'invalid event: an event must be a JSON object',
      'not this one',
    ]);
    expect(seen().filter((id) => id !== 'no')).toEqual(['a', 'b']);
  });
});

test('a job of 1,001 events is refused whole, and an empty one completes', async () => {
  const { stock, drain, seen } = await notes();
  await stock.add('note', Array(1001).fill({ id: 1 }));
  await stock.add('note', []);
  expect((await drain()).map((job) => job.failedReason)).toEqual(['job holds more than 1000 events']);
  expect(seen()).toEqual([]);
});

test.each([
  ['{"id":', 'job data is not JSON'],
  ['x'.repeat(4_200_000), 'job data is larger than 4 MB'],
])('data that is not JSON fails, and is kept as a string (%#)', async (text, reason) => {
  const { stock, redis, drain } = await notes();
  const { id } = await stock.add('note', {});
  await redis.hset(stock.toKey(id), 'data', text);
  expect((await drain()).map((job) => [job.data === text, job.failedReason])).toEqual([[true, reason]]);
});

test("a stock producer's job is retried with a pause, and fails after JOB_ATTEMPTS", async () => {
  const tries = { flaky: [], broken: [] };
  const decide = ({ id }) => {
    tries[id]?.push(Date.now());
    if (id === 'broken' || (id === 'flaky' && tries.flaky.length === 1)) throw new Error(`${id} went wrong`);
    return APPLIED;
  };
  const { stock, drain, seen } = await notes({ decide, settings: { JOB_ATTEMPTS: '2' } });
  await stock.add('note', [{ id: 'fine' }, { id: 'broken' }]);
  const [failed, ...others] = await drain();
  expect([failed.data, failed.failedReason, failed.attemptsMade, others]).toEqual([
    { id: 'broken' },
    'broken went wrong',
    2,
    [],
  ]);

  await stock.add('note', { id: 'flaky' });
  await expect.poll(seen).toEqual(['fine', 'flaky']);
  expect(tries.flaky[1] - tries.flaky[0]).toBeGreaterThanOrEqual(750);
});

test('a handler that hangs times out', async () => {
  const { stock, drain } = await notes({
    decide: () => new Promise(() => {}),
    settings: { JOB_TIMEOUT: '1s', JOB_ATTEMPTS: '1' },
  });
  await stock.add('note', { id: 1 });
  expect((await drain()).map((job) => job.failedReason)).toEqual(['timed out after 1000 ms']);
});

test('coming back later uses no attempt', async () => {
  let visits = 0;
  const { stock, drain } = await notes({
    decide: () => (++visits < 5 ? later(10) : APPLIED),
    settings: { JOB_ATTEMPTS: '1' },
  });
  await stock.add('note', [{ id: 1 }]);
  expect([await drain(), visits]).toEqual([[], 5]);
});

test('completed jobs are bounded and failed ones kept, whatever the producer asked for', async () => {
  const { stock, drain } = await notes();
  const opts = { removeOnComplete: false, removeOnFail: true };
  await stock.addBulk([{}, ...Array(300).fill({ id: 1 })].map((data) => ({ name: 'note', data, opts })));
  expect(await drain()).toHaveLength(1);
  expect(await stock.getCompletedCount()).toBeLessThanOrEqual(100);
});

test.each([2, -2])(
  'a worker whose clock is %d years out dates a failure rightly, and deletes none',
  async (years) => {
    const { stock, drain, redis } = await notes();
    await stock.add('note', {});
    await drain();
    const now = Date.now();
    const clock = vi
      .spyOn(Date, 'now')
      .mockImplementation(
        () => Math.round(performance.timeOrigin + performance.now()) + years * 365 * DAY_MS,
      );
    onTestFinished(() => clock.mockRestore());
    const { id } = await stock.add('note', {});
    await expect.poll(() => stock.getFailedCount()).toBe(2);
    expect(Math.abs((await redis.zscore(stock.toKey('failed'), id)) - now)).toBeLessThan(DAY_MS);
  },
);

test("a job's timestamp in microseconds is refused as an event's time", async () => {
  const { stock, drain, seen } = await notes();
  const data = [{ id: 'undated' }, { id: 'dated', occurredAt: '2024-07-01T12:00:00Z' }];
  await stock.add('note', data, { timestamp: Date.now() * 1000, jobId: 'split-payment-7' });
  expect((await drain()).map((job) => job.failedReason)).toEqual([
    expect.stringContaining("job's timestamp is more than a day ahead"),
  ]);
  expect(seen()).toEqual(['dated']);
});

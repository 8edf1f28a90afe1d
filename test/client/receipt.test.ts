import { describe, expect, test } from 'vitest';
import { readQueues } from '../../shared/operations/status.js';
import { purchaseQueue } from '../../shared/rankings/events.js';
import { purchaseJobs } from '../../shared/rankings/jobs.js';
import { APPLIED, later, REPEAT, rejected } from '../../shared/runtime/jobs/job.js';
import { emptyReport, fileReports, readReport } from '../../shared/runtime/jobs/reports.js';
import { MetricsFlusher } from '../../shared/runtime/process/fleet-metrics.js';
import { purchase } from '../rankings/events.js';
import { TARGETS, testFleet } from '../support/fleet.js';

const NOTHING = { rejected: [], pending: [], unchanged: [], warnings: [] };
const order = (orderId, fields) => purchase(orderId, { A: 1 }, fields);
const deciding = (decide) => ({
  queue: purchaseQueue,
  batchSize: 1000,
  open: () => ({ handle: async (events) => events.map(decide) }),
});

describe.each(TARGETS)('on %s', (target) => {
  test('each sender of a shared job learns of its own events', async () => {
    const { client, work } = await testFleet(target);
    const outcomes = { old: REPEAT, odd: { kind: 'repeat', warning: 'lost' }, bad: rejected('no') };
    work(deciding(({ orderId }) => outcomes[orderId] ?? APPLIED));
    const receipts = await Promise.all([
      client.send([order('new'), order('old')]),
      client.send([order('odd'), order('bad'), order('new')]),
    ]);
    expect(await Promise.all(receipts.map((receipt) => receipt.wait()))).toEqual([
      { ...NOTHING, unchanged: [1] },
      {
        rejected: [{ index: 1, reason: 'no' }],
        pending: [],
        unchanged: [0],
        warnings: [{ index: 0, message: 'lost' }],
      },
    ]);
  });

  test('a job removed unapplied is rejected; one that the bulk path removed is applied', async () => {
    const { client, store, work } = await testFleet(target);
    const queue = store.queue('purchase');
    const removed = await client.send([order('a'), order('b')]);
    await queue.drain();
    const receipts = [];
    for (let n = 0; n < 400; n++) receipts.push(await client.send(order(n)));
    work(deciding(({ orderId }) => (orderId % 2 ? REPEAT : APPLIED)));
    await expect.poll(() => queue.getJobCountByTypes('waiting', 'active')).toBe(0);
    await queue.clean(0, 0, 'completed');

    expect(await Promise.all(receipts.map((receipt) => receipt.wait(0)))).toEqual(
      receipts.map((_, n) => ({ ...NOTHING, unchanged: n % 2 ? [0] : [] })),
    );
    const reason = expect.stringContaining('removed from its queue');
    expect(await removed.wait(0)).toEqual({
      ...NOTHING,
      rejected: [0, 1].map((index) => ({ index, reason })),
    });
  });

  test('delayed events wait in their job, through a change of worker, and keep no other sender waiting', async () => {
    const { client, store, work } = await testFleet(target, { JOB_ATTEMPTS: '1' });
    const queue = store.queue('purchase');
    const seen = [];
    const decide = ({ orderId }) => seen.push(orderId) && (orderId === 'bad' ? rejected('no') : REPEAT);
    const first = work(deciding((event) => (event.sellerId === 'held' ? later(10) : decide(event))));
    const [free, held] = await Promise.all([
      client.send([order('free'), order('bad')]),
      client.send(['a', 'bad', 'b'].map((id) => order(id, { sellerId: 'held' }))),
    ]);
    const refusal = [{ index: 1, reason: 'no' }];
    expect(await free.wait()).toEqual({ ...NOTHING, unchanged: [0], rejected: refusal });
    expect(await held.wait(100)).toEqual({ ...NOTHING, pending: [0, 1, 2] });
    await first.stop();
    expect(await queue.getJobs(['delayed', 'waiting'])).toHaveLength(1);

    work(deciding(decide));
    expect(await held.wait()).toEqual({ ...NOTHING, unchanged: [0, 2], rejected: refusal });
    expect(seen.filter((id) => id !== 'bad')).toEqual(['free', 'a', 'b']);
  });

  test('the logs of reports are bounded in size and time, and remarks push out no proof', async () => {
    const { store, redis } = await testFleet(target);
    const file = (jobId, report = emptyReport()) => fileReports(store, 'q', [{ jobId, report }], 1000);
    const long = { ...emptyReport(), warnings: [{ message: 'x'.repeat(1000), positions: [0] }] };
    for (const jobId of ['a', 'b', 'c']) await file(jobId, long);
    expect([await readReport(store, 'q', 'a'), await readReport(store, 'q', 'c')]).toEqual([
      emptyReport(),
      long,
    ]);
    for (let n = 0; n < 30; n++) await file(`${n}`);
    expect([await readReport(store, 'q', 'a'), await readReport(store, 'q', '20')]).toEqual([
      undefined,
      emptyReport(),
    ]);

    const newer = `${store.keyspace.queuePrefix}:ordertally-proofs:q`;
    expect(await redis.ttl(newer)).toBeGreaterThan(3600);
    await redis.expire(newer, 3599);
    await file('last');
    expect([await redis.exists(newer), await readReport(store, 'q', 'last')]).toEqual([0, emptyReport()]);
    expect(await redis.ttl(`${newer}:older`)).toBeGreaterThan(3500);
  });
});

test('a field that looks like a missing one is warned of, and counted whoever sent it', async () => {
  const { client, store, work, logs } = await testFleet();
  const { metrics } = work(purchaseJobs);
  const lines = [
    { productId: 'A', quantity: 1, amount: 5, price: 5 },
    { productId: 'B', quantity: 1, price: 5 },
  ];
  const receipt = await client.send([
    order('o1', { occurredAt: undefined, occurred_at: '2024-01-01T00:00:00Z' }),
    order('o2', { occurred_at: '2024-01-01T00:00:00Z', note: 'gift' }),
    order('o3', { lines }),
  ]);
  expect((await receipt.wait()).warnings).toEqual([
    { index: 0, message: 'occurred_at: is not a field and was ignored; did you mean occurredAt?' },
    { index: 2, message: 'lines[1].price: is not a field and was ignored; did you mean amount?' },
  ]);
  expect(logs).toContainEqual(expect.objectContaining({ warning: expect.stringContaining('occurred_at') }));

  await store.queue('purchase').add('purchase', order('o4', { revison: 1 }));
  await expect.poll(() => store.queue('purchase').getCompletedCount()).toBe(2);
  await new MetricsFlusher(store, metrics).flush();
  expect((await readQueues(store, Date.now())).map(({ warnings }) => warnings).slice(0, 2)).toEqual([3, 0]);
});

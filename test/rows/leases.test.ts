import { describe, expect, test } from 'vitest';
import { rowTasks } from '../../shared/rows/jobs.js';
import { rowKeys } from '../../shared/rows/keys.js';
import { failed, GONE, TIMED_OUT } from '../../shared/rows/sources/source.js';
import { finishLoads, forgetUncached, leaseRows, scheduleRows } from '../../shared/rows/write.js';
import { DAY_MS } from '../../shared/runtime/events/fields.js';
import { TARGETS, testFleet } from '../support/fleet.js';
import { seeded } from '../support/random.js';

const START = Date.UTC(2026, 0, 1);
const LEASE_MS = 7000;
const found = (json) => ({ kind: 'found', json });

/** The scripts on row `r`, with every time given in milliseconds from START. */
async function scripts(target = 'standalone') {
  const fleet = await testFleet(target);
  const { store, redis } = fleet;
  const names = rowKeys(store.keyspace);
  return {
    ...fleet,
    names,
    async schedule(delay, at, occurredAt = at) {
      const event = { rowId: 'r', delay, occurredAt: START + occurredAt };
      return (await scheduleRows(store, [event], START + at))[0].kind;
    },
    lease: (at, list = 'schedule') => leaseRows(store, { list, limit: 10, leaseMs: LEASE_MS }, START + at),
    finish: async (lease, loaded, at, wasSlow = false) =>
      (await finishLoads(store, lease, [loaded], START + at, wasSlow))[0],
    value: () => fleet.client.rows.json('r'),
    due: async () => Math.round(Number(await redis.zscore(names.schedule, 'r')) * 1000 - START),
  };
}

describe.each(TARGETS)('leases on %s', (target) => {
  test('a row that times out is tried alone, then as slow, and stays apart until it answers quickly', async () => {
    const { schedule, lease, finish, value, keys } = await scripts(target);
    await schedule(1, 0);
    expect(await finish(await lease(0), TIMED_OUT, 250)).toBe('deferred');
    expect(await finish(await lease(250, 'alone'), TIMED_OUT, 500)).toBe('deferred');
    expect(await finish(await lease(500, 'slow'), TIMED_OUT, 5500, true)).toBe('failed');
    expect((await lease(5600, 'slow')).rows).toEqual([]);

    await schedule(1, 5600);
    expect((await lease(5600)).rows).toEqual([]);
    expect(await finish(await lease(5600, 'slow'), found('1'), 6400, true)).toBe('changed');
    expect((await lease(6500, 'slow')).rows).toEqual([]);
    expect((await lease(6600)).rows).toEqual([]);
    expect(await finish(await lease(6600, 'slow'), found('2'), 6610)).toBe('changed');
    expect(await finish(await lease(7600), TIMED_OUT, 7850)).toBe('deferred');
    expect(await value()).toBe('2');

    // A worker that dies with the row leaves it to the schedule.
    await lease(7850, 'alone');
    expect(await finish(await lease(7850 + LEASE_MS), TIMED_OUT, 15_000)).toBe('deferred');
    await schedule(0, 15_000);
    expect((await keys()).join()).not.toMatch(/alone|slow/);
  });

  test('an uncaching is remembered for a day, and then leaves no key', async () => {
    const { store, schedule, lease, finish, keys } = await scripts(target);
    await schedule(1, 0);
    await finish(await lease(0), found('1'), 0);
    await schedule(0, 10);
    await forgetUncached(store, START + DAY_MS);
    expect(await schedule(1, DAY_MS, 5)).toBe('repeat');
    await forgetUncached(store, START + DAY_MS + 11);
    expect(await keys()).toEqual([]);
  });

  test('with no worker a scheduler queues one job, and holds no row that it could lose', async () => {
    const { context, store, schedule, lease } = await scripts(target);
    const [task] = rowTasks(context);
    const waiting = () => store.queue('cache-row').getWaitingCount();
    await schedule(1, 1000);
    await task.run(START);
    expect(await waiting()).toBe(0);
    for (let hour = 1; hour <= 20; hour++) await task.run(START + hour * 3_600_000);
    expect(await waiting()).toBe(1);
    expect((await lease(1000)).rows).toMatchObject([{ rowId: 'r' }]);
  });
});

test('a row is due one delay after it was last due, unless it was very late', async () => {
  const { schedule, lease, finish, due } = await scripts();
  await schedule(2.5, 0);
  expect(await finish(await lease(20), found('1'), 400)).toBe('changed');
  expect(await due()).toBe(2500);
  expect((await lease(2499)).rows).toEqual([]);
  expect(await finish(await lease(60_000), found('1'), 60_010)).toBe('unchanged');
  expect(await due()).toBe(62_450);
});

test('a dead or slow worker loses its rows to the next, and cannot overwrite the newer value', async () => {
  const { schedule, lease, finish, value } = await scripts();
  await schedule(1, 0);
  const slow = await lease(0);
  expect((await lease(LEASE_MS - 1)).rows).toEqual([]);
  const next = await lease(LEASE_MS);
  // Paused after it read the clock, the slow worker still believes that it is in time.
  expect(await finish(slow, found('"old"'), 10)).toBe('discarded');
  expect(await finish(next, found('"new"'), LEASE_MS + 10)).toBe('changed');
  expect(await finish(slow, GONE, 10)).toBe('discarded');
  expect(await value()).toBe('"new"');
});

test('an expired lease writes nothing, even if nobody has taken the row', async () => {
  const { schedule, lease, finish, value } = await scripts();
  await schedule(1, 0);
  expect(await finish(await lease(0), found('1'), LEASE_MS)).toBe('discarded');
  expect(await value()).toBeNull();
});

test('a load from before an uncaching writes nothing, even once the row is cached again', async () => {
  const { schedule, lease, finish, value } = await scripts();
  await schedule(1, 0);
  const early = await lease(0);
  await schedule(0, 1);
  await schedule(1, 2);
  expect(await finish(early, found('1'), 3)).toBe('discarded');
  expect(await value()).toBeNull();
});

test.each([
  ['a delay of -1', (redis, names) => redis.zadd(names.delay, -1, 'r')],
  ['removal from the schedule', (redis, names) => redis.zrem(names.schedule, 'r')],
])('%s by another program stops a load under way', async (_name, change) => {
  const { schedule, lease, finish, value, redis, names } = await scripts();
  await schedule(1, 0);
  const held = await lease(0);
  await change(redis, names);
  expect(await finish(held, found('1'), 1)).toBe('discarded');
  expect(await value()).toBeNull();
});

test('scheduling during a load starts no second one, and has the row read again afterwards', async () => {
  const { schedule, lease, finish } = await scripts();
  await schedule(3600, 0);
  const first = await lease(0);
  await schedule(3600, 10);
  expect((await lease(20)).rows).toEqual([]);
  expect(await finish(first, found('1'), 30)).toBe('changed');
  expect((await lease(200)).rows).toMatchObject([{ rowId: 'r' }]);
});

test('a failed load keeps the value, and is tried again well before a long delay is over', async () => {
  const { schedule, lease, finish, value, due } = await scripts();
  await schedule(1, 0);
  await finish(await lease(0), found('1'), 0);
  await schedule(86_400, 1000);
  expect(await finish(await lease(1000), failed('down'), 1000)).toBe('failed');
  expect(await value()).toBe('1');
  expect((await lease(30_000, 'retries')).rows).toEqual([]);
  expect((await lease(46_000)).rows).toEqual([]);
  expect(await finish(await lease(46_000, 'retries'), found('2'), 46_000)).toBe('changed');
  expect(await due()).toBeGreaterThan(DAY_MS);
});

test('the latest event wins in any order, and uncaching wins a tie', async () => {
  const { store, redis, names } = await scripts();
  const random = seeded(1);
  const events = Array.from({ length: 900 }, () => ({
    rowId: `r${random.int(1, 200)}`,
    delay: random.pick([-1, 0, 0.5, 2, 7]),
    occurredAt: START + random.int(1, 3),
  }));
  const delays = new Map();
  for (const event of events.toSorted((a, b) => a.occurredAt - b.occurredAt || b.delay - a.delay)) {
    if (event.delay > 0) delays.set(event.rowId, event.delay);
    else delays.delete(event.rowId);
  }
  await scheduleRows(store, random.shuffle([...events, ...events]), START);
  const rowIds = await redis.zrange(names.schedule, 0, -1);
  const scores = await redis.zmscore(names.delay, rowIds);
  expect(new Map(rowIds.map((rowId, index) => [rowId, Number(scores[index])]))).toEqual(delays);
});

test('a key of the wrong type half-applies nothing', async () => {
  const { schedule, redis, names, keys } = await scripts();
  await redis.set(names.schedule, 'text');
  await expect(schedule(1, 0)).rejects.toThrow('WRONGTYPE');
  expect(await keys()).toHaveLength(1);
});

test('rows that fail together are tried again at different times', async () => {
  const { store, lease, finish, redis, names } = await scripts();
  for (const rowId of 'abcde') {
    await scheduleRows(store, [{ rowId, delay: 10, occurredAt: START }], START);
    await finish(await lease(0), failed('down'), 0);
  }
  const pauses = (await redis.zmscore(names.retries, ...'abcde')).map((due) => due - START / 1000);
  expect(new Set(pauses).size).toBe(5);
  expect(pauses.filter((pause) => pause < 10 || pause > 15)).toEqual([]);
});

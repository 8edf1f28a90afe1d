import { describe, expect, test } from 'vitest';
import { rowJobs, rowTasks } from '../../shared/rows/jobs.js';
import { TARGETS, testFleet } from '../support/fleet.js';
import { httpSource, rowCache, schedule } from './cache.js';

/** A source that serves the entries of `rows`, and 404 for other ids. */
const serving = (rows) =>
  httpSource((id, response) => (id in rows ? response.end(rows[id]) : response.writeHead(404).end()));

describe.each(TARGETS)('the row cache on %s', (target) => {
  test('follows a row until it is gone, comes back and is uncached, announcing only changes', async () => {
    const rows = { 'a:{1}%': '1' };
    const [id] = Object.keys(rows);
    const { client, redis, key, loads } = await rowCache(target, { ROW_SOURCE: (await serving(rows)).url });
    const value = () => redis.get(key('inv:a%3A%7B1%7D%25'));
    const changes = [];
    await client.subscribePattern('row:*', (change) => changes.push(change.id));

    await client.rows.schedule(id, 0.05);
    await expect.poll(() => loads('unchanged')).toBeGreaterThan(2);
    expect(await value()).toBe('1');
    expect(await redis.zscore(key('delay:'), id).then(Number)).toBe(0.05);
    delete rows[id];
    await expect.poll(value).toBeNull();
    rows[id] = '2';
    await expect.poll(value).toBe('2');
    await (await client.rows.uncache(id)).wait();
    expect(await redis.exists(key('inv:a%3A%7B1%7D%25'), key('delay:'), key('schedule:'))).toBe(0);
    await expect.poll(() => changes).toEqual([id, id, id, id]);
  });

  test('serves and drops rows by plain ZADD', async () => {
    const { redis, key, json } = await rowCache(target, { ROW_SOURCE: (await serving({ 7: '"tea"' })).url });
    await redis.zadd(key('delay:'), 60, '7');
    await redis.zadd(key('schedule:'), '-inf', '7');
    await expect.poll(() => json(7)).toBe('"tea"');
    await redis.zadd(key('delay:'), -1, '7');
    await redis.zadd(key('schedule:'), Date.now() / 1000, '7');
    await expect.poll(() => json(7)).toBeNull();
    expect(await redis.exists(key('delay:'), key('schedule:'))).toBe(0);
  });
});

describe('a troubled source', () => {
  test('that is down leaves the values, is logged once, and is no outage of Redis', async () => {
    const { url, close } = await serving({ a: '1', b: '2' });
    const { apply, json, loads, warnings, store } = await rowCache('standalone', { ROW_SOURCE: url });
    await apply([schedule('a', 0.05), schedule('b', 0.05)]);
    await expect.poll(() => Promise.all([json('a'), json('b')])).toEqual(['1', '2']);
    close();
    await expect.poll(() => loads('failed')).toBeGreaterThanOrEqual(4);
    expect([await json('a'), await json('b')]).toEqual(['1', '2']);
    expect(warnings()).toMatchObject([{ msg: 'rows could not be loaded; their last values stay' }]);
    const jobs = await store.queue('cache-row').getJobCounts();
    expect(jobs.failed + jobs.delayed).toBe(0);
    expect(jobs.waiting).toBeLessThanOrEqual(1);
  });

  test('gets at most ROW_CONCURRENCY requests at once, from however many jobs', async () => {
    const held = [];
    const { url, close } = await httpSource((_id, response) => held.push(response));
    const settings = { ROW_SOURCE: url, ROW_CONCURRENCY: '3', ROW_TIMEOUT: '50m', JOB_TIMEOUT: '1h' };
    const { client, loads, redis, key } = await rowCache('standalone', settings);
    try {
      for (let n = 0; n < 12; n++) await client.rows.schedule(n, 3600);
      await expect.poll(() => redis.zcard(key('delay:'))).toBe(12);
      // Each answer makes room for one request, so a limit that is too low hangs and one too high overshoots.
      for (let answered = 0; answered < 12; answered++) {
        await expect.poll(() => loads('changed')).toBe(answered);
        await expect.poll(() => held.length).toBeGreaterThanOrEqual(Math.min(12, answered + 3));
        expect(await redis.hlen(key('rows:leases'))).toBe(Math.min(3, 12 - answered));
        expect(held.length - answered).toBeLessThanOrEqual(3);
        held[answered].end('1');
      }
      await expect.poll(() => loads('changed')).toBe(12);
    } finally {
      close();
    }
  });

  test('whose hanging rows take every request gives them up for a row that waits', async () => {
    const { url, close } = await httpSource((id, response) => id === 'good' && response.end('1'));
    const settings = { ROW_SOURCE: url, ROW_CONCURRENCY: '4', ROW_TIMEOUT: '10s' };
    const { apply, json, loads } = await rowCache('standalone', settings);
    try {
      await apply([...'abcdef', 'good'].map((id) => schedule(id, 0.05)));
      await expect.poll(() => loads('unchanged')).toBeGreaterThan(3);
      await expect.poll(() => loads('deferred')).toBeGreaterThanOrEqual(12);
      // No request has waited out its timeout.
      expect([await json('good'), await loads('failed')]).toEqual(['1', 0]);
    } finally {
      close();
    }
  });

  test('is given its time for a slow row, which holds up no event meanwhile', async () => {
    const held = [];
    const { url, close } = await httpSource((id, response) =>
      id === 'slow' ? held.push(response) : response.end('1'),
    );
    const { context, client } = await testFleet('standalone', {
      ROW_SOURCE: url,
      ROW_TIMEOUT: '10s',
    });
    // With no scheduler, each load is started by another row's event.
    const handler = (await rowJobs(context.config)).open(context);
    const send = (rowId) =>
      handler.handle([{ ...schedule(rowId, 3600), occurredAt: Date.now() }], Date.now());
    try {
      await send('slow');
      for (let n = 0; held.length < 3; n++) await send(`other-${n}`);
      await send('last');
      held[2].end('"late"');
      await expect.poll(() => client.rows.json('slow')).toBe('"late"');
    } finally {
      close();
      await handler.close();
    }
  });

  test('with many rows that fail and hang still has its other rows refreshed', async () => {
    const asked = new Set();
    const hanging = [];
    const { url, close } = await httpSource((id, response) => {
      if (id === 'good') response.end('1');
      else if (asked.has(id)) hanging.push(id);
      else response.writeHead(500).end();
      asked.add(id);
    });
    const settings = { ROW_SOURCE: url, ROW_CONCURRENCY: '4', ROW_TIMEOUT: '50m', JOB_TIMEOUT: '1h' };
    const { client, loads } = await rowCache('standalone', settings);
    try {
      await client.send([...'abcdefghij', 'good'].map((id) => schedule(id, 0.05)));
      await expect.poll(() => hanging.length).toBeGreaterThanOrEqual(2);
      const before = await loads('unchanged');
      await expect.poll(() => loads('unchanged')).toBeGreaterThan(before + 15);
      expect(hanging).toHaveLength(2);
    } finally {
      close();
    }
  });
});

test('with no ROW_SOURCE, row.schedule fails saying so, and due rows are only logged', async () => {
  const { apply, redis, key, warnings, store } = await rowCache('standalone', {});
  expect(await apply(schedule('1', 5))).toEqual([
    { index: 0, reason: expect.stringContaining('ROW_SOURCE is not set') },
  ]);
  await redis.zadd(key('schedule:'), 0, '1');
  const queue = store.queue('cache-row');
  await expect.poll(() => queue.getCompletedCount()).toBeGreaterThan(2);
  expect(warnings().filter(({ msg }) => msg.startsWith('rows are due'))).toHaveLength(1);
  expect(await queue.getFailedCount()).toBe(1);
});

test("rows are refreshed while a dead leader's lock still stands", async () => {
  const { url } = await serving({ a: '1' });
  const { apply, redis, prefix, loads, logs } = await rowCache('standalone', { ROW_SOURCE: url });
  await expect.poll(() => logs.at(-1)?.msg).toBe('took the lead');
  await redis.set(`${prefix}ordertally:leader`, 'dead');
  await expect.poll(() => logs.at(-1).msg).toBe('lost the lead');
  await apply(schedule('a', 0.05));
  await expect.poll(() => loads('unchanged')).toBeGreaterThan(2);
});

test('a scheduler that does not lead calls a worker as soon as a row is due, and only once', async () => {
  const { context, store, redis, prefix } = await testFleet();
  const now = Date.now();
  await redis.zadd(`${prefix}schedule:`, now / 1000, 'a');
  const tasks = rowTasks(context).filter(({ everywhere }) => everywhere);
  const waiting = [];
  for (const time of [now - 1, now, now + 1000]) {
    await Promise.all(tasks.map((task) => task.run(time, new AbortController().signal)));
    waiting.push(await store.queue('cache-row').getWaitingCount());
  }
  expect(waiting).toEqual([0, 1, 1]);
});

test('a producer cannot send the refresh job', async () => {
  const { client } = await rowCache('standalone', {});
  await expect(client.send({ type: 'row.refresh' })).rejects.toThrow('type: must be one of');
});

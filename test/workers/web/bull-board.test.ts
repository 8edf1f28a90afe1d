import { Job, Worker } from 'bullmq';
import { expect, onTestFinished, test, vi } from 'vitest';
import { inspectFailed } from '../../../shared/operations/failed-jobs.js';
import { QUEUE_NAMES } from '../../../shared/queues.js';
import { STEP } from '../../../workers/web/bull-board/adapter.js';
import { purchase } from '../../rankings/events.js';
import { TARGETS } from '../../support/fleet.js';
import { fragileSite, site } from './site.js';

const API = '/board/api/queues';
const TOKEN = 'very-secret-token';
const touch = { type: 'session.touch', token: TOKEN, user: 'ann' };

test.each(TARGETS)('Bull Board lists every queue on %s', async (target) => {
  const { get } = await site({}, { target, idle: true });
  expect((await get(API)).json().queues.map(({ name }) => name)).toEqual(QUEUE_NAMES);
  expect(QUEUE_NAMES).toHaveLength(8);
  expect((await get('/board/api/redis/stats')).statusCode).toBe(200);
  expect((await get('/board')).body).not.toMatch(/https?:\/\//);
});

test('no page shows a token, and data that is not JSON breaks none', async () => {
  const { get, put, store, redis } = await site({}, { idle: true });
  const queue = store.queue('session');
  const jobs = await queue.addBulk([touch, [touch], {}].map((data) => ({ name: 'session.touch', data })));
  await redis.hset(queue.toKey(jobs[2].id), 'data', TOKEN);
  await queue.upsertJobScheduler('often', { pattern: '0 0 1 1 *' }, { data: touch });

  const listing = `${API}?activeQueue=session&status=waiting`;
  const details = jobs.flatMap(({ id }) => [`${API}/session/${id}`, `${API}/session/${id}/flow`]);
  for (const url of [listing, ...details, '/board/api/job-schedulers']) {
    const { statusCode, body } = await get(url);
    expect(statusCode, url).toBe(200);
    expect(body, url).not.toContain('very-secret');
  }
  const shown = (await get(listing)).json().queues.find(({ name }) => name === 'session').jobs;
  expect(shown).toHaveLength(3);
  expect(shown.at(-1).data).toMatchObject({ user: 'ann' });
  expect((await put(`${API}/session/job-schedulers/often/run`)).json().job.data.token).toBe('[hidden]');
  expect((await put(`${API}/session/${jobs[2].id}/clean`)).statusCode).toBe(204);
});

const listed = async (get, queue, status = 'waiting') =>
  (await get(`${API}?activeQueue=${queue}&status=${status}`)).json().queues.find(({ name }) => name === queue)
    .jobs;

test("a token is hidden as a deduplication id, and an order's text is not", async () => {
  const { get, store } = await site({}, { idle: true });
  const opts = { deduplication: { id: TOKEN } };
  const jobs = [
    await store.queue('session').add('session.touch', touch, opts),
    await store.queue('purchase').add('astray', touch, opts),
  ];
  const views = jobs.flatMap(({ queueName, id }) => [
    `${API}/${queueName}/${id}`,
    `${API}/${queueName}/${id}/flow`,
    `${API}?activeQueue=${queueName}`,
  ]);
  for (const url of views) {
    const { statusCode, body } = await get(url);
    expect([statusCode, body.includes(TOKEN)], url).toEqual([200, false]);
  }

  const gift = { ...purchase('o1', {}), lines: [{ productId: 'g', quantity: 1, name: 'Gift token: £10' }] };
  const { id } = await store.queue('purchase').add('purchase', gift, { deduplication: { id: 'o1' } });
  expect((await get(`${API}/purchase/${id}`)).json().job).toMatchObject({
    data: gift,
    deduplicationId: 'o1',
  });
});

test.each(TARGETS)('large jobs are shown in part, and a part cannot be saved, on %s', async (target) => {
  const { app, get, store } = await site({}, { target, idle: true });
  const queue = store.queue('purchase');
  const events = Array.from({ length: 1000 }, (_, n) => purchase(`o${n}`, { A: 1 }));
  const batch = await queue.add('batch', events);
  const huge = await queue.add('purchase', { ...events[0], note: 'x'.repeat(5e6) }, { attempts: 3 });
  const edit = ({ id }, jobData) =>
    app.inject({ method: 'PATCH', url: `${API}/purchase/${id}/update-data`, payload: { jobData } });

  const jobs = await listed(get, 'purchase');
  expect(JSON.stringify(jobs).length).toBeLessThan(6000);
  expect(jobs).toMatchObject([
    {
      id: huge.id,
      name: 'purchase',
      timestamp: huge.timestamp,
      opts: { attempts: 3 },
      data: [expect.stringContaining('4,883 kB')],
    },
    { id: batch.id },
  ]);
  expect(jobs[1].data.slice(0, 3)).toEqual([expect.stringContaining('Open the job'), events[0], events[1]]);
  expect((await get(`${API}/purchase/${batch.id}`)).json().job.data).toEqual(events);
  expect((await get(`${API}/purchase/${huge.id}`)).body.length).toBeLessThan(1000);
  expect((await edit(batch, jobs[1].data)).statusCode).toBe(400);
  expect((await edit(huge, events[0])).statusCode).toBe(400);
  expect((await queue.getJob(batch.id)).data).toEqual(events);
});

test('an id too large for a number keeps its digits, from an array to Bull Board and back', async () => {
  const { app, get, put, store, redis, client } = await site();
  const queue = store.queue('purchase');
  const event = JSON.stringify(purchase('ID', { A: 1 })).replace('"ID"', '9007199254740993');
  await queue.pause();
  const { id: array } = await queue.add('batch', []);
  await redis.hset(queue.toKey(array), 'data', `[${JSON.stringify(purchase('o1', { A: 1 }))}, ${event}]`);
  await queue.resume();
  await expect.poll(() => queue.getFailedCount()).toBe(1);

  const [{ id, data }] = await listed(get, 'purchase', 'failed');
  expect(await redis.hget(queue.toKey(id), 'data')).toBe(event);
  expect(data.orderId).toBe('9007199254740993');
  expect((await inspectFailed(store, id)).data).toEqual(data);
  const edit = (jobData) =>
    app.inject({ method: 'PATCH', url: `${API}/purchase/${id}/update-data`, payload: { jobData } });
  expect((await edit(JSON.parse(event))).json().message).toContain('write it in quotes');
  await edit(data);
  await put(`${API}/purchase/${id}/retry`);
  await expect.poll(() => client.order('s', '9007199254740993')).not.toBeNull();
});

test('"Retry all" reaches every job, though some fail again at once', async () => {
  const { put, store, client } = await site();
  const queue = store.queue('purchase');
  const jobs = await queue.addBulk(Array.from({ length: 250 }, () => ({ name: 'purchase', data: {} })));
  await expect.poll(() => queue.getFailedCount()).toBe(250);
  await Promise.all(jobs.slice(0, 50).map((job) => job.updateData(purchase(job.id, { A: 1 }))));
  // Workers that keep up: each job has run again before its retry returns.
  const { retry } = Job.prototype;
  const spy = vi.spyOn(Job.prototype, 'retry').mockImplementation(async function (...args) {
    await retry.apply(this, args);
    await expect.poll(() => queue.getJobState(this.id)).not.toMatch(/waiting|active/);
  });
  onTestFinished(() => spy.mockRestore());
  expect((await put(`${API}/purchase/retry/failed`)).json()).toEqual({ retried: 250, skipped: 0 });
  await expect.poll(async () => (await client.top('s')).items[0]?.units).toBe(50);
});

test('saving or duplicating what is shown cannot overwrite a token', async () => {
  const { app, get, store } = await site({}, { idle: true });
  const { id, timestamp } = await store.queue('session').add('session.touch', touch);
  const { data } = (await get(`${API}/session/${id}`)).json().job;
  const edit = (jobData) =>
    app.inject({ method: 'PATCH', url: `${API}/session/${id}/update-data`, payload: { jobData } });
  const add = (payload) => app.inject({ method: 'POST', url: `${API}/session/add`, payload });

  expect((await edit(data)).statusCode).toBe(400);
  expect((await add({ name: 'copy', data, options: {} })).statusCode).toBe(400);
  expect((await store.queue('session').getJob(id)).data).toEqual(touch);
  expect((await edit({ ...touch, user: 'bo' })).statusCode).toBe(200);
  const options = { jobId: 'active', timestamp: 1, delay: 5000, deduplication: { id: 'd' } };
  const added = await add({ name: 'copy', data: touch, options });
  const { job } = added.json();
  expect([job.id, job.opts]).toEqual([expect.stringMatching(/^\d+$/), { attempts: 0 }]);
  expect(job.timestamp).toBeGreaterThanOrEqual(timestamp);
});

test.each(TARGETS)('pausing, "Retry all" and resuming apply a repaired job on %s', async (target) => {
  const { put, store, client } = await site({}, { target });
  const queue = store.queue('purchase');
  const job = await queue.add('purchase', purchase('o1', { A: -1 }));
  await expect.poll(() => queue.getFailedCount()).toBe(1);
  await job.updateData(purchase('o1', { A: 1 }));
  await put(`${API}/purchase/pause`);
  await put(`${API}/purchase/retry/failed`);
  expect([await queue.isPaused(), await queue.getWaitingCount()]).toEqual([true, 1]);
  await put(`${API}/purchase/resume`);
  await expect.poll(async () => (await client.top('s')).total).toBe(1);
});

test('a retried job gets all its attempts again', async () => {
  const { put, store } = await site();
  const queue = store.queue('purchase');
  const { id } = await queue.add('purchase', { sellerId: 's' });
  await expect.poll(() => queue.getFailedCount()).toBe(1);
  await queue.pause();
  expect((await put(`${API}/purchase/${id}/retry`)).statusCode).toBe(204);
  expect(await queue.getJobState(id)).toBe('waiting');
  expect((await queue.getJob(id)).attemptsMade).toBe(0);
});

test('emptying a queue goes in small steps', async () => {
  const { put, store, redis } = await site({}, { idle: true });
  const queue = store.queue('purchase');
  await queue.addBulk(Array.from({ length: 2 * STEP + 1 }, () => ({ name: 'purchase', data: {} })));
  expect((await put(`${API}/purchase/empty`)).statusCode).toBe(200);
  expect(await queue.getWaitingCount()).toBe(0);
  const events = await redis.xrevrange(queue.toKey('events'), '+', '-', 'COUNT', 10);
  const steps = events.flatMap(([, [, event, , count]]) => (event === 'cleaned' && +count ? [+count] : []));
  expect(steps).toEqual([1, STEP, STEP]);
});

test('while Redis is away Bull Board answers 503, and then works again', async () => {
  const { get, put, server } = await fragileSite();
  expect((await get(API)).statusCode).toBe(200);
  await server.kill();
  for (const answer of [await get(API), await put(`${API}/purchase/pause`)])
    expect([answer.statusCode, answer.json().message]).toEqual([
      503,
      expect.stringContaining('is unavailable'),
    ]);
  await server.restart();
  await expect.poll(async () => (await get(API)).statusCode).toBe(200);
});

test('a full Redis refuses a new job, with the cause, and no other button', async () => {
  const { app, put, store, redis } = await fragileSite();
  await store.queue('purchase').add('purchase', {});
  await redis.config('SET', 'maxmemory', '1');
  const refused = await app.inject({ method: 'POST', url: `${API}/purchase/add`, payload: { data: {} } });
  expect([refused.statusCode, refused.json().message]).toEqual([503, expect.stringContaining('maxmemory')]);
  for (const button of ['pause', 'resume', 'purchase/pause', 'purchase/empty'])
    expect((await put(`${API}/${button}`)).statusCode, button).toBe(200);
  expect(await store.queue('purchase').isPaused()).toBe(true);
  expect(await store.queue('purchase').getWaitingCount()).toBe(0);
});

test("a paused queue's backlog is counted, listed and cleaned as paused", async () => {
  const { get, put, store } = await site({}, { idle: true });
  const queue = store.queue('purchase');
  const { id } = await queue.add('purchase', {}, { timestamp: Date.now() - 60_000 });
  await queue.pause();
  expect((await get(API)).json().queues[0].counts).toMatchObject({ waiting: 0, paused: 1 });
  expect(await listed(get, 'purchase', 'waiting')).toEqual([]);
  for (const tab of ['paused', 'latest']) expect(await listed(get, 'purchase', tab)).toMatchObject([{ id }]);
  await put(`${API}/purchase/clean/paused`);
  expect(await queue.getWaitingCount()).toBe(0);
});

test.each(TARGETS)('a job that is running, has run or is gone cannot be edited, on %s', async (target) => {
  const { app, store } = await site({}, { target, idle: true });
  const queue = store.queue('purchase');
  const { id } = await queue.add('purchase', { n: 0 });
  const edit = async (n) =>
    (
      await app.inject({
        method: 'PATCH',
        url: `${API}/purchase/${id}/update-data`,
        payload: { jobData: { n } },
      })
    ).statusCode;
  const connection = store.connect('patient');
  const worker = new Worker('purchase', null, { connection, prefix: queue.opts.prefix });
  onTestFinished(() => worker.close(true).finally(() => connection.disconnect()));

  expect(await edit(1)).toBe(200);
  const job = await worker.getNextJob('lock');
  expect(await edit(2)).toBe(409);
  await job.moveToWait('lock');
  expect(await edit(3)).toBe(409);
  await (await worker.getNextJob('lock')).moveToCompleted(null, 'lock', false);
  expect(await edit(4)).toBe(409);
  expect((await queue.getJob(id)).data).toEqual({ n: 1 });
  await queue.remove(id);
  expect(await edit(5)).toBe(404);
});

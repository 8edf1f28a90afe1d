import { expect, test } from 'vitest';
import { QUEUE_NAMES } from '../../../shared/catalogue.js';
import { STEP } from '../../../workers/web/board/adapter.js';
import { TARGETS } from '../../support/fleet.js';
import { fragileSite, site } from './site.js';

const API = '/board/api/queues';
const TOKEN = 'very-secret-token';
const touch = { type: 'session.touch', token: TOKEN, user: 'ann' };

test.each(TARGETS)('the board lists all six queues on %s', async (target) => {
  const { get } = await site({}, { target, idle: true });
  expect((await get(API)).json().queues.map(({ name }) => name)).toEqual(QUEUE_NAMES);
  expect(QUEUE_NAMES).toHaveLength(6);
  expect((await get('/board/api/redis/stats')).statusCode).toBe(200);
  expect((await get('/board')).body).not.toMatch(/https?:\/\//);
});

test('no view shows a token, and data that is not JSON breaks none', async () => {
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
  expect((await put(`${API}/session/${jobs[2].id}/clean`)).statusCode).toBe(204);
});

test('saving or duplicating what is shown cannot overwrite a token', async () => {
  const { app, get, store } = await site({}, { idle: true });
  const { id } = await store.queue('session').add('session.touch', touch);
  const { data } = (await get(`${API}/session/${id}`)).json().job;
  const edit = (jobData) =>
    app.inject({ method: 'PATCH', url: `${API}/session/${id}/update-data`, payload: { jobData } });
  const add = (payload) => app.inject({ method: 'POST', url: `${API}/session/add`, payload });

  expect((await edit(data)).statusCode).toBe(400);
  expect((await add({ name: 'copy', data, options: {} })).statusCode).toBe(400);
  expect((await store.queue('session').getJob(id)).data).toEqual(touch);
  expect((await edit({ ...touch, user: 'bo' })).statusCode).toBe(200);
  const added = await add({ name: 'copy', data: touch, options: { jobId: 'active' } });
  expect(added.json().job.id).toMatch(/^\d+$/);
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

test('while Redis is away the board answers 503, and then works again', async () => {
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

test('on a full Redis the board names the cause', async () => {
  const { get, put, redis } = await fragileSite();
  expect((await get(API)).statusCode).toBe(200);
  await redis.config('SET', 'maxmemory', '1');
  const refused = await put(`${API}/purchase/pause`);
  expect([refused.statusCode, refused.json().message]).toEqual([503, expect.stringContaining('maxmemory')]);
});

import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { RESCALE_PERIOD_MS } from '../../shared/sessions/cleanup.js';
import { cleanupJobs, sessionJobs, sessionTasks } from '../../shared/sessions/jobs.js';
import { TARGETS } from '../support/fleet.js';
import { spawnWorker } from '../support/processes.js';
import { DAY, shop, T0, times, touch } from './shop.js';

const tick = (context, now) =>
  Promise.all(sessionTasks(context).map((task) => task.run(now, new AbortController().signal)));

describe.each(TARGETS)('periodic tasks on %s', (target) => {
  test('several schedulers keep one job of each kind waiting, and add the next when it is done', async () => {
    const { context, store, work, redis, key, scores } = await shop(target);
    const queue = store.queue('session-cleanup');
    const waiting = async () => (await queue.getWaiting()).map(({ name }) => name).sort();
    await redis.zadd(key('viewed:'), -8, 'tea');

    await tick(context, T0);
    await tick(context, T0 + 1);
    expect(await waiting()).toEqual(['session.cleanup']);
    await Promise.all(times(6, (n) => tick(context, T0 + (n + 1) * RESCALE_PERIOD_MS)));
    expect(await waiting()).toEqual(['session.cleanup', 'session.rescale']);

    work(cleanupJobs);
    await expect.poll(() => queue.getCompletedCount()).toBe(2);
    expect(await scores('viewed:')).toEqual({ tea: -4 });
    await queue.pause();
    await tick(context, T0 + 6 * RESCALE_PERIOD_MS);
    expect(await waiting()).toEqual(['session.cleanup']);
  });
});

test('emptying the queue does not stop cleanup from being enqueued', async () => {
  const { context, store } = await shop();
  const queue = store.queue('session-cleanup');
  await tick(context, T0);
  await queue.drain();
  await tick(context, T0);
  expect(await queue.getWaitingCount()).toBe(1);
});

test('a cleanup that outlasts its turn goes on later, using no attempts', async () => {
  const { write, work, store, redis, key, logs } = await shop('standalone', { JOB_ATTEMPTS: '1' });
  await write(times(500, (n) => touch(`t${n}`, T0)));
  const noTime = vi.spyOn(AbortSignal, 'timeout').mockReturnValue(AbortSignal.abort());
  onTestFinished(() => noTime.mockRestore());
  const worker = work(cleanupJobs);
  const job = await store.queue('session-cleanup').add('session.cleanup', {});
  await expect.poll(() => job.getState()).toBe('completed');
  expect(await redis.zcard(key('recent:'))).toBe(0);
  expect(logs.flatMap(({ sessions }) => sessions ?? [])).toEqual([200, 200, 100]);
  expect(await worker.metrics.metrics()).toContain('ordertally_sessions_removed_total 500');
});

test('a client and workers whose clocks are two years fast remove no session', async () => {
  const { work, apply, sessions } = await shop();
  await sessions.login('before', 'ann');
  const now = Date.now;
  vi.spyOn(Date, 'now').mockImplementation(() => now() + 730 * DAY);
  work(cleanupJobs);
  await sessions.login('after', 'bo');
  expect(await apply({ type: 'session.cleanup' })).toEqual([]);
  expect(await sessions.get('before')).toMatchObject({ user: 'ann' });
  expect(Date.parse((await sessions.get('after')).lastSeen)).toBeLessThan(now() + DAY);
});

test('failures name no token', async () => {
  const { work, store, redis, key, logs, sessions } = await shop();
  const worker = work(sessionJobs);
  const queue = store.queue('session');
  await redis.set(key('cart:s3cret'), 'text');
  await queue.add('cart.set', [
    { token: 's3cret', item: 'tea', count: 1 },
    { token: 's3cret', item: 'tea', count: 'one' },
    { token: 's3cret'.repeat(50), item: 'tea', count: 1 },
    { token: '', item: 'tea', count: 1 },
    { token: 'fine', item: 'tea', count: 1 },
  ]);
  await expect.poll(() => queue.getFailedCount()).toBe(4);
  const failed = (await queue.getFailed()).map(({ id, failedReason, stacktrace }) => [
    id,
    failedReason,
    stacktrace,
  ]);
  const shown = JSON.stringify([failed, logs, await worker.metrics.metrics()]);
  expect(shown).toContain('WRONGTYPE');
  expect(shown).toContain('token: must not be empty');
  expect(shown).not.toContain('s3cret');
  expect((await sessions.get('fine')).cart).toEqual([{ item: 'tea', count: 1 }]);
});

test('the real processes apply events and clean up', async () => {
  const { env, apply, sessions } = await shop('standalone', { SESSION_LIMIT: '1' });
  for (const name of ['session', 'session-cleanup']) {
    const worker = await spawnWorker(name, env);
    onTestFinished(() => worker.stop());
  }
  await apply(['old', 'new'].map((token) => ({ type: 'session.touch', token, user: 'ann' })));
  await apply({ type: 'session.cleanup' });
  expect(await sessions.get('old')).toBeNull();
  expect(await sessions.get('new')).toMatchObject({ user: 'ann' });
});

import { describe, expect, onTestFinished, test } from 'vitest';
import { APPLIED, retry } from '../../shared/runtime/jobs/job.js';
import { voteQueue } from '../../shared/votes/events.js';
import { storeFailed } from '../operations/failures.js';
import { purchase } from '../rankings/events.js';
import { shop } from '../rankings/shop.js';
import { TARGETS, testFleet } from '../support/fleet.js';
import { runCli } from '../support/processes.js';
import { spawnRedis } from '../support/servers.js';

const dead = (fleet, ...args) => runCli(['dead', ...args], fleet.env);
const json = async (fleet, ...args) => JSON.parse((await dead(fleet, ...args, '--json')).stdout);
const failedIds = (fleet, queue) => fleet.redis.zrange(fleet.store.queue(queue).toKey('failed'), 0, -1);

describe.each(TARGETS)('on %s', (target) => {
  test('a failed job is found, understood and, once the cause is fixed, retried', async () => {
    const fleet = await shop(target);
    await fleet.redis.set(`${fleet.prefix}seller:rank:s`, 'left by another program');
    expect(await fleet.apply([purchase('o1', { A: 2 }), purchase('o2', { A: 3 })])).toHaveLength(2);
    await fleet.store.queue('purchase').add('purchase', purchase('o3', { A: -1 }), { jobId: 'invalid' });
    await expect.poll(() => failedIds(fleet, 'purchase')).toHaveLength(3);

    const [wrongType, invalid] = await json(fleet, 'list');
    expect(wrongType).toMatchObject({ queue: 'purchase', count: 2 });
    expect(invalid).toMatchObject({
      count: 1,
      exampleId: 'invalid',
      reason: expect.stringContaining('quantity'),
    });
    expect((await dead(fleet, 'show', 'invalid')).stdout).toMatch(/Reason +invalid event.*"orderId": "o3"/s);

    await fleet.redis.del(`${fleet.prefix}seller:rank:s`);
    expect((await dead(fleet, 'retry', '--reason', wrongType.reason)).stdout).toBe('Retried 2 jobs\n');
    await expect.poll(fleet.units).toEqual({ A: 5 });
    expect((await dead(fleet, 'discard', '--id', 'invalid')).stdout).toBe('Discarded 1 job\n');
    expect(await fleet.redis.exists(fleet.store.queue('purchase').toKey('invalid'))).toBe(0);
    expect((await dead(fleet, 'list')).stdout).toBe('No failed jobs\n');
  });
});

test('a retried job has all its attempts again, and keeps its time', async () => {
  const fleet = await testFleet('standalone', { JOB_ATTEMPTS: '2' });
  const times = [];
  const handle = async ([event]) => [times.push(event.occurredAt) < 4 ? retry('not yet') : APPLIED];
  fleet.work({ queue: voteQueue, batchSize: 0, open: () => ({ handle }) });
  const job = await fleet.store.queue('vote').add('vote', { articleId: 'a', user: 'u' });
  await expect.poll(() => job.getState()).toBe('failed');
  expect(await json(fleet, 'show', job.id)).toMatchObject({ attempts: 2, reason: 'not yet' });
  await dead(fleet, 'retry');
  await expect.poll(() => job.getState()).toBe('completed');
  expect(times).toEqual(Array(4).fill(job.timestamp));
});

test('selectors narrow one another, and a limit takes the oldest', async () => {
  const fleet = await testFleet();
  const jobs = ['Closed', 'other', 'closed', 'closed'].map((reason, n) => ({
    id: `j${n}`,
    reason,
    failedAt: n + 1,
  }));
  for (const queue of ['purchase', 'vote']) await storeFailed(fleet.store, queue, jobs);
  const selector = ['--queue', 'vote', '--reason', 'CLOSED', '--limit', '2'];
  expect((await dead(fleet, 'list', '--jobs', ...selector)).stdout).toMatch(
    /^Queue.*\nvote +j0 .*\nvote +j2 .*\n$/,
  );
  await dead(fleet, 'discard', ...selector);
  expect(await failedIds(fleet, 'vote')).toEqual(['j1', 'j3']);
  expect((await dead(fleet, 'discard', '--all')).stdout).toBe('Discarded 6 jobs\n');
});

test.each([
  [['discard'], '--all'],
  [['discard', '--limit', '5'], '--all'],
  [['discard', '--reason', ''], 'text of a reason'],
  [['discard', '--reason', '*'], 'text of a reason'],
  [['discard', '--queue', 'votes'], 'Allowed choices'],
  [['discard', '--id', 'both'], 'purchase and vote'],
  [['retry', '--id', 'one', 'meta'], 'No failed job has the id "meta"'],
])('%j is refused and changes nothing', async (args, message) => {
  const fleet = await testFleet();
  await storeFailed(fleet.store, 'purchase', [{ id: 'both', reason: 'r' }]);
  await storeFailed(fleet.store, 'vote', [
    { id: 'both', reason: 'r' },
    { id: 'one', reason: 'r' },
  ]);
  expect(await dead(fleet, ...args)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
  expect([await failedIds(fleet, 'purchase'), await failedIds(fleet, 'vote')].flat()).toHaveLength(3);
});

test('show prints no token and no terminal control', async () => {
  const fleet = await testFleet();
  const data = JSON.stringify({ type: 'cart.set', token: 'tok-123', item: '\u009b2J' });
  await storeFailed(fleet.store, 'session', [
    { id: 'whole', reason: 'bad \u001b[2J', data },
    { id: 'cut', reason: 'job data is not JSON', data: data.slice(0, -3) },
  ]);
  const { stdout } = await dead(fleet, 'show', 'whole');
  expect(stdout).toContain('"token": "[hidden]"');
  expect(stdout.replaceAll('\n', '')).not.toMatch(/\p{Cc}|tok-123/u);
  expect(await json(fleet, 'show', 'cut')).toMatchObject({ data: '[hidden]' });
});

test('discard works on a full Redis', async () => {
  const server = await spawnRedis();
  onTestFinished(() => server.stop());
  const fleet = await testFleet('standalone', { REDIS_URL: server.url });
  await storeFailed(fleet.store, 'vote', [{ id: 'j', reason: 'r' }]);
  await fleet.redis.config('SET', 'maxmemory', '1');
  expect(await dead(fleet, 'discard', '--all')).toMatchObject({ stdout: 'Discarded 1 job\n', stderr: '' });
});

test('100,000 failed jobs and an oversized one are handled in a small heap, and their data is never read', async () => {
  const server = await spawnRedis();
  onTestFinished(() => server.stop());
  const fleet = await testFleet('standalone', {
    REDIS_URL: server.url,
    NODE_OPTIONS: '--max-old-space-size=96',
  });
  // Redis makes the copies itself, many times faster than they could be sent.
  await storeFailed(fleet.store, 'cache-row', [{ id: 'j0', reason: 'row x is bad' }]);
  const copy = `for n = 1, 99999 do
    redis.call('COPY', ARGV[1] .. 'j0', ARGV[1] .. 'j' .. n)
    if n % 20 > 0 then redis.call('HSET', ARGV[1] .. 'j' .. n, 'failedReason', 'row ' .. n .. ' is bad') end
    redis.call('ZADD', ARGV[1] .. 'failed', ARGV[2] + n % 1000, 'j' .. n)
  end`;
  await fleet.redis.eval(copy, 0, fleet.store.queue('cache-row').toKey(''), Date.now());
  const bytes = 30_000_000;
  await storeFailed(fleet.store, 'vote', [
    { id: 'big', reason: 'too large', data: `"${'x'.repeat(bytes - 2)}"` },
  ]);

  expect((await json(fleet, 'list')).map(({ reason, count }) => [reason, count])).toEqual([
    ['row * is bad', 95_000],
    ['row x is bad', 5000],
    ['too large', 1],
  ]);
  expect((await dead(fleet, 'show', 'big')).stdout).toContain('it is 30,000,000 bytes');
  expect((await dead(fleet, 'retry', '--id', 'big')).stdout).toBe('Retried 1 job\n');
  expect((await dead(fleet, 'discard', '--reason', 'row x')).stdout).toBe('Discarded 5,000 jobs\n');
  expect(await fleet.store.queue('cache-row').getFailedCount()).toBe(95_000);
  const [, sent] = /total_net_output_bytes:(\d+)/.exec(await fleet.redis.info('stats'));
  expect(Number(sent)).toBeLessThan(bytes);
});

import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { announce } from '../../../shared/runtime/redis/changes.js';
import { MAX_LINK_STREAMS } from '../../../workers/web/routes/stream.js';
import { purchase } from '../../rankings/events.js';
import { TARGETS, testFleet } from '../../support/fleet.js';
import { spawnWorker } from '../../support/processes.js';
import { bearer, CREDENTIALS, fragileSite, site } from './site.js';

async function listen(origin, headers = {}) {
  const leaving = new AbortController();
  const response = await fetch(`${origin}/v1/sellers/s/stream`, { headers, signal: leaving.signal });
  let text = '';
  const ended = (async () => {
    for await (const chunk of response.body) text += Buffer.from(chunk);
    return 'ended';
  })().catch(() => 'cut');
  const count = (event) => text.split(`event: ${event}\ndata: {"sellerId":"s"}\n`).length - 1;
  return { status: response.status, ended, count, leave: () => leaving.abort() };
}

test.each(TARGETS)('a purchase is announced on %s', async (target) => {
  const { origin, apply } = await site({}, { target });
  const stream = await listen(origin);
  await expect.poll(() => stream.count('ready')).toBe(1);
  await apply(purchase('o1', { A: 1 }));
  await expect.poll(() => stream.count('change')).toBe(1);
});

test('a burst of changes is coalesced, and a reader who leaves is unsubscribed', async () => {
  const { origin, store, redis, prefix } = await site({}, { idle: true });
  const stream = await listen(origin);
  await Promise.all(Array.from({ length: 200 }, () => announce(store, 'seller', ['s'])));
  await expect.poll(() => stream.count('change')).toBeGreaterThanOrEqual(2);
  expect(stream.count('change')).toBeLessThan(20);
  stream.leave();
  await expect.poll(() => redis.pubsub('CHANNELS', `${prefix}*`)).toEqual([]);
});

test('the stream says to read again when an outage starts, and when it ends', async () => {
  const { origin, server } = await fragileSite();
  const stream = await listen(origin);
  await server.kill();
  await expect.poll(() => stream.count('change')).toBe(1);
  await server.restart();
  await expect.poll(() => stream.count('change')).toBe(2);
});

test("a link's streams are bounded, and end when it expires", async () => {
  const { origin, link } = await site(CREDENTIALS, { idle: true });
  const brief = await listen(origin, bearer((await link('s', '2s')).token));
  expect([brief.status, await brief.ended]).toEqual([200, 'ended']);

  const headers = bearer((await link('s')).token);
  const streams = await Promise.all(Array.from({ length: MAX_LINK_STREAMS }, () => listen(origin, headers)));
  expect(new Set(streams.map(({ status }) => status))).toEqual(new Set([200]));
  expect((await listen(origin, headers)).status).toBe(429);
  streams[0].leave();
  await expect.poll(async () => (await listen(origin, headers)).status).toBe(200);
});

test('SIGTERM ends streams and answers waiting producers', async () => {
  const { env, store } = await testFleet();
  const web = await spawnWorker('web', { ...env, PORT: '0' });
  onTestFinished(() => web.stop('SIGKILL'));
  const [, origin] = await web.printed(/"address":"(.+?)"/);
  const stream = await listen(origin);
  const waiting = fetch(`${origin}/v1/events?wait=true&timeout=300`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(purchase('o1', { A: 1 })),
  });
  await expect.poll(() => store.queue('purchase').getWaitingCount()).toBe(1);

  const { status, stdout } = await web.stop();
  expect([status, await stream.ended]).toEqual([0, 'ended']);
  expect(stdout).toContain('"msg":"stopped"');
  expect(await (await waiting).json()).toMatchObject({ pending: [0] });
});

test('a connection that was never used is dropped as closing starts', async () => {
  const { app } = await site({}, { idle: true });
  connect(app.server.address().port, '127.0.0.1').on('error', () => {});
  await once(app.server, 'connection');
  const lastResort = vi.spyOn(app.server, 'closeAllConnections');
  await app.close();
  expect(lastResort).not.toHaveBeenCalled();
});

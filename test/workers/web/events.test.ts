import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { MAX_BODY_BYTES, MAX_BODY_EVENTS } from '../../../workers/web/routes/events.js';
import { delist, purchase, refund } from '../../rankings/events.js';
import { TARGETS } from '../../support/fleet.js';
import { fragileSite, site } from './site.js';

const ndjson = (...events) => events.map((event) => `${JSON.stringify(event)}\n`).join('');

test.each(TARGETS)('one event, an array and NDJSON are applied on %s', async (target) => {
  const { post, client } = await site({}, { target });
  const query = '?wait=true';
  const answers = [
    await post(purchase('o1', { A: 1 }), { query }),
    await post([purchase('o2', { A: 2, B: 9 }), delist('B')], { query }),
    await post(ndjson(purchase('o3', { A: 4 }), purchase('o4', { A: 8 })), {
      query,
      type: 'application/x-ndjson',
    }),
  ];
  expect(answers.map((answer) => [answer.statusCode, answer.json()])).toEqual(
    [1, 2, 2].map((count) => [
      200,
      { accepted: count, applied: count, rejected: [], pending: [], unchanged: [], warnings: [] },
    ]),
  );
  expect((await client.top('s')).items).toMatchObject([{ productId: 'A', units: 15 }]);
});

test('202 means queued; a wait that runs out names what is pending', async () => {
  const { post, store } = await site({}, { idle: true });
  const queued = await post(purchase('o1', { A: 1 }));
  expect([queued.statusCode, queued.json()]).toEqual([202, { accepted: 1 }]);
  expect(await store.queue('purchase').getWaitingCount()).toBe(1);

  const late = await post(purchase('o2', { A: 1 }), { query: '?wait=true&timeout=1' });
  expect(late.statusCode).toBe(202);
  expect(late.json()).toEqual({
    accepted: 1,
    applied: 0,
    rejected: [],
    pending: [0],
    unchanged: [],
    warnings: [],
  });
});

test('a wait names the event that a worker rejected', async () => {
  const { post, apply } = await site();
  await apply(Array.from({ length: 200 }, (_, n) => refund('o1', `r${n}`, { A: 1 })));
  const answer = await post([purchase('o2', { A: 1 }), refund('o1', 'one too many', { A: 1 })], {
    query: '?wait=true',
  });
  expect(answer.statusCode).toBe(422);
  expect(answer.json()).toMatchObject({
    applied: 1,
    rejected: [{ index: 1, reason: expect.stringContaining('200') }],
  });
});

test('400 names each bad event and field, and nothing is queued', async () => {
  const { post, store } = await site({}, { idle: true });
  const answer = await post(`\n${ndjson(purchase('o1', { A: 1 }), purchase('', { A: -1 }), { type: 'x' })}`);
  expect(answer.statusCode).toBe(400);
  expect(answer.json().issues).toMatchObject([
    { index: 1, line: 3, field: 'orderId', message: 'must not be empty' },
    { index: 1, line: 3, field: 'lines[0].quantity' },
    { index: 2, line: 4, field: 'type' },
  ]);
  expect(await store.queue('purchase').getWaitingCount()).toBe(0);
});

const good = JSON.stringify(purchase('café', { A: 1 }));

test('a body or flag that cannot be read is refused with the cause', async () => {
  const { post, store } = await site({}, { idle: true });
  for (const [name, body, options, statusCode, cause] of [
    ['an empty body', '', {}, 400, 'empty'],
    ['broken JSON', '{"type":', {}, 400, 'not valid JSON'],
    ['Latin-1', Buffer.from(good, 'latin1'), {}, 400, 'UTF-8'],
    ['a plain curl -d', good, { type: 'application/x-www-form-urlencoded' }, 415, "-H 'Content-Type"],
    ['plain text', good, { type: 'text/plain' }, 415, 'application/json'],
    ['gzip', gzipSync(good), { headers: { 'content-encoding': 'gzip' } }, 415, 'compressed'],
    ['too many bytes', good.padEnd(MAX_BODY_BYTES + 1), {}, 413, '10 MB'],
    ['too many events', '{}\n'.repeat(MAX_BODY_EVENTS + 1), {}, 413, '50000'],
    ['a bad flag', good, { query: '?wait=maybe' }, 400, 'wait: must be true or false'],
  ]) {
    expect((await post(body, options)).json(), name).toMatchObject({
      statusCode,
      message: expect.stringContaining(cause),
    });
    expect(await store.queue('purchase').getWaitingCount(), name).toBe(0);
  }
});

test('while Redis is away, events, reads and readiness answer 503; then they recover', async () => {
  const { post, get, server } = await fragileSite();
  expect((await get('/readyz')).statusCode).toBe(200);
  await server.kill();
  const refused = await post(good);
  expect([refused.statusCode, refused.headers['retry-after']]).toEqual([503, '1']);
  for (const url of ['/v1/sellers/s/top', '/v1/sellers/s/stream', '/readyz'])
    expect((await get(url)).statusCode, url).toBe(503);
  expect((await get('/healthz')).statusCode).toBe(200);

  await server.restart();
  await expect.poll(async () => (await post(good)).statusCode).toBe(202);
});

test('a full Redis is not ready', async () => {
  const { get, redis } = await fragileSite();
  await redis.config('SET', 'maxmemory', '1');
  expect((await get('/readyz')).statusCode).toBe(503);
});

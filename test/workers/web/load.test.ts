import { once } from 'node:events';
import { request } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { MAX_EVENT_VALUES } from '../../../shared/client/event-text.js';
import { BUDGET_BYTES, paced } from '../../../workers/web/http/load.js';
import { MAX_BODY_BYTES } from '../../../workers/web/routes/events.js';
import { purchase } from '../../rankings/events.js';
import { CREDENTIALS, site } from './site.js';

const sale = JSON.stringify(purchase('o1', { A: 1 }));
const largest = sale.padEnd(MAX_BODY_BYTES);
const sales = (count) => Array.from({ length: count }, (_, n) => purchase(`o${n}`, { A: 1 }));

/** Begins a POST, and resolves once the server has seen its head. Without a length the body is chunked. */
async function begin({ app, origin }, length?, type = 'application/json') {
  const headers = { 'content-type': type, ...(length && { 'content-length': length }) };
  const upload = request(`${origin}/v1/events`, { method: 'POST', headers });
  onTestFinished(() => void upload.destroy());
  const answer = once(upload, 'response').then(
    async ([response]) => ({ ...JSON.parse(await text(response)), status: response.statusCode }),
    () => ({}),
  );
  upload.on('error', () => {}).flushHeaders();
  await once(app.server, 'request');
  return { upload, answer };
}

/** Takes all the room that large bodies get. */
async function crowd(web) {
  const held = [];
  while (held.length < BUDGET_BYTES / MAX_BODY_BYTES - 2) held.push(await begin(web, MAX_BODY_BYTES));
  return held;
}

test('large bodies past the bound are told to come back, while small ones and probes are served', async () => {
  const web = await site({}, { idle: true });
  const held = await crowd(web);
  const refused = await web.post(largest);
  expect([refused.statusCode, refused.headers['retry-after']]).toEqual([429, '1']);
  // As a simple client does: it writes the whole body, and only then reads.
  for (const connection of ['close', 'keep-alive']) {
    const socket = connect(web.app.server.address().port, '127.0.0.1');
    const head = `POST /v1/events HTTP/1.1\r\nHost: localhost\r\nConnection: ${connection}\r\nContent-Length: ${largest.length}`;
    await promisify(socket.write).call(socket, `${head}\r\n\r\n${largest}`);
    expect(`${await once(socket, 'data')}`).toMatch(/^HTTP.1.1 429/);
    socket.destroy();
  }
  const chunked = await begin(web);
  chunked.upload.end(largest);
  expect(await chunked.answer).toMatchObject({ status: 429, message: expect.stringContaining('again') });
  expect(await web.store.queue('purchase').getWaitingCount()).toBe(0);

  const small = await begin(web);
  small.upload.end(sale);
  expect((await small.answer).status).toBe(202);
  expect((await web.post(sale)).statusCode).toBe(202);
  expect((await web.get('/readyz')).statusCode).toBe(200);
  held[0].upload.end(largest);
  expect((await held[0].answer).status).toBe(202);
  expect((await web.post(largest)).statusCode).toBe(202);
});

test('a body that is cut off or refused gives its room back', async () => {
  const web = await site({}, { idle: true });
  const part = ' '.repeat(2 ** 20);
  for (const length of [MAX_BODY_BYTES, undefined]) {
    const { upload } = await begin(web, length);
    await new Promise((resolve) => upload.write(part, resolve));
    upload.destroy();
  }
  for (const [body, type] of [[largest + part], [part, 'text/plain']]) {
    const { upload, answer } = await begin(web, undefined, type);
    upload.end(body);
    await answer;
  }
  // With one more large body held, the next fits only if nothing else is.
  await begin(web, MAX_BODY_BYTES);
  await begin(web, MAX_BODY_BYTES - 2 ** 16);
  await expect.poll(async () => (await web.post(largest)).statusCode).toBe(202);
});

test('a stream that was opened with a body takes no room from uploads', async () => {
  const web = await site({}, { idle: true });
  for (let megabytes = 0; megabytes < 24; megabytes++) {
    const stream = request(`${web.origin}/v1/sellers/s/stream`, { headers: { 'content-length': 2 ** 20 } });
    stream.on('error', () => {}).flushHeaders();
    await once(stream, 'response');
    stream.destroy();
  }
  expect((await web.post(largest)).statusCode).toBe(202);
});

test('an address that needs no credential is answered without waiting for a body', async () => {
  const { origin } = await site(CREDENTIALS, { idle: true });
  const headers = { 'content-type': 'application/json', 'content-length': 1000 };
  const upload = request(`${origin}/nothing`, { method: 'POST', headers }).on('error', () => {});
  upload.flushHeaders();
  expect((await once(upload, 'response'))[0].statusCode).toBe(404);
});

test('a large body is judged whole and counted whole, though it is read in slices', async () => {
  const { post, client, store } = await site();
  const events = sales(2500);
  const spoilt = events.map((event, n) => JSON.stringify(n % 1200 === 7 ? { ...event, orderId: '' } : event));
  expect((await post(spoilt.join('\n'))).json().issues).toMatchObject(
    [7, 1207, 2407].map((index) => ({ index, line: index + 1, field: 'orderId' })),
  );
  expect((await post([...events, {}])).json().issues).toMatchObject([{ index: 2500, field: 'type' }]);
  expect(await store.redis.exists(store.queue('purchase').toKey('id'))).toBe(0);

  const answer = await post([...events, events[0]], { query: '?wait=true' });
  expect(answer.json()).toMatchObject({ accepted: 2501, applied: 2501, pending: [] });
  expect((await client.top('s')).items[0].units).toBe(2500);
  expect((await post([])).json()).toEqual({ accepted: 0 });
});

test('what would be slow to parse is refused unparsed, on every route', async () => {
  const { app, post } = await site({}, { idle: true });
  const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
  const wide = JSON.stringify({ ...purchase('o1', { A: 1 }), more: Array(MAX_EVENT_VALUES).fill({}) });
  const headers = { 'content-type': 'application/json' };
  for (const answer of [
    await post(nested(4_750_000)),
    await post(wide),
    await app.inject({ method: 'PUT', url: '/v1/sellers/s', headers, payload: nested(500_000) }),
  ])
    expect(answer.json().message).toContain(`more than ${MAX_EVENT_VALUES} values`);
});

test('other work gets its turn among pieces that keep the processor', async () => {
  const order = [];
  const piece = () => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 15);
    setImmediate(() => order.push('other'));
    order.push('piece');
  };
  await Promise.all([paced(piece), paced(piece)]);
  expect(order).toEqual(['piece', 'other', 'piece']);
});

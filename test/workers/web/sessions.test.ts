import { expect, onTestFinished, test } from 'vitest';
import { buildApp } from '../../../workers/web/app.js';
import { cart, shop, T0, touch, view } from '../../sessions/shop.js';

async function site(settings = {}) {
  const fleet = await shop('standalone', settings);
  const app = await buildApp(fleet.context);
  onTestFinished(() => app.close());
  const get = (url, token?) =>
    app.inject({ url, headers: token === undefined ? {} : { 'x-session-token': token } });
  return { ...fleet, app, get };
}

test('a session is read by its header, and is not to be cached', async () => {
  const { write, get } = await site();
  await write([touch('t', T0, { user: 'ann', item: 'tea' }), cart('t', '__proto__', 2, T0 + 1)]);
  const response = await get('/v1/session', 't');
  expect(response.headers['cache-control']).toBe('no-store');
  expect(response.json()).toEqual({
    user: 'ann',
    lastSeen: '2024-07-01T12:00:00.001Z',
    cart: [{ item: '__proto__', count: 2 }],
    viewed: [{ item: 'tea', viewedAt: '2024-07-01T12:00:00.000Z' }],
  });
});

test('a token is read as UTF-8', async () => {
  const { sessions, app } = await site();
  const token = 'é'.repeat(128);
  await sessions.login(token, 'ann');
  const address = await app.listen({ host: '127.0.0.1', port: 0 });
  const headers = { 'x-session-token': Buffer.from(token).toString('latin1') };
  expect(await (await fetch(`${address}/v1/session`, { headers })).json()).toMatchObject({ user: 'ann' });
});

test('an unknown token is 404, and appears in neither answer nor log', async () => {
  const { get, logs } = await site();
  const response = await get('/v1/session', 's3cret');
  expect(response.statusCode).toBe(404);
  expect(response.body + JSON.stringify(logs)).not.toContain('s3cret');
});

test('the most viewed items come in pages', async () => {
  const { write, get } = await site();
  await write([view('a', 'tea', T0), view('b', 'tea', T0), view('a', 'jam', T0), view('a', 'rye', T0)]);
  expect((await get('/v1/items/popular')).json().items.map(({ views }) => views)).toEqual([2, 1, 1]);
  expect((await get('/v1/items/popular?limit=1&offset=1')).json()).toEqual({
    items: [{ item: 'jam', views: 1 }],
  });
});

test('visitors are counted for a given day, or for today in the time zone', async () => {
  const timeZone = 'Pacific/Kiritimati';
  const { write, get } = await site({ TIME_ZONE: timeZone });
  await write([touch('t', T0, { user: 'ann' })]);
  const counted = (await get('/v1/visitors?day=2024-07-02')).json();
  expect(counted).toEqual({ day: '2024-07-02', timeZone, visitors: 1, exact: true });

  const today = () => new Date().toLocaleDateString('sv', { timeZone });
  const [before, response] = [today(), await get('/v1/visitors')];
  expect([before, today()]).toContain(response.json().day);
});

test('bad input is refused by name', async () => {
  const { get } = await site();
  for (const [url, token, message] of [
    ['/v1/session', undefined, 'x-session-token: is required'],
    ['/v1/session', '', 'token: must not be empty'],
    ['/v1/items/popular?limit=0', undefined, 'limit: must be an integer from 1 to 1000'],
    ['/v1/items/popular?limit=ten', undefined, 'limit: must be an integer from 1 to 1000'],
    ['/v1/items/popular?limit=0x10', undefined, 'limit: must be an integer from 1 to 1000'],
    ['/v1/items/popular?offset=%20', undefined, 'offset: must be an integer from 0 to 1000000000'],
    ['/v1/visitors?day=25.12.2026', undefined, 'day: must be a date such as 2026-12-25'],
  ]) {
    expect((await get(url, token)).json(), url).toMatchObject({ statusCode: 400, message });
  }
});

import { expect, test } from 'vitest';
import { Links } from '../../../workers/web/access/links.js';
import { purchase } from '../../rankings/events.js';
import { runCli } from '../../support/processes.js';
import { bearer, CREDENTIALS, fragileSite, site } from './site.js';

test('a link reads its seller and nothing else, and reaches no log', async () => {
  const { app, get, post, link, apply, logs } = await site(CREDENTIALS, { market: true });
  await apply([purchase('o1', { A: 1 }), purchase('o1', { A: 1 }, { sellerId: 's/t' })]);
  const { token } = await link('s');
  const headers = bearer(token);
  const status = async (url) => (await get(url, headers)).statusCode;

  for (const path of ['', '/top', '/top.csv', '/products/A', '/orders/o1']) {
    expect(await status(`/v1/sellers/s${path}`), path).toBe(200);
    for (const other of ['t', 'S', 's%2Ft']) expect(await status(`/v1/sellers/${other}${path}`)).toBe(403);
  }
  expect(await status('/v1/sellers/t/stream')).toBe(403);
  expect(await status('/v1/sellers')).toBe(403);
  expect(await status('/board/api/queues')).toBe(401);
  expect((await post(purchase('o2', { A: 1 }), { headers })).statusCode).toBe(403);
  expect((await app.inject({ method: 'PUT', url: '/v1/sellers/s', headers })).statusCode).toBe(403);
  expect((await app.inject({ method: 'POST', url: '/v1/sellers/s/links', headers })).statusCode).toBe(403);
  expect(JSON.stringify(logs)).not.toContain(token);
});

test('an expired, altered or foreign link is refused', async () => {
  const { get, link, context } = await site(CREDENTIALS, { idle: true });
  const answer = async (token) => (await get('/v1/sellers/s/top', bearer(token))).json();
  const expired = new Links(context.config).make('s', 1000, Date.now() - 5000).token;
  expect(await answer(expired)).toMatchObject({ statusCode: 401, message: 'The link has expired' });

  const [head, claims] = (await link('s')).token.split('.');
  const [, , signature] = (await link('t')).token.split('.');
  const foreign = new Links({ ...context.config, LINK_SECRET: 'other' }).make('s', 60_000, Date.now()).token;
  for (const token of [`${head}.${claims}.${signature}`, `${head}.${claims}.`, foreign])
    expect(await answer(token)).toMatchObject({ statusCode: 401, message: 'The key or link is not valid' });
});

test('a link lasts a week unless told otherwise', async () => {
  const { app, link } = await site(CREDENTIALS, { idle: true });
  const hours = ({ expiresAt }) => Math.round((Date.parse(expiresAt) - Date.now()) / 3_600_000);
  const headers = bearer(CREDENTIALS.API_KEY);
  const bare = await app.inject({ method: 'POST', url: '/v1/sellers/s/links', headers });
  expect([bare.statusCode, hours(bare.json())]).toEqual([201, 168]);
  expect(hours(await link('s', '12h'))).toBe(12);
  for (const bad of ['12', '2y', 'soon', '', 5])
    expect((await link('s', bad)).issues).toMatchObject([{ field: 'expiresIn' }]);
});

test('the command prints a link that the server takes, with the token in the fragment', async () => {
  const { get } = await site(CREDENTIALS, { idle: true });
  const env = { API_KEY: CREDENTIALS.API_KEY, PUBLIC_URL: 'https://shop.example' };
  const [page, token] = (await runCli(['link', 'a/b'], env)).stdout.trim().split('#token=');
  expect(page).toBe('https://shop.example/sellers/a%2Fb');
  expect((await get('/v1/sellers/a%2Fb/top', bearer(token))).statusCode).toBe(200);
  expect(await runCli(['link', 's'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('API_KEY'),
  });
});

test("an outage does not tell a seller Redis's address", async () => {
  const { get, link, server } = await fragileSite(CREDENTIALS);
  await server.kill();
  const answer = await get('/v1/sellers/s/top', bearer((await link('s')).token));
  expect(answer.statusCode).toBe(503);
  expect(answer.body).not.toContain('127.0.0.1');
});

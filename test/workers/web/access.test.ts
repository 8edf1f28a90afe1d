import { expect, test } from 'vitest';
import { buildApp } from '../../../workers/web/app.js';
import { purchase } from '../../rankings/events.js';
import { testFleet } from '../../support/fleet.js';
import { basic, bearer, CREDENTIALS, site } from './site.js';

const { API_KEY, READ_API_KEY, ADMIN_PASSWORD } = CREDENTIALS;
const idle = { idle: true };

/** The statuses of a read, a write, a look at Bull Board and a press of one of its buttons. */
async function statuses({ app, get, post }, headers = {}) {
  const answers = [
    await get('/v1/sellers/s/top', headers),
    await post(purchase('o1', { A: 1 }), { headers }),
    await get('/board/api/queues', headers),
    await app.inject({ method: 'PUT', url: '/board/api/queues/purchase/resume', headers }),
  ];
  return answers.map(({ statusCode }) => statusCode);
}

const ALLOWED = [200, 202, 200, 200];
const FORBIDDEN = [403, 403, 403, 403];

test('what each credential opens', async () => {
  const web = await site(CREDENTIALS, idle);
  for (const [name, headers, expected] of [
    ['nothing', {}, [401, 401, 401, 401]],
    ['a wrong key', bearer('write-ke'), [401, 401, 401, 401]],
    ['an empty key', bearer(''), [401, 401, 401, 401]],
    ['a wrong password', basic('pass'), [401, 401, 401, 401]],
    ['the key as a password', basic(API_KEY), [401, 401, 401, 401]],
    ['READ_API_KEY', bearer(READ_API_KEY), [200, 403, 401, 401]],
    ['API_KEY', bearer(API_KEY), [200, 202, 401, 401]],
    ['ADMIN_PASSWORD', basic(ADMIN_PASSWORD), ALLOWED],
  ])
    expect(await statuses(web, headers), name).toEqual(expected);

  const ranks = async (sellerId, token) => {
    const url = `/v1/sellers/${sellerId}/ranks`;
    return (
      await web.app.inject({ method: 'POST', url, headers: bearer(token), payload: { product: ['A'] } })
    ).statusCode;
  };
  const { token } = await web.link('s');
  expect([await ranks('s', READ_API_KEY), await ranks('s', token), await ranks('t', token)]).toEqual([
    200, 200, 403,
  ]);
});

test.each([
  [{}, ALLOWED],
  [{ API_KEY }, [401, 401, 403, 403]],
  [{ READ_API_KEY }, [401, 401, 403, 403]],
  [{ ADMIN_PASSWORD }, [401, 401, 401, 401]],
])('with only %j set, a caller with no or an empty credential gets %j', async (settings, expected) => {
  const web = await site(settings, idle);
  for (const headers of [{}, bearer(''), basic('')]) expect(await statuses(web, headers)).toEqual(expected);
});

test('only the probes, the API description, the empty page and storefronts are public', async () => {
  const { app, get } = await site(CREDENTIALS, idle);
  for (const url of ['/healthz', '/readyz', '/openapi.json', '/docs', '/sellers/s', '/assets/page.js'])
    expect((await get(url)).statusCode, url).toBe(200);
  for (const url of ['/', '/board', '/board/', '/%62oard/api/queues', '/%761/sellers'])
    expect((await get(url)).headers['www-authenticate'], url).toMatch(/^Basic/);
  expect((await get('/', basic(ADMIN_PASSWORD))).statusCode).toBe(200);

  const described = Object.entries(app.swagger().paths).filter(([path]) => !/^\/(health|ready)z$/.test(path));
  expect(described.length).toBeGreaterThan(8);
  for (const [path, methods] of described) {
    for (const [method, { requestBody }] of Object.entries(methods)) {
      const url = `${path.replace(/{\w+}/g, '1')}?seller=1&product=1`;
      const payload = requestBody?.content['application/json'].example;
      const { statusCode } = await app.inject({ method, url, payload });
      expect(statusCode, path).toBe(path.startsWith('/public/') ? 404 : 401);
    }
  }
});

test("a route that nobody classified is the operator's", async () => {
  const app = await buildApp((await testFleet('standalone', CREDENTIALS)).context);
  app.get('/new', async () => 'secret');
  expect((await app.inject({ url: '/new', headers: bearer(API_KEY) })).statusCode).toBe(401);
  expect((await app.inject({ url: '/new', headers: basic(ADMIN_PASSWORD) })).body).toBe('secret');
});

test.each([
  [{ HOST: '0.0.0.0' }, 'API_KEY and ADMIN_PASSWORD must be set'],
  [{ HOST: '::', API_KEY }, 'ADMIN_PASSWORD must be set'],
  [{ HOST: '127.0.0.1.example', ADMIN_PASSWORD, READ_API_KEY }, 'API_KEY must be set'],
  [{ PUBLIC_URL: 'https://shop.example' }, 'PUBLIC_URL: is not loopback'],
  [{ ...CREDENTIALS, PUBLIC_URL: 'https://shop.example/tally' }, 'no path'],
  [{ LINK_SECRET: 'secret' }, 'LINK_SECRET'],
  [{ READ_API_KEY, ADMIN_PASSWORD: READ_API_KEY }, 'must differ'],
  [{ API_KEY: 'two words' }, 'without spaces'],
])('%j stops the boot', async (settings, cause) => {
  await expect(buildApp((await testFleet('standalone', settings)).context)).rejects.toThrow(cause);
});

test.each([
  ['no credentials', {}, {}],
  ['a saved password', CREDENTIALS, basic(ADMIN_PASSWORD)],
])("in a browser with %s, another site's requests are refused", async (_, settings, saved) => {
  const web = await site(settings, idle);
  for (const [headers, expected] of [
    [{ 'sec-fetch-site': 'cross-site' }, FORBIDDEN],
    [{ 'sec-fetch-site': 'same-site' }, FORBIDDEN],
    [{ 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'iframe' }, FORBIDDEN],
    [{ 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'document' }, [200, 403, 200, 403]],
    [{ origin: 'https://other.example' }, FORBIDDEN],
    [{ origin: 'http://localhost:8080' }, FORBIDDEN],
    [{ origin: 'null' }, FORBIDDEN],
    [{ origin: 'http://localhost:3000' }, ALLOWED],
    [{ 'sec-fetch-site': 'same-origin' }, ALLOWED],
  ]) {
    const got = await statuses(web, { host: 'localhost:3000', ...saved, ...headers });
    expect(got, JSON.stringify(headers)).toEqual(expected);
  }
});

test('an open server answers only to loopback names, and not through a proxy', async () => {
  const web = await site({}, idle);
  const rebound = { host: 'other.example:3000', 'sec-fetch-site': 'same-origin' };
  expect(await statuses(web, rebound)).toEqual(FORBIDDEN);
  expect(await statuses(web, { 'x-forwarded-for': '192.0.2.1' })).toEqual(FORBIDDEN);
  for (const host of ['127.0.0.1:3000', '[::1]:3000']) expect(await statuses(web, { host })).toEqual(ALLOWED);
});

test('no page may be framed', async () => {
  const { get } = await site({}, idle);
  for (const url of ['/', '/sellers/s', '/board', '/docs'])
    expect((await get(url)).headers['content-security-policy'], url).toContain("frame-ancestors 'none'");
});

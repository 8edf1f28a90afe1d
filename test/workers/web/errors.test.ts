import { expect, test } from 'vitest';
import { basic, CREDENTIALS, site } from './site.js';

const browser = { accept: 'text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8' };

test('a browser gets a page for any error, and a program gets JSON', async () => {
  const { get } = await site(CREDENTIALS, { idle: true });
  for (const [url, status] of [
    ['/', 401],
    ['/board', 401],
    ['/v1/sellers', 401],
    ['/nothing', 404],
    ['/sellers/50%', 400],
  ]) {
    const { statusCode, headers, body } = await get(url, browser);
    expect([statusCode, headers['content-type']], url).toEqual([status, 'text/html; charset=utf-8']);
    expect(headers['content-security-policy']).toContain("default-src 'none'");
    expect(body).toContain('<h1>');
    expect((await get(url)).json().statusCode).toBe(status);
  }
  expect((await get('/', browser)).headers['www-authenticate']).toContain('Basic');
  expect((await get('/v1/sellers', { accept: 'text/html, image/gif, */*' })).json().statusCode).toBe(401);
});

test("a user's text stays text on an error's page", async () => {
  const { get } = await site(CREDENTIALS, { idle: true });
  const { body } = await get('/v1/rows/%3Cb%3E', { ...browser, ...basic(CREDENTIALS.ADMIN_PASSWORD) });
  expect(body).toContain('Row &#60;b&#62; is not cached');
});

test('a slash after an address leads to it, and never to another host', async () => {
  const { get } = await site({}, { idle: true });
  expect((await get('/sellers/shop/?period=7d')).headers.location).toBe('/sellers/shop?period=7d');
  expect((await get('/sellers/a%2F/')).headers.location).toBe('/sellers/a%2F');
  for (const url of ['/nothing/', '//localhost/']) expect((await get(url)).statusCode).toBe(404);
});

test('every /v1 route refuses a parameter that it lacks, and no /public route does', async () => {
  const { app, get, put } = await site({}, { idle: true });
  const { paths } = (await get('/openapi.json')).json();
  const routes = Object.entries(paths).filter(([path]) => path.startsWith('/v1/'));
  expect(routes.length).toBeGreaterThan(30);
  for (const [path, operations] of routes) {
    for (const [method, { parameters = [] }] of Object.entries(operations)) {
      const own = parameters.flatMap((each) => (each.in === 'query' ? [`${each.name}=`] : []));
      const url = `${path.replace(/{\w+}/g, 's')}?${[...own, 'peroid=7d', '__proto__='].join('&')}`;
      const { statusCode, issues } = (await app.inject({ method, url })).json();
      expect([statusCode, issues.map(({ field }) => field)], url).toEqual([400, ['peroid', '__proto__']]);
    }
  }
  expect((await get('/v1/sellers/s/top?peroid=7d')).json().message).toMatch(/^peroid: .* takes .*period/);
  await put('/v1/sellers/s', { public: true });
  expect((await get('/public/sellers/s/top?utm_source=mail&min=5')).statusCode).toBe(200);
});

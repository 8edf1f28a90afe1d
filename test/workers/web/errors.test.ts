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

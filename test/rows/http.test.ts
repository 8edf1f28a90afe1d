import { describe, expect, test } from 'vitest';
import { checkRowSource, openSource } from '../../shared/rows/sources/open.js';
import { loadConfig } from '../../shared/runtime/process/config.js';
import { httpSource } from './cache.js';

const config = (url) => loadConfig({ REDIS_URL: 'redis://127.0.0.1', ROW_SOURCE: url, ROW_TIMEOUT: '1s' });
const load = async (url, rowId) => (await (await openSource(config(url))).load([rowId]))[0];

describe('an HTTP source', () => {
  test('keeps the body as it was sent', async () => {
    const json = '{"id": 9007199254740993, "price": 1.10, "name": "茶"}';
    const { url } = await httpSource((_id, response) => response.end(json));
    expect(await load(url, '1')).toEqual({ kind: 'found', json });
  });

  test('gets an id as one path segment, or not at all', async () => {
    const { url, paths } = await httpSource((_id, response) => response.end('{}'));
    for (const rowId of ['a/b?c#d', '../x', '%2e%2e', '$&\\{id}']) await load(url, rowId);
    for (const rowId of ['.', '..', '']) expect((await load(url, rowId)).reason).toMatch('part of a URL');
    expect(paths).toEqual([
      '/rows/a%2Fb%3Fc%23d',
      '/rows/..%2Fx',
      '/rows/%252e%252e',
      '/rows/%24%26%5C%7Bid%7D',
    ]);
  });

  test.each([404, 410])('says with %i that a row is gone', async (status) => {
    const { url } = await httpSource((_id, response) => response.writeHead(status).end());
    expect(await load(url, '1')).toEqual({ kind: 'gone' });
  });

  test.each([
    ['answered 500', (response) => response.writeHead(500).end('{}')],
    ['answered 302', (response) => response.writeHead(302, { location: '/login' }).end()],
    ['not JSON', (response) => response.end('<html>')],
    ['in UTF-8', (response) => response.end(Buffer.from('"\xe9"', 'latin1'))],
    ['larger than 1 MB', (response) => response.write(' '.repeat(2 ** 20 + 1))],
    ['no answer within ROW_TIMEOUT', (response) => response.write('{')],
  ])('fails a load with the reason: %s', async (reason, answer) => {
    const { url } = await httpSource((_id, response) => answer(response));
    expect(await load(url, '1')).toEqual({ kind: 'failed', reason: expect.stringContaining(reason) });
  });

  test('gets the credentials in its URL as basic authentication', async () => {
    const { url } = await httpSource((_id, response, { headers }) =>
      response.end(JSON.stringify(atob(headers.authorization.slice('Basic '.length)))),
    );
    expect((await load(url.replace('//', '//shop:p%40ss@'), '1')).json).toBe('"shop:p@ss"');
  });

  test('is refused with the id in its host', async () => {
    await expect(openSource(config('http://{id}.localhost/{id}'))).rejects.toThrow('not in its host');
  });

  test('is checked, and a failure names the cause but no credentials', async () => {
    const { url, close } = await httpSource((_id, response) =>
      response.writeHead(404, { connection: 'close' }).end(),
    );
    const settings = config(`${url.replace('//', '//shop:secret@')}?key=secret`);
    await checkRowSource(settings);
    close();
    const error = await checkRowSource(settings).catch((thrown) => thrown);
    expect(error.message).toMatch('ECONNREFUSED');
    expect(error.message).not.toMatch('secret');
  });
});

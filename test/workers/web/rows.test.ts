import { expect, onTestFinished, test } from 'vitest';
import { buildApp } from '../../../workers/web/app.js';
import { httpSource, rowCache, schedule } from '../../rows/cache.js';

const JSON_TEXT = '{"id":9007199254740993,"price":0.10,"at":"2026-12-25T10:00:00.123456+00:00","name":"茶"}';

async function api() {
  const { url } = await httpSource((_id, response) => response.end(JSON_TEXT));
  const cache = await rowCache('standalone', { ROW_SOURCE: url });
  const app = await buildApp(cache.context);
  onTestFinished(() => app.close());
  return { ...cache, get: (id) => app.inject(`/v1/rows/${encodeURIComponent(id)}`) };
}

test('a cached row is served byte for byte, whatever its id', async () => {
  const { apply, json, get } = await api();
  for (const id of ['42', 'a/b:c?d', 'x'.repeat(256)]) {
    await apply(schedule(id, 60));
    await expect.poll(() => json(id)).not.toBeNull();
    const { statusCode, headers, body } = await get(id);
    expect([statusCode, headers['content-type'], body]).toEqual([
      200,
      'application/json; charset=utf-8',
      JSON_TEXT,
    ]);
  }
});

test('a row that is not cached is 404', async () => {
  const response = await (await api()).get('42');
  expect([response.statusCode, response.json().message]).toEqual([404, 'Row 42 is not cached']);
});

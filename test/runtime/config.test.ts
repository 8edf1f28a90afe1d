import { expect, test } from 'vitest';
import { loadConfig } from '../../shared/runtime/process/config.js';
import { parseRedisUrl } from '../../shared/runtime/redis/url.js';

const load = (variables) => loadConfig({ REDIS_URL: 'redis://127.0.0.1', ...variables });

test('an empty variable takes its default, and durations have units', () => {
  expect(load({ PORT: '', SESSION_IDLE: '12h' })).toMatchObject({
    PORT: 3000,
    SESSION_IDLE: 43_200_000,
  });
  // `AbortSignal.timeout` refuses a fraction, and 16.1 * 1000 is one.
  expect(load({ SHOP_TIMEOUT: '16.1s' }).SHOP_TIMEOUT).toBe(16_100);
});

test.each([
  [{ SESSION_IDLE: '90' }, /SESSION_IDLE: .*with its unit, such as 30d/],
  [{ JOB_TIMEOUT: '30d' }, /JOB_TIMEOUT: must be at most 1d/],
  [{ SESSION_IDLE: 'soon' }, /SESSION_IDLE: must be a duration/],
  [{ PORT: 'web', TIME_ZONE: 'Mars/Base' }, /TIME_ZONE: must be an IANA.*\n.*PORT: must be a whole number/],
  [{ REDIS_CLUSTER: 'maybe' }, /REDIS_CLUSTER: must be true or false/],
  [{ KEY_PREFIX: '{a}' }, /KEY_PREFIX: must not contain/],
  [{ ROW_SOURCE: 'https://127.0.0.1/rows' }, /ROW_SOURCE: .*containing \{id\}/],
  [{ ROW_SOURCE: 'postgres://127.0.0.1/shop' }, /ROW_TABLE: is required/],
  [{ API_KEY: 'same', READ_API_KEY: 'same' }, /READ_API_KEY: must differ/],
  [{ REDIS_URL: 'redis://a?db=3' }, /REDIS_URL: .*as a path, such as \/3/],
  [{ REDIS_URL: 'redis://a?keyPrefix=shop' }, /REDIS_URL: .*takes no \?keyPrefix=/],
  [{ REDIS_URL: 'redis://a?family=5' }, /REDIS_URL: .*family must be/],
  [{ REDIS_TLS_VERIFY: 'false' }, /REDIS_URL: must start with rediss/],
  [{ REDIS_CA_FILE: 'no-such.pem' }, /REDIS_CA_FILE: ENOENT/],
])('%o is refused', (variables, message) => {
  expect(() => load(variables)).toThrow(message);
});

test.each([
  'http://:hunter2@127.0.0.1',
  'redis://:hunter2/x@127.0.0.1',
  'redis://:hunter2%@127.0.0.1',
  'redis://:hunter2@127.0.0.1/db',
  'redis://:hunter2@a,b',
  'redis+sentinel://:hunter2@127.0.0.1',
])('%s is refused without being quoted', (REDIS_URL) => {
  expect(() => load({ REDIS_URL })).toThrow(/^(?!.*hunter2).*REDIS_URL: .*must look like/s);
});

test('the forms of a Redis URL', () => {
  expect(parseRedisUrl('rediss://me:p%40ss@[::1]:7000/2')).toMatchObject({
    kind: 'standalone',
    nodes: [{ host: '::1', port: 7000 }],
    options: { username: 'me', password: 'p@ss', db: 2 },
    tls: {},
    label: 'rediss://[::1]:7000/2',
  });
  expect(parseRedisUrl('redis+sentinel://a,b:1/main/3?sentinelPassword=secret')).toMatchObject({
    nodes: [
      { host: 'a', port: 26379 },
      { host: 'b', port: 1 },
    ],
    options: { name: 'main', db: 3, sentinelPassword: 'secret' },
    label: 'redis+sentinel://a,b:1/main/3',
  });
  expect(parseRedisUrl('redis://a/3?db=3&family=6').options).toMatchObject({ db: 3, family: 6 });
  expect(parseRedisUrl('redis://a', true)).toMatchObject({
    kind: 'cluster',
    nodes: [{ host: 'a', port: 6379 }],
  });
});

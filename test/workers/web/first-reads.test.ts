import { expect, test } from 'vitest';
import { sweep } from '../../../shared/rankings/sellers/retention.js';
import { purchase } from '../../rankings/events.js';
import { runCli } from '../../support/processes.js';
import { site } from './site.js';

const range = (n) => `/v1/sellers/s/top?period=2024-07-01..2024-08-${10 + n}`;
const manyProducts = (count) => Array.from({ length: count }, (_, n) => purchase(`o${n}`, { [`p${n}`]: 1 }));

test('too many first reads of one seller get 429 and a time to come back', async () => {
  const { apply, get } = await site();
  await apply(manyProducts(8000));
  const answers = await Promise.all(Array.from({ length: 20 }, (_, n) => get(range(n))));
  const refused = answers.filter(({ statusCode }) => statusCode !== 200);
  expect(refused.map(({ statusCode, headers }) => [statusCode, headers['retry-after']])).toEqual(
    Array(14).fill([429, '1']),
  );
});

test('a first read stops when its caller hangs up', async () => {
  const { apply, origin, redis, prefix, get } = await site();
  await apply(manyProducts(30_000));
  const views = `${prefix}seller:rank:s:derived`;
  const caller = new AbortController();
  const asked = fetch(origin + range(0), { signal: caller.signal }).catch(() => {});
  while (!(await redis.exists(views)));
  caller.abort();
  await asked;
  // First reads take turns, so one that went on would be done before this one.
  expect((await get(range(1))).statusCode).toBe(200);
  expect((await redis.hvals(views)).filter((view) => JSON.parse(view).scans)).toHaveLength(1);
});

test('a period that retention has cut says so in JSON, in CSV and on the command line', async () => {
  const { apply, get, store, env } = await site();
  await apply(purchase('o1', { A: 1 }));
  await sweep(store, { ordersMs: 1000, boardsMs: 1000 }, Date.now() + 60_000);
  expect((await get(range(0))).json()).toMatchObject({ complete: false, incomplete: 'retention' });
  expect((await get('/v1/sellers/s/top.csv?period=2024')).headers['ordertally-incomplete']).toBe('retention');
  expect((await runCli(['top', 's', '--period', '2024'], env)).stderr).toContain('retention has dropped');
  expect((await runCli(['top', 's'], env)).stderr).toBe('');
});

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { checkRowSource, openSource } from '../../shared/rows/sources/open.js';
import { PostgresPool } from '../../shared/runtime/database/postgres.js';
import { loadConfig } from '../../shared/runtime/process/config.js';
import { testFleet } from '../support/fleet.js';
import { startPostgres } from '../support/postgres.js';
import { spawnWorker } from '../support/processes.js';
import { tempFolder } from '../support/servers.js';
import { rowCache, schedule } from './cache.js';
import { postgresFront } from './postgres-front.js';

let postgres: Awaited<ReturnType<typeof startPostgres>>;
beforeAll(async () => {
  postgres = await startPostgres();
  await postgres.sql(`
    SET TIME ZONE 'UTC';
    CREATE TABLE stock (id integer PRIMARY KEY, count integer);
    INSERT INTO stock SELECT n, n FROM generate_series(1, 20000) AS n;
    ANALYZE stock`);
});
afterAll(() => postgres.stop());

const settings = (table, more = {}) => ({ ROW_SOURCE: postgres.url, ROW_TABLE: table, ...more });
const config = (table, more) => loadConfig({ REDIS_URL: 'redis://127.0.0.1', ...settings(table, more) });
const found = (json) => ({ kind: 'found', json });
const failed = (reason) => ({ kind: 'failed', reason: expect.stringContaining(reason) });

async function load(table, rowIds, more = {}) {
  const source = await openSource(config(table, more));
  return source.load(rowIds).finally(() => source.close());
}

test('values reach the cache unharmed', async () => {
  await postgres.sql(`
    CREATE TABLE exact (id bigint PRIMARY KEY, price numeric, at timestamptz, day date, source jsonb, json text);
    INSERT INTO exact VALUES (9007199254740993, 12345678901234567890.10, '2026-12-25 10:00:00.123456Z',
      '2026-12-25', '{"n": 18446744073709551617}', '茶"')`);
  const { apply, json } = await rowCache('standalone', settings('exact'));
  await apply(schedule('9007199254740993', 60));
  await expect
    .poll(() => json('9007199254740993'))
    .toBe(
      '{"id":9007199254740993,"price":12345678901234567890.10,"at":"2026-12-25T10:00:00.123456+00:00",' +
        '"day":"2026-12-25","source":{"n": 18446744073709551617},"json":"茶\\""}',
    );
});

test('many rows take one query, which uses the index', async () => {
  const scans = async () => {
    await postgres.sql('SELECT pg_stat_force_next_flush()');
    const [row] = await postgres.sql(`SELECT seq_scan FROM pg_stat_user_tables WHERE relname = 'stock'`);
    return row.seq_scan;
  };
  await postgres.sql(`CREATE VIEW asked AS SELECT id, md5(current_query()) AS query FROM stock`);
  const rowIds = Array.from({ length: 200 }, (_, n) => `${n + 1}`);
  const before = await scans();
  const rows = (await load('asked', rowIds)).map(({ json }) => JSON.parse(json));
  expect(rows.map(({ id }) => `${id}`)).toEqual(rowIds);
  expect(new Set(rows.map(({ query }) => query)).size).toBe(1);
  expect(await scans()).toBe(before);
  await postgres.sql('SELECT sum(count) FROM stock');
  expect(await scans()).toBe(before + 1);
});

test('a bad id harms no other row', async () => {
  expect(await load('stock', ['1', 'abc', '042', '99999999999', 'a\0b', '-5', '2'])).toEqual([
    found('{"id":1,"count":1}'),
    failed('invalid input syntax for type integer'),
    { kind: 'gone' },
    failed('out of range'),
    { kind: 'gone' },
    { kind: 'gone' },
    found('{"id":2,"count":2}'),
  ]);
});

test('a row that cannot be read, is too large or is not unique fails alone', async () => {
  await postgres.sql(`
    CREATE VIEW odd AS SELECT id, 2 / (count - 1) AS share, CASE id WHEN 3 THEN repeat('x', 1100000) END AS text
    FROM (SELECT * FROM stock UNION ALL SELECT 4, 4) AS doubled`);
  expect(await load('odd', ['1', '2', '3', '4'])).toEqual([
    failed('division by zero'),
    found('{"id":2,"share":2,"text":null}'),
    failed('larger than 1 MB'),
    failed('several rows'),
  ]);
});

test('names and ids stay text', async () => {
  const rowIds = ["it's", "\\'); DROP TABLE stock; --", 'NULL', '$1'];
  await postgres.sql(`
    CREATE SCHEMA "Shop";
    CREATE TABLE "Shop"."order ""lines""" ("Item No" varchar(40) PRIMARY KEY);
    INSERT INTO "Shop"."order ""lines""" VALUES ${rowIds.map((id) => `($id$${id}$id$)`)}`);
  expect(await load('Shop.order "lines"', rowIds, { ROW_KEY: 'Item No' })).toEqual(
    rowIds.map((id) => found(JSON.stringify({ 'Item No': id }))),
  );
});

test('the check names what is wrong, and no password', async () => {
  await checkRowSource(config('stock', {}));
  await expect(checkRowSource(config('stok', {}))).rejects.toThrow('relation "stok" does not exist');
  await expect(checkRowSource(config('stock', { ROW_KEY: 'sku' }))).rejects.toThrow('sku does not exist');
  await postgres.close();
  onTestFinished(() => postgres.reopen());
  const ROW_SOURCE = postgres.url.replace('@', ':secret@');
  await expect(checkRowSource(config('stock', { ROW_SOURCE }))).rejects.toThrow(
    /^Cannot load rows from the PostgreSQL table stock: connect ECONNREFUSED [\d.:]+$/,
  );
});

test('sslmode means what it does in libpq', async () => {
  const [own, other] = await Promise.all(
    ['db.invalid', 'other.invalid'].map(async (value) => {
      const extensions = [{ name: 'basicConstraints', cA: true }];
      const options = { keyType: 'ec', algorithm: 'sha256', extensions };
      const { cert, private: key } = await generate([{ name: 'commonName', value }], options);
      const path = join(tempFolder(), `${value}.crt`);
      writeFileSync(path, cert);
      return { certificate: { cert, key }, root: `sslrootcert=${encodeURIComponent(path)}` };
    }),
  );
  const { certificate } = own;
  /** The kinds of connection that two loads made, or why they failed. */
  async function connects(server, query) {
    const front = await postgresFront(postgres.url, server);
    const source = await openSource(
      config('stock', { ROW_SOURCE: `${front.url}?${query}`, ROW_TIMEOUT: '25s' }),
    );
    await source.load(['1']);
    const [loaded] = await source.load(['1']).finally(() => source.close());
    return loaded.reason ?? front.sessions.join();
  }
  for (const [server, query, expected] of [
    [{ certificate }, '', /^tls$/],
    [{}, '', /^plain$/],
    [{ certificate }, own.root, /does not match/],
    [{ certificate }, 'sslrootcert=system', /self.signed/],
    [{ certificate }, 'sslmode=disable', /^plain$/],
    [{ certificate }, 'sslmode=allow', /^plain$/],
    [{ certificate, refuses: 'plain' }, 'sslmode=allow', /^tls$/],
    [{ certificate }, 'sslmode=prefer', /^tls$/],
    [{ certificate, refuses: 'tls' }, 'sslmode=prefer', /^plain$/],
    [{}, 'sslmode=prefer', /^plain$/],
    [{ certificate }, 'sslmode=require', /^tls$/],
    [{}, 'sslmode=require', /does not support SSL/],
    [{ certificate }, `sslmode=require&${own.root}`, /^tls$/],
    [{ certificate }, `sslmode=require&${other.root}`, /self.signed/],
    [{ certificate }, `sslmode=verify-ca&${own.root}`, /^tls$/],
    [{ certificate }, 'sslmode=verify-ca', /self.signed/],
    [{ certificate }, 'sslmode=verify-full', /self.signed/],
    [{ certificate }, `sslmode=verify-full&${own.root}`, /does not match/],
  ]) {
    expect.soft(await connects(server, query), query).toMatch(expected);
  }
  vi.stubEnv('PGSSLMODE', 'require');
  onTestFinished(() => vi.unstubAllEnvs());
  expect(await connects({}, '')).toMatch(/does not support SSL/);
  for (const [{ root }, expected] of [
    [own, /^tls$/],
    [other, /self.signed/],
  ]) {
    vi.stubEnv('PGSSLROOTCERT', decodeURIComponent(root.split('=')[1]));
    expect(await connects({ certificate }, '')).toMatch(expected);
  }
});

test("the driver's own timer, if it fires first, is a timeout like any other", async () => {
  const source = await openSource(config('stock', {}));
  onTestFinished(() => source.close());
  vi.spyOn(PostgresPool.prototype, 'query').mockImplementation(async (_, timeoutMs) => {
    // Holds up the thread, so that no timer runs meanwhile.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, timeoutMs + 5);
    throw new Error('Query read timeout');
  });
  expect(await source.load(['1'], 20)).toEqual([failed('no answer within ROW_TIMEOUT')]);
});

test('a row whose query hangs fails no other, and shares no query again', async () => {
  const front = await postgresFront(postgres.url, { withholds: /'7'/ });
  const more = { ROW_SOURCE: front.url, ROW_TIMEOUT: '8s', ROW_CONCURRENCY: '4' };
  const { apply, json, loads, warnings } = await rowCache('standalone', settings('stock', more));
  const rowIds = Array.from({ length: 20 }, (_, n) => `${n + 1}`);
  await apply(rowIds.map((rowId) => schedule(rowId, 0.5)));
  await expect.poll(() => loads('changed'), { timeout: 60_000 }).toBe(19);
  expect(await json(8)).toBe('{"id":8,"count":8}');

  await expect
    .poll(warnings)
    .toMatchObject([{ rowId: '7', failures: 1, reason: 'no answer within ROW_TIMEOUT' }]);
  await apply(rowIds.map((rowId) => schedule(rowId, 0.4)));
  await expect.poll(() => front.withheld.length).toBeGreaterThan(3);
  const sizes = front.withheld.map((query) => /IN \((.*)\)/.exec(query)[1].split(',').length);
  expect(sizes.filter((size) => size > 1)).toEqual([20]);
  // Otherwise the worker would wait out the hanging query before it stops.
  front.close();
});

test('a row stays while the database is away, follows it once back, and leaves when deleted', async () => {
  const { apply, json, loads } = await rowCache('standalone', settings('stock'));
  await apply(schedule(100, 0.05));
  await expect.poll(() => json(100)).toBe('{"id":100,"count":100}');
  await postgres.close();
  await postgres.sql('UPDATE stock SET count = 0 WHERE id = 100');
  await expect.poll(() => loads('failed')).toBeGreaterThan(0);
  expect(await json(100)).toBe('{"id":100,"count":100}');
  await postgres.reopen();
  await expect.poll(() => json(100)).toBe('{"id":100,"count":0}');
  await postgres.sql('DELETE FROM stock WHERE id = 100');
  await expect.poll(() => json(100)).toBeNull();
});

test('an update reaches the cache with two schedulers running and the leading one killed', async () => {
  const { env } = await testFleet('standalone', settings('stock'));
  const leader = await spawnWorker('scheduler', env);
  onTestFinished(() => leader.stop());
  await leader.printed(/took the lead/);
  const { apply, json, logs } = await rowCache('standalone', env);

  await apply(schedule(200, 0.5));
  await expect.poll(() => json(200)).toBe('{"id":200,"count":200}');
  await leader.stop('SIGKILL');
  // Twice, as a job that the dead leader had queued could bring the first.
  for (const count of [1, 2]) {
    await postgres.sql(`UPDATE stock SET count = ${count} WHERE id = 200`);
    await expect.poll(() => json(200)).toBe(`{"id":200,"count":${count}}`);
  }
  await expect.poll(() => logs.map(({ msg }) => msg)).toContain('took the lead');
});

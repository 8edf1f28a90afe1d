import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../cli/local/redis-server.js';
import { checkRowSource } from '../../shared/rows/sources/open.js';
import { TIMED_OUT } from '../../shared/rows/sources/source.js';
import { sqlSource } from '../../shared/rows/sources/sql.js';
import { loadConfig } from '../../shared/runtime/process/config.js';
import { rowCache, schedule } from '../rows/cache.js';
import { TARGETS } from '../support/fleet.js';
import { startMariadb } from '../support/mariadb.js';
import { startPostgres } from '../support/postgres.js';
import { tempFolder } from '../support/servers.js';

let mariadb: Awaited<ReturnType<typeof startMariadb>>;
const folder = tempFolder();
const file = (name) => join(folder, name);

beforeAll(async () => {
  for (const name of ['server', 'stranger']) {
    const { cert, private: key } = await generate([{ name: 'commonName', value: 'db.example' }], {
      algorithm: 'sha256',
    });
    writeFileSync(file(`${name}.pem`), cert);
    writeFileSync(file(`${name}.key`), key);
  }
  // Settings under which a careless client would read wrong or stale values.
  mariadb = await startMariadb([
    '--default-time-zone=+08:00',
    '--autocommit=0',
    '--sql-mode=NO_BACKSLASH_ESCAPES',
    `--ssl-cert=${file('server.pem')}`,
    `--ssl-key=${file('server.key')}`,
  ]);
  await mariadb.sql(`
    CREATE TABLE stock (id int PRIMARY KEY, count int);
    INSERT INTO stock SELECT seq, seq FROM seq_0_to_20000`);
});
afterAll(() => mariadb?.stop());

const settings = (table, more = {}) => ({ ROW_SOURCE: mariadb.url, ROW_TABLE: table, ...more });
const config = (table, more?) => loadConfig({ REDIS_URL: 'redis://127.0.0.1', ...settings(table, more) });
const found = (row) => ({ kind: 'found', json: JSON.stringify(row) });
const failed = (reason) => ({ kind: 'failed', reason: expect.stringContaining(reason) });
const GONE = { kind: 'gone' };

function open(table, more = {}) {
  const parsed = config(table, more);
  const source = sqlSource(parsed.ROW_SOURCE, parsed);
  onTestFinished(() => source.close());
  return source;
}

/** A column's type and value in MariaDB, then in PostgreSQL where they are spelled otherwise. */
const COLUMNS = [
  ['bigint', '-9223372036854775808'],
  ['bigint unsigned', '18446744073709551615', 'numeric'],
  ['int(6) zerofill', '42', 'int'],
  ['decimal(30,2)', '12345678901234567890.10'],
  ['decimal(6,3) zerofill', '0.5', 'decimal(6,3)'],
  ['double precision', '0.1'],
  ['double precision', '1.5e300'],
  ['date', "'2026-12-25'"],
  ['time(6)', "'10:00:00.120'"],
  ['datetime', "'2026-12-25 10:00:00'", 'timestamp'],
  ['datetime(6)', "'2026-12-25 10:00:00'", 'timestamp'],
  ['datetime(6)', "'2026-12-25 10:00:00.123456'", 'timestamp'],
  ['timestamp(3)', "'2026-12-25 04:00:00.5'", 'timestamptz', "'2026-12-25 04:00:00.5+08'"],
  ['json', `'{"n": 18446744073709551617, "tea": ["茶", null]}'`],
  ['text', `'{"looks": "like JSON"} \\ \n\t 🍵'`],
  ['varchar(9) charset latin1', "'é€'", 'text'],
  ['varchar(9) collate utf8mb4_bin', "'é'", 'text'],
  ['varbinary(9)', "X'00ff80'", 'bytea', "'\\x00ff80'"],
  ['blob', "''", 'bytea'],
  ['bit(10)', "b'0000000101'"],
  ['uuid', "'123e4567-e89b-12d3-a456-426614174000'"],
  ["enum('a','b')", "'b'", 'text'],
  ['json', 'NULL'],
];

test('every kind of value comes out as it does from PostgreSQL', async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const table = (columns) => `
    CREATE TABLE exact (id bigint PRIMARY KEY, ${columns.map(({ type }, n) => `c${n} ${type}`)});
    INSERT INTO exact VALUES (9007199254740993, ${columns.map(({ value }) => value)});
    CREATE VIEW shown AS SELECT * FROM exact`;
  await mariadb.sql(table(COLUMNS.map(([type, value]) => ({ type, value }))));
  await postgres.sql(
    `SET TIME ZONE 'UTC'; ${table(COLUMNS.map(([a, b, type = a, value = b]) => ({ type, value })))}`,
  );

  const ids = ['9007199254740992', '9007199254740993'];
  const expected = await open('exact', { ROW_SOURCE: postgres.url }).load(ids);
  expect(expected).toMatchObject([GONE, { kind: 'found' }]);
  for (const name of ['exact', 'shop.shown']) expect(await open(name).load(ids)).toEqual(expected);
});

test.each(TARGETS)('a changed row shows in inv:<row>, and a deleted one leaves, on %s', async (target) => {
  const { apply, redis, key } = await rowCache(target, settings('stock', { ROW_CONCURRENCY: '1' }));
  const cached = () => expect.poll(() => redis.get(key('inv:30000')));
  await mariadb.sql('INSERT INTO stock VALUES (30000, 1)');
  await apply(schedule(30_000, 0.05));
  await cached().toBe('{"id":30000,"count":1}');
  await mariadb.sql('UPDATE stock SET count = 2 WHERE id = 30000');
  await cached().toBe('{"id":30000,"count":2}');
  await mariadb.sql('DELETE FROM stock WHERE id = 30000');
  await cached().toBeNull();
});

test('many rows take one query, which uses the index', async () => {
  const counter = async (name) => Number((await mariadb.sql(`SHOW GLOBAL STATUS LIKE '${name}'`))[0].Value);
  const [selects, read] = [await counter('Com_select'), await counter('Rows_read')];
  const ids = Array.from({ length: 200 }, (_, n) => 7 * n);
  expect(await open('stock').load(ids.map(String))).toEqual(ids.map((id) => found({ id, count: id })));
  await expect.poll(() => counter('Rows_read')).toBe(read + 200);
  expect(await counter('Com_select')).toBe(selects + 1);
});

test('ids are compared exactly and stay text, whatever the type of the key', async () => {
  const odd = ['abc', '042', '42.0', "1') OR ('1", 'a\0b', '?'];
  expect(await open('stock').load([...odd, '1'])).toEqual([
    ...odd.map(() => GONE),
    found({ id: 1, count: 1 }),
  ]);
  await mariadb.sql(`
    CREATE TABLE \`odd\`\`?\` (\`s.ku\` varchar(9) charset latin1 PRIMARY KEY, raw binary(2) UNIQUE);
    INSERT INTO \`odd\`\`?\` VALUES ('é''\\', X'00ff'), ('tea', X'6162')`);
  const row = found({ 's.ku': "é'\\", raw: '\\x00ff' });
  expect(await open('odd`?', { ROW_KEY: 's.ku' }).load(['TEA', 'tea ', '🍵', "é'\\"])).toEqual([
    GONE,
    GONE,
    failed('collations'),
    row,
  ]);
  expect(await open('odd`?', { ROW_KEY: 'raw' }).load(['\\x00ff', 'ab'])).toEqual([row, GONE]);
});

test('a bad row fails alone', async () => {
  await mariadb.sql(`
    CREATE TABLE mixed (id int, data json);
    SET check_constraint_checks = 0;
    INSERT INTO mixed VALUES (1, '1'), (2, '1'), (2, '2'), (3, '{'), (4, json_quote(repeat('x', 1048570)));
    CREATE VIEW picky AS SELECT id, (SELECT data + 0 FROM mixed WHERE mixed.id = stock.id) AS data FROM stock`);
  expect(await open('mixed').load(['1', '2', '3', '4'])).toEqual([
    found({ id: 1, data: 1 }),
    failed('several rows'),
    failed('not JSON'),
    failed('larger than 1 MB'),
  ]);
  expect(await open('picky').load(['1', '2'])).toEqual([
    found({ id: 1, data: 1 }),
    failed('more than 1 row'),
  ]);
});

test('a slow query is ended on the server, and a frozen server costs only the timeout', async () => {
  await mariadb.sql(
    'CREATE VIEW slow AS SELECT id, benchmark(IF(id = 1, 1e12, 1), md5(id)) AS done FROM stock',
  );
  const source = open('slow', { ROW_CONCURRENCY: '1' });
  await source.check();
  expect(await source.load(['1'], 300)).toEqual([TIMED_OUT]);
  await expect
    .poll(() =>
      mariadb.sql(
        "SELECT 1 FROM information_schema.processlist WHERE info LIKE '%`slo_`%'  AND id <> connection_id()",
      ),
    )
    .toEqual([]);

  expect(await source.load(['2'])).toEqual([found({ id: 2, done: 0 })]);
  mariadb.server.kill('SIGSTOP');
  const frozen = await source.load(['2'], 200).finally(() => mariadb.server.kill('SIGCONT'));
  expect(frozen).toEqual([TIMED_OUT]);
  expect(await source.load(['2'])).toEqual([found({ id: 2, done: 0 })]);
});

test('connections that the server drops are replaced', async () => {
  const source = open('stock');
  await source.check();
  const others = await mariadb.sql(
    'SELECT id FROM information_schema.processlist WHERE id <> connection_id()',
  );
  expect(others).not.toEqual([]);
  for (const { id } of others) await mariadb.sql(`KILL ${id}`).catch(() => {});
  await expect.poll(() => source.load(['1'])).toEqual([found({ id: 1, count: 1 })]);
});

test('ssl-mode encrypts and verifies as it says', async () => {
  await mariadb.sql(`CREATE VIEW tls AS SELECT 1 AS id, variable_value <> '' AS encrypted
    FROM information_schema.session_status WHERE variable_name = 'ssl_cipher'`);
  const load = async (query) => (await open('tls', { ROW_SOURCE: `${mariadb.url}?${query}` }).load(['1']))[0];
  expect(await load('ssl-mode=DISABLED')).toEqual(found({ id: 1, encrypted: 0 }));
  for (const query of ['', 'ssl-mode=PREFERRED', 'ssl-mode=required', `ssl-ca=${file('server.pem')}`]) {
    expect(await load(query)).toEqual(found({ id: 1, encrypted: 1 }));
  }
  for (const query of [
    'ssl-mode=VERIFY_CA',
    `ssl-ca=${file('stranger.pem')}`,
    `ssl-mode=VERIFY_IDENTITY&ssl-ca=${file('server.pem')}`,
  ]) {
    expect(await load(query), query).toEqual(failed('cert'));
  }
  await expect(load('sslmode=require')).rejects.toThrow('takes only the parameters ssl-ca and ssl-mode');
});

test('the check names what is wrong, and no password', async () => {
  await expect(checkRowSource(config('missing'))).rejects.toThrow(/MySQL table missing.*doesn't exist/);
  await expect(checkRowSource(config('stock', { ROW_KEY: 'sku' }))).rejects.toThrow(/Unknown column.*sku/);
  const closed = `mysql://shop:secret@127.0.0.1:${await freePort()}/shop`;
  await expect(checkRowSource(config('stock', { ROW_SOURCE: closed }))).rejects.toThrow(
    /^(?!.*secret).*ECONNREFUSED/,
  );
  expect(() => config('')).toThrow(/ROW_TABLE: is required/);
});

import { chownSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createConnection } from 'mysql2/promise';
import { Client } from 'pg';
import { generate } from 'selfsigned';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { findPostgres, spawnPostgres } from '../../bench/postgres-server.js';
import { freePort } from '../../cli/local/redis-server.js';
import { purchaseJobs } from '../../shared/rankings/jobs.js';
import { PostgresPool } from '../../shared/runtime/database/postgres.js';
import { loadConfig } from '../../shared/runtime/process/config.js';
import { lossKey } from '../../shared/runtime/redis/loss.js';
import { change, progressOf, readFields, SOURCE, set } from '../../shared/shops/connection.js';
import { DatabaseSource } from '../../shared/shops/database/source.js';
import { takeSourceTurn } from '../../shared/shops/reader/schedule.js';
import { shopFleet, shopSite } from '../shops/rig.js';
import { testFleet } from '../support/fleet.js';
import { blocksOf, guideSql } from '../support/manual.js';
import { startMariadb } from '../support/mariadb.js';
import { runCli, spawnCli, spawnWorker } from '../support/processes.js';
import { seeded } from '../support/random.js';
import { spawnRedis } from '../support/servers.js';
import { until } from '../support/until.js';

/** Each server is in another zone than this process, and than UTC. */
const DATABASES = [
  {
    name: 'PostgreSQL',
    start: () =>
      spawnPostgres(findPostgres(), ['fsync=off', 'timezone=America/New_York', 'datestyle=German']),
    async connect(url) {
      const client = new Client(url).on('error', () => {});
      await client.connect();
      return { sql: async (text) => (await client.query(text)).rows, close: () => client.end() };
    },
    series: (count) => `generate_series(1, ${count}) AS s(seq)`,
    instant: 'timestamptz',
    zoneless: 'timestamp',
    quoted: '"odd; ""name`"',
    spoiled: 'quantity + 0 / (order_id - 5)',
    async rowsRead(sql) {
      // A connection reports its statistics when it ends.
      const readers = "SELECT FROM pg_stat_activity WHERE application_name = 'ordertally'";
      await until(async () => (await sql(readers)).length === 0);
      const [{ count }] = await sql(`SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables)
        + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes) AS count`);
      return Number(count);
    },
  },
  {
    name: 'MySQL',
    start: () =>
      startMariadb(
        [
          '--default-time-zone=-05:00',
          '--explicit-defaults-for-timestamp',
          '--innodb-flush-log-at-trx-commit=2',
        ],
        { grants: true },
      ),
    async connect(uri) {
      const client = await createConnection({
        uri,
        multipleStatements: true,
        bigNumberStrings: true,
        supportBigNumbers: true,
      });
      return { sql: async (text) => (await client.query(text))[0], close: async () => client.destroy() };
    },
    series: (count) => `seq_1_to_${count}`,
    instant: 'timestamp(6)',
    zoneless: 'datetime(6)',
    quoted: '`odd; "name```',
    spoiled: '(SELECT l.quantity FROM seq_1_to_2 WHERE seq = 1 OR l.order_id = 5)',
    async rowsRead(sql) {
      const counters = await sql(
        "SHOW GLOBAL STATUS WHERE variable_name RLIKE '^Handler_(read|icp_attempts)'",
      );
      return counters.reduce((sum, { Value }) => sum + Number(Value), 0);
    },
  },
];

/** Runs the guide's `up`. That takes many seconds, so it is done for one of the databases. */
async function wholeFleet(args, settings) {
  const [redis, PORT] = [await spawnRedis(), `${await freePort()}`];
  onTestFinished(() => redis.stop());
  const env = { ...settings, REDIS_URL: redis.url, PORT };
  const fleet = spawnCli(args, env);
  onTestFinished(() => fleet.stop());
  await fleet.printed(/The fleet is up/, 100_000);
  const { TZ, ...forCommands } = env;
  return { env: forCommands, origin: `http://127.0.0.1:${PORT}`, logs: fleet.output };
}

describe.for(DATABASES)('$name', (database) => {
  const { name, start, connect, series, instant, zoneless, quoted, spoiled, rowsRead } = database;
  let [server, admin, reader, tables] = [undefined, undefined, '', 0];
  const sql = (text) => admin.sql(text);

  beforeAll(async () => {
    server = await start();
    admin = await connect(server.url);
    for (const title of ['Tables', name, 'Indexes']) await sql(guideSql(title));
    reader = server.url.replace(/\/\/\w+@/, '//ordertally:choose-one@');
  });
  afterAll(async () => {
    await admin?.close();
    await server?.stop();
  });
  beforeEach(() =>
    sql('DELETE FROM refunds; DELETE FROM order_items; DELETE FROM orders; DELETE FROM products'),
  );

  async function session() {
    const opened = await connect(server.url);
    onTestFinished(opened.close);
    return opened.sql;
  }

  /** A table of lines, with these columns changed or added. */
  async function linesTable(changes = {}) {
    const table = `lines_${++tables}`;
    const columns = {
      seller_id: "varchar(40) DEFAULT 's'",
      order_id: 'bigint',
      product_id: "varchar(40) DEFAULT 'p'",
      quantity: 'int DEFAULT 1',
      amount: 'decimal(20,2) DEFAULT 100',
      placed_at: `${instant} NULL DEFAULT CURRENT_TIMESTAMP(6)`,
      updated_at: `${instant} NULL DEFAULT CURRENT_TIMESTAMP(6)`,
      ...changes,
    };
    await sql(`CREATE TABLE ${table} (${Object.entries(columns).map((pair) => pair.join(' '))})`);
    return table;
  }

  /** A fleet that polls all the time, and rereads only if asked. */
  async function reading(ORDER_TABLE, settings = {}, options = {}) {
    const rig = await (options.web ? shopSite : shopFleet)(
      { ORDER_SOURCE: server.url, ORDER_TABLE, SOURCE_POLL: 50, ...settings },
      options,
    );
    const state = (wanted) => until(async () => (await rig.client.source.get())?.state === wanted);
    /** Waits for a whole pass that begins after now. */
    async function passed(field) {
      for (const _ of [1, 2]) {
        const last = (await rig.client.source.get())?.[field];
        await until(async () => (await rig.client.source.get())?.[field] !== last);
      }
    }
    const applied = (field) => () => passed(field).then(rig.drained);
    return { ...rig, state, passed, polled: applied('lastPollAt'), reread: applied('lastRereadAt') };
  }

  const sourceOf = (ORDER_TABLE, rowsPerPage?) =>
    new DatabaseSource(
      loadConfig({ REDIS_URL: 'redis://unused', ORDER_SOURCE: server.url, ORDER_TABLE }),
      rowsPerPage,
    );

  test("the guide's commands lead from its view to shelves and badges, as its read-only user", async () => {
    await sql(`
      INSERT INTO products VALUES (11, 1, 'Sencha', 'tea', true, '2026-01-01'), (12, 1, 'Assam', 'tea', true, '2026-01-01'),
        (13, 1, 'Old mug', NULL, false, '2026-01-01'), (21, 2, 'Oolong', 'tea', true, '2026-01-01');
      INSERT INTO orders VALUES (1, 'paid', 'DE', now()), (2, 'paid', 'FR', now()), (3, 'cancelled', 'DE', now());
      INSERT INTO order_items (id, order_id, seller_id, product_id, quantity, total_cents) VALUES
        (1, 1, 1, 11, 5, 5000), (2, 1, 2, 21, 2, 900), (3, 2, 1, 12, 3, 1200), (4, 3, 1, 12, 50, 9), (5, 2, 1, 13, 99, 9);
      INSERT INTO refunds VALUES (1, 1, 1, 1000)`);
    const [setUp, asks] = blocksOf('database.md', 'sh');
    const exported = Object.fromEntries(
      [...setUp.matchAll(/([A-Z_]+)=(\S+)/g)].map(([, key, value]) => [key, value]),
    );
    const settings = { ...exported, ORDER_SOURCE: reader, TZ: 'Asia/Tokyo' };
    const [check, up] = [...setUp.matchAll(/^npx ordertally (.*)/gm)].map(([, args]) => args.split(' '));

    const checked = await runCli(check, settings);
    expect([checked.status, checked.stderr]).toEqual([0, '']);
    expect(checked.stdout).toMatch(
      /\n1 +1 +\S+Z +11 +4 +4000 +country:DE\n.*3 +cancelled.*Sencha +tea +true/s,
    );
    // In MySQL the guide's `timestamp` is an instant.
    expect(checked.stdout.includes("the server's zone is America/New_York")).toBe(name === 'PostgreSQL');
    const { env, origin, logs } = await (name === 'PostgreSQL'
      ? wholeFleet(up, settings)
      : shopSite({ ...settings, SOURCE_POLL: 50 }, { market: true }));
    await until(async () => /ordertally_products: ok\nRead: 8 /.test((await runCli(['source'], env)).stdout));

    const urls = [...asks.matchAll(/'(.*?)'/g)].map(([, url]) =>
      url.replace('http://127.0.0.1:3000', origin),
    );
    const items = async (url) => (await (await fetch(url)).json()).items;
    const names = (url) => expect.poll(async () => (await items(url))?.map((item) => item.name));
    await names(urls[0]).toEqual(['Sencha', 'Assam', 'Oolong']);
    await names(urls[1]).toEqual(['Sencha', 'Oolong']);
    await names(urls[2]).toEqual(['Sencha', 'Assam']);
    expect(await items(urls[3])).toMatchObject(
      [1, 2].map((rank) => ({ categories: [{ category: 'tea', rank }] })),
    );

    // Each trigger, and the catalogue.
    await sql("UPDATE order_items SET updated_at = now() - interval '1' hour");
    await sql('INSERT INTO refunds VALUES (2, 1, 2, 2000)');
    await names(urls[2]).toEqual(['Assam', 'Sencha']);
    await sql(
      "UPDATE orders SET status = 'cancelled' WHERE id = 2; UPDATE products SET name = 'Green' WHERE id = 11",
    );
    await names(urls[2]).toEqual(['Green']);
    expect(await sql("SELECT name FROM products WHERE updated_at > now() - interval '1' minute")).toEqual([
      { name: 'Green' },
    ]);
    expect(JSON.stringify([logs, await items(`${origin}/v1/shops`)])).not.toContain('choose-one');
  }, 240_000);

  test('rankings come to equal GROUP BY under concurrent changes, with the reader killed and Redis wiped', async () => {
    const redis = await spawnRedis();
    onTestFinished(() => redis.stop());
    const settings = { REDIS_URL: redis.url, ORDER_SOURCE: reader, SOURCE_POLL: '1s', SHOP_REREAD: '1s' };
    const { env, client, store, work } = await testFleet('standalone', settings);
    work(purchaseJobs);
    const workers = [await spawnWorker('shop', env)];
    onTestFinished(() => Promise.all(workers.map((worker) => worker.stop('SIGKILL'))));
    // The oldest order, so that none of the others is taken for archived.
    await sql(`INSERT INTO orders VALUES (0, 'paid', NULL, '2020-01-01');
      INSERT INTO order_items (id, order_id, seller_id, product_id, quantity, total_cents) VALUES (0, 0, 1, 1, 1, 1)`);

    let [ids, changes, isOver] = [0, 0, false];
    async function write(seed) {
      const [{ int, chance }, run, orders] = [seeded(seed), await session(), []];
      while (!isOver) {
        const [id, order] = [++ids, orders[int(0, orders.length - 1)]];
        const line = (
          of,
        ) => `INSERT INTO order_items (id, order_id, seller_id, product_id, quantity, total_cents)
          VALUES (${++ids}, ${of}, ${int(1, 4)}, ${int(1, 9)}, ${int(1, 5)}, ${int(1, 999)})`;
        const edits = order && [
          [line(order)],
          [
            `UPDATE order_items SET quantity = ${int(0, 9)}, product_id = ${int(1, 9)} WHERE id = ${order + 1}`,
          ],
          [`UPDATE orders SET status = '${chance(0.5) ? 'cancelled' : 'paid'}' WHERE id = ${order}`],
          [`INSERT INTO refunds VALUES (${id}, ${order + 1}, 1, 50)`],
          [`DELETE FROM refunds WHERE order_item_id = ${order + 1}`],
          [`DELETE FROM order_items WHERE id = ${order + 1}`],
          [`DELETE FROM order_items WHERE order_id = ${order}`],
        ];
        const isNew = !order || chance(0.4);
        const statements = isNew
          ? [
              `INSERT INTO orders VALUES (${id}, 'paid', 'DE', now() - interval '${int(0, 9)}' day)`,
              line(id),
              line(id),
            ]
          : edits[int(0, edits.length - 1)];
        await run('BEGIN');
        try {
          for (const statement of statements) await run(statement);
          // A slow transaction, which polls overtake.
          await sleep(chance(0.02) ? 1500 : 15);
          await run('COMMIT');
        } catch (error) {
          if (!/deadlock/i.test(error.message)) throw error;
          await run('ROLLBACK');
          continue;
        }
        if (isNew) orders.push(id);
        changes++;
      }
    }
    const writers = Promise.all([1, 2, 3, 4].map(write));
    const more = (count, from = changes) => until(() => changes > from + count, 60_000);
    await more(200);
    await workers[0].stop('SIGKILL');
    workers.push(await spawnWorker('shop', env));
    const killedAt = new Date().toISOString();
    await until(async () => (await client.source.get())?.lastPollAt > killedAt);
    await more(100);
    await store.redis.flushall();
    await more(300);
    isOver = true;
    await writers;

    const sums = await sql(`SELECT seller_id, product_id, sum(quantity) AS units, sum(amount) AS revenue
      FROM ordertally_lines WHERE NOT cancelled GROUP BY seller_id, product_id HAVING sum(quantity) + sum(amount) > 0`);
    expect(sums.length).toBe(36);
    const ranked = async (sellerId) =>
      (await client.top(sellerId, { by: 'revenue' })).items.map(
        (item) => `${sellerId} ${item.productId} ${item.units} ${item.revenue}`,
      );
    await expect
      .poll(async () => (await Promise.all([1, 2, 3, 4].map(ranked))).flat().sort(), {
        timeout: 60_000,
        interval: 200,
      })
      .toEqual(sums.map((row) => Object.values(row).join(' ')).sort());
    expect(await store.queue('purchase').getFailedCount()).toBe(0);
  }, 240_000);

  test('a poll finds a late commit, a second change at the same time, and any number of rows with one time', async () => {
    const table = await linesTable();
    const { comesTo, state, polled, passed, store } = await reading(table);
    await state('ok');
    const slow = await session();
    await slow('BEGIN');
    await slow(
      `INSERT INTO ${table} (order_id, product_id, updated_at) VALUES (1, 'late', CURRENT_TIMESTAMP(6) - interval '30' second)`,
    );
    await sql(`INSERT INTO ${table} (order_id, product_id) VALUES (2, 'early')`);
    await comesTo({ early: [1, 100] });
    await polled();
    await slow('COMMIT');
    await sql(`UPDATE ${table} SET quantity = 2 WHERE order_id = 2`);
    await comesTo({ early: [2, 100], late: [1, 100] });

    await sql(`INSERT INTO ${table} (order_id) SELECT 10 + seq FROM ${series(4500)}`);
    await comesTo({ early: [2, 100], late: [1, 100], p: [4500, 450_000] });
    // The polls that overlap queue nothing again, even while the workers are behind.
    await store.queue('purchase').pause();
    await sql(`UPDATE ${table} SET quantity = 3 WHERE order_id = 2`);
    await until(() => store.queue('purchase').getWaitingCount());
    await passed('lastPollAt');
    expect((await store.queue('purchase').getWaiting()).map(({ data }) => data.orderId)).toEqual(['2']);
  });

  test('ids past 2^53, ids that differ in case, odd names and times with no zone are read as they are', async () => {
    const table = await linesTable({
      placed_at: zoneless,
      updated_at: zoneless,
      attr_channel: 'varchar(9)',
      email: 'varchar(9)',
    });
    // `updated_at` holds the server's local time, five or four hours behind UTC.
    const insert = (orderId, sellerId, productId) =>
      sql(
        `INSERT INTO ${table} VALUES ('${sellerId}', ${orderId}, '${productId}', 1, 100, '2024-07-01 23:30:00.123456', now(), 'app', 'a@b')`,
      );
    await insert('9007199254740992', 's', "it''s 茶");
    await insert('9007199254740993', 's', 'p');
    await insert('9007199254740993', 'S', 'P');
    await sql(`CREATE VIEW ${quoted} AS SELECT * FROM ${table}`);
    const { comesTo, client, polled, state } = await reading(
      'odd; "name`',
      { TIME_ZONE: 'Europe/Berlin' },
      { target: 'cluster' },
    );
    await comesTo({ "it's 茶": [1, 100], p: [1, 100] });
    await comesTo({ P: [1, 100] }, {}, 'S');
    expect(await client.order('s', '9007199254740993')).toMatchObject({
      occurredAt: '2024-07-01T23:30:00.123Z',
      day: '2024-07-02',
      attributes: { channel: 'app' },
    });
    await state('ok');
    await polled();
    await insert('9007199254740995', 's', 'p');
    await comesTo({ "it's 茶": [1, 100], p: [2, 200] });
  });

  test('a reread finds what moved no time, cancels only its own orders that are gone, and leaves the rest alone', async () => {
    const table = await linesTable({ updated_at: `${instant} NULL DEFAULT '2024-01-01'` });
    await sql(`INSERT INTO ${table} (order_id, product_id, placed_at) VALUES (1, 'archived', '2023-01-01'), (2, 'kept', '2023-02-01'),
      (3, 'gone', '2023-03-01'), (4, 'edited', '2023-04-01'), (4, 'removed', '2023-04-01')`);
    const { comesTo, apply, client, reread, figures } = await reading(table, { SHOP_REREAD: 200 });
    const sale = (orderId, productId, more = {}) => ({
      type: 'purchase',
      sellerId: 's',
      orderId,
      occurredAt: '2023-05-01T00:00:00Z',
      lines: [{ productId, quantity: 1, amount: 100 }],
      ...more,
    });
    await apply([
      sale(77, 'own', { revision: Date.now() + 1000 }),
      sale(5, 'replaced'),
      sale(5, 'replaced', { type: 'refund', refundId: 'r' }),
    ]);
    const kept = { archived: [1, 100], kept: [1, 100], own: [1, 100] };
    await comesTo({ ...kept, gone: [1, 100], edited: [1, 100], removed: [1, 100] });
    const { revision } = await client.order('s', 2);

    await sql(`DELETE FROM ${table} WHERE product_id IN ('archived', 'gone', 'removed'); UPDATE ${table} SET quantity = 7 WHERE order_id = 4;
      INSERT INTO ${table} (order_id, product_id, quantity) VALUES (5, 'replaced', 2)`);
    const expected = { ...kept, edited: [7, 100], replaced: [2, 100] };
    await comesTo(expected);
    await sql(`DELETE FROM ${table}`);
    await reread();
    expect([await figures(), (await client.order('s', 2)).revision]).toEqual([expected, revision]);
  });

  test('a bad row fails its own order, once and visibly', async () => {
    const table = await linesTable({ currency: 'varchar(3)' });
    await sql(`INSERT INTO ${table} (order_id, quantity, amount, currency) VALUES (1, 1, 100, 'EUR'), (2, 1, 12.5, NULL), (2, 1, 100, NULL),
      (3, -1, 100, NULL), (4, NULL, 100, NULL), (5, 1, 100, NULL), (6, 1, 100, NULL), (NULL, 1, 100, NULL);
      CREATE VIEW ${table}_view AS SELECT seller_id, order_id, product_id, ${spoiled} AS quantity, amount, placed_at, updated_at, currency FROM ${table} l`);
    const { comesTo, client, reread, failedJobs, env } = await reading(`${table}_view`, {
      SHOP_REREAD: 200,
    });
    await comesTo({ p: [2, 200] });
    await sql(`INSERT INTO ${table} (order_id, currency) VALUES (7, 'USD')`);
    await reread();
    const reasons = async () => (await failedJobs(1)).map(({ failedReason }) => failedReason).sort();
    await expect
      .poll(reasons)
      .toEqual([
        'order 2: amount: must be a whole number of 0 or more, in minor units, not 12.50',
        'order 3: quantity: must be a whole number of 0 or more, not -1',
        'order 4: quantity: is NULL',
        expect.stringMatching(/^order 5: (division by zero|Subquery returns more)/),
        "order 7: currency: is USD, but the seller's is EUR, and nothing is converted",
        'order NULL: order_id: is NULL',
      ]);
    expect(await client.source.get()).toMatchObject({ state: 'ok', unreadable: 6 });
    expect(await runCli(['source', '--check'], env)).toMatchObject({
      status: 2,
      stdout: expect.stringContaining('Cannot count 4: quantity: is NULL'),
    });

    await sql(`DELETE FROM ${table} WHERE order_id IN (1, 6, 7)`);
    await until(async () => (await client.source.get()).state === 'failing');
  });

  test.for([-5, 9])(
    'polls follow a column of local time, %i hours from UTC, and read nothing while idle',
    async (hours) => {
      const table = await linesTable({ updated_at: zoneless });
      const local = (ms) => new Date(Date.now() + hours * 3_600_000 + ms).toISOString().slice(0, -1);
      const insert = (values) => sql(`INSERT INTO ${table} (order_id, updated_at) VALUES ${values}`);
      await insert(`(1, '${local(-3_700_000)}'), (2, '2999-01-01')`);
      const { comesTo, state, polled, store, reader: worker, startReader } = await reading(table);
      await state('ok');
      await worker.stop();
      // As if two hours had passed with no change, in one of which summer time ended.
      const progress = progressOf(await readFields(store, SOURCE));
      progress.polled.startedAt -= 7_200_000;
      await change(store, SOURCE, [set({ progress: JSON.stringify(progress) })]);
      startReader();
      await polled();
      const cursor = async () => progressOf(await readFields(store, SOURCE)).cursors.orders;
      expect(await cursor()).toBe(progress.polled.newest.orders + 62_001);
      await insert(`(3, '${local(0)}')`);
      await comesTo({ p: [3, 300] });
      await polled();
      await insert(`(4, '${local(-30_000)}')`);
      await comesTo({ p: [4, 400] });
      expect(await cursor()).toBeGreaterThan(Date.parse(`${local(-60_000)}Z`));
    },
  );

  test('a reread brings the polls back once a row that was dated ahead is gone', async () => {
    const table = await linesTable({ updated_at: zoneless });
    const at = (ms) => new Date(Date.now() + ms).toISOString().slice(0, -1);
    const [now, ahead] = [at(0), at(5 * 3_600_000)];
    await sql(`INSERT INTO ${table} (order_id, updated_at) VALUES (1, '${now}'), (2, '${ahead}')`);
    const { store, state } = await reading(table, { SHOP_REREAD: 200 });
    const newest = async () => progressOf(await readFields(store, SOURCE)).polled.newest.orders;
    await state('ok');
    expect(await newest()).toBe(Date.parse(`${ahead}Z`));
    await sql(`DELETE FROM ${table} WHERE order_id = 2`);
    await expect.poll(newest).toBe(Date.parse(`${now}Z`));
  });

  test("an order that changes while the history is read is found by a poll, though the database's clock is slow", async () => {
    const table = await linesTable({ updated_at: `${instant} NULL` });
    const ago = (hours) => `now() - interval '${hours}' hour`;
    await sql(`INSERT INTO ${table} (order_id, updated_at) SELECT seq, ${ago(30)} FROM ${series(30)}`);
    const [{ context }, source, end] = [await testFleet(), sourceOf(table, 10), new AbortController()];
    onTestFinished(() => source.close());
    context.config.SOURCE_POLL = 0;
    const list = source.list.bind(source);
    const polled = [];
    let pages = 0;
    source.list = async (kind, since, place) => {
      // The history has passed order 1, and has yet to come to order 30.
      if (kind === 'orders' && ++pages === 2)
        for (const id of [1, 30])
          await sql(`UPDATE ${table} SET updated_at = ${ago(24)} WHERE order_id = ${id}`);
      const found = await list(kind, since, place);
      if (kind === 'orders' && since > 0) {
        polled.push(...found.orders.map(({ orderId }) => orderId));
        end.abort();
      }
      return found;
    };
    await takeSourceTurn(context, source, async () => {}, end.signal).catch(() => {});
    expect(polled.sort()).toEqual(['1', '30']);
  });

  test("the guide's indexes find each page of rows that share one time, without going through the earlier ones", async () => {
    await sql(`INSERT INTO orders SELECT seq, 'paid', NULL, now() FROM ${series(4000)};
      INSERT INTO order_items SELECT seq, seq, seq % 3, 1, 1, 100, now() FROM ${series(4000)}`);
    await sql(name === 'MySQL' ? 'ANALYZE TABLE orders, order_items, refunds' : 'ANALYZE');
    const costOf = async (read) => {
      const [before, source] = [await rowsRead(sql), sourceOf('ordertally_lines', 20)];
      const { orders } = await read(source).finally(() => source.close());
      return { first: orders[0].orderId, rows: (await rowsRead(sql)) - before };
    };
    const [since, source] = [Date.now() - 60_000, sourceOf('ordertally_lines', 3000)];
    const { next } = await source.list('orders', since).finally(() => source.close());
    const pages = [
      await costOf((source) => source.list('orders', since, next)),
      await costOf((source) => source.list('orders', 0, ['3000'])),
      await costOf((source) => source.latest('orders', since)),
    ];
    expect(pages.map(({ first }) => first)).toEqual(['3001', '3001', '3981']);
    for (const { rows } of pages) expect(rows).toBeLessThan(500);
  });

  test('a new order does not wait for a poll of many pages', async () => {
    const table = await linesTable();
    await sql(`INSERT INTO ${table} (order_id) SELECT seq FROM ${series(300)}`);
    const [{ context }, source, end] = [await testFleet(), sourceOf(table, 10), new AbortController()];
    onTestFinished(() => source.close());
    context.config.SOURCE_POLL = 0;
    const list = source.list.bind(source);
    let pages = 0;
    // The first poll goes through the last minute's changes again, which are all 30 pages.
    source.list = async (kind, since, place) => {
      if (kind === 'orders' && since > 0 && ++pages === 3)
        await sql(`INSERT INTO ${table} (order_id) VALUES (999)`);
      return list(kind, since, place);
    };
    const send = async (events) => events.some(({ orderId }) => orderId === '999') && end.abort();
    await expect(takeSourceTurn(context, source, send, end.signal)).rejects.toThrow('aborted');
    expect(pages).toBe(3);
  });

  test("a poll reads no other seller's order of the same number", async () => {
    const table = await linesTable();
    await sql(`INSERT INTO ${table} (seller_id, order_id, updated_at) VALUES
      ('a', 1, now()), ('b', 2, now()), ('a', 2, '2024-01-01'), ('b', 1, '2024-01-01')`);
    const source = sourceOf(table);
    const { orders } = await source
      .list('orders', Date.now() - 60_000, undefined)
      .finally(() => source.close());
    expect(orders.map(({ sellerId, orderId }) => sellerId + orderId).sort()).toEqual(['a1', 'b2']);
  });

  test('a source with no order that counts is failing, whatever else it has', async () => {
    const table = await linesTable({ currency: 'varchar(3)', cancelled: 'boolean' });
    await sql(`INSERT INTO products VALUES (1, 1, 'Tea', NULL, true, now())`);
    const { state, apply, client, failedJobs } = await reading(table, {
      PRODUCT_TABLE: 'ordertally_products',
    });
    await client.setSeller('s', { currency: 'EUR' });
    await apply({ type: 'cancel', sellerId: 's', orderId: 4 });
    await state('ok');
    await sql(`INSERT INTO ${table} (order_id, amount, currency, cancelled) VALUES
      (1, 12.5, NULL, false), (2, 1, 'USD', false), (3, 1, NULL, true), (4, 1, NULL, false)`);
    await state('failing');
    expect((await failedJobs(3)).map(({ failedReason }) => failedReason)).toContainEqual(
      expect.stringMatching(/^order 4: .*uncancel/),
    );
    await sql(`INSERT INTO ${table} (order_id) VALUES (5)`);
    await state('ok');
  });

  test('missing columns are named, and no error shows the password', async () => {
    const {
      client,
      state,
      logs,
      get,
      app,
      env,
      reader: worker,
    } = await reading(
      'order_items',
      {
        ORDER_SOURCE: server.url.replace('@', name === 'MySQL' ? '@' : ':hidden@'),
      },
      { web: true },
    );
    await state('failing');
    const message = 'order_items lacks the columns amount, placed_at';
    expect((await get('/v1/source')).json()).toMatchObject({ database: name, lastError: { message } });
    const failures = await Promise.all(
      [server.url, server.url.replace(/\w+@/, 'nobody:hidden@'), server.url.replace('@', ':12/hidden@')].map(
        (ORDER_SOURCE) => runCli(['source', '--check'], { ...env, ORDER_SOURCE }),
      ),
    );
    expect(failures.map(({ status, stderr }) => [status, stderr])).toEqual(
      [message, 'nobody', 'percent-encode'].map((text) => [1, expect.stringContaining(text)]),
    );
    expect(JSON.stringify([failures, logs, await client.source.get()])).not.toContain('hidden');
    await worker.stop();
    for (const status of [204, 404])
      expect((await app.inject({ method: 'DELETE', url: '/v1/source' })).statusCode).toBe(status);
  });

  test('a history waits for the workers, and goes on after a restart of either side; a loss loads it again', async () => {
    const table = await linesTable({ updated_at: `${instant} NULL DEFAULT '2024-01-01'` });
    await sql(
      `INSERT INTO ${table} (order_id) SELECT seq FROM ${series(13_000)}; CREATE INDEX ${table}_id ON ${table} (order_id)`,
    );
    // A loss is noticed between turns, and a turn goes on while its next poll is due within 250 ms.
    const rig = await reading('missing', { SOURCE_POLL: 300 });
    const { client, store, context, comesTo, state } = rig;
    await rig.reader.stop();
    // The backlog of another producer, a minute old.
    const queue = store.queue('purchase');
    await queue.pause();
    const delay = async () =>
      queue.addBulk(
        Array.from({ length: 30 }, () => ({
          name: 'cancel',
          data: { sellerId: 'x', orderId: 1 },
          opts: { timestamp: Date.now() - 60_000, lifo: true },
        })),
      );
    context.config.ORDER_TABLE = table;
    let pages = 0;
    const first = rig.startReader(async (events) => {
      if (++pages === 2) await delay();
      return client.send(events);
    });
    await until(async () => (await client.source.get())?.read === 8000);
    await first.stop();
    expect([pages, (await client.source.get()).state]).toEqual([2, 'loading']);

    const sent = [];
    await admin.close();
    await server.restart(async () => {
      await queue.resume();
      rig.startReader((events) => client.send(events).then(() => sent.push(events.length)));
      await state('failing');
    });
    admin = await connect(server.url);
    await comesTo({ p: [13_000, 1_300_000] });
    await state('ok');
    expect(sent.reduce((sum, count) => sum + count)).toBe(5000);

    // As when one master of a Cluster loses its data.
    await client.purge('s');
    await store.redis.set(lossKey(store), Date.now());
    await comesTo({ p: [13_000, 1_300_000] });
  });
});

test('channel_binding=require gives the password only to a server that binds it', async () => {
  const server = await spawnPostgres(findPostgres(), ['fsync=off']);
  onTestFinished(server.stop);
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'db' }], {
    algorithm: 'sha256',
  });
  const ways = { bound: 'scram-sha-256', clear: 'password', postgres: 'trust' };
  await server.query("CREATE USER bound PASSWORD 'pw'; CREATE USER clear PASSWORD 'other'");
  const files = {
    'server.crt': cert,
    'server.key': key,
    'postgresql.auto.conf': 'ssl = on',
    'pg_hba.conf': Object.entries(ways)
      .map(([user, way]) => `host all ${user} 127.0.0.1/32 ${way}`)
      .join('\n'),
  };
  await server.restart(async () => {
    const { uid, gid } = statSync(server.data);
    for (const [file, text] of Object.entries(files)) {
      writeFileSync(join(server.data, file), text, { mode: 0o600 });
      chownSync(join(server.data, file), uid, gid);
    }
  });
  const answers = Object.keys(ways).map(async (user) => {
    const url = `${server.url.replace('postgres@', `${user}:pw@`)}?channel_binding=require`;
    const pool = new PostgresPool(url, { setting: 'URL', connections: 1, timeoutMs: 30_000 });
    return pool
      .query('SELECT 1', 30_000)
      .then(
        ({ rows }) => `${rows}`,
        ({ message }) => message,
      )
      .finally(() => pool.close());
  });
  const refused = expect.stringContaining('channel_binding is required');
  expect(await Promise.all(answers)).toEqual(['1', refused, refused]);
});

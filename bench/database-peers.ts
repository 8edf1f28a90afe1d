/** The databases that a user might pick instead. Each drops repeated orders, and waits for no disk. */
import { execFileSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Pool } from 'pg';
import { tempFolder } from '../test/support/servers.js';
import { fetchPostgres, spawnPostgres } from './postgres-server.js';

export const MONTH = '2025-06';

/** Ties stand as in our rankings. */
const topOf = (table: string, sellerId?: string) => `
  SELECT seller, product, sum(units) AS u, sum(revenue) AS r FROM ${table}
  WHERE day BETWEEN '${MONTH}-01' AND '${MONTH}-30' ${sellerId ? `AND seller = '${sellerId}'` : ''}
  GROUP BY seller, product ORDER BY u DESC, seller DESC, product DESC LIMIT 50`;

const rowOf = ({ sellerId, orderId, occurredAt, lines: [line] }) => [
  sellerId,
  orderId,
  occurredAt.slice(0, 10),
  line.productId,
  line.quantity,
  line.amount,
];

export const POSTGRES_SETTINGS = [
  'synchronous_commit=off',
  'shared_buffers=2GB',
  'work_mem=256MB',
  'max_wal_size=8GB',
  'random_page_cost=1.1',
  'jit=off',
];
const ORDERS = `CREATE TABLE orders (
  seller text, id text, day date, product text, units int, revenue bigint, PRIMARY KEY (seller, id, product))`;
const INSERT = `INSERT INTO orders
  SELECT * FROM unnest($1::text[], $2::text[], $3::date[], $4::text[], $5::int[], $6::bigint[]) ON CONFLICT DO NOTHING`;

async function postgres(schema: string[], insert: string, table: string) {
  const server = await spawnPostgres(fetchPostgres(), POSTGRES_SETTINGS);
  // A client that is still saying goodbye hears of the shutdown.
  const pool = new Pool({ connectionString: server.url }).on('error', () => {});
  for (const statement of schema) await pool.query(statement);
  return {
    write(orders) {
      const rows = orders.map(rowOf);
      return pool.query({
        name: 'insert',
        text: insert,
        values: rows[0].map((_, n) => rows.map((row) => row[n])),
      });
    },
    settle: () => pool.query('VACUUM ANALYZE'),
    top: async (sellerId?) => (await pool.query({ text: topOf(table, sellerId), rowMode: 'array' })).rows,
    close: () => pool.end().then(server.stop),
  };
}

/** chdb, ClickHouse as a library. It takes 550 MB, so it is installed apart, and only when it is needed. */
export function loadClickHouse() {
  const cwd = join(import.meta.dirname, 'clickhouse');
  if (!existsSync(join(cwd, 'node_modules/chdb'))) {
    execFileSync('npm', ['install', '--no-package-lock', '--ignore-scripts', '--no-audit', '--no-fund'], {
      cwd,
    });
  }
  return createRequire(join(cwd, 'package.json'))('chdb');
}

/** `settle` does what the database's background work would in time, before reads are measured. */
export const DATABASES = {
  PostgreSQL: () =>
    postgres(
      [ORDERS, 'CREATE INDEX ON orders (seller, day) INCLUDE (product, units, revenue)'],
      INSERT,
      'orders',
    ),

  'PostgreSQL with totals': () =>
    postgres(
      [
        ORDERS,
        `CREATE TABLE totals (seller text, day date, product text, units bigint, revenue bigint,
          PRIMARY KEY (seller, day, product)) WITH (fillfactor = 80)`,
      ],
      // In order, or two batches would deadlock.
      `WITH fresh AS (${INSERT} RETURNING *)
        INSERT INTO totals SELECT seller, day, product, sum(units), sum(revenue) FROM fresh GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
        ON CONFLICT (seller, day, product)
        DO UPDATE SET units = totals.units + excluded.units, revenue = totals.revenue + excluded.revenue`,
      'totals',
    ),

  async ClickHouse() {
    const folder = tempFolder();
    const session = new (loadClickHouse().Session)(folder);
    session.query(`CREATE TABLE orders (seller LowCardinality(String), id String, day Date,
      product LowCardinality(String), units UInt32, revenue UInt64)
      ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(day) ORDER BY (seller, id, product)`);
    return {
      write(orders) {
        const values = orders.map((order) => JSON.stringify(rowOf(order))).join('\n');
        return session.insert({ table: 'orders', values, format: 'JSONCompactEachRow' });
      },
      settle: async () => session.query('OPTIMIZE TABLE orders FINAL'),
      top: async (sellerId?) =>
        JSON.parse(session.query(topOf('orders FINAL', sellerId), 'JSONCompact')).data,
      async close() {
        session.close();
        rmSync(folder, { recursive: true, force: true });
      },
    };
  },
};

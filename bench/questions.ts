/** The questions beyond a plain ranking, on the benchmark's market, beside the same as SQL in PostgreSQL and ClickHouse. */
import { deepStrictEqual } from 'node:assert';
import { appendFileSync, chmodSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from '../test/support/servers.js';
import { loadClickHouse, POSTGRES_SETTINGS } from './database-peers.js';
import { atLeast, atMost, medianMs, timed } from './figure.js';
import { entryOf, productId } from './market-store.js';
import { fetchPostgres, spawnPostgres } from './postgres-server.js';

const DAY = 86_400_000;
const today = () => Math.floor(Date.now() / DAY);
const top = (figure, where, group = 'seller, product') =>
  `SELECT ${figure} AS f FROM lines WHERE ${where} GROUP BY ${group} ORDER BY f DESC LIMIT 50`;
const lastDays = (days) => `day > ${today() - days}`;
const figures =
  (name) =>
  ({ items }) =>
    items.map((row) => row[name]);

/** Each has its read, the same in SQL given our answer, and the figures of our answer that the SQL must give. */
export const QUESTIONS = {
  'by orders': {
    read: ({ market }) => market.top({ period: '29d', by: 'orders' }),
    sql: () => top('count(*)', lastDays(29)),
    of: figures('orders'),
  },
  'parents by orders': {
    read: ({ market }) => market.top({ period: '7d', by: 'orders', group: 'parent' }),
    sql: () => top('count(DISTINCT id)', lastDays(7), 'seller, parent'),
    of: figures('orders'),
  },
  'in one country': {
    read: ({ market }) => market.top({ period: '30d', where: 'country:C1' }),
    sql: () => top('sum(units)', `${lastDays(30)} AND country = 'C1'`),
    of: figures('units'),
  },
  'by country': {
    read: ({ market }) => market.top({ period: '30d', group: 'attribute:country' }),
    sql: () => top('sum(units)', lastDays(30), 'country'),
    of: figures('units'),
  },
  '24 hours': {
    read: ({ market }) => market.top({ period: '24h' }),
    sql: ({ since }) => top('sum(units)', `${lastDays(2)} AND time >= ${Date.parse(since)}`),
    of: figures('units'),
  },
  '90 days against a year before': {
    read: ({ market }) => market.top({ period: '90d', compare: 'year' }),
    sql: () => top('sum(units)', lastDays(90)),
    of: figures('units'),
  },
  "a category's totals": {
    read: ({ market }) => market.summary({ period: '30d', category: 'c7' }),
    sql: () => `SELECT count(DISTINCT id) AS f FROM lines WHERE ${lastDays(30)} AND category = 'c7'`,
    of: ({ orders }) => [orders],
  },
  'attributes in use': {
    read: ({ market }) => market.attributes(),
    sql: () => top('count(DISTINCT id)', 'true', 'country'),
    of: ({ attributes }) =>
      attributes.find(({ key }) => key === 'country').values.map(({ orders }) => orders),
  },
  'bought together': {
    read: (client) => client.together('0', productId(0, 0)),
    sql: () => {
      const own = `'${productId(0, 0)}'`;
      return top(
        'count(*)',
        `seller = '0' AND product <> ${own} AND id IN (SELECT id FROM lines WHERE seller = '0' AND product = ${own})`,
      );
    },
    of: figures('orders'),
  },
  search: {
    read: ({ market }) => market.products({ search: 'KU-1-77' }),
    sql: () => `SELECT count(DISTINCT product) AS f FROM lines WHERE product ILIKE '%ku-1-77%'`,
    of: ({ total }) => [total],
  },
};

const COLUMNS =
  'seller text, id bigint, product text, parent text, category text, country text, day int, time bigint, units int';

/** The same lines as CSV, with their products' details in each row, which spares the databases every join. */
export class PeerLines {
  readonly folder = tempFolder();
  readonly path = join(this.folder, 'lines.csv');

  add(order) {
    const { sellerId, orderId, occurredAt, attributes, lines } = order;
    const time = Date.parse(occurredAt);
    const rows = lines.map(({ productId: id, quantity }) => {
      const { parentId, categories } = entryOf(Number(sellerId), Number(id.split('-')[2]));
      return `${[sellerId, orderId, id, parentId, categories[0], attributes.country, Math.floor(time / DAY), time, quantity]}\n`;
    });
    appendFileSync(this.path, rows.join(''));
    return order;
  }

  remove() {
    rmSync(this.folder, { recursive: true, force: true });
  }
}

const PEERS = {
  async PostgreSQL({ folder, path }) {
    chmodSync(folder, 0o755);
    const server = await spawnPostgres(fetchPostgres(), POSTGRES_SETTINGS);
    const load = [`CREATE UNLOGGED TABLE lines (${COLUMNS})`, `COPY lines FROM '${path}' CSV`];
    const indexes = ['day', 'category', 'seller'].map((column) => `CREATE INDEX ON lines (${column})`);
    for (const statement of [...load, ...indexes, 'VACUUM ANALYZE']) await server.query(statement);
    return { ask: async (text) => (await server.query(text)).rows, close: server.stop };
  },
  async ClickHouse({ folder, path }) {
    const session = new (loadClickHouse().Session)(join(folder, 'clickhouse'));
    const columns = COLUMNS.replace(/(seller|category|country) text/g, '$1 LowCardinality(String)');
    session.query(`CREATE TABLE lines (${columns}) ENGINE = MergeTree ORDER BY (day, seller)`);
    session.query(`INSERT INTO lines SELECT * FROM file('${path}', CSV, '${columns}')`);
    session.query('OPTIMIZE TABLE lines FINAL');
    return {
      ask: async (text) => JSON.parse(session.query(text, 'JSON')).data,
      close: async () => session.close(),
    };
  },
};

export async function askQuestions(client, lines: PeerLines, progress) {
  const [found, results] = [new Map(), []];
  for (const [name, { read }] of Object.entries(QUESTIONS)) {
    const firstMs = await timed(() => read(client));
    found.set(name, {
      firstMs,
      inUseMs: await medianMs(200, () => read(client)),
      answer: await read(client),
      peerMs: {},
    });
  }
  for (const [peer, open] of Object.entries(PEERS)) {
    progress(peer);
    const { ask, close } = await open(lines);
    try {
      for (const [name, { sql, of }] of Object.entries(QUESTIONS)) {
        const { answer, peerMs } = found.get(name);
        peerMs[peer] = await timed(async () =>
          deepStrictEqual(
            (await ask(sql(answer))).map(({ f }) => Number(f)),
            of(answer),
            `${peer}: ${name}`,
          ),
        );
        // A short one may have been slowed by a cold cache.
        if (peerMs[peer] < 1000) peerMs[peer] = await medianMs(3, () => ask(sql(answer)));
      }
    } finally {
      await close();
    }
  }
  for (const [name, { firstMs, inUseMs, peerMs }] of found) {
    results.push(
      atMost(`${name}: at first`, firstMs, 'ms', 1000),
      atMost(`${name}: in use`, inUseMs, 'ms'),
      ...Object.entries(peerMs).map(([peer, ms]) => atMost(`${name}: ${peer}`, ms, 'ms')),
      atLeast(`${name}: in use, against the faster`, Math.min(...Object.values(peerMs)) / inUseMs, '×', 50),
    );
  }
  return results;
}

/** Thirty listing pages at once, each with the badges of 48 other products: with no sums at hand, and then with them. */
export async function openListingPages({ market }, { sizes }, { int }) {
  const tile = (seller = int(1, sizes.length - 1)) => ({
    sellerId: `${seller}`,
    productId: productId(seller, int(0, sizes[seller] - 1)),
  });
  async function open() {
    const { items } = await market.ranks(
      Array.from({ length: 48 }, () => tile()),
      { period: '30d', inCategories: true },
    );
    if (!items.every(({ categories }) => categories[0].rank > 0)) throw new Error('A badge is missing');
  }
  const burst = () => timed(() => Promise.all(Array.from({ length: 30 }, open)));
  return [
    atMost('30 listing pages at once, at first', await burst(), 'ms'),
    atMost('30 other listing pages at once', await burst(), 'ms', 2000),
  ];
}

/** The adapter for ORDER_SOURCE. A page is found by an index, as a list of ids, and their rows are then read whole. */
import { createHash } from 'node:crypto';
import { chunks } from '../../runtime/batcher.js';
import { InvalidInputError, messageOf } from '../../runtime/errors.js';
import { id } from '../../runtime/events/fields.js';
import type { Config } from '../../runtime/process/config.js';
import { type Adapter, type CountedOrder, Found } from '../adapter.js';
import { ShopError } from '../http.js';
import type { Source } from '../settings.js';
import { isoTime, type List } from '../stored.js';
import { type Column, type Dialect, mysql, postgres, type Row } from './dialects.js';
import { ATTRIBUTE, type Cells, COLUMNS, parseTime, readOrder, readProduct } from './mapping.js';

/** A transaction may commit a minute after its `updated_at`, which may have been cut to the second. */
const OVERLAP_MS = 62_000;
/** A column with no zone may hold the local time of any. */
const ZONES_MS = 14 * 3_600_000;
/** Allows for a wrong clock, and for a replica's lag. */
const CLOCK_ERROR_MS = 10 * 60_000;
/** Stands for the seller of a row that has none. */
const UNKNOWN = '?';

/** A table or view, with those of its columns that are read. */
class Table {
  /** The column of the order's or product's id. */
  readonly key: string;

  constructor(
    private readonly dialect: Dialect,
    readonly list: List,
    private readonly from: string,
    readonly columns: Map<string, Column>,
  ) {
    this.key = COLUMNS[list].key;
  }

  name(column: string): string {
    return this.dialect.quote(this.columns.get(column)?.name ?? column);
  }

  literal(column: string, value: string | null | undefined): string {
    return typeof value === 'string' ? (this.columns.get(column) as Column).literal(value) : 'NULL';
  }

  hasId(ids: Row): string {
    return `${this.name(this.key)} IN (${[...new Set(ids)].map((each) => this.literal(this.key, each)).join()})`;
  }

  /** Each id with its own seller alone, as sellers may number their orders each for itself. */
  hasIdOfSeller(pairs: Row[]): string {
    const bySeller = new Map<string | null, Row>();
    for (const [id = null, sellerId = null] of pairs)
      if (!bySeller.get(sellerId)?.push(id)) bySeller.set(sellerId, [id]);
    const terms = [...bySeller].map(([sellerId, ids]) => {
      const seller = sellerId === null ? 'IS NULL' : `= ${this.literal('seller_id', sellerId)}`;
      return `${this.name('seller_id')} ${seller} AND ${this.hasId(ids)}`;
    });
    return `(${terms.join(' OR ')})`;
  }

  isAfter(columns: string[], values: Row): string {
    const literals = columns.map((column, n) => this.literal(column, values[n]));
    return this.dialect.isAfter(columns.map(this.name, this), literals);
  }

  /** With a `limit`, the first rows in the order of `columns`. */
  async select(columns: string[], conditions: string[], limit?: number, direction = 'ASC'): Promise<Row[]> {
    const names = columns.map(this.name, this);
    const query = `${names.join()} FROM ${this.from} WHERE ${conditions.join(' AND ')}`;
    const first = ` ORDER BY ${names.map((name) => `${name} ${direction}`).join()} LIMIT ${limit}`;
    return (await this.dialect.select(limit ? query + first : query)).rows;
  }
}

export class DatabaseSource implements Adapter {
  readonly overlapMs = { orders: OVERLAP_MS, products: OVERLAP_MS };
  readonly aheadMs = ZONES_MS;
  readonly shown: Pick<Source, 'database' | 'table' | 'productTable'>;
  /** Changes with the database or a table's name, and the history is then loaded again. */
  readonly identity: string;
  readonly #dialect: Dialect;
  readonly #tables: Partial<Record<List, Table>> = {};

  /** Connects only when first used. */
  constructor(
    { ORDER_SOURCE: url = '', ORDER_TABLE, PRODUCT_TABLE, SHOP_TIMEOUT }: Config,
    private readonly rowsPerPage = 4000,
  ) {
    const [database, open] = url.startsWith('mysql')
      ? (['MySQL', mysql] as const)
      : (['PostgreSQL', postgres] as const);
    this.#dialect = open(url, { setting: 'ORDER_SOURCE', connections: 2, timeoutMs: SHOP_TIMEOUT });
    this.shown = { database, table: ORDER_TABLE, productTable: PRODUCT_TABLE ?? null };
    const identity = JSON.stringify([url.replace(/\?.*/s, '').replace(/.*@/s, ''), this.shown]);
    this.identity = createHash('sha1').update(identity).digest('hex');
  }

  behindMs(list: List): number {
    return this.#zoneErrorMs(list) + CLOCK_ERROR_MS;
  }

  #zoneErrorMs(list: List): number {
    return this.#tables[list]?.columns.get('updated_at')?.isZoneless === false ? 0 : ZONES_MS;
  }

  /** Runs `read` on a list's table, if it has one. Unless `isKnown`, its columns are asked for first, as a view can change. */
  async #withTable(
    list: List,
    read: (table: Table, found: Found) => Promise<void>,
    isKnown = false,
  ): Promise<Found> {
    const [name, found] = [list === 'orders' ? this.shown.table : this.shown.productTable, new Found()];
    try {
      if (name) await read((isKnown && this.#tables[list]) || (await this.#describe(list, name)), found);
      return found;
    } catch (error) {
      if (error instanceof ShopError) throw error;
      // The driver's own errors would pass for an outage of Redis.
      const isSlow = this.#dialect.pool.causeOf(error) === 'timeout';
      const advice = isSlow ? '; check its indexes, or raise SHOP_TIMEOUT' : '';
      throw new ShopError(`could not read ORDER_SOURCE: ${messageOf(error)}${advice}`);
    }
  }

  async #describe(list: List, name: string): Promise<Table> {
    const [from, { required, optional }] = [this.#dialect.quote(name), COLUMNS[list]];
    const columns = new Map<string, Column>();
    for (const column of (await this.#dialect.select(`* FROM ${from} LIMIT 0`)).columns) {
      const lower = column.name.toLowerCase();
      if (required.includes(lower) || optional.test(lower)) columns.set(lower, column);
    }
    const missing = required.filter((column) => !columns.has(column));
    if (missing.length > 0)
      throw new ShopError(`${name} lacks the column${missing.length > 1 ? 's' : ''} ${missing.join(', ')}`);
    this.#tables[list] = new Table(this.#dialect, list, from, columns);
    return this.#tables[list];
  }

  /** A place is the database's own text, so it keeps its microseconds, and any number of rows may share a time. */
  list(list: List, since: number, place?: unknown): Promise<Found> {
    const read = (table: Table, found: Found): Promise<void> =>
      since > 0
        ? this.#readChanged(table, found, since, place as Row | undefined, 'ASC')
        : this.#readAll(table, found, place as Row | undefined);
    return this.#withTable(list, read, Boolean(place));
  }

  latest(list: List, since: number): Promise<Found> {
    return this.#withTable(list, (table, found) => this.#readChanged(table, found, since, undefined, 'DESC'));
  }

  async #readChanged(
    table: Table,
    found: Found,
    since: number,
    place: Row | undefined,
    direction: string,
  ): Promise<void> {
    const order = ['updated_at', table.key, 'seller_id'];
    const start = place
      ? table.isAfter(order, place)
      : `${table.name('updated_at')} > '${isoTime(since).slice(0, -1)}'`;
    const conditions = [`${table.name(table.key)} IS NOT NULL`, start];
    const rows = await table.select(order, conditions, this.rowsPerPage, direction);
    if (rows.length === this.rowsPerPage) found.next = rows.at(-1);
    const pairs = rows.map((row) => row.slice(1));
    await this.#readWhole(
      table,
      found,
      pairs.map(([id = null]) => id),
      [table.hasIdOfSeller(pairs)],
    );
  }

  async #readAll(table: Table, found: Found, place: Row | undefined): Promise<void> {
    const { list, key } = table;
    const start = place ? table.isAfter([key], place) : `${table.name(key)} IS NOT NULL`;
    const rows = await table.select([key], [start], this.rowsPerPage);
    await this.#readWhole(table, found, rows.flat(), []);
    if (rows.length === this.rowsPerPage) found.next = rows.at(-1);
    else if ((await table.select([key], [`${table.name(key)} IS NULL`], 1)).length > 0)
      found.unreadable.push({ sellerId: UNKNOWN, list, id: 'NULL', reason: `${key}: is NULL` });
  }

  /** Halves a query that one row spoils, as by a division by zero in the view, until that row's order stands alone. */
  async #readWhole(table: Table, found: Found, someIds: Row, conditions: string[]): Promise<void> {
    const ids = [...new Set(someIds)];
    if (ids.length === 0) return;
    let rows: Row[] = [];
    try {
      rows = await table.select([...table.columns.keys()], [table.hasId(ids), ...conditions]);
    } catch (error) {
      if (this.#dialect.pool.causeOf(error) !== 'one row') throw error;
      if (ids.length === 1)
        found.unreadable.push({
          sellerId: UNKNOWN,
          list: table.list,
          id: `${ids[0]}`,
          reason: messageOf(error),
        });
      else
        for (const half of chunks(ids, Math.ceil(ids.length / 2)))
          await this.#readWhole(table, found, half, conditions);
    }
    this.#addRows(table, found, rows);
  }

  #addRows({ list, key, columns }: Table, found: Found, rows: Row[]): void {
    const names = [...columns.keys()];
    const latestAllowed = Date.now() + this.#zoneErrorMs(list);
    // Grouped here, as the database's collation may take different ids for equal.
    const groups = new Map<string, [Cells, ...Cells[]]>();
    for (const row of rows) {
      const cells: Cells = {};
      for (let n = 0; n < row.length; n++) cells[names[n] as string] = row[n];
      const updatedAt = parseTime(cells.updated_at);
      if (updatedAt <= latestAllowed) found.newest = Math.max(found.newest, updatedAt);
      else if (Number(cells.updated_at) > 0) throw new ShopError('updated_at must be a time, not a number');
      const name = `${cells.seller_id}\0${cells[key]}`;
      if (!groups.get(name)?.push(cells)) groups.set(name, [cells]);
    }
    const attributes = names.filter((name) => name.startsWith(ATTRIBUTE));
    for (const group of groups.values()) {
      try {
        if (list === 'orders') found.orders.push(readOrder(group, attributes));
        else found.products.push(readProduct(group));
      } catch (error) {
        if (!(error instanceof InvalidInputError)) throw error;
        const sellerId = id.safeParse(group[0].seller_id).data ?? UNKNOWN;
        found.unreadable.push({ sellerId, list, id: `${group[0][key]}`, reason: error.message });
      }
    }
  }

  /** Orders older than the source's oldest have been archived, and an empty source says nothing of any. */
  findGone(orders: CountedOrder[]): Promise<Found> {
    return this.#withTable('orders', async (table, found) => {
      const present = new Set<string>();
      for (const some of chunks(orders, this.rowsPerPage)) {
        const pairs = some.map(({ orderId, sellerId }) => [orderId, sellerId]);
        const conditions = [table.hasId(some.map(({ orderId }) => orderId)), table.hasIdOfSeller(pairs)];
        for (const row of await table.select(['seller_id', 'order_id'], conditions))
          present.add(row.join('\0'));
      }
      const absent = orders.filter(({ sellerId, orderId }) => !present.has(`${sellerId}\0${orderId}`));
      if (absent.length === 0) return;
      // Asked second, in case rows are being archived right now. The bound leaves out MySQL's zero dates.
      const [oldest] = await table.select(['placed_at'], [`${table.name('placed_at')} > '1900-01-01'`], 1);
      found.orders = absent.filter(({ placedAt }) => placedAt >= parseTime(oldest?.[0]));
    });
  }

  /** The first page, and the columns that it was read from. `localZone` is set if `placed_at` may be in that zone. */
  async sample(list: List): Promise<{ found: Found; columns: string[]; localZone: string | undefined }> {
    let localZone: string | undefined;
    const found = await this.#withTable(list, async (table, found) => {
      await this.#readAll(table, found, undefined);
      const zone = `${(await this.#dialect.select(this.#dialect.zone)).rows[0]}`;
      if (table.columns.get('placed_at')?.isZoneless && !/^((Etc\/)?(UTC|GMT)|\+00:00)$/.test(zone))
        localZone = zone;
    });
    return { found, columns: [...(this.#tables[list]?.columns.keys() ?? [])], localZone };
  }

  close(): Promise<void> {
    return this.#dialect.pool.close();
  }
}

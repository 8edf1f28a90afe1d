/** The adapter for ORDER_SOURCE. A page is found by an index, as a list of ids, and their rows are then read whole. */
import { createHash } from 'node:crypto';
import { InvalidInputError, messageOf } from '../../runtime/errors.js';
import { id } from '../../runtime/events/fields.js';
import type { Config } from '../../runtime/process/config.js';
import { type Adapter, type Counted, Found, type List } from '../adapter.js';
import { ShopError } from '../http.js';
import type { Source } from '../settings.js';
import { ATTRIBUTE, type Cells, COLUMNS, parseTime, readOrder, readProduct } from './rows.js';
import { type Column, type Database, openDatabase, type Row } from './sql.js';

const ROWS_PER_PAGE = 4000;
/** A transaction may commit a minute after its `updated_at`, which may have been cut to the second. */
const OVERLAP_MS = 62_000;
/** A column with no zone may hold the local time of any. */
const AHEAD_MS = 14 * 3_600_000;
/** Stands for the seller of a row that has none. */
const UNKNOWN = '?';

/** A table or view, with those of its columns that are read. */
class Table {
  constructor(
    private readonly database: Database,
    readonly from: string,
    readonly columns: Map<string, Column>,
  ) {}

  name(column: string): string {
    return this.database.name(this.columns.get(column)?.name ?? column);
  }

  literal(column: string, value: string | null | undefined): string {
    return (this.columns.get(column) as Column).literal(value ?? null);
  }

  isIn(column: string, values: Row): string {
    return `${this.name(column)} IN (${[...new Set(values)].map((value) => this.literal(column, value)).join()})`;
  }

  /** Each id with its own seller alone, as sellers may number their orders each for itself. */
  isAmong(key: string, pairs: [sellerId: string | null, id: string | null][]): string {
    const bySeller = new Map<string | null, Row>();
    for (const [sellerId, id] of pairs) if (!bySeller.get(sellerId)?.push(id)) bySeller.set(sellerId, [id]);
    const terms = [...bySeller].map(([sellerId, ids]) => {
      const seller = sellerId === null ? 'IS NULL' : `= ${this.literal('seller_id', sellerId)}`;
      return `${this.name('seller_id')} ${seller} AND ${this.isIn(key, ids)}`;
    });
    return `(${terms.join(' OR ')})`;
  }

  /** The rows that sort after `values`. Spelled out, since MySQL finds no index for a comparison of tuples. */
  isAfter([column = '', ...columns]: string[], [value, ...values]: Row): string {
    const [name, literal] = [this.name(column), this.literal(column, value)];
    if (columns.length === 0) return `${name} > ${literal}`;
    return `${name} >= ${literal} AND (${name} > ${literal} OR (${this.isAfter(columns, values)}))`;
  }

  /** With a `limit`, the first rows in the order of `columns`. */
  async select(columns: string[], conditions: string[], limit?: number): Promise<Row[]> {
    const names = columns.map((column) => this.name(column)).join();
    const first = limit ? ` ORDER BY ${names} LIMIT ${limit}` : '';
    return (
      await this.database.select(`${names} FROM ${this.from} WHERE ${conditions.join(' AND ')}${first}`)
    ).rows;
  }
}

export class DatabaseSource implements Adapter {
  readonly overlapMs = { orders: OVERLAP_MS, products: OVERLAP_MS };
  readonly aheadMs = AHEAD_MS;
  readonly shown: Pick<Source, 'database' | 'table' | 'productTable'>;
  /** Another database or table has another, and its history is loaded. */
  readonly identity: string;
  readonly #database: Database;
  readonly #tables: Partial<Record<List, Table>> = {};

  constructor({ ORDER_SOURCE: url = '', ORDER_TABLE, PRODUCT_TABLE, SHOP_TIMEOUT }: Config) {
    this.#database = openDatabase(url, SHOP_TIMEOUT);
    const database = url.startsWith('mysql') ? 'MySQL' : 'PostgreSQL';
    this.shown = { database, table: ORDER_TABLE, productTable: PRODUCT_TABLE ?? null };
    const address = url.replace(/\?.*/s, '').replace(/.*@/s, '');
    this.identity = createHash('sha1')
      .update(JSON.stringify([address, this.shown]))
      .digest('hex');
  }

  /** The driver's own errors would pass for an outage of Redis. */
  async #asking<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof ShopError) throw error;
      const advice =
        this.#database.causeOf(error) === 'timeout' ? '; check its indexes, or raise SHOP_TIMEOUT' : '';
      throw new ShopError(`could not read ORDER_SOURCE: ${messageOf(error)}${advice}`);
    }
  }

  /** Asks the database for the columns, which change when the view is replaced. */
  async #describe(list: List): Promise<Table> {
    const name = (list === 'orders' ? this.shown.table : this.shown.productTable) as string;
    const [from, { required, optional }] = [this.#database.name(name), COLUMNS[list]];
    const { columns: all } = await this.#database.select(`* FROM ${from} LIMIT 0`);
    const isRead = (column: string): boolean =>
      required.includes(column) ||
      optional.includes(column) ||
      (list === 'orders' && column.startsWith(ATTRIBUTE));
    const columns = new Map(
      all.map((column) => [column.name.toLowerCase(), column] as const).filter(([column]) => isRead(column)),
    );
    const missing = required.filter((column) => !columns.has(column));
    if (missing.length > 0)
      throw new ShopError(`${name} lacks the column${missing.length > 1 ? 's' : ''} ${missing.join(', ')}`);
    this.#tables[list] = new Table(this.#database, from, columns);
    return this.#tables[list];
  }

  async list(list: List, since: number, place: unknown): Promise<Found> {
    if (list === 'products' && !this.shown.productTable) return new Found();
    return this.#asking(() => this.#page(list, since, place as Row | undefined, ROWS_PER_PAGE));
  }

  /** The first few as they are read, and from which columns. `localZone` is set if `placed_at` may be in that. */
  sample(list: List, rows: number): Promise<{ found: Found; columns: string[]; localZone?: string }> {
    return this.#asking(async () => {
      const found = await this.#page(list, 0, undefined, rows);
      const { columns } = this.#tables[list] as Table;
      const zone = `${(await this.#database.select(this.#database.zone)).rows[0]}`;
      const isAmbiguous = columns.get('placed_at')?.isZoneless && !/^((Etc\/)?(UTC|GMT)|\+00:00)$/.test(zone);
      return { found, columns: [...columns.keys()], ...(isAmbiguous && { localZone: zone }) };
    });
  }

  /** Places are the database's own text, so they keep its microseconds, and any number of rows may share a time. */
  async #page(list: List, since: number, place: Row | undefined, limit: number): Promise<Found> {
    const [{ key }, found] = [COLUMNS[list], new Found()];
    const table = (place && this.#tables[list]) || (await this.#describe(list));
    const order = since > 0 ? ['updated_at', key, 'seller_id'] : [key];
    const conditions = [`${table.name(key)} IS NOT NULL`];
    if (place) conditions.push(table.isAfter(order, place));
    else if (since > 0)
      conditions.push(`${table.name('updated_at')} > '${new Date(since).toISOString().slice(0, -1)}'`);
    const places = await table.select(order, conditions, limit);
    if (places.length === limit) found.next = places.at(-1);

    const keys = [...new Set(places.map((row) => row[order.indexOf(key)] as string))];
    const sellers =
      since > 0
        ? [
            table.isAmong(
              key,
              places.map(([, id = null, sellerId = null]) => [sellerId, id]),
            ),
          ]
        : [];
    if (keys.length > 0) await this.#readWhole(list, table, keys, sellers, found);
    if (
      since === 0 &&
      !found.next &&
      (await table.select([key], [`${table.name(key)} IS NULL`], 1)).length > 0
    )
      found.unread.push({
        sellerId: UNKNOWN,
        list,
        id: 'NULL',
        reason: `${key}: is NULL`,
        fields: undefined,
      });
    return found;
  }

  /** Halves a query that one row spoils, as by a division by zero in the view, until that row's order stands alone. */
  async #readWhole(
    list: List,
    table: Table,
    keys: string[],
    conditions: string[],
    found: Found,
  ): Promise<void> {
    const [{ key }, columns] = [COLUMNS[list], [...table.columns.keys()]];
    let rows: Row[];
    try {
      rows = await table.select(columns, [table.isIn(key, keys), ...conditions]);
    } catch (error) {
      if (this.#database.causeOf(error) !== 'one row') throw error;
      if (keys.length === 1)
        found.unread.push({
          sellerId: UNKNOWN,
          list,
          id: `${keys[0]}`,
          reason: messageOf(error),
          fields: undefined,
        });
      else
        for (const half of [keys.slice(0, keys.length >> 1), keys.slice(keys.length >> 1)])
          await this.#readWhole(list, table, half, conditions, found);
      return;
    }

    // Grouped here, as the database's collation may take different ids for equal.
    const groups = new Map<string, [Cells, ...Cells[]]>();
    const latestAllowed = Date.now() + (table.columns.get('updated_at')?.isZoneless ? AHEAD_MS : 0);
    for (const row of rows) {
      const cells: Cells = {};
      for (let n = 0; n < row.length; n++) cells[columns[n] as string] = row[n];
      const updatedAt = parseTime(cells.updated_at);
      if (updatedAt <= latestAllowed) found.newest = Math.max(found.newest, updatedAt);
      else if (Number(cells.updated_at) > 0) throw new ShopError('updated_at must be a time, not a number');
      const name = `${cells.seller_id}\0${cells[key]}`;
      if (!groups.get(name)?.push(cells)) groups.set(name, [cells]);
    }
    const attributes = columns.filter((column) => column.startsWith(ATTRIBUTE));
    for (const group of groups.values()) {
      try {
        if (list === 'orders') found.orders.push(readOrder(group, attributes));
        else found.products.push(readProduct(group));
      } catch (error) {
        if (!(error instanceof InvalidInputError)) throw error;
        const sellerId = id.safeParse(group[0].seller_id).data ?? UNKNOWN;
        found.unread.push({
          sellerId,
          list,
          id: `${group[0][key]}`,
          reason: error.message,
          fields: undefined,
        });
      }
    }
  }

  /** Orders older than the source's oldest have been archived, and an empty source says nothing of any. */
  findGone(orders: Counted[]): Promise<Found> {
    return this.#asking(async () => {
      const [table, found] = [await this.#describe('orders'), new Found()];
      const present = new Set<string>();
      for (let from = 0; from < orders.length; from += ROWS_PER_PAGE) {
        const some = orders.slice(from, from + ROWS_PER_PAGE);
        const conditions = [
          table.isIn(
            'order_id',
            some.map(({ orderId }) => orderId),
          ),
          table.isAmong(
            'order_id',
            some.map(({ sellerId, orderId }) => [sellerId, orderId]),
          ),
        ];
        for (const row of await table.select(['seller_id', 'order_id'], conditions))
          present.add(row.join('\0'));
      }
      const absent = orders.filter(({ sellerId, orderId }) => !present.has(`${sellerId}\0${orderId}`));
      if (absent.length === 0) return found;
      // Asked second, in case rows are being archived right now. The bound leaves out MySQL's zero dates.
      const [oldest] = await table.select(['placed_at'], [`${table.name('placed_at')} > '1900-01-01'`], 1);
      found.orders = absent.filter(({ placedAt }) => placedAt >= parseTime(oldest?.[0]));
      return found;
    });
  }

  close(): Promise<void> {
    return this.#database.close();
  }
}

/** The adapter for ORDER_SOURCE. A page is found by an index, as a list of ids, and their rows are then read whole. */
import { createHash } from 'node:crypto';
import { chunks } from '../../runtime/batcher.js';
import { InvalidInputError, messageOf } from '../../runtime/errors.js';
import { id } from '../../runtime/events/fields.js';
import type { Config } from '../../runtime/process/config.js';
import { type Adapter, type CountedOrder, Found } from '../adapter.js';
import { isoTime, type List } from '../connection.js';
import { ShopError } from '../http.js';
import type { Source } from '../schemas.js';
import { type Column, type Dialect, mysql, postgres, type Row } from './dialects.js';
import { ATTRIBUTE, type Cells, COLUMNS, parseTime, readOrder, readProduct } from './mapping.js';

/** A transaction may commit a minute after its `updated_at`, which may have been cut to the second. */
const OVERLAP_MS = 62_000;
/** A column with no zone may hold local time, which is up to 14 hours ahead of UTC. */
const ZONES_MS = 14 * 3_600_000;

/** A table or view, with those of its columns that are read. */
class Table {
  /** The column of the order's or product's id. */
  readonly #key: string;

  constructor(
    private readonly dialect: Dialect,
    private readonly list: List,
    private readonly from: string,
    readonly columns: Map<string, Column>,
    private readonly rowsPerPage: number,
  ) {
    this.#key = COLUMNS[list].key;
  }

  /** A page of all rows, by id. */
  async readAll(place?: Row): Promise<Found> {
    const [key, found] = [this.#key, new Found()];
    const start = place ? this.#isAfter([key], place) : `${this.#name(key)} IS NOT NULL`;
    const rows = await this.#select([key], [start], this.rowsPerPage);
    await this.#readWhole(found, rows.flat(), []);
    if (rows.length === this.rowsPerPage) found.next = rows.at(-1);
    else if ((await this.#select([key], [`${this.#name(key)} IS NULL`], 1)).length > 0)
      this.#refuse(found, 'NULL', `${key}: is NULL`);
    return found;
  }

  /** A page of changes. Its `place` is the last row's time and ids, as the database's own text, which keeps microseconds. */
  async readChanged(since: number, direction: 'ASC' | 'DESC', place?: Row): Promise<Found> {
    const [order, found] = [['updated_at', this.#key, 'seller_id'], new Found()];
    const isChanged = `${this.#name('updated_at')} > '${isoTime(since).slice(0, -1)}'`;
    const conditions = [
      `${this.#name(this.#key)} IS NOT NULL`,
      place ? this.#isAfter(order, place) : isChanged,
    ];
    const rows = await this.#select(order, conditions, this.rowsPerPage, direction);
    if (rows.length === this.rowsPerPage) found.next = rows.at(-1);
    const [ids, pairs] = [rows.map(([, id = null]) => id), rows.map((row) => row.slice(1))];
    await this.#readWhole(found, ids, [this.#hasIdOfSeller(pairs)]);
    return found;
  }

  /** Orders older than the table's oldest have been archived, and an empty table says nothing of any. */
  async findGone(orders: CountedOrder[]): Promise<Found> {
    const [present, found] = [new Set<string>(), new Found()];
    for (const some of chunks(orders, this.rowsPerPage)) {
      const pairs = some.map(({ orderId, sellerId }) => [orderId, sellerId]);
      const conditions = [this.#hasId(some.map(({ orderId }) => orderId)), this.#hasIdOfSeller(pairs)];
      for (const row of await this.#select(['seller_id', 'order_id'], conditions))
        present.add(row.join('\0'));
    }
    const absent = orders.filter(({ sellerId, orderId }) => !present.has(`${sellerId}\0${orderId}`));
    if (absent.length === 0) return found;
    // Asked second, in case rows are being archived right now. The bound leaves out MySQL's zero dates.
    const [oldest] = await this.#select(['placed_at'], [`${this.#name('placed_at')} > '1900-01-01'`], 1);
    found.orders = absent.filter(({ placedAt }) => placedAt >= parseTime(oldest?.[0]));
    return found;
  }

  /** Halves a query that one row spoils, as by a division by zero in the view, until that row's order stands alone. */
  async #readWhole(found: Found, repeatingIds: Row, conditions: string[]): Promise<void> {
    const ids = [...new Set(repeatingIds)];
    if (ids.length === 0) return;
    try {
      this.#addRows(found, await this.#select([...this.columns.keys()], [this.#hasId(ids), ...conditions]));
    } catch (error) {
      if (this.dialect.pool.causeOf(error) !== 'one row') throw error;
      if (ids.length === 1) return this.#refuse(found, `${ids[0]}`, messageOf(error));
      for (const half of chunks(ids, Math.ceil(ids.length / 2)))
        await this.#readWhole(found, half, conditions);
    }
  }

  #addRows(found: Found, rows: Row[]): void {
    const names = [...this.columns.keys()];
    // A row that is dated in the future must not carry the polls' cursor with it.
    const latestAllowed = Date.now() + (this.columns.get('updated_at')?.isZoneless ? ZONES_MS : 0);
    // Grouped here, as the database's collation may take different ids for equal.
    const groups = new Map<string, [Cells, ...Cells[]]>();
    for (const row of rows) {
      const cells: Cells = {};
      for (let n = 0; n < row.length; n++) cells[names[n] as string] = row[n];
      const updatedAt = parseTime(cells.updated_at);
      if (updatedAt <= latestAllowed) found.newest = Math.max(found.newest, updatedAt);
      else if (Number(cells.updated_at) > 0) throw new ShopError('updated_at must be a time, not a number');
      const name = `${cells.seller_id}\0${cells[this.#key]}`;
      if (!groups.get(name)?.push(cells)) groups.set(name, [cells]);
    }
    const attributes = names.filter((name) => name.startsWith(ATTRIBUTE));
    for (const group of groups.values()) {
      try {
        if (this.list === 'orders') found.orders.push(readOrder(group, attributes));
        else found.products.push(readProduct(group));
      } catch (error) {
        if (!(error instanceof InvalidInputError)) throw error;
        this.#refuse(found, `${group[0][this.#key]}`, error.message, id.safeParse(group[0].seller_id).data);
      }
    }
  }

  /** `?` stands for a seller that is not known. */
  #refuse(found: Found, id: string, reason: string, sellerId = '?'): void {
    found.unreadable.push({ sellerId, list: this.list, id, reason });
  }

  /** With a `limit`, the first rows in the order of `columns`. */
  async #select(columns: string[], conditions: string[], limit?: number, direction = 'ASC'): Promise<Row[]> {
    const names = columns.map(this.#name, this);
    const query = `${names.join()} FROM ${this.from} WHERE ${conditions.join(' AND ')}`;
    const first = ` ORDER BY ${names.map((name) => `${name} ${direction}`).join()} LIMIT ${limit}`;
    return (await this.dialect.select(limit ? query + first : query)).rows;
  }

  #name(column: string): string {
    return this.dialect.quote((this.columns.get(column) as Column).name);
  }

  #literal(column: string, value: string | null | undefined): string {
    return typeof value === 'string' ? (this.columns.get(column) as Column).literal(value) : 'NULL';
  }

  #isAfter(columns: string[], values: Row): string {
    const literals = columns.map((column, n) => this.#literal(column, values[n]));
    return this.dialect.isAfter(columns.map(this.#name, this), literals);
  }

  #hasId(ids: Row): string {
    const literals = [...new Set(ids)].map((id) => this.#literal(this.#key, id));
    return `${this.#name(this.#key)} IN (${literals.join()})`;
  }

  /** Each id with its own seller alone, as sellers may number their orders each for itself. */
  #hasIdOfSeller(pairs: Row[]): string {
    const bySeller = new Map<string | null, Row>();
    for (const [id = null, sellerId = null] of pairs)
      if (!bySeller.get(sellerId)?.push(id)) bySeller.set(sellerId, [id]);
    const terms = [...bySeller].map(([sellerId, ids]) => {
      const seller = sellerId === null ? 'IS NULL' : `= ${this.#literal('seller_id', sellerId)}`;
      return `${this.#name('seller_id')} ${seller} AND ${this.#hasId(ids)}`;
    });
    return `(${terms.join(' OR ')})`;
  }
}

export class DatabaseSource implements Adapter {
  readonly overlapMs = { orders: OVERLAP_MS, products: OVERLAP_MS };
  readonly shown: Pick<Source, 'database' | 'table' | 'productTable'>;
  /** Changes with the database or a table's name, and the history is then loaded again. */
  readonly identity: string;
  readonly #dialect: Dialect;
  readonly #tables: Partial<Record<List, Table>> = {};

  /** Connects only when first used. */
  constructor(
    { ORDER_SOURCE: url = '', ORDER_TABLE: table, PRODUCT_TABLE, SHOP_TIMEOUT: timeoutMs }: Config,
    private readonly rowsPerPage = 4000,
  ) {
    const isMysql = url.startsWith('mysql');
    this.#dialect = (isMysql ? mysql : postgres)(url, { setting: 'ORDER_SOURCE', connections: 2, timeoutMs });
    this.shown = { database: isMysql ? 'MySQL' : 'PostgreSQL', table, productTable: PRODUCT_TABLE ?? null };
    const identity = JSON.stringify([url.replace(/\?.*/s, '').replace(/.*@/s, ''), this.shown]);
    this.identity = createHash('sha1').update(identity).digest('hex');
  }

  list(list: List, since: number, place?: Row): Promise<Found> {
    return this.#read(
      list,
      (table) => (since > 0 ? table.readChanged(since, 'ASC', place) : table.readAll(place)),
      place,
    );
  }

  latest(list: List, since: number): Promise<Found> {
    return this.#read(list, (table) => table.readChanged(since, 'DESC'));
  }

  findGone(orders: CountedOrder[]): Promise<Found> {
    return this.#read('orders', (table) => table.findGone(orders));
  }

  /** The first page, and the columns that it was read from. `localZone` is set if `placed_at` may be in that zone. */
  async sample(list: List): Promise<{ found: Found; columns: string[]; localZone: string | false }> {
    const found = await this.list(list, 0);
    const { columns } = this.#tables[list] as Table;
    const zone = `${(await this.#dialect.select(this.#dialect.zone).catch(this.#fail)).rows[0]}`;
    const mayBeLocal = columns.get('placed_at')?.isZoneless && !/^((Etc\/)?(UTC|GMT)|\+00:00)$/.test(zone);
    return { found, columns: [...columns.keys()], localZone: mayBeLocal ? zone : false };
  }

  close(): Promise<void> {
    return this.#dialect.pool.close();
  }

  /** A view can be replaced, so its columns are asked for before each first page. */
  async #read(list: List, read: (table: Table) => Promise<Found>, place?: Row): Promise<Found> {
    const name = list === 'orders' ? this.shown.table : this.shown.productTable;
    if (!name) return new Found();
    const table = (place && this.#tables[list]) || (await this.#describe(list, name).catch(this.#fail));
    return read(table).catch(this.#fail);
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
    this.#tables[list] = new Table(this.#dialect, list, from, columns, this.rowsPerPage);
    return this.#tables[list];
  }

  /** The driver's own errors would pass for an outage of Redis. */
  readonly #fail = (error: unknown): never => {
    if (error instanceof ShopError) throw error;
    const isSlow = this.#dialect.pool.causeOf(error) === 'timeout';
    const advice = isSlow ? '; check its indexes, or raise SHOP_TIMEOUT' : '';
    throw new ShopError(`could not read ORDER_SOURCE: ${messageOf(error)}${advice}`);
  };
}

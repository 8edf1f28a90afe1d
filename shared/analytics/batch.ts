/** What has been read from Redis and not yet stored, and the one transaction that stores it. */
import type { DuckDBConnection } from '@duckdb/node-api';
import { isCredit, readRest } from '../rankings/keys.js';
import { netFigures } from '../rankings/orders/order.js';
import { readRecord } from '../rankings/orders/record.js';
import { isDelisted, labelOf, readDetails } from '../rankings/products.js';
import { type Gaps, isClosed } from '../rankings/sellers/gaps.js';
import { column, Rows, type Run, Sql, sql } from './sql.js';
import { FLAG, NUMBER, SELLERS_TABLES, type Seller, type State, TABLES, TEXT } from './tables.js';

/** Text as a search compares it: without case or accents. Going through capitals turns ß into ss. */
export const searchText = (text: string): string =>
  /^[\n -~]*$/.test(text)
    ? text.toLowerCase()
    : text
        .normalize('NFKD')
        .replace(/[\u0300-\u036f]/g, '')
        .toUpperCase()
        .toLowerCase()
        .replace(/[øłđς]/g, (letter) => 'oldσ'['øłđς'.indexOf(letter)] as string)
        .normalize('NFC');

const DETAILS = {
  i: NUMBER,
  parent: NUMBER,
  parentId: TEXT,
  delisted: FLAG,
  label: TEXT,
  search: TEXT,
  categories: TEXT,
};

export class Batch {
  /** The sellers whose rows change. */
  readonly sellers = new Set<Seller>();
  /** The numbers of sellers that have left, or have been loaded again under a new number. */
  readonly #dropped: number[] = [];
  /** The products that the batch mentions. Until they are stored, lines and details refer to them by index `i`. */
  readonly #products = new Rows({ i: NUMBER, seller: NUMBER, id: TEXT, search: TEXT, known: FLAG });
  readonly #indexes = new Map<Seller, Map<string, number>>();
  readonly #details = new Map<number, Record<keyof typeof DETAILS, unknown>>();
  readonly #sales = new Rows({
    sale: NUMBER,
    seller: NUMBER,
    day: NUMBER,
    time: NUMBER,
    orders: NUMBER,
    attributes: TEXT,
  });
  readonly #lines = new Rows({ sale: NUMBER, i: NUMBER, units: NUMBER, revenue: NUMBER, first: NUMBER });
  /** Whether any answer may differ once it is stored. */
  changes = false;

  constructor(private readonly state: State) {}

  get size(): number {
    return this.#lines.length + this.#products.length;
  }

  /** Adds the product to the batch if it is not there yet. `known` is false for one that is only named as a parent. */
  #indexOf(seller: Seller, id: string, known = true): number {
    const indexes = this.#indexes.get(seller) ?? new Map<string, number>();
    if (indexes.size === 0) this.#indexes.set(seller, indexes);
    let i = indexes.get(id);
    if (i === undefined) {
      i = this.#products.length;
      this.#products.add({ i, seller: seller.n, id, search: searchText(id), known });
      indexes.set(id, i);
    }
    this.#products.columns.known[i] ||= known;
    this.changes = true;
    return i;
  }

  /** Bypasses `Rows.add`, whose loop over the columns' names would take a third of a load's time. */
  #addLine(sale: number, i: number | null, units: number, revenue: number, first: number): void {
    const { columns } = this.#lines;
    columns.sale.push(sale);
    columns.i.push(i);
    columns.units.push(units);
    columns.revenue.push(revenue);
    this.#lines.length = columns.first.push(first);
  }

  /** Makes all sums add this seller up again. */
  reset(seller: Seller): void {
    seller.reset = this.state.lastReset = ++this.state.position;
    this.changes = true;
  }

  drop(seller: Seller): void {
    this.reset(seller);
    this.sellers.delete(seller);
    this.#dropped.push(seller.n);
  }

  /** Adds an order's net lines, or with a `sign` of -1 takes them back. */
  addRecord(seller: Seller, gaps: Gaps, field: string, record: string, sign: 1 | -1): void {
    const order = readRecord(record);
    const { purchase } = order;
    if (!purchase) return;
    const [times, orders] = isCredit(field) ? [-sign, 0] : [sign, sign];
    const sale = ++this.state.position;
    const [day, time] = isClosed(gaps, purchase.day) ? [null, null] : [purchase.day, purchase.occurredAt];
    const attributes = purchase.attributes ? JSON.stringify(purchase.attributes) : null;
    this.#sales.add({ sale, seller: seller.n, day, time, orders, attributes });
    let first = orders;
    for (const { productId, units, revenue } of netFigures(order)) {
      const i = this.#indexOf(seller, productId);
      if (units === 0 && revenue === 0) continue;
      this.#addLine(sale, i, times * units, times * revenue, first);
      seller.orders += first;
      first = 0;
    }
  }

  /** Adds a field of `:rest`, which holds the figures of orders that Redis no longer has. */
  addRest(seller: Seller, gaps: Gaps, field: string, value: string): void {
    const rest = readRest(field, value);
    if (!rest) throw new Error(`the field ${JSON.stringify(field)} of :rest is unreadable`);
    const { figure, productId } = rest;
    const day = rest.day === undefined || isClosed(gaps, rest.day) ? null : rest.day;
    const [units = 0, revenue = 0, first = 0] = ['units', 'revenue', 'orders'].map((name) =>
      name === figure ? Number(value) : 0,
    );
    const i = figure === 'orders' ? null : this.#indexOf(seller, productId);
    const sale = ++this.state.position;
    this.#sales.add({ sale, seller: seller.n, day, time: null, orders: 0, attributes: null });
    this.#addLine(sale, i, units, revenue, first);
    seller.orders += first;
  }

  /** Sets a product's details, from its values in `:names`, `:catalogue` and `:listing`. */
  describe(
    seller: Seller,
    id: string,
    soldAs: string | false,
    stored: string | false,
    listing: string | false,
  ): void {
    const [i, entry] = [this.#indexOf(seller, id), readDetails(stored)];
    const label = labelOf(entry, soldAs);
    this.#details.set(i, {
      i,
      parent: entry.parentId === undefined ? i : this.#indexOf(seller, entry.parentId, false),
      parentId: entry.parentId ?? null,
      delisted: isDelisted(listing),
      label: label.name === null && !label.url && !label.imageUrl ? null : JSON.stringify(label),
      search: searchText(`${id}\n${label.name ?? ''}`),
      categories: entry.categories ? JSON.stringify(entry.categories) : null,
    });
  }

  async store(run: Run, connection: DuckDBConnection): Promise<void> {
    const [state, dropped] = [this.state, this.#dropped];
    if (this.#products.length > 0) await this.#storeProducts(run, connection);
    if (this.#lines.length > 0) {
      await this.#sales.into(connection, 'sales');
      await this.#lines.into(connection, 'newLines');
      // Sorted by day, so that a question about a period can skip most of a loaded history.
      const product = this.#products.length > 0 ? sql`n` : sql`NULL`;
      await run(sql`INSERT INTO lines SELECT sale, sales.seller, ${product}, day, time, units, revenue, orders, first, attributes
        FROM newLines JOIN sales USING (sale) ${this.#products.length > 0 && sql`LEFT JOIN named USING (i)`} ORDER BY day`);
    }
    for (const table of dropped.length > 0 ? SELLERS_TABLES : []) {
      await run(sql`DELETE FROM ${new Sql(table)} WHERE seller IN (SELECT ${column(NUMBER, dropped)})`);
    }
    const sellers = new Rows(TABLES.sellers);
    for (const seller of this.sellers) sellers.add(seller);
    await sellers.into(connection, 'newSellers');
    await run(
      sql`DELETE FROM sellers WHERE n IN (SELECT n FROM newSellers UNION ALL SELECT ${column(NUMBER, dropped)})`,
    );
    await run(sql`INSERT INTO sellers BY NAME FROM newSellers`);
    await run(sql`UPDATE state SET position = ${state.position}, products = ${state.products}, lastReset = ${state.lastReset},
      hasPurged = ${state.hasPurged ? 1 : 0}`);
  }

  /** Finds or gives each product's number, in the temporary table `named`, and stores what is new about it. */
  async #storeProducts(run: Run, connection: DuckDBConnection): Promise<void> {
    const { state } = this;
    await this.#products.into(connection, 'given');
    await run(sql`CREATE TEMP TABLE named AS
      WITH same AS MATERIALIZED (SELECT seller, id, n, item, known FROM products SEMI JOIN given USING (id)),
        numbered AS (
          SELECT given.*, same.n IS NULL AS isNew, given.known AND NOT same.known AS isFound,
            coalesce(same.n, ${state.products} + count(*) FILTER (same.n IS NULL) OVER (ORDER BY i)) AS n
          FROM given LEFT JOIN same USING (seller, id))
      SELECT numbered.*, coalesce(item, min(n) OVER (PARTITION BY id)) AS item
      FROM numbered LEFT JOIN (SELECT DISTINCT id, item FROM same) USING (id)`);
    const [{ added = 0, found = 0, changed = 0 } = {}] = await run<Record<string, number>>(sql`
      SELECT count(*) FILTER (isNew) AS added, count(*) FILTER (isFound) AS found,
        count(*) FILTER (NOT isNew AND i IN (SELECT ${column(NUMBER, [...this.#details.keys()])})) AS changed FROM named`);
    state.products += added;
    if (found > 0)
      await run(sql`UPDATE products SET known = true WHERE n IN (SELECT n FROM named WHERE isFound)`);
    if (added + changed === 0) return;

    const details = new Rows(DETAILS);
    for (const row of this.#details.values()) details.add(row);
    await details.into(connection, 'details');
    await run(sql`CREATE TEMP TABLE described AS
      SELECT own.n, own.seller, own.item, coalesce(up.n, own.n) AS parent, own.known, coalesce(delisted, false) AS delisted,
        own.id, label, coalesce(d.search, own.search) AS search, parentId, categories, own.isNew
      FROM named own LEFT JOIN details d USING (i) LEFT JOIN named up ON up.i = d.parent
      WHERE own.isNew OR d.i IS NOT NULL ORDER BY own.n`);
    if (changed > 0) {
      // Sums by parent or category, and those that leave out delisted products, are wrong for these sellers now.
      const moved = await run<{ seller: number }>(sql`
        SELECT DISTINCT p.seller FROM products p JOIN described d USING (n)
        WHERE (p.parent, p.delisted, p.categories) IS DISTINCT FROM (d.parent, d.delisted, d.categories)`);
      const numbers = new Set(moved.map(({ seller }) => seller));
      for (const seller of this.#indexes.keys()) if (numbers.has(seller.n)) this.reset(seller);
      await run(sql`DELETE FROM products WHERE n IN (SELECT n FROM described);
        DELETE FROM memberships WHERE product IN (SELECT n FROM described)`);
    }
    await run(sql`INSERT INTO products SELECT * EXCLUDE (isNew) FROM described;
      INSERT INTO memberships SELECT seller, n, unnest(categories::JSON::VARCHAR[]) FROM described`);
  }
}

/** Every figure is read from a table of sums. A table that is in use is kept, and later adds only the lines that are new. */
import { LRUCache } from 'lru-cache';
import type { Span } from '../rankings/read/period.js';
import { attributeOf } from '../rankings/read/queries.js';
import { allOf, joined, type Run, Sql, sql } from './sql.js';
import type { State } from './tables.js';

/** Rows take about 45 bytes each. Storefronts' tables have their own limit, so they cannot push out the others. */
const MAX_ROWS = { own: 16_000_000, public: 8_000_000 };
/** A smaller table counts as this many rows, which limits the number of tables. */
const MIN_ROWS = 40_000;
const IDLE_MS = 300_000;

/** Which sellers count: one, or those of a market. */
export interface Scope {
  sellerId?: string | undefined;
  currency?: string | undefined;
  storefront?: boolean | undefined;
}

/**
 * What is summed, and into which rows. Except by `item`, each row belongs to one seller, so one seller can be added up
 * again without the others.
 */
export interface Sum {
  scope: Scope;
  span?: Span | undefined;
  where?: string[] | undefined;
  /** By `attributes`, there is a row for each combination of attributes that an order has. */
  group: 'product' | 'parent' | 'item' | 'category' | 'seller' | 'day' | 'attributes' | `attribute:${string}`;
  products: 'listed' | 'delisted' | 'all';
  category?: string | undefined;
  /** A product has a row for each of its categories, so that one table serves every category. */
  perCategory?: boolean | undefined;
  /** Counts the orders in each row. Without it they are counted only where that is free: in rows of whole orders. */
  orders?: boolean | undefined;
  /** Counts only what is bought with a product: `[its number]`, or by parent `[its number, its parent's]`. */
  together?: number[] | undefined;
  /** The source has only some of each order's lines. */
  ofSomeLines?: boolean;
}

/** A condition on `sellers`. */
export function inScope({ sellerId, currency, storefront }: Scope): Sql {
  if (sellerId !== undefined) return sql`id = ${sellerId}`;
  return allOf(
    sql`inMarket`,
    storefront && sql`public`,
    currency !== undefined && sql`coalesce(currency, 'XXX') = ${currency}`,
  );
}

/** A condition on a table with the column `seller`. */
export const ofSellers = (scope: Scope, more = sql`true`): Sql =>
  sql`seller IN (SELECT n FROM sellers WHERE ${inScope(scope)} AND ${more})`;

function inSpan(span: Span | undefined): Sql | undefined {
  if (!span) return undefined;
  if (!span.since) return sql`day BETWEEN ${span.from} AND ${span.to}`;
  return allOf(sql`time >= ${span.since}`, span.until !== undefined && sql`time < ${span.until}`);
}

/** Quotes inside a JSON string are escaped, so `"key":"value"` can match nothing but that attribute. */
function hasAttributes(where: string[] = []): Sql[] {
  const alternatives = new Map<string, Sql[]>();
  for (const condition of where) {
    const key = attributeOf(condition);
    const pair = `"${key}":${JSON.stringify(condition.slice(key.length + 1))}`;
    alternatives.set(key, [...(alternatives.get(key) ?? []), sql`contains(attributes, ${pair})`]);
  }
  return [...alternatives.values()].map((values) => sql`(${joined(' OR ', values)})`);
}

/** A condition on the column `product`. */
export function ofProducts({ products, category }: Pick<Sum, 'products' | 'category'>): Sql {
  return allOf(
    products !== 'all' &&
      sql`product ${products === 'listed' && sql`NOT`} IN (SELECT n FROM products WHERE delisted)`,
    category !== undefined && sql`product IN (SELECT product FROM memberships WHERE category = ${category})`,
  );
}

/** The other lines of the purchases that have a product; by parent, that have any of its family. */
function boughtWith({ group, span, together = [] }: Sum, source: Sql): Sql {
  const numbers = new Sql(together.join() || 'NULL');
  const own = group === 'parent' ? sql`SELECT n FROM products WHERE parent IN (${numbers})` : numbers;
  return sql`product NOT IN (${own}) AND sale IN (SELECT sale FROM ${source} WHERE ${allOf(inSpan(span))} AND orders <> 0 AND product IN (${own}))`;
}

const isOfProducts = ({ group }: Sum): boolean => ['product', 'parent', 'item', 'category'].includes(group);

/**
 * The rows `seller, key, units, revenue, orders`, and `category` if `perCategory`. `source` is `lines`, or some of them.
 * `sellers` is a condition that most lines meet, so it is cheaper to check it on their sums.
 */
export function sumsOf(sum: Sum, source: Sql, sellers = sql`true`): Sql {
  const { group, perCategory, products, category } = sum;
  const attribute =
    group.startsWith('attribute:') && sql`(attributes ->> ${`$.${group.slice('attribute:'.length)}`})`;
  const key = attribute || new Sql(group);
  const ofProduct = isOfProducts(sum);
  const lines = sql`${source} WHERE ${allOf(
    inSpan(sum.span),
    ...hasAttributes(sum.where),
    sum.together !== undefined && boughtWith(sum, source),
    ofProducts({ products: ofProduct ? 'all' : products, category }),
  )}`;
  const rest = sql`
    ${(group === 'parent' || group === 'item') && sql`JOIN (SELECT n AS product, parent, item FROM products) USING (product)`}
    ${(group === 'category' || perCategory) && sql`JOIN (SELECT product, category FROM memberships) USING (product)`}
    WHERE ${allOf(sellers, ofProduct && ofProducts({ products }), group !== 'day' && sql`key IS NOT NULL`)}`;
  const row = sql`${group === 'item' ? sql`0 AS anySeller` : sql`seller`}, ${key} AS key ${perCategory && sql`, category`}`;
  const figures = sql`sum(units)::BIGINT AS units, sum(revenue)::BIGINT AS revenue`;

  // Orders are easy to count by product, as an order has one line for each, and in rows of whole orders, by `first`.
  // In any other row an order may have several lines or none, so the lines must be grouped by order first.
  const ofWholeOrders = !ofProduct && products === 'all' && category === undefined && !sum.ofSomeLines;
  if (sum.orders && !ofWholeOrders && group !== 'product' && group !== 'item') {
    return sql`SELECT seller, key ${perCategory && sql`, category`}, ${figures}, sum(orders)::BIGINT AS orders
      FROM (SELECT sale, ${row}, ${figures}, any_value(orders) AS orders FROM (FROM ${lines}) ${rest} GROUP BY ALL) GROUP BY ALL`;
  }
  // Summing comes before the joins, which then meet each product once.
  const grain = ofProduct
    ? sql`min(seller) AS seller, product`
    : sql`seller ${group !== 'seller' && sql`, ${attribute ? sql`attributes` : key}`}`;
  const orders = !ofProduct ? sql`sum(first)` : sum.orders ? sql`sum(orders)` : sql`0`;
  const summed = sql`(SELECT ${grain}, ${figures}, ${orders}::BIGINT AS orders FROM ${lines} GROUP BY ALL) summed`;
  return attribute || (ofProduct && group !== 'product')
    ? sql`SELECT ${row}, ${figures}, sum(orders)::BIGINT AS orders FROM ${summed} ${rest} GROUP BY ALL`
    : sql`SELECT ${row}, units, revenue, orders FROM ${summed} ${rest}`;
}

const linesWhere = (condition: Sql): Sql => sql`(FROM lines WHERE ${condition})`;

const allSums = (sum: Sum): Sql =>
  sum.scope.sellerId === undefined
    ? sumsOf(sum, sql`lines`, ofSellers(sum.scope))
    : sumsOf(sum, linesWhere(ofSellers(sum.scope)));

interface Table {
  name: Sql;
  scope: Scope;
  rows: number;
  /** It has the lines up to this position. */
  position: number;
  /** Tables are numbered as they are finished. A transaction sees only those finished before it began. */
  number: number;
}

/** Thrown when a question needs a table of sums that does not exist yet. The caller builds it, and asks again. */
export class Unbuilt extends Error {
  constructor(readonly sum: Sum) {
    super('The sums have not been built');
  }
}

type Transaction = <T>(work: (run: Run) => Promise<T>) => Promise<T>;

/** The tables of sums in use. Two calls of `use` for one scope must not overlap. */
export class Sums {
  readonly #tables: Record<keyof typeof MAX_ROWS, LRUCache<string, Table>>;
  #begun = 0;
  #finished = 0;

  /** `drop` is given the statement that removes a table, to run when nothing of that scope is under way. */
  constructor(drop: (scope: Scope, statement: Sql) => void) {
    const upTo = (maxSize: number): LRUCache<string, Table> =>
      new LRUCache({
        maxSize,
        sizeCalculation: ({ rows }) => Math.min(Math.max(rows, MIN_ROWS), maxSize / 4),
        ttl: IDLE_MS,
        ttlAutopurge: true,
        updateAgeOnGet: true,
        dispose: ({ scope, name }) => drop(scope, sql`DROP TABLE ${name}`),
      });
    this.#tables = { own: upTo(MAX_ROWS.own), public: upTo(MAX_ROWS.public) };
  }

  #tablesOf({ scope }: Sum): LRUCache<string, Table> {
    return this.#tables[scope.storefront ? 'public' : 'own'];
  }

  get size(): number {
    return this.#tables.own.size + this.#tables.public.size;
  }

  clear(): void {
    for (const tables of Object.values(this.#tables)) tables.clear();
  }

  async build(sum: Sum, transaction: Transaction): Promise<void> {
    const id = JSON.stringify(sum);
    if (this.#tablesOf(sum).has(id)) return;
    const name = new Sql(`memory.sums${++this.#begun}`);
    const built = await transaction(async (run) => {
      const [state] = await run<State>(sql`FROM state`);
      const [made] = await run<{ Count: number }>(sql`CREATE TABLE ${name} AS ${allSums(sum)}`);
      return { position: state?.position ?? 0, rows: made?.Count ?? 0 };
    });
    this.#tablesOf(sum).set(id, { name, scope: sum.scope, ...built, number: ++this.#finished });
  }

  /** Runs `work` in a transaction, with a function that brings a table of sums up to date and gives its name. */
  async use<T>(
    transaction: Transaction,
    work: (run: Run, tableOf: (sum: Sum) => Promise<Sql>) => Promise<T>,
  ): Promise<T> {
    const [visible, advanced] = [this.#finished, new Set<Table>()];
    let state: State | undefined;
    const result = await transaction((run) =>
      work(run, async (sum) => {
        const table = this.#tablesOf(sum).get(JSON.stringify(sum));
        if (!table || table.number > visible) throw new Unbuilt(sum);
        state ??= (await run<State>(sql`FROM state`))[0] as State;
        if (!advanced.has(table) && table.position < state.position) await advance(run, table, sum, state);
        advanced.add(table);
        return table.name;
      }),
    );
    for (const table of advanced) table.position = (state as State).position;
    return result;
  }
}

/** Adds the lines that came after the table's position, and adds up again the sellers that have been reset since. */
async function advance(run: Run, { name, position }: Table, sum: Sum, { lastReset }: State): Promise<void> {
  const { scope, group } = sum;
  if (group === 'item' && lastReset > position) {
    await run(sql`CREATE OR REPLACE TABLE ${name} AS ${allSums(sum)}`);
    return;
  }
  const unchanged = ofSellers(scope, sql`reset <= ${position}`);
  // The new lines are copied to a table, so that the planner knows how few they are.
  const [fresh] = await run<{ Count: number }>(
    sql`CREATE OR REPLACE TEMP TABLE fresh AS FROM lines WHERE ${allOf(sql`sale > ${position}`, inSpan(sum.span), unchanged)}`,
  );
  // A product belongs to one seller, and a join on fewer columns is faster.
  const same = joined(' AND ', [
    sql`t.key IS NOT DISTINCT FROM d.key`,
    (!isOfProducts(sum) || group === 'category') && sql`t.seller = d.seller`,
    sum.perCategory && sql`t.category = d.category`,
  ]);
  if (fresh?.Count) {
    await run(sql`MERGE INTO ${name} t USING (${sumsOf(sum, sql`fresh`)}) d ON ${same}
      WHEN MATCHED THEN UPDATE SET units = t.units + d.units, revenue = t.revenue + d.revenue
        ${(sum.orders || !isOfProducts(sum)) && sql`, orders = t.orders + d.orders`}
      WHEN NOT MATCHED THEN INSERT`);
  }
  if (lastReset <= position) return;
  await run(sql`DELETE FROM ${name} WHERE NOT ${unchanged}`);
  await run(sql`INSERT INTO ${name} ${sumsOf(sum, linesWhere(ofSellers(scope, sql`reset > ${position}`)))}`);
}

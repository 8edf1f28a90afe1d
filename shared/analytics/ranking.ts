/** Reading pages and ranks from a table of sums. */

import { DEPTH } from '../rankings/market/queries.js';
import type { Label } from '../rankings/products.js';
import type { Span } from '../rankings/read/period.js';
import type { Page, Ranked, Row } from '../rankings/read/question.js';
import { column, type Run, Sql, sql } from './sql.js';
import { ofSellers, type Scope, type Sum } from './sums.js';

/** What a question is answered with: one transaction, its tables of sums, and the sellers that count. */
export interface Snapshot {
  run: Run;
  tableOf(sum: Sum): Promise<Sql>;
  scope: Scope;
}

type Key = number | string;

export interface Place {
  key: Key;
  /** Empty unless ranks are within categories. */
  category: string;
  figure: number;
  rank: number | null;
}

let temporaries = 0;

export const readLabel = (json: unknown): Label => (json ? JSON.parse(json as string) : { name: null });

export class Ranking {
  private constructor(
    private readonly snapshot: Snapshot,
    private readonly question: Ranked,
    /** `key, category, units, revenue, orders`, and `figure`, the one that is ranked. */
    readonly rows: Sql,
  ) {}

  /** With `inCategories`, each row stands in each of its categories, and is ranked there. */
  static async of(
    snapshot: Snapshot,
    question: Ranked,
    span: Span | undefined,
    inCategories = false,
  ): Promise<Ranking> {
    const { scope } = snapshot;
    const { by, group, where } = question;
    const category = inCategories ? undefined : question.category;
    const ofProducts = group === 'product' || group === 'parent';
    // A storefront asks about many categories at once, so one table serves them all.
    const perCategory =
      inCategories || (ofProducts && category !== undefined && scope.storefront) || undefined;
    const anchor = sql`SELECT n, parent FROM products WHERE ${ofSellers(scope)} AND id = ${question.together}`;
    const together =
      question.together === undefined ? undefined : await snapshot.run<{ n: number; parent: number }>(anchor);
    const table = await snapshot.tableOf({
      scope,
      span,
      where,
      group,
      // A seller's row counts its delisted products, as its own summary does.
      products: question.includeDelisted || (group === 'seller' && category === undefined) ? 'all' : 'listed',
      category: perCategory ? undefined : category,
      perCategory,
      orders: by === 'orders' || undefined,
      together: together?.flatMap(({ n, parent }) => (group === 'parent' ? [n, parent] : n)),
    });
    let from =
      perCategory && category !== undefined ? sql`(FROM ${table} WHERE category = ${category})` : table;
    // These sums have a row for each seller, which the ranking adds together.
    if (group === 'category' || group.startsWith('attribute:')) {
      const merged = new Sql(`merged${++temporaries}`);
      await snapshot.run(sql`CREATE TEMP TABLE ${merged} AS
        SELECT key, sum(units)::BIGINT AS units, sum(revenue)::BIGINT AS revenue, sum(orders)::BIGINT AS orders FROM ${from} GROUP BY key`);
      from = merged;
    }
    const rows = sql`(SELECT key, ${inCategories ? sql`category` : sql`''`} AS category, units, revenue, orders, ${new Sql(by)} AS figure FROM ${from})`;
    return new Ranking(snapshot, question, rows);
  }

  /** How many rows are ranked, and the least figure among the first `depth`. */
  async extent(depth = 1): Promise<{ total: number; edge: number }> {
    const { min } = this.question;
    const ranked = sql`${this.rows} WHERE figure >= ${min}`;
    const [extent] = await this.snapshot.run<{ total: number; edge: number }>(sql`
      SELECT (SELECT count(*) FROM ${ranked}) AS total, coalesce(min(figure), ${min}) AS edge
      FROM (SELECT figure FROM ${ranked} ORDER BY figure DESC LIMIT ${depth})`);
    return extent as { total: number; edge: number };
  }

  /** For `page`: the columns that say what a row is, the join that gives them, and the order of ties. */
  #subject(): [columns: Sql, join: Sql | undefined, ties: Sql] {
    const { scope } = this.snapshot;
    const { group } = this.question;
    const seller = sql`s.id AS sellerId, s.name AS sellerName`;
    if (group === 'seller') return [sql`${seller}, s.name`, sql`JOIN sellers s ON s.n = key`, sql`s.id DESC`];
    if (group === 'item') {
      const named = sql`SELECT item, any_value(id) AS id, max(label) FILTER (label LIKE '{"name":"%') AS label
        FROM products WHERE item IN (SELECT key FROM near) AND ${ofSellers(scope)} GROUP BY item`;
      return [sql`id AS productId, label`, sql`JOIN (${named}) ON item = key`, sql`id DESC`];
    }
    if (group !== 'product' && group !== 'parent')
      return [sql`key AS ${group === 'category' ? sql`category` : sql`value`}`, undefined, sql`key DESC`];
    // An index on `products.n` would save 30 ms among a million, but DuckDB would then never reclaim deleted rows.
    return [
      sql`${scope.sellerId === undefined && sql`${seller},`} p.id AS productId, label`,
      sql`JOIN products p ON p.n = key JOIN sellers s ON s.n = p.seller`,
      sql`s.id DESC, p.id DESC`,
    ];
  }

  async page({ offset, limit }: Page): Promise<{ total: number; keys: Key[]; rows: Row[] }> {
    const { by, group, category } = this.question;
    const { total, edge } = await this.extent(offset + limit);
    const [columns, join, ties] = this.#subject();
    const counts = by === 'orders' || (group === 'seller' && category === undefined);
    // `near` has the rows down to the page's last and all that tie with it, since ties go by id.
    const found = await this.snapshot.run<Row & { key: Key; label?: unknown }>(sql`
      WITH near AS MATERIALIZED (SELECT *, rank() OVER (ORDER BY figure DESC) AS rank FROM ${this.rows} WHERE figure >= ${edge})
      SELECT key, rank, ${columns}, ${counts && sql`near.orders,`} units, revenue FROM near ${join}
      ORDER BY figure DESC, ${ties} LIMIT ${limit} OFFSET ${offset}`);
    const rows = found.map(({ key: _, label, ...row }) =>
      label === undefined ? row : { ...row, ...readLabel(label) },
    );
    return { total, keys: found.map(({ key }) => key), rows };
  }

  /** The figure and rank of each of these keys that has any sales. */
  async find(keys: Key[]): Promise<Place[]> {
    if (keys.length === 0) return [];
    const { scope, run } = this.snapshot;
    const asked = column(typeof keys[0] === 'number' ? 'BIGINT' : 'VARCHAR', keys);
    // Counting the rows at each figure spares sorting them all.
    return run<Place>(sql`
      WITH found AS MATERIALIZED (SELECT key, category, figure FROM ${this.rows} WHERE key IN (SELECT ${asked})),
        lowest AS (SELECT category, min(figure) AS low FROM found WHERE figure >= ${this.question.min} GROUP BY ALL),
        steps AS (SELECT category, figure, count(*) AS tied FROM ${this.rows} JOIN lowest USING (category) WHERE figure >= low GROUP BY ALL),
        ranks AS (SELECT *, 1 + sum(tied) OVER (PARTITION BY category ORDER BY figure DESC) - tied AS rank FROM steps)
      SELECT found.*, rank FROM found LEFT JOIN (FROM ranks ${scope.sellerId === undefined && sql`WHERE rank <= ${DEPTH}`}) USING (category, figure)`);
  }
}

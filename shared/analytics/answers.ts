/** Each kind of question, as SQL. */
import type { Refusal } from '../rankings/market/ask.js';
import { type MarketCurrencies, NO_CURRENCY } from '../rankings/market/queries.js';
import type { Span } from '../rankings/read/period.js';
import {
  type Answer,
  compared,
  completeness,
  pageOf,
  type Question,
  type QuestionOf,
} from '../rankings/read/question.js';
import { type DayTotals, seriesOf, seriesRange, summarise, totalOf } from '../rankings/read/summary.js';
import { parseGaps } from '../rankings/sellers/gaps.js';
import { byBytes } from '../runtime/events/fields.js';
import { searchText } from './batch.js';
import { Ranking, readLabel, type Snapshot } from './ranking.js';
import { allOf, column, Sql, sql } from './sql.js';
import { inScope, ofProducts, ofSellers, type Sum, sumsOf } from './sums.js';
import type { Seller } from './tables.js';

const NEIGHBOURS = 2;
const VALUES_PER_KEY = 100;

async function top(snapshot: Snapshot, question: QuestionOf<'top' | 'movers'>): Promise<Answer> {
  const { by, span, before } = question;
  const [ranking, earlier] = [
    await Ranking.of(snapshot, question, span),
    before && (await Ranking.of(snapshot, question, before)),
  ];
  const { total, keys, rows } = await ranking.page(pageOf(question));
  if (!earlier) return { by, total, items: rows };
  const places = new Map((await earlier.find(keys)).map((place) => [place.key, place]));
  return { by, total, items: compared(question, rows, (index) => places.get(keys[index] as number)) };
}

async function ranks(snapshot: Snapshot, question: QuestionOf<'ranks'>): Promise<Answer> {
  const { by, span, group, products, inCategories } = question;
  const { run, scope } = snapshot;
  const [ranking, within] = [
    await Ranking.of(snapshot, question, span),
    inCategories && (await Ranking.of(snapshot, question, span, true)),
  ];
  const ids = products.map(({ productId }) => productId);
  const sellerIds = products.map(({ sellerId }) => sellerId ?? scope.sellerId);
  const numbered = await run<{ i: number; n: number }>(sql`
    SELECT i, p.n FROM (SELECT ${column('BIGINT', [...ids.keys()])} AS i, ${column('VARCHAR', ids)} AS id, ${column('VARCHAR', sellerIds)} AS sellerId) asked
    JOIN (FROM sellers WHERE ${inScope(scope)}) s ON s.id = sellerId JOIN products p ON p.seller = s.n AND p.id = asked.id`);
  const [numbers, keys] = [new Map(numbered.map(({ i, n }) => [i, n])), numbered.map(({ n }) => n)];
  const places = [...(await ranking.find(keys)), ...(within ? await within.find(keys) : [])];
  const ranked = new Map(places.map(({ key, category, rank }) => [`${key} ${category}`, rank]));
  // A parent stands in the categories of its variants.
  const members =
    group === 'parent'
      ? sql`memberships JOIN (SELECT n AS product, parent FROM products) USING (product)`
      : sql`memberships`;
  const own = within
    ? await run<{ key: number; category: string }>(
        sql`SELECT DISTINCT ${new Sql(group)} AS key, category FROM ${members} WHERE key IN (SELECT ${column('BIGINT', keys)}) ORDER BY category`,
      )
    : undefined;
  const items = products.map((product, i) => {
    const rankIn = (category: string): number | null => ranked.get(`${numbers.get(i)} ${category}`) ?? null;
    const categories = own
      ?.filter(({ key }) => key === numbers.get(i))
      .map(({ category }) => ({ category, rank: rankIn(category) }));
    return { ...product, rank: rankIn(''), categories };
  });
  return { by, total: (await ranking.extent()).total, items };
}

const byDay = (sums: Sql): Sql =>
  sql`SELECT key AS day, sum(orders) AS orders, sum(units) AS units, sum(revenue) AS revenue FROM ${sums} GROUP BY key`;

async function summary(
  { run, tableOf, scope }: Snapshot,
  { span, before, where, category, delisted }: QuestionOf<'summary'>,
): Promise<Answer> {
  async function daysIn(range: Span | undefined, products: Sum['products']): Promise<DayTotals[]> {
    const orders = products === 'listed';
    return run(byDay(await tableOf({ scope, span: range, where, group: 'day', products, category, orders })));
  }
  const products = category === undefined ? 'all' : 'listed';
  const figures = summarise(span, await daysIn(span, products), before && (await daysIn(before, products)));
  if (!delisted) return figures;
  const { units, revenue } = totalOf(products === 'all' ? await daysIn(span, 'delisted') : []);
  return { ...figures, delisted: { units, revenue } };
}

interface Product {
  n: number;
  productId: string;
  label: string | null;
  parentId: string | null;
  categories: string | null;
  delisted: boolean;
}

/** The products that meet a condition, as `Product`. A parent is known while any product names it. */
const productsWhere = ({ scope }: Snapshot, condition: Sql): Sql => sql`
  WITH matching AS MATERIALIZED (
    SELECT n, seller, parentId, id AS productId, label, categories, delisted, known
    FROM products WHERE ${ofSellers(scope)} AND ${condition})
  SELECT *, n IN (SELECT parent FROM products WHERE parent <> n AND parent IN (SELECT n FROM matching)) AS isParent
  FROM matching WHERE known OR isParent`;

function detailsOf({ productId, label, parentId, categories }: Product): object {
  return { productId, ...readLabel(label), parentId, categories: JSON.parse(categories ?? '[]') };
}

async function product(snapshot: Snapshot, question: QuestionOf<'product'>): Promise<Answer> {
  const { run, tableOf, scope } = snapshot;
  const { by, span, where, group, category, productId } = question;
  const [found] = await run<Product>(productsWhere(snapshot, sql`id = ${productId}`));
  if (!found) return { unknown: true };
  const ranking = await Ranking.of(snapshot, question, span);
  // For all time, the series covers the days on which the seller sold anything.
  const sellersDays = span
    ? []
    : await run<DayTotals>(byDay(await tableOf({ scope, group: 'day', products: 'all' })));

  // A product's own days are given even if it is not ranked; a parent's are those of its row.
  const counted: Pick<Sum, 'products' | 'category'> =
    group === 'parent'
      ? { products: question.includeDelisted ? 'all' : 'listed', category }
      : { products: 'all' };
  const members = sql`SELECT n AS product, id, label FROM products WHERE ${new Sql(group === 'parent' ? 'parent' : 'n')} = ${found.n} AND ${ofProducts(counted)}`;
  const lines = sql`(FROM lines WHERE ${ofSellers(scope)} AND product IN (SELECT product FROM (${members})))`;
  const sum = { scope, span, where, products: 'all' } as const;
  const days = await run<DayTotals>(
    sql`SELECT key AS day, * FROM (${sumsOf({ ...sum, group: 'day', ofSomeLines: true, orders: true }, lines)})`,
  );
  const shown = <Figures extends { orders: number }>({ orders, ...figures }: Figures): object =>
    by === 'orders' ? { ...figures, orders } : figures;
  const variants =
    group === 'parent'
      ? await run<{ productId: string; label: unknown; orders: number }>(sql`
          SELECT id AS productId, label, coalesce(units, 0) AS units, coalesce(revenue, 0) AS revenue, coalesce(orders, 0) AS orders
          FROM (${members}) LEFT JOIN (${sumsOf({ ...sum, group: 'product', orders: true }, lines)}) ON key = product
          WHERE product <> ${found.n} OR units <> 0 OR revenue <> 0 ORDER BY ${new Sql(by)} DESC, id DESC LIMIT 1000`)
      : undefined;

  const [place] = await ranking.find([found.n]);
  const rank = place?.rank ?? null;
  const [{ tied = 0 } = {}] = await run<{ tied: number }>(
    sql`SELECT count(*) AS tied FROM ${ranking.rows} JOIN products ON n = key WHERE figure = ${place?.figure ?? 0} AND id > ${productId}`,
  );
  const position = rank === null ? 0 : rank - 1 + tied;
  const above = Math.min(position, NEIGHBOURS);
  const { total, rows } = await ranking.page({ offset: position - above, limit: above + 1 + NEIGHBOURS });
  return {
    by,
    total,
    ...detailsOf(found),
    delisted: found.delisted,
    rank,
    ...shown(totalOf(days)),
    neighbours:
      rank === null
        ? { above: [], below: [] }
        : { above: rows.slice(0, above), below: rows.slice(above + 1) },
    series: seriesOf(days, seriesRange(sellersDays, span)).map(shown),
    variants: variants?.map(({ label, ...variant }) => ({ ...shown(variant), ...readLabel(label) })),
  };
}

async function search(
  snapshot: Snapshot,
  { search: text, category, offset, limit }: QuestionOf<'search'>,
): Promise<Answer> {
  const { run, scope } = snapshot;
  const members = sql`SELECT unnest([n, parent]) FROM products WHERE n IN (SELECT product FROM memberships WHERE category = ${category})`;
  const matching = allOf(
    sql`contains(search, ${searchText(text)})`,
    category !== undefined && sql`n IN (${members})`,
  );
  const [made] = await run<{ Count: number }>(
    sql`CREATE TEMP TABLE found AS ${productsWhere(snapshot, matching)}`,
  );
  const page = sql`SELECT found.*, s.id AS sellerId, s.name AS sellerName FROM found JOIN sellers s ON s.n = seller
    ORDER BY productId, sellerId LIMIT ${limit} OFFSET ${offset}`;
  const rows = await run<Product & Record<string, unknown>>(page);
  const items = rows.map((row) => ({
    ...(scope.sellerId === undefined && { sellerId: row.sellerId, sellerName: row.sellerName }),
    ...detailsOf(row),
    isParent: row.isParent,
  }));
  return { total: made?.Count, items };
}

async function attributes({ run, tableOf, scope }: Snapshot): Promise<Answer> {
  const table = await tableOf({ scope, group: 'attributes', products: 'all' });
  const rows = await run<{ key: string; value: string; orders: number }>(sql`
    SELECT pair.key, pair.value, sum(count) AS orders
    FROM (SELECT unnest(map_entries(key::JSON::MAP(VARCHAR, VARCHAR))) AS pair, count FROM (SELECT key, sum(orders) AS count FROM ${table} GROUP BY key))
    GROUP BY 1, 2 HAVING orders > 0
    QUALIFY row_number() OVER (PARTITION BY pair.key ORDER BY orders DESC, pair.value) <= ${VALUES_PER_KEY} ORDER BY 1, 3 DESC, 2`);
  const values = new Map<string, object[]>();
  for (const { key, ...value } of rows) values.set(key, [...(values.get(key) ?? []), value]);
  return { attributes: [...values].map(([key, own]) => ({ key, values: own })) };
}

async function categories({ run, scope }: Snapshot): Promise<Answer> {
  const rows = await run(
    sql`SELECT DISTINCT category FROM memberships WHERE ${ofSellers(scope)} ORDER BY category`,
  );
  return { items: rows.map(({ category }) => category) };
}

/** The currencies in which sellers have sold. Until any has sold, those that sellers have been given count instead. */
function marketsOf({ run, scope }: Snapshot): Promise<MarketCurrencies['markets']> {
  return run(sql`
    SELECT coalesce(currency, ${NO_CURRENCY}) AS currency, sum(orders) AS orders, count(*) AS sellers
    FROM (FROM sellers WHERE ${inScope({ storefront: scope.storefront })} AND problem IS DISTINCT FROM 'damaged' QUALIFY sold = max(sold) OVER ())
    GROUP BY 1 ORDER BY 2 DESC, 1`);
}

const KINDS = { top, movers: top, ranks, product, summary, search, attributes, categories };

export async function answerTo(
  question: Exclude<Question, { kind: 'cache' }>,
  snapshot: Snapshot,
): Promise<Answer & Refusal> {
  const { run, scope } = snapshot;
  const isMarket = scope.sellerId === undefined;
  const markets = isMarket && !scope.currency ? await marketsOf(snapshot) : [];
  const currencies = markets.map(({ currency }) => currency).sort(byBytes);
  if (isMarket && question.kind !== 'currencies') {
    // A storefront gets the largest market, so that it does not go blank when a second currency appears.
    if (markets.length > 1 && !scope.storefront) {
      const choices = currencies.join(', ').replace(NO_CURRENCY, '$& (sellers with none)');
      const message = `must be given, as each currency is a market of its own: ${choices}`;
      return { refusal: { currencies, message } };
    }
    scope.currency ??= markets[0]?.currency ?? NO_CURRENCY;
  }

  // This comes first, as a first read is interrupted here to build its sums, and then starts again.
  const body =
    question.kind === 'currencies'
      ? { items: currencies, markets }
      : await KINDS[question.kind](snapshot, question as never);
  const sellers = await run<Pick<Seller, 'problem' | 'gaps' | 'zone' | 'currency'>>(
    sql`SELECT DISTINCT problem, gaps, zone, currency FROM sellers WHERE ${inScope(scope)} ${isMarket && sql`OR problem = 'damaged'`}`,
  );
  const whole = completeness(
    question,
    sellers.map(({ problem, gaps }) => ({ problem, gaps: parseGaps(gaps) })),
  );
  if (isMarket) return { currency: scope.currency, ...whole, ...body };
  if (whole.incomplete === 'damaged')
    return { refusal: { message: "The seller's keys are damaged; `ordertally verify` names them" } };
  return question.kind === 'search'
    ? body
    : { zone: sellers[0]?.zone, currency: sellers[0]?.currency ?? null, ...whole, ...body };
}

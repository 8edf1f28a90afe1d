import { ask, type Question } from '../rankings/market/ask.js';
import {
  type MarketCategories,
  type MarketCategoriesQuery,
  type MarketCurrencies,
  type MarketMovers,
  type MarketMoversQuery,
  type MarketRanking,
  type MarketRanks,
  type MarketRanksQuery,
  type MarketSummary,
  type MarketSummaryQuery,
  type MarketTopQuery,
  marketCategoriesQuery,
  marketMoversQuery,
  marketRanksQuery,
  marketSummaryQuery,
  marketTopQuery,
  type SellersProduct,
  sellersProducts,
} from '../rankings/market/queries.js';
import { type DayRange, parsePeriod, previousRange } from '../rankings/read/period.js';
import type { ReadOptions } from '../rankings/read/queries.js';
import { parseField, parseInput } from '../runtime/events/fields.js';
import { dayIn } from '../runtime/events/time-zone.js';
import type { Link } from './link.js';

export type { MarketRow } from '../rankings/market/queries.js';
export type {
  MarketCategories,
  MarketCategoriesQuery,
  MarketCurrencies,
  MarketMovers,
  MarketMoversQuery,
  MarketRanking,
  MarketRanks,
  MarketRanksQuery,
  MarketSummary,
  MarketSummaryQuery,
  MarketTopQuery,
  SellersProduct,
};

type Days = Record<'range' | 'before', DayRange | undefined>;

/**
 * All sellers together: `client.market`. It needs a `rollup` process, and every answer says in `lagMs` how far behind
 * it may be. With the option `storefront`, only the public sellers count.
 */
export class MarketCalls {
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
  }

  /** The best-selling products, parents, items, categories or sellers. */
  async top(query: MarketTopQuery = {}, options?: ReadOptions): Promise<MarketRanking> {
    const { period, compare, ...rest } = parseInput(marketTopQuery, query);
    return this.#askOf(period, compare, (days) => ({ kind: 'top', ...days, ...rest }), options);
  }

  /** The rows that gained most on the period before. */
  async movers(query: MarketMoversQuery = {}, options?: ReadOptions): Promise<MarketMovers> {
    const { period, ...rest } = parseInput(marketMoversQuery, query);
    return this.#askOf(period, true, (days) => ({ kind: 'movers', ...days, ...rest }), options);
  }

  /** The ranks of up to 200 sellers' products, in the order asked. */
  async ranks(
    of: SellersProduct[],
    query: MarketRanksQuery = {},
    options?: ReadOptions,
  ): Promise<MarketRanks> {
    const { period, ...rest } = parseInput(marketRanksQuery, query);
    const products = parseField('product', sellersProducts, of);
    return this.#askOf(period, false, (days) => ({ kind: 'ranks', ...days, ...rest, products }), options);
  }

  /** What was sold in all, and on each day. */
  async summary(query: MarketSummaryQuery = {}, options?: ReadOptions): Promise<MarketSummary> {
    const { period, compare, ...rest } = parseInput(marketSummaryQuery, query);
    return this.#askOf(period, compare, (days) => ({ kind: 'summary', ...days, ...rest }), options);
  }

  /** The categories in use. */
  async categories(query: MarketCategoriesQuery = {}, options?: ReadOptions): Promise<MarketCategories> {
    return this.#ask({ kind: 'categories', ...parseInput(marketCategoriesQuery, query) }, options);
  }

  /** The currencies in which sellers have sold. Each is a market of its own. */
  currencies(options?: ReadOptions): Promise<MarketCurrencies> {
    return this.#ask({ kind: 'currencies' }, options);
  }

  async #askOf<Answer>(
    period: string,
    compare: boolean,
    questionOf: (days: Days) => Question,
    options: ReadOptions | undefined,
  ): Promise<Answer> {
    const { timeZone = 'UTC' } = this.#link.options;
    const range = parsePeriod(period, dayIn(timeZone, Date.now()));
    const before = compare && range ? previousRange(period, range) : undefined;
    return { period, timeZone, ...(await this.#ask<Answer>(questionOf({ range, before }), options)) };
  }

  #ask<Answer>(question: Question, { signal, storefront }: ReadOptions = {}): Promise<Answer> {
    const asked = storefront ? { ...question, storefront } : question;
    return this.#link.read(() => ask<Answer>(this.#link.store, asked, signal));
  }
}

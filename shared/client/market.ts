import * as market from '../rankings/market/queries.js';
import type { AttributeList, ReadOptions } from '../rankings/read/queries.js';
import type { Query } from '../rankings/read/reader.js';
import { parseField, parseInput } from '../runtime/events/fields.js';

/**
 * All sellers together: `client.market`. It needs a `rollup` process, and every answer says in `lagMs` how far behind
 * it may be. With the option `storefront`, only the public sellers count.
 */
export class MarketCalls {
  readonly #read: <Answer>(query: Query, options?: ReadOptions) => Promise<Answer>;

  constructor(read: <Answer>(query: Query, options?: ReadOptions) => Promise<Answer>) {
    this.#read = read;
  }

  /** The best-selling products, parents, items, categories, sellers or values of an attribute. */
  async top(query: market.MarketTopQuery = {}, options?: ReadOptions): Promise<market.MarketRanking> {
    return this.#read({ kind: 'top', ...parseInput(market.marketTopQuery, query) }, options);
  }

  /** The rows that gained most on the period before. */
  async movers(query: market.MarketMoversQuery = {}, options?: ReadOptions): Promise<market.MarketMovers> {
    return this.#read({ kind: 'movers', ...parseInput(market.marketMoversQuery, query) }, options);
  }

  /** The ranks of up to 200 sellers' products, in the order asked. */
  async ranks(
    of: market.SellersProduct[],
    query: market.MarketRanksQuery = {},
    options?: ReadOptions,
  ): Promise<market.MarketRanks> {
    const products = parseField('product', market.sellersProducts, of);
    return this.#read({ kind: 'ranks', ...parseInput(market.marketRanksQuery, query), products }, options);
  }

  /** What was sold in all, and on each day. */
  async summary(query: market.MarketSummaryQuery = {}, options?: ReadOptions): Promise<market.MarketSummary> {
    return this.#read({ kind: 'summary', ...parseInput(market.marketSummaryQuery, query) }, options);
  }

  /** The products and parents whose id or name has `search` in it, by id. */
  async products(
    query: market.MarketSearchQuery = {},
    options?: ReadOptions,
  ): Promise<market.MarketProducts> {
    return this.#read({ kind: 'search', ...parseInput(market.marketSearchQuery, query) }, options);
  }

  /** The categories in use. */
  async categories(
    query: market.MarketCategoriesQuery = {},
    options?: ReadOptions,
  ): Promise<market.MarketCategories> {
    return this.#read({ kind: 'categories', ...parseInput(market.marketQuery, query) }, options);
  }

  /** The attributes in use, each with its values of most orders. */
  async attributes(query: market.MarketCategoriesQuery = {}, options?: ReadOptions): Promise<AttributeList> {
    return this.#read({ kind: 'attributes', ...parseInput(market.marketQuery, query) }, options);
  }

  /** The currencies in which sellers have sold. Each is a market of its own. */
  currencies(options?: ReadOptions): Promise<market.MarketCurrencies> {
    return this.#read({ kind: 'currencies' }, options);
  }
}

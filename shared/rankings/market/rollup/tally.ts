import { byBytes } from '../../../runtime/events/fields.js';
import { dayKey } from '../../keys.js';
import { TOTALS, type Totals } from '../../sellers/totals.js';
import type { Ranked } from '../ask.js';
import { Scores } from './scores.js';
import { ALL_TIME, type Product, type ProductRows, type SellerCopy } from './seller.js';

/** Which sellers count. */
export interface Scope {
  currency: string;
  storefront: boolean;
}

/** What is summed, and into which rows. A summary has a row for each day. */
export interface Sum extends Scope, Pick<Ranked, 'range' | 'category' | 'includeDelisted'> {
  group: Ranked['group'] | 'day';
}

export const inScope = ({ standing }: SellerCopy, { currency, storefront }: Scope): boolean =>
  standing.currency === currency && (standing.public || !storefront);

const BYTES_PER_ID = 50;

/** The rows of one period and grouping. Every change to a seller is added as it comes, so a read sums nothing. */
export class Tally {
  readonly scores: Record<keyof Totals, Scores>;
  /** Whether it sums the sellers' totals, rather than their products. */
  readonly ofTotals: boolean;
  /** Whether its rows are those of `ProductRows`. Otherwise it numbers them itself. */
  readonly hasProductRows: boolean;
  readonly ids: string[] = [];
  readonly rows = new Map<string, number>();
  /** For items that have been shown: the seller whose name for it was taken. */
  readonly namers = new Map<string, string>();
  /** How many of its sellers are being filled, and how many have lost a day of the period. */
  readonly lacking = { filling: 0, retention: 0 };
  readonly #from: string;
  readonly #to: string;
  #exact = true;

  constructor(
    readonly sum: Sum,
    { products }: ProductRows,
  ) {
    const { range, group, category } = sum;
    [this.#from, this.#to] = range ? [dayKey(range.from), dayKey(range.to)] : [ALL_TIME, ALL_TIME];
    this.ofTotals = group === 'day' || (group === 'seller' && category === undefined);
    this.hasProductRows = group === 'product' || group === 'parent';
    const byProduct = (a: number, b: number): number => {
      const [first, second] = [products[a] as Product, products[b] as Product];
      return first.seller === second.seller
        ? byBytes(second.id, first.id)
        : byBytes(second.seller.id, first.seller.id);
    };
    const byId = (a: number, b: number): number => byBytes(this.ids[b] as string, this.ids[a] as string);
    const figure = (): Scores =>
      this.hasProductRows ? new Scores(products.length, byProduct) : new Scores(0, byId);
    this.scores = {
      units: figure(),
      revenue: figure(),
      orders: new Scores(0, byId),
      uncounted: new Scores(0, byId),
    };
  }

  get exact(): boolean {
    return this.#exact && TOTALS.every((name) => this.scores[name].exact);
  }

  get bytes(): number {
    return this.scores.units.bytes + this.scores.revenue.bytes + BYTES_PER_ID * this.ids.length;
  }

  #covers(day: string): boolean {
    return day >= this.#from && day <= this.#to;
  }

  #rowOf(id: string): number {
    let row = this.rows.get(id);
    if (row === undefined) {
      row = this.ids.push(id) - 1;
      this.rows.set(id, row);
    }
    return row;
  }

  #addToRow(row: number, units: number, revenue: number): void {
    this.scores.units.add(row, units);
    this.scores.revenue.add(row, revenue);
  }

  #counts({ delisted, categories }: Product): boolean {
    const { includeDelisted, category } = this.sum;
    return (
      !this.ofTotals &&
      (includeDelisted || !delisted) &&
      (category === undefined || categories.includes(category))
    );
  }

  #add(product: Product, units: number, revenue: number): void {
    if ((units === 0 && revenue === 0) || !this.#counts(product)) return;
    const { group } = this.sum;
    if (group === 'product') this.#addToRow(product.row, units, revenue);
    else if (group === 'parent') this.#addToRow(product.parent.row, units, revenue);
    else if (group === 'item') this.#addToRow(this.#rowOf(product.id), units, revenue);
    else if (group === 'seller') this.#addToRow(this.#rowOf(product.seller.id), units, revenue);
    else for (const category of product.categories) this.#addToRow(this.#rowOf(category), units, revenue);
  }

  addSale(product: Product, day: string, units: number, revenue: number): void {
    if (this.#covers(day)) this.#add(product, units, revenue);
  }

  /** Whether a product's rows could change with these facts about it. */
  dependsOn({ listing, parent, categories }: Record<'listing' | 'parent' | 'categories', boolean>): boolean {
    const { group, category } = this.sum;
    return (
      listing ||
      (parent && group === 'parent') ||
      (categories && (group === 'category' || category !== undefined))
    );
  }

  /** Adds all of a product's sales, or with -1 takes them out. */
  addProduct(product: Product, sign: 1 | -1): void {
    if (!this.#counts(product)) return;
    for (const [day, cells] of product.seller.cells) {
      if (!this.#covers(day)) continue;
      this.#add(
        product,
        sign * cells.get(product.index, 'units'),
        sign * cells.get(product.index, 'revenue'),
      );
    }
  }

  addTotals(seller: SellerCopy, day: string, totals: Totals, sign: 1 | -1): void {
    if (!this.ofTotals || (this.sum.range && !this.#covers(day))) return;
    const row = this.#rowOf(this.sum.group === 'day' ? day : seller.id);
    for (const name of TOTALS) this.scores[name].add(row, sign * totals[name]);
  }

  addSeller(seller: SellerCopy, sign: 1 | -1): void {
    const { standing, products, categories } = seller;
    if (standing.filling) this.lacking.filling += sign;
    if (standing.lostDays.some((day) => this.#covers(day))) this.lacking.retention += sign;
    if (this.ofTotals) {
      for (const [day, totals] of seller.totals) this.addTotals(seller, day, totals, sign);
      return;
    }
    if (this.sum.category !== undefined && !categories.has(this.sum.category)) return;
    const [units, revenue] = [new Float64Array(products.length), new Float64Array(products.length)];
    for (const [day, cells] of seller.cells) {
      if (this.#covers(day) && !cells.addTo(units, revenue)) this.#exact = false;
    }
    for (let index = 0; index < products.length; index++) {
      const [sold, taken] = [units[index] as number, revenue[index] as number];
      if (sold !== 0 || taken !== 0) this.#add(products[index] as Product, sign * sold, sign * taken);
    }
  }
}

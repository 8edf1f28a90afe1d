import { type Entry, type Label, labelOf } from '../../catalogue/entry.js';
import type { Totals } from '../../sellers/totals.js';
import { NO_CURRENCY } from '../queries.js';
import { Cells } from './cells.js';

/** In place of a day as it stands in key names, after all of which it sorts. */
export const ALL_TIME = 'all';

const NONE: readonly string[] = [];

export class Product {
  parent: Product = this;
  categories = NONE;
  delisted = false;
  /** The name in its entry, and the one that purchases gave. */
  name: string | undefined;
  soldAs: string | undefined;
  links: Pick<Entry, 'url' | 'imageUrl'> | undefined;

  /** `index` counts the seller's products, and `row` the market's. */
  constructor(
    readonly seller: SellerCopy,
    readonly id: string,
    readonly index: number,
    readonly row: number,
  ) {}

  get label(): Label {
    return labelOf({ name: this.name, ...this.links }, this.soldAs);
  }
}

/** Every seller's products by their rows. The rows of a seller that has left are used again. */
export class ProductRows {
  readonly products: (Product | undefined)[] = [];
  readonly #free: number[] = [];

  get count(): number {
    return this.products.length - this.#free.length;
  }

  add(seller: SellerCopy, id: string): Product {
    const product = new Product(seller, id, seller.products.length, this.#free.pop() ?? this.products.length);
    this.products[product.row] = product;
    return product;
  }

  release({ products }: SellerCopy): void {
    for (const { row } of products) {
      this.products[row] = undefined;
      this.#free.push(row);
    }
  }
}

/** What decides which answers a seller is in, and whether they are complete. */
export interface Standing {
  currency: string;
  public: boolean;
  filling: boolean;
  /** The days whose boards retention has dropped. */
  lostDays: string[];
}

/** One seller as `rollup` holds it, as of a position in the seller's log. */
export class SellerCopy {
  name: string | null = null;
  hasSold = false;
  standing: Standing = { currency: NO_CURRENCY, public: false, filling: false, lostDays: [] };
  /** Undefined until the log is followed. */
  position: number | undefined;
  sealedDays = 0;
  readonly products: Product[] = [];
  readonly byId = new Map<string, Product>();
  /** By day, and for all time. */
  readonly cells = new Map<string, Cells>();
  readonly totals = new Map<string, Totals>();
  /** How many entries list each category. */
  readonly categories = new Map<string, number>();
  /** Products with the same categories share the list. */
  readonly #lists = new Map<string, readonly string[]>();

  /** `token` tells this copy from any other of the same seller. */
  constructor(
    readonly id: string,
    readonly token: string,
    private readonly rows: ProductRows,
  ) {}

  product(id: string): Product {
    let product = this.byId.get(id);
    if (!product) {
      product = this.rows.add(this, id);
      this.products.push(product);
      this.byId.set(id, product);
    }
    return product;
  }

  cellsOf(day: string): Cells {
    let cells = this.cells.get(day);
    if (!cells) {
      cells = new Cells();
      this.cells.set(day, cells);
    }
    return cells;
  }

  setEntry(product: Product, { name, parentId, categories, url, imageUrl }: Entry): void {
    this.#count(product.categories, -1);
    const listed = JSON.stringify(categories ?? NONE);
    // By then it holds lists that no product has.
    if (this.#lists.size > 2 * this.products.length) this.#lists.clear();
    if (!this.#lists.has(listed)) this.#lists.set(listed, categories ?? NONE);
    product.categories = this.#lists.get(listed) as readonly string[];
    this.#count(product.categories, 1);
    product.parent = parentId === undefined ? product : this.product(parentId);
    product.name = name;
    product.links = url || imageUrl ? { url, imageUrl } : undefined;
  }

  #count(categories: readonly string[], step: number): void {
    for (const category of categories) {
      const count = (this.categories.get(category) ?? 0) + step;
      if (count > 0) this.categories.set(category, count);
      else this.categories.delete(category);
    }
  }
}

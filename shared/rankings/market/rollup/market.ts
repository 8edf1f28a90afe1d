import { setImmediate } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Entry } from '../../catalogue/entry.js';
import { FIGURES } from '../../orders/order.js';
import type { Totals } from '../../sellers/totals.js';
import { ALL_TIME, ProductRows, type SellerCopy, type Standing } from './seller.js';
import { inScope, type Sum, Tally } from './tally.js';

/** What has happened to a seller since a position in its log. All but `added` are values as they now stand. */
export interface News {
  position: number;
  name: string | null;
  hasSold: boolean;
  standing: Standing;
  sealedDays: number;
  added: Sale[];
  /** In place of `added`, for a copy that is still being loaded. */
  current: Sale[];
  products: { id: string; entry: Entry; delisted: boolean }[];
  names: [productId: string, name: string][];
  totals: Map<string, Totals>;
}

export interface Sale {
  day: string;
  id: string;
  units: number;
  revenue: number;
}

/** Why a seller is left out. */
export interface Absence {
  why: 'filling' | 'damaged';
  reason: string;
}

const REST_EVERY_MS = 50;

/**
 * Every seller's copy, and the tallies in use, which it keeps equal to sums over those copies. Different sellers may be
 * changed side by side, but no tally may be asked for until every change has ended.
 */
export class Market {
  readonly rows = new ProductRows();
  readonly sellers = new Map<string, SellerCopy>();
  readonly absent = new Map<string, Absence>();
  /** Rises with every change that an answer could show. */
  version = 0;
  readonly #tallies = new Map<string, Tally>();
  #restedAt = performance.now();

  /** Await it between the steps of long work, or the process could not renew its lease meanwhile. */
  async rest(): Promise<void> {
    if (performance.now() - this.#restedAt < REST_EVERY_MS) return;
    await setImmediate();
    this.#restedAt = performance.now();
  }

  async tally(sum: Sum): Promise<Tally> {
    const { currency, storefront, range, group, category, includeDelisted } = sum;
    const key = JSON.stringify([currency, storefront, range, group, category, includeDelisted]);
    let tally = this.#tallies.get(key);
    // A sum that was too large may fit again.
    if (!tally?.exact) {
      tally = new Tally(sum, this.rows);
      for (const seller of this.sellers.values()) {
        if (inScope(seller, sum)) tally.addSeller(seller, 1);
        await this.rest();
      }
      this.#tallies.set(key, tally);
    }
    return tally;
  }

  keepTallies(keep: (tally: Tally) => boolean): void {
    for (const [key, tally] of this.#tallies) if (!keep(tally)) this.#tallies.delete(key);
  }

  /** None for a copy that is still being loaded. */
  #talliesOf(seller: SellerCopy): Tally[] {
    if (this.sellers.get(seller.id) !== seller) return [];
    return [...this.#tallies.values()].filter(({ sum }) => inScope(seller, sum));
  }

  async #addSeller(seller: SellerCopy, sign: 1 | -1): Promise<void> {
    for (const tally of this.#talliesOf(seller)) {
      tally.addSeller(seller, sign);
      await this.rest();
    }
    this.version++;
  }

  /** Takes a loaded copy in, in place of any earlier one. */
  async put(seller: SellerCopy): Promise<void> {
    await this.remove(seller.id);
    this.sellers.set(seller.id, seller);
    await this.#addSeller(seller, 1);
  }

  /** With an `absence`, the seller still belongs to the market, whose answers are then incomplete. */
  async remove(sellerId: string, absence?: Absence): Promise<void> {
    if (absence?.why !== this.absent.get(sellerId)?.why) this.version++;
    if (absence) this.absent.set(sellerId, absence);
    else this.absent.delete(sellerId);
    const seller = this.sellers.get(sellerId);
    if (!seller) return;
    await this.#addSeller(seller, -1);
    this.sellers.delete(sellerId);
    this.rows.release(seller);
  }

  async apply(seller: SellerCopy, news: News): Promise<void> {
    const { position, name, hasSold, sealedDays, standing } = news;
    if (position !== seller.position || name !== seller.name || hasSold !== seller.hasSold) this.version++;
    Object.assign(seller, { position, name, hasSold, sealedDays });
    if (!isDeepStrictEqual(standing, seller.standing)) {
      await this.#addSeller(seller, -1);
      seller.standing = standing;
      await this.#addSeller(seller, 1);
    }

    const tallies = this.#talliesOf(seller);
    for (const { id, entry, delisted } of news.products) {
      const product = seller.product(id);
      const moved = {
        listing: delisted !== product.delisted,
        parent: (entry.parentId ?? id) !== product.parent.id,
        categories: !isDeepStrictEqual(entry.categories ?? [], product.categories),
      };
      const affected = tallies.filter((tally) => tally.dependsOn(moved));
      for (const tally of affected) tally.addProduct(product, -1);
      seller.setEntry(product, entry);
      product.delisted = delisted;
      for (const tally of affected) tally.addProduct(product, 1);
    }
    for (const sale of news.added) {
      const product = seller.product(sale.id);
      for (const day of [sale.day, ALL_TIME]) {
        const cells = seller.cellsOf(day);
        for (const figure of FIGURES)
          cells.set(product.index, figure, cells.get(product.index, figure) + sale[figure]);
        for (const tally of tallies) tally.addSale(product, day, sale.units, sale.revenue);
      }
    }
    for (const sale of news.current) {
      const [cells, { index }] = [seller.cellsOf(sale.day), seller.product(sale.id)];
      for (const figure of FIGURES) cells.set(index, figure, sale[figure]);
    }
    for (const [id, soldAs] of news.names) seller.product(id).soldAs = soldAs;
    for (const [day, totals] of news.totals) {
      const before = seller.totals.get(day);
      seller.totals.set(day, totals);
      for (const tally of tallies) {
        if (before) tally.addTotals(seller, day, before, -1);
        tally.addTotals(seller, day, totals, 1);
      }
    }
  }
}

import { parseId, parseInput } from '../runtime/events/fields.js';
import { checkSeller, checkShop, endConnection, takeCurrency, writeConnection } from '../shops/connect.js';
import { type Shop, type ShopSettings, shopSettings } from '../shops/settings.js';
import { listShops, readShop } from '../shops/stored.js';
import type { Id, Link } from './link.js';

export type { Shop, ShopSettings };

/** Sellers' connections to Shopify and WooCommerce: `client.shops`. No call gives a secret back. */
export class ShopCalls {
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
  }

  /**
   * Connects a seller that has a time zone, or changes its connection. A WooCommerce shop is tried first, and gives
   * its currency to a seller that has none.
   */
  async connect(sellerId: Id, settings: ShopSettings): Promise<Shop> {
    const { store } = this.#link;
    const [seller, parsed] = [parseId('sellerId', sellerId), parseInput(shopSettings, settings)];
    await this.#link.read(() => checkSeller(store, seller, parsed));
    const { currency } = await checkShop(parsed);
    return this.#link.write(async () => {
      if (currency) await takeCurrency(store, seller, currency);
      await writeConnection(store, seller, parsed, Date.now());
      return (await readShop(store, seller)) as Shop;
    });
  }

  /** Null if the seller is not connected. */
  async get(sellerId: Id): Promise<Shop | null> {
    const seller = parseId('sellerId', sellerId);
    return this.#link.read(() => readShop(this.#link.store, seller));
  }

  /** Every connection, in byte order of the sellers. */
  list(): Promise<Shop[]> {
    return this.#link.read(() => listShops(this.#link.store));
  }

  /** Ends a connection; the figures stay. False if there was none. */
  async disconnect(sellerId: Id): Promise<boolean> {
    const seller = parseId('sellerId', sellerId);
    return this.#link.write(() => endConnection(this.#link.store, seller));
  }
}

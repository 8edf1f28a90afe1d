import { parseId, parseInput } from '../runtime/events/fields.js';
import {
  checkSeller,
  checkShop,
  endConnection,
  requireKey,
  takeCurrency,
  writeConnection,
} from '../shops/connect.js';
import { SOURCE } from '../shops/connection.js';
import { type Shop, type ShopSettings, type Source, shopSettings } from '../shops/schemas.js';
import { listShops, readShop, readSource } from '../shops/status.js';
import type { Id, Link } from './link.js';

export type { Shop, ShopSettings, Source };

/** Sellers' connections to Shopify and WooCommerce: `client.shops`. No call gives a secret back. */
export class ShopCalls {
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
  }

  /**
   * Connects a seller that has a time zone, or changes its connection. A shop with a `url` is tried first, and gives
   * its currency to a seller that has none. It needs the option `secretKey`.
   */
  async connect(sellerId: Id, settings: ShopSettings): Promise<Shop> {
    const { store, options } = this.#link;
    const [seller, parsed] = [parseId('sellerId', sellerId), parseInput(shopSettings, settings)];
    const secretKey = requireKey(options.secretKey);
    await this.#link.read(() => checkSeller(store, seller, parsed));
    const { currency } = await checkShop(parsed);
    return this.#link.write(async () => {
      if (currency) await takeCurrency(store, seller, currency);
      await writeConnection(store, seller, parsed, Date.now(), secretKey);
      return (await readShop(store, seller)) as Shop;
    });
  }

  /** Null if the seller is not connected. */
  async get(sellerId: Id): Promise<Shop | null> {
    const seller = parseId('sellerId', sellerId);
    return this.#link.read(() => readShop(this.#link.store, seller, this.#link.options.secretKey));
  }

  /** Every connection, in byte order of the sellers. */
  list(): Promise<Shop[]> {
    return this.#link.read(() => listShops(this.#link.store, this.#link.options.secretKey));
  }

  /** Ends a connection; the figures stay. False if there was none. */
  async disconnect(sellerId: Id): Promise<boolean> {
    const seller = parseId('sellerId', sellerId);
    return this.#link.write(() => endConnection(this.#link.store, seller));
  }
}

/** The database that the `shop` process reads orders from: `client.source`. */
export class SourceCalls {
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
  }

  /** How far it is, and its last error. Null until a `shop` process has run with ORDER_SOURCE. */
  get(): Promise<Source | null> {
    return this.#link.read(() => readSource(this.#link.store));
  }

  /** Forgets that; the figures stay. While ORDER_SOURCE is set, all is then read again. False if there was no source. */
  forget(): Promise<boolean> {
    return this.#link.write(() => endConnection(this.#link.store, SOURCE));
  }
}

import { readDetails } from '../../rankings/products.js';
import { chunks } from '../../runtime/batcher.js';
import { type Adapter, type CountedOrder, Found } from '../adapter.js';
import { type Connection, isoTime, keysOf, type List, SINGULAR, want } from '../connection.js';
import { platformId } from '../events.js';
import { ShopError } from '../http.js';
import { checkEvents } from '../mapping.js';
import type { WooSettings } from '../schemas.js';
import { type Item, type Place, START, WooApi } from './api.js';
import {
  type Category,
  category,
  gmtTime,
  NO_PRODUCT,
  order,
  product,
  readOrder,
  readProduct,
  variation,
} from './mapping.js';

const fieldsOf = ({ shape }: { shape: object }, ...more: string[]): string =>
  [...Object.keys(shape), ...more].join().replace(/billing|shipping/g, '$&.country');

const LISTS = {
  // Of the buyer, the shop is asked only for the country.
  orders: {
    path: '/wc/v3/orders',
    _fields: fieldsOf(order, 'date_modified_gmt'),
    perPage: 100,
    kind: 'shop_order',
  },
  // Each variable product takes a request more, and deliveries wait for the step.
  products: {
    path: '/wc/v3/products',
    _fields: fieldsOf(product, 'type', 'parent_id', 'date_modified_gmt'),
    perPage: 20,
    kind: 'product',
  },
};

/** `status=any` leaves out the trash, so each list is read twice. */
interface ListPlace extends Place {
  status: 'any' | 'trash';
}

const hasRefunds = ({ refunds }: Item): boolean => Array.isArray(refunds) && refunds.length > 0;
/** Plugins add types such as `variable-subscription`. */
const hasVariations = ({ type }: Item): boolean => `${type}`.startsWith('variable');

export class WooCommerceAdapter implements Adapter {
  /** When summer time ends, a change can be dated an hour back. For a product, that is left to deliveries and rereads. */
  readonly overlapMs = { orders: 65 * 60_000, products: 0 };
  readonly #api: WooApi;
  #categories: Map<string, Category> | undefined;

  constructor(
    private readonly shop: Connection<WooSettings>,
    signal: AbortSignal,
  ) {
    this.#api = new WooApi(shop.settings, { timeoutMs: shop.config.SHOP_TIMEOUT, signal });
  }

  async list(list: List, since: number, place: unknown, at: number): Promise<Found> {
    const { path, _fields, perPage } = LISTS[list];
    const { status, ...from } = (place as ListPlace | undefined) ?? { status: 'any', ...START };
    // With a `Z`, WooCommerce shifts the time by the shop's offset.
    const filter = since > 0 && { modified_after: isoTime(since).slice(0, 19), dates_are_gmt: true };
    const { items, next } = await this.#api.page(path, { status, _fields, ...filter }, from, perPage);

    const found = new Found();
    found.next = next ? { status, ...next } : status === 'any' ? { status: 'trash', ...START } : undefined;
    const times = items.map((item) => gmtTime.safeParse(item.date_modified_gmt).data ?? 0);
    found.newest = Math.min(Math.max(0, ...times), Date.now());
    const { sellerId } = this.shop;
    if (list === 'products' && since === 0 && !place)
      found.events.push({ type: 'delist', sellerId, productId: NO_PRODUCT, occurredAt: isoTime(0) });
    for (const item of items) {
      // Some take a request of their own. Once one fails, those are read singly: were the page read again, one broken
      // order, or a rate limit below a page's requests, would stop the pass for good.
      const takesRequest = hasRefunds(item) || hasVariations(item);
      try {
        if (found.fault && takesRequest) throw found.fault;
        await (list === 'orders' ? this.#addOrder(found, item, at) : this.#addProduct(found, item, at));
      } catch (error) {
        if (!(error instanceof ShopError) || !takesRequest) throw error;
        found.fault = error;
        found.commands.push(want(`${SINGULAR[list]} ${item.id}`));
      }
    }
    return found;
  }

  /** A product's id may also be a variation's, or even an order's. */
  async read(list: List, id: string, at: number): Promise<Found> {
    const [{ path, _fields, kind }, { store, sellerId }, found] = [LISTS[list], this.shop, new Found()];
    const item = await this.#api.one(`${path}/${id}`, { _fields }, `woocommerce_rest_${kind}_invalid_id`);
    if (list === 'orders') await this.#addOrder(found, item ?? { id, status: '' }, at);
    else if (item && !`${item.type}`.endsWith('variation')) await this.#addProduct(found, item, at);
    else {
      const details = await store.redis.hget(`${keysOf(store, sellerId).base}:catalogue`, id);
      const parentId = platformId.safeParse(item?.parent_id ?? readDetails(details).parentId).data;
      if (parentId && parentId !== id) found.commands.push(want(`product ${parentId}`));
      if (!item) found.news.push({ kind: 'deleted', productId: id, variantIds: [], at });
    }
    return found;
  }

  /** An order that is not listed is then read by itself, so that only the shop's own answer cancels it. */
  async findGone(orders: CountedOrder[]): Promise<Found> {
    const { path, perPage } = LISTS.orders;
    const ids = orders.flatMap(({ orderId }) => platformId.safeParse(orderId).data ?? []);
    const found = new Found();
    for (const some of chunks(ids, perPage)) {
      const listed = await this.#api.list(path, { include: some.join(), per_page: perPage, _fields: 'id' });
      for (const id of some)
        if (!listed.found.some((item) => item.id === id)) found.commands.push(want(`order ${id}`));
    }
    return found;
  }

  async #addOrder(found: Found, item: Item, at: number): Promise<void> {
    const [{ sellerId }, { id, status }] = [this.shop, item];
    if (typeof status === 'string' && !this.shop.settings.statuses.includes(status)) {
      found.orders.push({ sellerId, orderId: id });
      return;
    }
    const refunds = hasRefunds(item)
      ? await this.#api.all(`${LISTS.orders.path}/${id}/refunds`, { _fields: 'id,line_items' })
      : [];
    await found.parse({ sellerId, list: 'orders', id }, order, { ...item, refunds }, (body) => {
      const read = readOrder(body, this.shop, at);
      if (read.sale)
        checkEvents([{ type: 'purchase', sellerId, orderId: id, ...read.sale }, ...(read.events ?? [])]);
      found.orders.push(read);
    });
  }

  /** A variation takes much from its parent, so both are read together. */
  async #addProduct(found: Found, item: Item, at: number): Promise<void> {
    const [{ sellerId }, { path }] = [this.shop, LISTS.products];
    this.#categories ??= new Map(
      (await this.#api.all(`${path}/categories`, { _fields: fieldsOf(category) }))
        .flatMap((each) => category.safeParse(each).data ?? [])
        .map((each) => [each.id, each]),
    );
    const tree = this.#categories;
    const variations = hasVariations(item)
      ? await this.#api.all(`${path}/${item.id}/variations`, { _fields: fieldsOf(variation) })
      : null;
    await found.parse(
      { sellerId, list: 'products', id: item.id },
      product,
      { ...item, variations },
      (body) => {
        const { events, news } = readProduct(body, tree, sellerId, at);
        checkEvents(events);
        found.events.push(...events);
        found.news.push(...news);
      },
    );
  }
}

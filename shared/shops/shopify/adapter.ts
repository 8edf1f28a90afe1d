/** Reads a Shopify shop for the reader, and keeps its webhooks registered. */
import { LRUCache } from 'lru-cache';
import { chunks } from '../../runtime/batcher.js';
import { DAY_MS } from '../../runtime/events/fields.js';
import { type Adapter, type CountedOrder, Found } from '../adapter.js';
import { type Connection, isoTime, type List, SINGULAR, set } from '../connection.js';
import { platformId } from '../events.js';
import { checkEvents } from '../mapping.js';
import { hookAddress, type ShopifySettings } from '../schemas.js';
import { Access, ShopifyApi } from './api.js';
import { delistOrphans, netSale, order, readOrder } from './order.js';
import { deletionOf, idInGid, product, readProduct } from './product.js';
import { asDelivered, FIELDS, type Page, page } from './queries.js';
import { VISIBLE_MS } from './webhooks.js';

/** Lists come from a search index, which lags behind the orders. */
const OVERLAP_MS = 60_000;
/** Shopify's cursors stop at 25,000 objects. Well before that, a list is begun anew from the last time that it gave. */
const OBJECTS_PER_SEARCH = 1000;
const IDS_PER_QUERY = 250;
const NAMES_PER_QUERY = 50;

const TOPICS = [
  ...['ORDERS_CREATE', 'ORDERS_UPDATED', 'ORDERS_CANCELLED', 'ORDERS_DELETE'],
  ...['PRODUCTS_CREATE', 'PRODUCTS_UPDATE', 'PRODUCTS_DELETE'],
];

/** An adapter lasts for one turn, and a token for a day. */
const accesses = new LRUCache<string, Access>({
  // `max` would allocate 3 MB at once.
  maxSize: 100_000,
  sizeCalculation: () => 1,
  ttl: 2 * DAY_MS,
  memoMethod: () => new Access(),
});

/** How far a list has been read. */
interface Place {
  from: number;
  after: string | null;
  seen: number;
}

const gidOf = (list: List, id: string): string =>
  `gid://shopify/${list === 'orders' ? 'Order' : 'Product'}/${id}`;

export class ShopifyAdapter implements Adapter {
  readonly overlapMs = { orders: OVERLAP_MS, products: OVERLAP_MS };
  private readonly api: ShopifyApi;

  constructor(
    private readonly shop: Connection<ShopifySettings>,
    signal: AbortSignal,
  ) {
    const { url, key, keySecret } = shop.settings;
    const limits = { timeoutMs: shop.config.SHOP_TIMEOUT, signal };
    this.api = new ShopifyApi(shop.settings, limits, accesses.memo(JSON.stringify([url, key, keySecret])));
  }

  /** By time of change, so that whatever changes meanwhile moves to the end and is not missed. */
  async list(list: List, since: number, place: unknown, at: number): Promise<Found> {
    const found = new Found();
    if (list === 'products' && since === 0 && !place) {
      const { notice, seesAllOrders } = await this.api.facts();
      const notices = [notice, await this.#registerWebhooks()].filter(Boolean);
      found.commands.push(set({ notice: notices.join(' '), seesAllOrders: seesAllOrders ? 1 : '' }));
    }
    const { from, after, seen } = (place as Place | undefined) ?? { from: since, after: null, seen: 0 };
    const { items } = await this.api.query<{ items: Page<{ id: string; updated_at: string }> }>(
      `its ${list}`,
      `query ($first: Int!, $after: String, $search: String) {
        items: ${list}(first: $first, after: $after, query: $search, sortKey: UPDATED_AT) ${page(FIELDS[list])}
      }`,
      { after, search: from > 0 ? `updated_at:>='${isoTime(from).slice(0, 19)}Z'` : null },
    );
    for (const node of items.nodes) await this.#add(found, list, node, at);

    // An object that has just changed may be later than its place in the index, so the page's earliest time counts.
    const times = items.nodes.map((node) => Date.parse(node.updated_at));
    const reached = Math.min(...times);
    found.newest = Math.min(Math.max(0, ...times), Date.now());
    if (items.pageInfo.hasNextPage) {
      const next: Place = { from, after: items.pageInfo.endCursor, seen: seen + times.length };
      const beginsAnew = next.seen >= OBJECTS_PER_SEARCH && times.length > 0 && reached > from;
      found.next = beginsAnew ? { from: reached, after: null, seen: 0 } : next;
    }
    return found;
  }

  async read(list: List, id: string, at: number): Promise<Found> {
    const found = new Found();
    const { item } = await this.api.query<{ item: { id: string } | null }>(
      `${SINGULAR[list]} ${id}`,
      `query ($id: ID!) { item: ${SINGULAR[list]}(id: $id) { ${FIELDS[list]} } }`,
      { id: gidOf(list, id) },
    );
    if (item) await this.#add(found, list, item, at);
    // A missing order may only be too old to be shown, which is for `findGone` to tell.
    else if (list === 'products') found.news.push(deletionOf(id, this.shop, at));
    return found;
  }

  async #add(found: Found, list: List, node: { id: string }, at: number): Promise<void> {
    const [{ sellerId }, item] = [this.shop, await asDelivered(this.api, list, node)];
    const subject = { sellerId, list, id: idInGid(node.id) };
    if (list === 'products')
      return found.parse(subject, product, item, (body) => {
        const { products, news } = readProduct(body, this.shop, at, 'found');
        checkEvents(products.map(({ details }) => details));
        found.products.push(...products);
        found.news.push(...news);
      });
    return found.parse(subject, order, item, async (body) => {
      const read = readOrder(body, this.shop);
      const { orderId, events, news } = read;
      const sale = body.cancelled_at || read.isUnpaid ? undefined : netSale(read);
      if (sale) checkEvents([{ type: 'purchase', sellerId, orderId, ...sale }, ...events]);
      events.push(...(await delistOrphans(read, this.shop)));
      found.orders.push({ sellerId, orderId, sale, events, news });
    });
  }

  async findGone(counted: CountedOrder[]): Promise<Found> {
    const [{ sellerId, settings }, found] = [this.shop, new Found()];
    const { seesAllOrders } = await this.api.facts();
    const visible = counted.filter(({ placedAt }) => seesAllOrders || placedAt > Date.now() - VISIBLE_MS);
    const ids = visible.map(({ orderId }) => orderId);
    const gone = await (settings.ids === 'export' ? this.#missingNames(ids) : this.#missingIds(ids));
    found.orders = gone.map((orderId) => ({ sellerId, orderId }));
    return found;
  }

  async #missingIds(orderIds: string[]): Promise<string[]> {
    const missing: string[] = [];
    const valid = orderIds.filter((id) => platformId.safeParse(id).success);
    for (const some of chunks(valid, IDS_PER_QUERY)) {
      const { nodes } = await this.api.query<{ nodes: unknown[] }>(
        'its orders',
        'query ($ids: [ID!]!) { nodes(ids: $ids) { id } }',
        { ids: some.map((id) => gidOf('orders', id)) },
      );
      missing.push(...some.filter((_id, n) => nodes[n] === null));
    }
    return missing;
  }

  /** A name can only be searched for. A search is believed if it also finds an order that is known to be there. */
  async #missingNames(names: string[]): Promise<string[]> {
    const search = async (search: string | null): Promise<{ found: string[]; isWhole: boolean }> => {
      const { orders } = await this.api.query<{ orders: Page<{ name: string }> }>(
        'its orders',
        `query ($search: String) { orders(first: 250, query: $search, reverse: true) ${page('name')} }`,
        { search },
      );
      return { found: orders.nodes.map(({ name }) => name.trim()), isWhole: !orders.pageInfo.hasNextPage };
    };
    const latest = (await search(null)).found;
    // An id that looks like none of the shop's names came from elsewhere.
    const shapeOf = (name: string): string => name.replace(/\d+/g, '0');
    const shapes = new Set(latest.map(shapeOf));
    const left = names.filter((name) => shapes.has(shapeOf(name)) && !latest.includes(name));
    const [known = '', missing] = [latest[0], [] as string[]];
    for (const some of chunks(left, NAMES_PER_QUERY)) {
      const terms = [...some, known].map((name) => `name:${JSON.stringify(name)}`);
      const { found, isWhole } = await search(terms.join(' OR '));
      if (isWhole && found.includes(known)) missing.push(...some.filter((name) => !found.includes(name)));
    }
    return missing;
  }

  /** Shopify removes a webhook whose deliveries keep failing. Gives a notice if they cannot all be registered. */
  async #registerWebhooks(): Promise<string | undefined> {
    const lagging = 'so changes show only at the next poll.';
    const { PUBLIC_URL } = this.shop.config;
    if (!PUBLIC_URL) return `No webhooks are registered without PUBLIC_URL, ${lagging}`;
    const uri = hookAddress(PUBLIC_URL, 'shopify', this.shop.sellerId);
    const { hooks } = await this.api.query<{ hooks: { nodes: { topic: string; uri: string }[] } }>(
      'its webhooks',
      '{ hooks: webhookSubscriptions(first: 250) { nodes { topic uri } } }',
    );
    for (const topic of TOPICS) {
      if (hooks.nodes.some((hook) => hook.topic === topic && hook.uri === uri)) continue;
      const { created } = await this.api.query<{ created: { userErrors: { message: string }[] } }>(
        'a new webhook',
        `mutation ($topic: WebhookSubscriptionTopic!, $uri: String!) {
          created: webhookSubscriptionCreate(topic: $topic, webhookSubscription: { uri: $uri, format: JSON }) {
            userErrors { message }
          }
        }`,
        { topic, uri },
      );
      const reason = created.userErrors[0]?.message.slice(0, 200);
      if (reason) return `Shopify refused a webhook to ${uri} (${reason}), ${lagging}`;
    }
    return undefined;
  }
}

import type { Event } from '../queues.js';
import { BoardReader } from '../rankings/read/board-reader.js';
import { readOrder } from '../rankings/read/order.js';
import { readProduct } from '../rankings/read/product.js';
import {
  type CountedOrder,
  type ProductQuery,
  type ProductStanding,
  productQuery,
  type Ranking,
  type ReadOptions,
  type TopQuery,
  topQuery,
} from '../rankings/read/queries.js';
import { readTop } from '../rankings/read/ranking.js';
import {
  listSellers,
  purgeSeller,
  readSeller,
  type Seller,
  setTimeZone,
} from '../rankings/sellers/sellers.js';
import { integer, parseField, parseId, parseInput } from '../runtime/events/fields.js';
import { timeZone } from '../runtime/events/time-zone.js';
import { checkFormat } from '../runtime/redis/format.js';
import type { Store } from '../runtime/redis/store.js';
import { type Change, Feed, type SubscribeOptions, type Unsubscribe } from './feed.js';
import type { Id, Link } from './link.js';
import { Producer } from './producer.js';
import type { Receipt } from './receipt.js';
import { RowCalls } from './rows.js';
import { SessionCalls } from './sessions.js';
import { VoteCalls } from './votes.js';

/** Sends events and reads results. Make one with `createClient` and share it. */
export class Client {
  readonly votes: VoteCalls;
  readonly sessions: SessionCalls;
  readonly rows: RowCalls;
  readonly #link: Link;
  readonly #reader: BoardReader;
  readonly #feed: Feed;

  constructor(store: Store, options: Link['options']) {
    // Under the wrong key names, reads would find nothing and sends would fill a queue that nobody reads.
    const checked = store.oncePerConnection(() => checkFormat(store, false));
    this.#link = {
      store,
      options,
      producer: new Producer(store, checked),
      read: (work) => store.read(() => checked().then(work)),
      write: (work) => store.write(() => checked().then(work)),
    };
    this.#reader = new BoardReader(store, options.timeZone ?? 'UTC');
    this.#feed = new Feed(store);
    this.votes = new VoteCalls(this.#link);
    this.sessions = new SessionCalls(this.#link);
    this.rows = new RowCalls(this.#link);
  }

  /**
   * Queues events, and resolves once Redis has stored them. Concurrent calls share jobs. If any event is
   * invalid, none is queued.
   */
  send(events: Event | readonly Event[]): Promise<Receipt> {
    return this.#link.producer.send(Array.isArray(events) ? events : [events]);
  }

  /** A seller's best sellers. */
  async top(sellerId: Id, query: TopQuery = {}, options?: ReadOptions): Promise<Ranking> {
    const [seller, parsed] = [parseId('sellerId', sellerId), parseInput(topQuery, query)];
    return this.#link.read(() => readTop(this.#reader, seller, parsed, Date.now(), options));
  }

  /** One product's rank, neighbours and days. Null if the seller has never had it. */
  async product(
    sellerId: Id,
    productId: Id,
    query: ProductQuery = {},
    options?: ReadOptions,
  ): Promise<ProductStanding | null> {
    const [seller, product] = [parseId('sellerId', sellerId), parseId('productId', productId)];
    const parsed = parseInput(productQuery, query);
    return this.#link.read(() => readProduct(this.#reader, seller, product, parsed, Date.now(), options));
  }

  /** How an order was counted. Null if it is unknown or has been forgotten. */
  async order(sellerId: Id, orderId: Id): Promise<CountedOrder | null> {
    const [seller, order] = [parseId('sellerId', sellerId), parseId('orderId', orderId)];
    return this.#link.read(() => readOrder(this.#link.store, seller, order));
  }

  async seller(sellerId: Id): Promise<Seller> {
    const seller = parseId('sellerId', sellerId);
    return this.#link.read(() => readSeller(this.#link.store, seller));
  }

  /** Seller ids in byte order. */
  async sellers({ after, limit = 100 }: { after?: string; limit?: number } = {}): Promise<string[]> {
    parseField('limit', integer(1, 1000), limit);
    return this.#link.read(() => listSellers(this.#link.store, after, limit));
  }

  /**
   * Sets the zone in which a seller's days are counted, and gives the zone from now on. Once a sale has fixed
   * another it throws a `ConflictError`; with `ifUnset` it leaves any earlier zone in place instead.
   */
  async setTimeZone(sellerId: Id, zone: string, { ifUnset = false } = {}): Promise<string> {
    const [seller, name] = [parseId('sellerId', sellerId), parseField('timeZone', timeZone, zone)];
    return this.#link.write(() => setTimeZone(this.#link.store, seller, name, ifUnset));
  }

  /** Removes a seller's rankings, orders and time zone. False if there were none. */
  async purge(sellerId: Id): Promise<boolean> {
    const seller = parseId('sellerId', sellerId);
    return this.#link.write(() => purgeSeller(this.#link.store, seller));
  }

  /** Listens for changes to `seller:<id>`, `article:<id>` or `row:<id>`. */
  subscribe(
    name: string,
    onChange: (change: Change) => void,
    options?: SubscribeOptions,
  ): Promise<Unsubscribe> {
    return this.#feed.add(name, false, { ...options, onChange });
  }

  /** Listens by a pattern in which `*` is any text: `seller:*`, `row:sku-*`, or `*` for everything. */
  subscribePattern(
    pattern: string,
    onChange: (change: Change) => void,
    options?: SubscribeOptions,
  ): Promise<Unsubscribe> {
    return this.#feed.add(pattern, true, { ...options, onChange });
  }

  /** Finishes the sends under way, then disconnects. */
  async close(): Promise<void> {
    await this.#link.producer.settled();
    this.#feed.close();
    this.#link.store.close();
  }
}

import { eraseSeller } from '../operations/erase.js';
import type { Event } from '../queues.js';
import { type CountedOrder, readOrder } from '../rankings/read/order.js';
import type { ReadOptions } from '../rankings/read/queries.js';
import * as read from '../rankings/read/queries.js';
import { type Query, Reader } from '../rankings/read/reader.js';
import {
  findSellers,
  type NamedSeller,
  type SellersQuery,
  sellersQuery,
} from '../rankings/sellers/directory.js';
import {
  readSeller,
  type Seller,
  type SellerSettings,
  sellerSettings,
  writeSettings,
} from '../rankings/sellers/settings.js';
import { parseField, parseId, parseInput } from '../runtime/events/fields.js';
import { timeZone } from '../runtime/events/time-zone.js';
import { checkFormat } from '../runtime/redis/format.js';
import type { Store } from '../runtime/redis/store.js';
import * as audit from './audit.js';
import { BackupCalls } from './backup.js';
import { type Change, Feed, type SubscribeOptions, type Unsubscribe } from './feed.js';
import type { Id, Link } from './link.js';
import { MarketCalls } from './market.js';
import { PeopleCalls } from './people.js';
import { Producer } from './producer.js';
import type { Receipt } from './receipt.js';
import { RowCalls } from './rows.js';
import { SessionCalls } from './sessions.js';
import { ShopCalls, SourceCalls } from './shops.js';
import { VoteCalls } from './votes.js';

const sellerOf = (sellerId: Id): string => parseId('sellerId', sellerId);

/** Sends events and reads results. Make one with `createClient` and share it. */
export class Client {
  readonly market: MarketCalls;
  readonly votes: VoteCalls;
  readonly people: PeopleCalls;
  readonly sessions: SessionCalls;
  readonly rows: RowCalls;
  readonly shops: ShopCalls;
  readonly source: SourceCalls;
  readonly backup: BackupCalls;
  readonly #link: Link;
  readonly #reader: Reader;
  readonly #feed: Feed;

  constructor(store: Store, options: Link['options']) {
    // Under the wrong key names, reads would find nothing and sends would fill a queue that nobody reads.
    const checked = store.oncePerConnection(() => checkFormat(store, false));
    this.#link = {
      store,
      options,
      producer: new Producer(store),
      read: (work) => store.read(() => checked().then(work)),
      write: (work) => store.write(() => checked().then(work)),
    };
    this.#reader = new Reader(store, options.timeZone ?? 'UTC');
    this.#feed = new Feed(store);
    this.market = new MarketCalls((query, options) =>
      this.#link.read(() => this.#reader.read(query, options)),
    );
    this.votes = new VoteCalls(this.#link);
    this.people = new PeopleCalls(this.#link);
    this.sessions = new SessionCalls(this.#link);
    this.rows = new RowCalls(this.#link);
    this.shops = new ShopCalls(this.#link);
    this.source = new SourceCalls(this.#link);
    this.backup = new BackupCalls(this.#link);
  }

  /**
   * Queues events, and resolves once Redis has stored them. Concurrent calls share jobs. If any event is
   * invalid, none is queued.
   */
  send(events: Event | readonly Event[]): Promise<Receipt> {
    return this.#link.producer.send(Array.isArray(events) ? events : [events]);
  }

  /** A seller's best sellers. */
  top(sellerId: Id, query?: read.TopQuery, options?: ReadOptions): Promise<read.Ranking>;
  top(
    sellerId: Id,
    query: read.AnyTopQuery & { group: 'category' },
    options?: ReadOptions,
  ): Promise<read.Ranking<read.RankedCategory>>;
  top(
    sellerId: Id,
    query: read.AnyTopQuery & { group: `attribute:${string}` },
    options?: ReadOptions,
  ): Promise<read.Ranking<read.RankedValue>>;
  top(sellerId: Id, query: read.AnyTopQuery, options?: ReadOptions): Promise<read.AnyRanking>;
  async top(sellerId: Id, query: read.AnyTopQuery = {}, options?: ReadOptions): Promise<read.AnyRanking> {
    return this.#read(sellerId, { kind: 'top', ...parseInput(read.topQuery, query) }, options);
  }

  /** The rows that gained most on the period before. */
  async movers(sellerId: Id, query: read.MoversQuery = {}, options?: ReadOptions): Promise<read.Movers> {
    return this.#read(sellerId, { kind: 'movers', ...parseInput(read.moversQuery, query) }, options);
  }

  /** The ranks of up to 200 products, in the order asked. */
  async ranks(
    sellerId: Id,
    productIds: Id[],
    query: read.RanksQuery = {},
    options?: ReadOptions,
  ): Promise<read.Ranks> {
    const products = parseField('product', read.rankedIds, productIds).map((productId) => ({ productId }));
    return this.#read(sellerId, { kind: 'ranks', ...parseInput(read.ranksQuery, query), products }, options);
  }

  /** One product's details, rank, neighbours and days. Null if the seller has never had it. */
  async product(
    sellerId: Id,
    productId: Id,
    query: read.ProductQuery = {},
    options?: ReadOptions,
  ): Promise<read.ProductStanding | null> {
    const asked = { productId: parseId('productId', productId), ...parseInput(read.productQuery, query) };
    const answer = await this.#read<read.ProductStanding>(sellerId, { kind: 'product', ...asked }, options);
    return 'productId' in answer ? answer : null;
  }

  /** The seller's other products, ranked by the purchases that have both. */
  async together(
    sellerId: Id,
    productId: Id,
    query: read.TogetherQuery = {},
    options?: ReadOptions,
  ): Promise<read.Ranking> {
    const asked = { together: parseId('productId', productId), ...parseInput(read.togetherQuery, query) };
    return this.#read(sellerId, { kind: 'top', by: 'orders', includeDelisted: false, ...asked }, options);
  }

  /** What a seller sold in all, and on each day. */
  async summary(sellerId: Id, query: read.SummaryQuery = {}, options?: ReadOptions): Promise<read.Summary> {
    return this.#read(sellerId, { kind: 'summary', ...parseInput(read.summaryQuery, query) }, options);
  }

  /** The categories in use. */
  async categories(sellerId: Id): Promise<read.CategoryList> {
    return this.#read(sellerId, { kind: 'categories' });
  }

  /** The attributes in use, each with its values of most orders. */
  async attributes(sellerId: Id, options?: ReadOptions): Promise<read.AttributeList> {
    return this.#read(sellerId, { kind: 'attributes' }, options);
  }

  /** The products and parents whose id or name has `search` in it, by id. */
  async products(
    sellerId: Id,
    query: read.SearchQuery = {},
    options?: ReadOptions,
  ): Promise<read.FoundProducts> {
    return this.#read(sellerId, { kind: 'search', ...parseInput(read.searchQuery, query) }, options);
  }

  #read<Answer>(sellerId: Id, query: Query, options?: ReadOptions): Promise<Answer> {
    query.sellerId = sellerOf(sellerId);
    return this.#link.read(() => this.#reader.read<Answer>(query, options));
  }

  /** How an order was counted. Null if it is unknown or has been forgotten. */
  async order(sellerId: Id, orderId: Id): Promise<CountedOrder | null> {
    const [seller, order] = [sellerOf(sellerId), parseId('orderId', orderId)];
    return this.#link.read(() => readOrder(this.#link.store, seller, order));
  }

  /** Each remembered order and credit once, as counted, in no set sequence. */
  orders(
    sellerId: Id,
    query: audit.OrdersQuery = {},
    options: audit.ProgressOptions = {},
  ): AsyncIterable<audit.ListedOrder> {
    return audit.orders(this.#link, sellerId, query, options);
  }

  /** The same a page at a time, with a cursor that may be kept. */
  orderPage(sellerId: Id, query: audit.OrderPageQuery = {}): Promise<audit.OrderPage> {
    return audit.orderPage(this.#link, sellerId, query);
  }

  /** Compares a seller's figures with a recount of its orders. Like `uncancel` and `rezone`, it delays its events. */
  verify(sellerId: Id, options: audit.VerifyOptions = {}): Promise<audit.Verification> {
    return audit.verify(this.#link, sellerId, options);
  }

  /** Removes the orders' cancels, final ones too. */
  uncancel(sellerId: Id, orderIds: Id[], options: audit.WorkOptions = {}): Promise<audit.Uncancelled> {
    return audit.uncancel(this.#link, sellerId, orderIds, options);
  }

  /** Moves a seller's orders to the days of another zone. Throws a `ConflictError` if a day is sealed. */
  rezone(sellerId: Id, zone: string, options: audit.WorkOptions = {}): Promise<audit.Rezoned> {
    return audit.rezone(this.#link, sellerId, zone, options);
  }

  async seller(sellerId: Id): Promise<Seller> {
    const seller = sellerOf(sellerId);
    const { store, options } = this.#link;
    return this.#link.read(() => readSeller(store, seller, options.timeZone, options.publicSellers));
  }

  /** Seller ids in byte order; with `names`, each with its name. `search` looks in both. */
  sellers(query?: SellersQuery & { names?: false }): Promise<string[]>;
  sellers(query: SellersQuery & { names: true }): Promise<NamedSeller[]>;
  sellers(query: SellersQuery): Promise<string[] | NamedSeller[]>;
  async sellers(query: SellersQuery = {}): Promise<string[] | NamedSeller[]> {
    const parsed = parseInput(sellersQuery, query);
    return this.#link.read(() => findSellers(this.#link.store, parsed));
  }

  /**
   * Sets the zone in which a seller's days are counted, and gives the zone from now on. Once a sale has fixed
   * another it throws a `ConflictError`; with `ifUnset` it leaves any earlier zone in place instead.
   */
  async setTimeZone(sellerId: Id, zone: string, { ifUnset = false } = {}): Promise<string> {
    const [seller, name] = [sellerOf(sellerId), parseField('timeZone', timeZone, zone)];
    const { store, write } = this.#link;
    return (await write(() => writeSettings(store, seller, { timeZone: name }, ifUnset))) as string;
  }

  /** Changes the settings that are given, all or none, and gives the seller as it then is. */
  async setSeller(sellerId: Id, settings: SellerSettings): Promise<Seller> {
    const [seller, parsed] = [sellerOf(sellerId), parseInput(sellerSettings, settings)];
    await this.#link.write(() => writeSettings(this.#link.store, seller, parsed));
    return this.seller(seller);
  }

  /** Removes all that Redis has of a seller, its events in jobs too. False if there was nothing. */
  async purge(sellerId: Id): Promise<boolean> {
    const seller = sellerOf(sellerId);
    return this.#link.write(() => eraseSeller(this.#link.store, seller));
  }

  /** Listens for changes to `seller:<id>`, `article:<id>`, `row:<id>` or `market`. */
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

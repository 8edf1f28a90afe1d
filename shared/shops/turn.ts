import { createHash } from 'node:crypto';
import { sellerKeys } from '../rankings/keys.js';
import { readStored } from '../rankings/read/order.js';
import { type Gaps, readGaps } from '../rankings/sellers/gaps.js';
import type { Context } from '../runtime/process/context.js';
import type { Adapter, Found, OrderRead, ProductRead, Unread } from './adapter.js';
import { shopQueue } from './events.js';
import {
  describeSale,
  isCatalogued,
  isCounted,
  isTooOld,
  latestRevision,
  orderEvents,
  productEvents,
} from './orders.js';
import { type News, withDelists } from './products.js';
import type { Outgoing, Send } from './reading.js';
import {
  type Command,
  change,
  count,
  type Fields,
  isoTime,
  type Progress,
  progressOf,
  SOURCE,
  set,
  want,
  zadd,
} from './stored.js';

/** The connection has ended or changed, or another reader has it. */
export class TurnOver extends Error {}

/**
 * The database's revisions are its reader's clock plus this. That tells its orders from all others, also after a
 * restore, at no cost in memory.
 */
const SOURCE_REVISIONS = 8e15;

/** How long and how many of the things that were queued are remembered. A reread repairs what that misses. */
const SENT = { keptMs: 2 * 3_600_000, most: 200_000, largestPage: 500 };
const FAILED_JOBS_PER_STEP = 100;

type Purpose = 'history' | 'poll' | 'reread' | 'wanted';

/** An order or product that was read, and how it stands to what was last queued for it. */
interface Candidate<Read> {
  read: Read;
  /** Its two members in `:shop:sent`. */
  key: string;
  digest: string;
  /** Something else was queued last, which may still be on its way: so what is stored shows nothing. */
  differsFromSent: boolean;
  sentRevision: number;
}

interface SellerFacts {
  zone: string;
  currency: string | null;
  hasSold: boolean;
  gaps: Gaps;
}

const sha1 = (text: string): string => createHash('sha1').update(text).digest('base64url');

/** One reader's time with one shop, or with the database. Nothing is written once another has taken over. */
export class Turn {
  readonly progress: Progress;
  readonly pollMs: number;
  /** Until then a reread waits for the workers. */
  backlogUntil = 0;
  readonly #revisions: number;
  readonly #sellers = new Map<string, Promise<SellerFacts>>();
  #clock: number;

  constructor(
    readonly context: Context,
    readonly sellerId: string,
    readonly fields: Fields,
    readonly adapter: Adapter,
    private readonly send: Send,
    readonly signal: AbortSignal,
  ) {
    this.progress = progressOf(fields);
    this.pollMs = sellerId === SOURCE ? context.config.SOURCE_POLL : context.config.SHOP_POLL;
    this.#revisions = sellerId === SOURCE ? SOURCE_REVISIONS : 0;
    this.#clock = Math.max(Number(fields.clock ?? 0), Number(fields.connectedAt));
  }

  /** The time for what is read next: the clock's, but above that of every earlier read, on whichever machine. */
  tick(): number {
    // By 2, since a variant that is gone is delisted a millisecond after it was last seen.
    this.#clock = Math.max(Date.now(), this.#clock + 2);
    return this.#clock;
  }

  /** Whether a purchase with this revision came from here. */
  readonly isOwn = (revision: number): boolean =>
    this.sellerId === SOURCE
      ? revision >= SOURCE_REVISIONS
      : revision >= Number(this.fields.connectedAt) && revision < SOURCE_REVISIONS;

  /** Gives the last command's reply. */
  async change(commands: Command[]): Promise<unknown> {
    this.signal.throwIfAborted();
    const { store } = this.context;
    const replies = await store.write(() => change(store, this.sellerId, commands, this.fields.reader));
    if (!replies) throw new TurnOver();
    return replies[0];
  }

  /** Queues what has changed of all that was read after the tick `at`. */
  async take(found: Found, at: number, purpose: Purpose): Promise<void> {
    const batch = new Batch(
      [...found.events],
      [...found.news],
      [...found.notes, ...want(found.wanted, Date.now())],
    );
    if (purpose !== 'history') this.#sellers.clear();
    // Remembering a whole history would cost more than loading it.
    const remembers =
      purpose !== 'history' || found.orders.length + found.products.length <= SENT.largestPage;
    const [orders, products] = await Promise.all([
      this.#candidates(found.orders, remembers, purpose, ({ sellerId, orderId, sale }) => [
        `o ${sellerId} ${orderId}`,
        sale ? describeSale(Date.parse(sale.occurredAt), sale) : '',
      ]),
      this.#candidates(found.products, remembers, purpose, (read) => [
        `p ${read.entry.sellerId} ${read.entry.productId}`,
        JSON.stringify([{ ...read.entry, occurredAt: null }, read.listed]),
      ]),
    ]);
    await Promise.all([
      ...orders.map((order) => this.#takeOrder(order, at, purpose, batch, found.unread)),
      ...products.map((product) => this.#takeProduct(product, at, purpose, batch)),
    ]);
    await this.#report(found.unread);
    if (!remembers) [batch.keys, batch.digests] = [[], []];
    await this.#queue(batch, at);
  }

  /** Polls overlap, so they meet the same things again and again. What they have queued already is dropped here. */
  async #candidates<Read>(
    reads: Read[],
    remembers: boolean,
    purpose: Purpose,
    describe: (read: Read) => [key: string, content: string],
  ): Promise<Candidate<Read>[]> {
    if (!remembers)
      return reads.map((read) => ({ read, key: '', digest: '', differsFromSent: false, sentRevision: 0 }));
    const candidates: Candidate<Read>[] = [];
    for (let from = 0; from < reads.length; from += 1000) {
      const some = reads.slice(from, from + 1000).map((read) => {
        const [key, content] = describe(read);
        // Digests, so that nothing of a purged seller stays here.
        return { read, key: sha1(key), digest: sha1(`${key} ${content}`) };
      });
      const members = some.flatMap(({ key, digest }) => [key, digest]);
      const scores = ((await this.change([['ZMSCORE', 'shop:sent', ...members]])) as (string | null)[]).map(
        Number,
      );
      for (const [n, each] of some.entries()) {
        const [sentRevision = 0, sameAt = 0] = scores.slice(2 * n, 2 * n + 2);
        const differsFromSent = sentRevision > sameAt;
        if (purpose !== 'poll' || differsFromSent || !sameAt)
          candidates.push({ ...each, differsFromSent, sentRevision });
      }
    }
    return candidates;
  }

  /** As the seller was when this step, or this turn of the history, first met it. */
  #seller(sellerId: string): Promise<SellerFacts> {
    const { store, config } = this.context;
    const read = async (): Promise<SellerFacts> => {
      const [[zone, wanted, currency = null], gaps] = await Promise.all([
        store.redis.hmget(sellerKeys(store.keyspace, sellerId).meta, 'zone', 'wanted', 'currency'),
        readGaps(store, sellerId, config.TIME_ZONE),
      ]);
      return { zone: zone ?? wanted ?? config.TIME_ZONE, currency, hasSold: Boolean(zone), gaps };
    };
    if (!this.#sellers.has(sellerId)) this.#sellers.set(sellerId, read());
    return this.#sellers.get(sellerId) as Promise<SellerFacts>;
  }

  async #takeOrder(
    { read, key, digest, differsFromSent, sentRevision }: Candidate<OrderRead>,
    at: number,
    purpose: Purpose,
    batch: Batch,
    unread: Unread[],
  ): Promise<void> {
    const [{ store }, { sellerId, orderId, sale }] = [this.context, read];
    // Looking up each order would take longer than reading it.
    const isNew =
      purpose === 'history' && this.sellerId === SOURCE && !(await this.#seller(sellerId)).hasSold;
    const stored = isNew ? null : await readStored(store, sellerId, 'order', orderId);
    if (sale && this.sellerId === SOURCE && stored?.cancelled === Number.POSITIVE_INFINITY) {
      const reason = 'an event has cancelled it for good; `ordertally uncancel` undoes that';
      unread.push({ sellerId, list: 'orders', id: orderId, reason, fields: undefined });
      return;
    }
    if (!differsFromSent && isCounted(read, stored, this.isOwn)) return;

    const seller = await this.#seller(sellerId);
    const revision = Math.max(this.#revisions + at, latestRevision(stored) + 1, sentRevision + 1);
    if (sale?.currency && seller.currency && sale.currency.toUpperCase() !== seller.currency) {
      const reason = `currency: is ${sale.currency}, but the seller's is ${seller.currency}, and nothing is converted`;
      unread.push({ sellerId, list: 'orders', id: orderId, reason, fields: { id: orderId } });
      return;
    }
    batch.digests.push([revision, digest]);
    if (isTooOld(seller.gaps, seller.zone, sale?.occurredAt, stored)) {
      // Every reread meets it again.
      if (purpose !== 'reread') batch.skipped++;
      return;
    }
    batch.keys.push([revision, key]);
    batch.events.push(...orderEvents(read, stored, revision));
    batch.news.push(...(read.news ?? []));
  }

  async #takeProduct(
    { read, key, digest, differsFromSent }: Candidate<ProductRead>,
    at: number,
    purpose: Purpose,
    batch: Batch,
  ): Promise<void> {
    if (purpose !== 'history' && !differsFromSent && (await isCatalogued(this.context.store, read))) return;
    batch.keys.push([this.#revisions + at, key]);
    batch.digests.push([this.#revisions + at, digest]);
    batch.events.push(...productEvents(read, isoTime(at)));
  }

  /** Each becomes a failed job, under an id that makes it one however often it is read. */
  async #report(unread: Unread[]): Promise<void> {
    const [{ store }, [first]] = [this.context, unread];
    if (!first) return;
    const kindOf = ({ list }: Unread): string => (list === 'orders' ? 'order' : 'product');
    const lastError = `${kindOf(first)} ${first.id} could not be read: ${first.reason}`
      .slice(0, 500)
      .toWellFormed();
    await this.change([set({ lastError, lastErrorAt: Date.now() })]);
    const jobs = unread.slice(0, FAILED_JOBS_PER_STEP).map((each) => {
      const { sellerId, reason, fields } = each;
      const topic = this.sellerId === SOURCE ? `${kindOf(each)} ${each.id}` : `${kindOf(each)}.updated`;
      const data = { type: 'shop.unread', sellerId, topic, reason, fields };
      return { name: data.type, data, opts: { jobId: `unread-${sha1(JSON.stringify(data))}` } };
    });
    await store.write(() => store.queue(shopQueue.name).addBulk(jobs));
  }

  /** That something is on its way is noted before it is queued, and what it is only after: either may be the last step. */
  async #queue({ events, news, notes, keys, digests, skipped }: Batch, at: number): Promise<void> {
    if (events.length + news.length + notes.length + skipped === 0) return;
    await this.change([
      set({ clock: this.#clock }),
      count('skippedSealed', skipped),
      ...notes,
      ...zadd('shop:sent', keys),
    ]);
    const all = await withDelists(this.context.store, this.sellerId, { events, news });
    if (all.length > 0) await this.send(all);
    if (digests.length === 0) return;
    await this.change([
      ...zadd('shop:sent', digests),
      ['ZREMRANGEBYSCORE', 'shop:sent', 0, this.#revisions + at - SENT.keptMs],
      ['ZREMRANGEBYRANK', 'shop:sent', 0, -SENT.most],
    ]);
  }
}

/** What one step queues and notes. */
class Batch {
  keys: [revision: number, member: string][] = [];
  digests: [revision: number, member: string][] = [];
  skipped = 0;

  constructor(
    readonly events: Outgoing[],
    readonly news: News[],
    readonly notes: Command[],
  ) {}
}

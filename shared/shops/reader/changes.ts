/** Compares what an adapter has read with what is stored, and queues the events that make them equal. */
import { createHash } from 'node:crypto';
import { delistQueue } from '../../rankings/events.js';
import { isVoid, type Order } from '../../rankings/orders/order.js';
import { isDelisted, readDetails, writeDetails } from '../../rankings/products.js';
import { readStored } from '../../rankings/read/order.js';
import { isClosed, refusalOf, type SellerFacts } from '../../rankings/sellers/gaps.js';
import { chunks } from '../../runtime/batcher.js';
import { dayIn } from '../../runtime/events/time-zone.js';
import type { Store } from '../../runtime/redis/store.js';
import type { Found, OrderRead, Unreadable } from '../adapter.js';
import { type Command, count, isoTime, keysOf, SINGULAR, set, setError } from '../connection.js';
import { shopQueue } from '../events.js';
import {
  netLines,
  type Outgoing,
  otherCurrency,
  type ProductRead,
  productEvents,
  type Sale,
} from '../mapping.js';
import { withListings } from '../variants.js';
import type { Turn } from './turn.js';

/** How long and how much `:shop:sent` remembers. A reread repairs what that misses. */
const SENT = { keptMs: 2 * 3_600_000, mostMembers: 200_000, largestHistoryPage: 500 };
const FAILED_JOBS_PER_STEP = 100;

/**
 * What was last queued for an order or product. `:shop:sent` has two members for each, scored by revision: a digest of
 * its `name`, set before it is queued, and one of its `content`, set after. As they are digests, nothing of a purged seller stays there.
 */
interface Sent {
  name: string;
  content: string;
  revision: number;
  /** Other content was queued last, and may still be on its way. So what is stored proves nothing. */
  differs: boolean;
}

const sha1 = (text: string): string => createHash('sha1').update(text).digest('base64url');

/** Equal for two sales that count the same. Names are left out, as a stored order has none. */
function describeSale(placedAt: number, { lines, attributes }: Pick<Sale, 'lines' | 'attributes'>): string {
  const sums = netLines(lines).map(({ productId, quantity, amount }) => [productId, quantity, amount]);
  return JSON.stringify([placedAt, sums.sort(), Object.entries(attributes ?? {}).sort()]);
}

/** Refunds that came as events, such as from Shopify's deliveries. A net sale has them subtracted already. */
const liveRefunds = (stored: Order | null): Order['refunds'] =>
  stored?.refunds.filter(({ lines }) => lines.some(({ quantity, amount }) => quantity || amount)) ?? [];

/** Whether the figures hold just this. An order from elsewhere is sent once more, which makes it the reader's own. */
function isCounted(turn: Turn, sale: Sale | undefined, stored: Order | null): boolean {
  if (stored?.cancelled === Number.POSITIVE_INFINITY) return true;
  const counted = stored && !isVoid(stored) ? stored.purchase : undefined;
  if (!sale || !counted) return !sale && !counted;
  return (
    turn.isOwn(counted.revision) &&
    liveRefunds(stored).length === 0 &&
    describeSale(counted.occurredAt, counted) === describeSale(Date.parse(sale.occurredAt), sale)
  );
}

/** Whether the workers would refuse a change to this order, as its day is closed or sealed. */
export function isTooOld(
  { gaps, zone }: SellerFacts,
  occurredAt: string | null | undefined,
  stored: Order | null,
): boolean {
  if (Object.keys(gaps).length === 0) return false;
  if (stored?.purchase && isClosed(gaps, stored.purchase.day)) return true;
  if (!occurredAt) return false;
  return refusalOf(gaps, dayIn(zone, Date.parse(occurredAt)), Boolean(stored?.purchase)) !== undefined;
}

function orderEvents(read: OrderRead, stored: Order | null, revision: number): Outgoing[] {
  const { sellerId, orderId, sale, events = [] } = read;
  if (!sale) return [{ type: 'cancel', sellerId, orderId, revision }];
  const emptied = liveRefunds(stored).map(
    ({ refundId, revision: own, lines }): Outgoing => ({
      type: 'refund',
      sellerId,
      orderId,
      refundId,
      revision: Math.max(revision, own + 1),
      lines: lines.map(({ productId }) => ({ productId, quantity: 0, amount: 0 })),
    }),
  );
  return [{ type: 'purchase', sellerId, orderId, revision, ...sale }, ...emptied, ...events];
}

/** Whether the catalogue holds just this. */
async function isCatalogued(store: Store, { details, listed }: ProductRead): Promise<boolean> {
  const { base } = keysOf(store, details.sellerId);
  const [stored, listing] = await Promise.all([
    store.redis.hget(`${base}:catalogue`, details.productId),
    store.redis.hget(`${base}:listing`, details.productId),
  ]);
  const given = writeDetails({ ...delistQueue.schemas['product.set'].parse(details), occurredAt: 0 });
  const isSame = JSON.stringify(readDetails(stored)) === JSON.stringify(readDetails(given));
  return isSame && (listed === undefined || listed !== isDelisted(listing));
}

/** Each becomes a failed job, under an id that makes it one job however often it is read. */
async function report(turn: Turn, unreadable: Unreadable[]): Promise<void> {
  const [{ store }, [first]] = [turn.context, unreadable];
  if (!first) return;
  await turn.change([setError(`${SINGULAR[first.list]} ${first.id} could not be read: ${first.reason}`)]);
  const jobs = unreadable.slice(0, FAILED_JOBS_PER_STEP).map(({ sellerId, list, id, reason, fields }) => {
    const topic = turn.isDatabase ? `${SINGULAR[list]} ${id}` : `${SINGULAR[list]}.updated`;
    const data = { type: 'shop.unread', sellerId, topic, reason, fields };
    return { name: data.type, data, opts: { jobId: `unread-${sha1(JSON.stringify(data))}` } };
  });
  await store.write(() => store.queue(shopQueue.name).addBulk(jobs));
}

/** In commands that are short enough for Lua's `unpack`. */
const addToSent = (members: [revision: number, member: string][]): Command[] =>
  chunks(members, 1000).map((some) => ['ZADD', 'shop:sent', ...some.flat()]);

/** The changes in what one call of an adapter has `found` after the tick `at`. Their events are added to `found`. */
export class Changes {
  readonly #names: [revision: number, member: string][] = [];
  readonly #contents: [revision: number, member: string][] = [];
  #skipped = 0;

  constructor(
    private readonly turn: Turn,
    private readonly found: Found,
    private readonly at: number,
    private readonly purpose: 'history' | 'poll' | 'reread' | 'wanted',
  ) {}

  async queue(): Promise<void> {
    const { turn, found } = this;
    if (this.purpose !== 'history') turn.sellers.clear();
    await this.#compareEach(found.orders, this.#compareOrder, ({ sellerId, orderId, sale }) => [
      `o ${sellerId} ${orderId}`,
      sale ? describeSale(Date.parse(sale.occurredAt), sale) : '',
    ]);
    await this.#compareEach(found.products, this.#compareProduct, (read) => [
      `p ${read.details.sellerId} ${read.details.productId}`,
      JSON.stringify(productEvents(read, '')),
    ]);
    await report(turn, found.unreadable);

    const { events, news, commands } = found;
    if (events.length + news.length + commands.length + this.#skipped === 0) return;
    // The process may die on either side of `send`, which is why names are stored before it and contents after.
    await turn.change([
      set({ clock: turn.clock }),
      count('skippedSealed', this.#skipped),
      ...commands,
      ...addToSent(this.#names),
    ]);
    await turn.send(await withListings(turn.context.store, turn.sellerId, events, news));
    if (this.#contents.length === 0) return;
    await turn.change([
      ...addToSent(this.#contents),
      ['ZREMRANGEBYSCORE', 'shop:sent', 0, turn.revisionBase + this.at - SENT.keptMs],
      ['ZREMRANGEBYRANK', 'shop:sent', 0, -SENT.mostMembers],
    ]);
  }

  async #compareEach<Read>(
    reads: Read[],
    compare: (read: Read, sent?: Sent) => Promise<void>,
    describe: (read: Read) => [name: string, content: string],
  ): Promise<unknown> {
    // Remembering a large history would cost more than loading it.
    if (reads.length === 0 || (this.purpose === 'history' && reads.length > SENT.largestHistoryPage))
      return Promise.all(reads.map((read) => compare(read)));
    const { store } = this.turn.context;
    const members = reads
      .map(describe)
      .flatMap(([name, content]) => [sha1(name), sha1(`${name} ${content}`)]);
    const scores = await store.redis.zmscore(`${keysOf(store, this.turn.sellerId).base}:shop:sent`, members);
    const comparisons = reads.map((read, n) => {
      const [name = '', content = ''] = members.slice(2 * n, 2 * n + 2);
      const [revision = 0, contentRevision = 0] = scores.slice(2 * n, 2 * n + 2).map(Number);
      const differs = revision > contentRevision;
      // Polls overlap, so they meet again and again what they have queued already.
      const isRepeat = this.purpose === 'poll' && contentRevision > 0 && !differs;
      return isRepeat ? undefined : compare(read, { name, content, revision, differs });
    });
    return Promise.all(comparisons);
  }

  readonly #compareOrder = async (read: OrderRead, sent?: Sent): Promise<void> => {
    const [{ turn, found, purpose }, { sellerId, orderId, sale }] = [this, read];
    const refuse = (reason: string, fields?: object): void =>
      void found.unreadable.push({ sellerId, list: 'orders', id: orderId, reason, fields });
    // Looking up each order of a history would take longer than reading it.
    const isNew = purpose === 'history' && turn.isDatabase && !(await turn.seller(sellerId)).hasSold;
    const stored = isNew ? null : await readStored(turn.context.store, sellerId, 'order', orderId);
    if (sale && turn.isDatabase && stored?.cancelled === Number.POSITIVE_INFINITY)
      return refuse('an event has cancelled it for good; `ordertally uncancel` undoes that');
    if (!sent?.differs && isCounted(turn, sale, stored)) return;

    const seller = await turn.seller(sellerId);
    const conflict = otherCurrency(sale?.currency?.toUpperCase(), seller.currency);
    if (conflict) return refuse(conflict.message, { id: orderId });
    const latest = Math.max(stored?.purchase?.revision ?? 0, stored?.cancelled ?? 0, sent?.revision ?? 0);
    const revision = Math.max(turn.revisionBase + this.at, latest + 1);
    if (sent) this.#contents.push([revision, sent.content]);
    if (isTooOld(seller, sale?.occurredAt, stored)) {
      // Every reread meets it again, so those do not count it.
      if (purpose !== 'reread') this.#skipped++;
      return;
    }
    if (sent) this.#names.push([revision, sent.name]);
    found.events.push(...orderEvents(read, stored, revision));
    found.news.push(...(read.news ?? []));
  };

  readonly #compareProduct = async (read: ProductRead, sent?: Sent): Promise<void> => {
    const { turn, found, at, purpose } = this;
    if (purpose !== 'history' && !sent?.differs && (await isCatalogued(turn.context.store, read))) return;
    found.events.push(...productEvents(read, isoTime(at)));
    if (!sent) return;
    this.#names.push([turn.revisionBase + at, sent.name]);
    this.#contents.push([turn.revisionBase + at, sent.content]);
  };
}

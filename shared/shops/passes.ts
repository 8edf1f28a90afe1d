/**
 * A pass goes through the lists one page a step, and its place is stored once that page's events are queued.
 * A poll reads what has changed. A reread also finds what is neither announced nor dated, and what is gone.
 * The first reread is the history.
 */
import { delistQueue, purchaseQueue } from '../rankings/events.js';
import { BUCKETS, recordId, sellerKeys } from '../rankings/keys.js';
import { isVoid } from '../rankings/orders/order.js';
import { readRecord } from '../rankings/orders/record.js';
import { listSellers } from '../rankings/sellers/sellers.js';
import { readBacklog } from '../runtime/bullmq/backlog.js';
import { readPairs } from '../runtime/redis/scan.js';
import { type Counted, Found, type List } from './adapter.js';
import { unstatedProducts } from './products.js';
import { type Pass, SOURCE, set } from './stored.js';
import type { Turn } from './turn.js';

type Kind = 'poll' | 'reread';
type Stage = List | 'gone orders' | 'gone products';

const STAGES: Record<Kind, Stage[]> = {
  poll: ['products', 'orders'],
  reread: ['products', 'orders', 'gone orders', 'gone products'],
};

/** A step that looks for gone orders ends once it has this many orders, or has been through this many buckets. */
const ORDERS_PER_STEP = 1000;
const BUCKETS_PER_STEP = 1024;
const BUCKETS_AT_ONCE = 8;

/** A reread waits while the workers are this far behind, so that a history does not pile up in the queue. */
const BACKLOG = { jobs: 20, seconds: 2, waitMs: 200 };

interface Bucket {
  sellerId: string | undefined;
  bucket: number;
}

/** One step through the stored orders: of a shop's seller, or for the database of all sellers. */
async function findGoneOrders(turn: Turn, place: Bucket | undefined): Promise<Found> {
  const { store } = turn.context;
  const sellerAfter = async (sellerId?: string): Promise<string | undefined> =>
    turn.sellerId === SOURCE
      ? (await listSellers(store, sellerId, 1))[0]
      : sellerId
        ? undefined
        : turn.sellerId;
  let { sellerId, bucket } = place ?? { sellerId: await sellerAfter(), bucket: 0 };
  const counted: Counted[] = [];
  for (let seen = 0; sellerId && counted.length < ORDERS_PER_STEP && seen < BUCKETS_PER_STEP; ) {
    const { base } = sellerKeys(store.keyspace, sellerId);
    const isLarge = (await store.redis.hlen(`${base}:orders:${bucket}`)) > ORDERS_PER_STEP / BUCKETS_AT_ONCE;
    const length = isLarge ? 1 : Math.min(BUCKETS_AT_ONCE, BUCKETS - bucket);
    const keys = Array.from({ length }, (_, n) => `${base}:orders:${bucket + n}`);
    for (const records of await Promise.all(keys.map((key) => readPairs(store, 'HSCAN', key)))) {
      for (const [field, value] of records) {
        const [{ kind, id }, order] = [recordId(field), readRecord(value)];
        if (kind === 'order' && order.purchase && turn.isOwn(order.purchase.revision) && !isVoid(order))
          counted.push({ sellerId, orderId: id, placedAt: order.purchase.occurredAt });
      }
    }
    seen += length;
    bucket = (bucket + length) % BUCKETS;
    if (bucket === 0) sellerId = await sellerAfter(sellerId);
  }
  const found = counted.length > 0 ? await turn.adapter.findGone(counted) : new Found();
  found.next = sellerId && { sellerId, bucket };
  return found;
}

async function findGoneProducts({ context, sellerId }: Turn, since: number): Promise<Found> {
  const found = new Found();
  if (sellerId !== SOURCE)
    found.wanted = (await unstatedProducts(context.store, sellerId, since)).map((id) => ['products', id]);
  return found;
}

function readStage(turn: Turn, kind: Kind, stage: Stage, pass: Pass, at: number): Promise<Found> {
  if (stage === 'gone orders') return findGoneOrders(turn, pass.place as Bucket | undefined);
  if (stage === 'gone products') return findGoneProducts(turn, pass.startedAt);
  const { adapter, progress } = turn;
  const cursor = kind === 'poll' ? (progress.cursors?.[stage] ?? 0) : 0;
  return adapter.list(stage, Math.max(0, cursor - adapter.overlapMs[stage]), pass.place, at);
}

function begin(turn: Turn, isPaced: boolean): Pass {
  const tally = { read: 0, unread: 0, goodOrders: 0, badOrders: 0, steps: 0 };
  const newestBefore = structuredClone(turn.progress.polled?.newest);
  return {
    newestBefore,
    startedAt: turn.tick(),
    newest: { products: 0, orders: 0 },
    stage: 0,
    isPaced,
    ...tally,
  };
}

/**
 * Moves each cursor to a time that the changes had surely reached when the pass began. That goes by the times they
 * carry and by no clock, since a column may hold local time.
 */
function moveCursors({ progress, adapter }: Turn, pass: Pass): void {
  const { cursors = { products: 0, orders: 0 }, polled } = progress;
  const newest = { products: 0, orders: 0, ...polled?.newest };
  const tookMs = Math.max(0, Date.now() - pass.startedAt);
  const passedMs = polled?.startedAt ? pass.startedAt - polled.startedAt : 0;
  for (const list of ['products', 'orders'] as const) {
    const known = newest[list];
    if (pass.newest[list] > known) cursors[list] = Math.max(known, pass.newest[list] - tookMs);
    // While nothing is new, the overlap shrinks as time passes, until it ends just after the latest change.
    else if (known)
      cursors[list] = Math.min(
        Math.max(cursors[list] + passedMs, known),
        known + adapter.overlapMs[list] + 1,
      );
    newest[list] = Math.max(known, pass.newest[list]);
  }
  progress.cursors = cursors;
  progress.polled = { startedAt: pass.startedAt, newest };
}

/** A row that was dated ahead, and has been corrected, must not keep the polls ahead of all others. */
function lowerCursors({ progress: { cursors, polled } }: Turn, { newest, newestBefore }: Pass): void {
  for (const list of ['products', 'orders'] as const)
    if (cursors && polled && newest[list] < (newestBefore?.[list] ?? 0)) {
      polled.newest[list] = newest[list];
      cursors[list] = Math.min(cursors[list], newest[list]);
    }
}

/** Adds what a step has read to its pass. */
function tally(pass: Pass, { orders, products, unread }: Found): void {
  const bad = new Set(
    unread.flatMap(({ list, sellerId, id }) => (list === 'orders' ? `${sellerId} ${id}` : [])),
  );
  pass.read += orders.length + products.length;
  pass.unread += unread.length;
  pass.badOrders += bad.size;
  pass.goodOrders += orders.filter(
    ({ sellerId, orderId, sale }) => sale && !bad.has(`${sellerId} ${orderId}`),
  ).length;
}

/** When each kind of pass has its next step. Polls start once the history's lists are in. */
export function dueTimes({ context, progress, pollMs, backlogUntil }: Turn): Record<Kind, number> {
  const { poll, polled, reread, last, stepped: [from, to] = [0, 0] } = progress;
  // The steps are spread over SHOP_REREAD, but take no more than half of the time.
  // A reread that outgrows the last one has had its time.
  const shareMs = last && (reread?.steps ?? 0) < last.steps ? context.config.SHOP_REREAD / last.steps : 0;
  const pacedAt = last && from + Math.max(shareMs, 2 * (to - from));
  return {
    poll: poll ? 0 : (polled?.startedAt ?? Number.POSITIVE_INFINITY) + pollMs,
    reread: Math.max(backlogUntil, (reread?.isPaced !== false && pacedAt) || 0),
  };
}

async function isBacklogged({ context: { store } }: Turn, list: List): Promise<boolean> {
  const { name } = list === 'orders' ? purchaseQueue : delistQueue;
  const { waiting, lagSeconds } = await readBacklog(store, name, Date.now());
  return waiting > BACKLOG.jobs && lagSeconds > BACKLOG.seconds;
}

/** Takes one step of a pass, and stores the progress. */
export async function step(turn: Turn, kind: Kind): Promise<void> {
  const [{ progress }, from] = [turn, Date.now()];
  const pass = progress[kind] ?? begin(turn, Boolean(progress.last));
  const stage = STAGES[kind][pass.stage] as Stage;
  const list = stage === 'orders' || stage === 'products' ? stage : undefined;
  if (kind === 'reread' && list && (await isBacklogged(turn, list))) {
    turn.backlogUntil = Date.now() + BACKLOG.waitMs;
    return;
  }

  const at = turn.tick();
  const found = await readStage(turn, kind, stage, pass, at);
  await turn.take(found, at, progress.cursors ? kind : 'history');

  if (list) {
    // A change that is dated in the future must not carry the cursor with it.
    pass.newest[list] = Math.max(
      pass.newest[list],
      Math.min(found.newest, Date.now() + (turn.adapter.aheadMs ?? 0)),
    );
    tally(pass, found);
  }
  pass.steps++;
  pass.place = found.next;
  if (found.next === undefined) pass.stage++;
  const isListed = stage === 'orders' && found.next === undefined;
  if (isListed && (kind === 'poll' || !progress.cursors)) moveCursors(turn, pass);
  else if (isListed) lowerCursors(turn, pass);

  const isDone = pass.stage === STAGES[kind].length;
  progress[kind] = isDone ? undefined : pass;
  if (kind === 'reread') progress.stepped = [from, Date.now()];
  if (kind === 'reread' && isDone) {
    progress.rereadAt = pass.startedAt;
    const { read, unread, goodOrders, badOrders, steps } = pass;
    progress.last = { read, unread, goodOrders, badOrders, steps };
  }
  // Until the next reread, polls tell whether any order can be counted.
  if (kind === 'poll' && progress.last) {
    progress.last.goodOrders ||= pass.goodOrders;
    progress.last.badOrders ||= pass.badOrders;
  }
  await turn.change([
    set({ progress: JSON.stringify(progress), ...(isListed && { lastPollAt: Date.now() }) }),
  ]);
  if (found.fault) throw found.fault;
}

/** For one who asks for a reread. One under way is not enough: it may have passed what they mean. */
export async function restartReread(turn: Turn): Promise<void> {
  turn.progress.reread = begin(turn, false);
  await turn.change([set({ progress: JSON.stringify(turn.progress) })]);
}

/**
 * The two kinds of pass through a shop. A poll reads what has changed. A reread reads everything, to find what is
 * neither announced nor dated, and then looks for what is gone. The first reread is the history.
 * A step reads one page, and stores its place once that page's events are queued.
 */
import { delistQueue, purchaseQueue } from '../../rankings/events.js';
import { BUCKETS, recordId } from '../../rankings/keys.js';
import { isVoid } from '../../rankings/orders/order.js';
import { readRecord } from '../../rankings/orders/record.js';
import { listSellers } from '../../rankings/sellers/directory.js';
import { readBacklog } from '../../runtime/bullmq/stored.js';
import { readPairs } from '../../runtime/redis/scan.js';
import { type CountedOrder, Found } from '../adapter.js';
import { keysOf, LISTS, type List, type Pass, set, want } from '../connection.js';
import { productsNotSeenSince } from '../variants.js';
import { Changes } from './changes.js';
import type { Turn } from './turn.js';

const STAGES = { poll: LISTS, reread: [...LISTS, 'gone orders', 'gone products'] } as const;

/** A step that looks for gone orders ends once it has this many orders, or has been through this many buckets. */
const ORDERS_PER_STEP = 1000;
const BUCKETS_PER_STEP = 1024;
const BUCKETS_AT_ONCE = 8;

/** A reread waits while the workers are this far behind, so that a history does not pile up in the queue. */
const BACKLOG = { jobs: 20, seconds: 2, waitMs: 200 };

export const NEVER = Number.POSITIVE_INFINITY;

/** One step through the stored orders: those of a shop's seller, or for the database those of all sellers. */
async function findGoneOrders(turn: Turn, pass: Pass): Promise<Found> {
  const { store } = turn.context;
  const nextSeller = async (after?: string): Promise<string | undefined> => {
    if (turn.isDatabase) return (await listSellers(store, after, 1))[0];
    return after ? undefined : turn.sellerId;
  };
  const place = pass.place as { sellerId: string | undefined; bucket: number } | undefined;
  let { sellerId, bucket } = place ?? { sellerId: await nextSeller(), bucket: 0 };
  const counted: CountedOrder[] = [];
  for (let seen = 0; sellerId && counted.length < ORDERS_PER_STEP && seen < BUCKETS_PER_STEP; ) {
    const { base } = keysOf(store, sellerId);
    const isLarge = (await store.redis.hlen(`${base}:orders:${bucket}`)) > ORDERS_PER_STEP / BUCKETS_AT_ONCE;
    const length = isLarge ? 1 : Math.min(BUCKETS_AT_ONCE, BUCKETS - bucket);
    const keys = Array.from({ length }, (_, n) => `${base}:orders:${bucket + n}`);
    const buckets = await Promise.all(keys.map((key) => readPairs(store, 'HSCAN', key)));
    for (const [field, value] of buckets.flatMap((records) => [...records])) {
      const [{ kind, id }, order] = [recordId(field), readRecord(value)];
      if (kind === 'order' && order.purchase && turn.isOwn(order.purchase.revision) && !isVoid(order))
        counted.push({ sellerId, orderId: id, placedAt: order.purchase.occurredAt });
    }
    seen += length;
    bucket = (bucket + length) % BUCKETS;
    if (bucket === 0) sellerId = await nextSeller(sellerId);
  }
  const found = counted.length > 0 ? await turn.adapter.findGone(counted) : new Found();
  found.next = sellerId && { sellerId, bucket };
  return found;
}

/** Asks for each product that the reread did not meet to be read by itself. */
async function findGoneProducts({ context, sellerId }: Turn, pass: Pass): Promise<Found> {
  const found = new Found();
  const missed = await productsNotSeenSince(context.store, sellerId, pass.startedAt);
  found.commands = missed.map((productId) => want(`product ${productId}`));
  return found;
}

function begin(turn: Turn, isPaced: boolean): Pass {
  const totals = { read: 0, unread: 0, goodOrders: 0, badOrders: 0, steps: 0 };
  const times = { newest: { products: 0, orders: 0 }, newestBefore: turn.progress.polled?.newest };
  return { startedAt: turn.tick(), stage: 0, isPaced, ...structuredClone(times), ...totals };
}

/** Adds a page to its pass's totals. */
function tally(pass: Pass, list: List, found: Found): void {
  pass.newest[list] = Math.max(pass.newest[list], found.newest);
  pass.read += found.orders.length + found.products.length;
  pass.unread += found.unreadable.length;
  if (list === 'products') return;
  const bad = new Set(found.unreadable.map(({ sellerId, id }) => `${sellerId} ${id}`));
  pass.badOrders += bad.size;
  for (const { sellerId, orderId, sale } of found.orders)
    if (sale && !bad.has(`${sellerId} ${orderId}`)) pass.goodOrders++;
}

/**
 * Moves each cursor to a time that the changes had surely reached when the pass began. That goes by the times which
 * they carry, since the shop's clock may be wrong and a column may hold local time.
 */
function moveCursors({ progress, adapter }: Turn, pass: Pass): void {
  const { cursors = { products: 0, orders: 0 }, polled } = progress;
  const newest = { products: 0, orders: 0, ...polled?.newest };
  const tookMs = Math.max(0, Date.now() - pass.startedAt);
  const passedMs = polled?.startedAt ? pass.startedAt - polled.startedAt : 0;
  for (const list of LISTS) {
    const known = newest[list];
    newest[list] = Math.max(known, pass.newest[list]);
    if (newest[list] === 0) continue;
    // While nothing is new, the cursor moves on as time passes.
    const reached = newest[list] > known ? newest[list] - tookMs : cursors[list] + passedMs;
    // At most, polls begin just after the latest change.
    cursors[list] = Math.min(Math.max(known, reached), newest[list] + adapter.overlapMs[list] + 1);
  }
  progress.cursors = cursors;
  progress.polled = { startedAt: pass.startedAt, newest };
}

/** A row that was dated ahead, and has been corrected, must not keep the polls ahead of all other rows. */
function lowerCursors({ progress: { cursors, polled } }: Turn, { newest, newestBefore }: Pass): void {
  for (const list of LISTS)
    if (cursors && polled && newest[list] < (newestBefore?.[list] ?? 0)) {
      polled.newest[list] = newest[list];
      cursors[list] = Math.min(cursors[list], newest[list]);
    }
}

/** When each task next has a step. Polls start once the history's lists are in. */
export function dueTimes(turn: Turn): Record<'latest' | 'poll' | 'reread', number> {
  const { poll, polled, reread, last, stepped: [from, to] = [0, 0] } = turn.progress;
  // A reread's steps are spread over SHOP_REREAD, but take no more than half of the time.
  // The spacing comes from the last reread's number of steps. Any further step pauses only as long as the one before took.
  const shareMs =
    last && (reread?.steps ?? 0) < last.steps ? turn.context.config.SHOP_REREAD / last.steps : 0;
  const pacedAt = last && reread?.isPaced !== false ? from + Math.max(shareMs, 2 * (to - from)) : 0;
  return {
    latest: poll?.place && turn.adapter.latest ? turn.latestReadAt + turn.pollMs : NEVER,
    poll: poll ? 0 : (polled?.startedAt ?? NEVER) + turn.pollMs,
    reread: Math.max(turn.backlogUntil, pacedAt),
  };
}

/**
 * A poll reads the oldest changes first, and after a bulk update it has many pages to go through, several times over.
 * So that a new order need not wait for that, the latest page is read meanwhile. This moves no cursor.
 */
export async function readLatest(turn: Turn): Promise<void> {
  turn.latestReadAt = Date.now();
  for (const list of LISTS) {
    const at = turn.tick();
    const found = await turn.adapter.latest?.(list, (turn.progress.polled?.newest[list] ?? 0) + 1);
    if (found) await new Changes(turn, found, at, 'poll').queue();
  }
}

async function isBacklogged({ context: { store } }: Turn, list: List): Promise<boolean> {
  const { name } = list === 'orders' ? purchaseQueue : delistQueue;
  const { waiting, lagSeconds } = await readBacklog(store, name, Date.now());
  return waiting > BACKLOG.jobs && lagSeconds > BACKLOG.seconds;
}

/** Takes one step of a pass, and stores the progress. */
export async function step(turn: Turn, kind: 'poll' | 'reread'): Promise<void> {
  const [{ progress, adapter }, from] = [turn, Date.now()];
  const pass = progress[kind] ?? begin(turn, Boolean(progress.last));
  const [stage, list] = [STAGES[kind][pass.stage], LISTS[pass.stage]];
  if (kind === 'reread' && list && (await isBacklogged(turn, list))) {
    turn.backlogUntil = Date.now() + BACKLOG.waitMs;
    return;
  }

  const at = turn.tick();
  let found: Found;
  if (list) {
    const cursor = kind === 'poll' ? (progress.cursors?.[list] ?? 0) : 0;
    found = await adapter.list(list, Math.max(0, cursor - adapter.overlapMs[list]), pass.place, at);
  } else found = await (stage === 'gone orders' ? findGoneOrders : findGoneProducts)(turn, pass);
  await new Changes(turn, found, at, progress.cursors ? kind : 'history').queue();

  if (list) tally(pass, list, found);
  pass.steps++;
  pass.place = found.next;
  if (found.next === undefined) pass.stage++;
  const hasReadLists = stage === 'orders' && found.next === undefined;
  if (hasReadLists && (kind === 'poll' || !progress.cursors)) moveCursors(turn, pass);
  else if (hasReadLists) lowerCursors(turn, pass);

  const isDone = pass.stage === STAGES[kind].length;
  progress[kind] = isDone ? undefined : pass;
  if (kind === 'reread') progress.stepped = [from, Date.now()];
  if (kind === 'reread' && isDone) [progress.rereadAt, progress.last] = [pass.startedAt, pass];
  // Until the next reread, polls tell whether any order can be counted.
  if (kind === 'poll' && progress.last) {
    progress.last.goodOrders ||= pass.goodOrders;
    progress.last.badOrders ||= pass.badOrders;
  }
  const polled = hasReadLists && { lastPollAt: Date.now() };
  await turn.change([set({ progress: JSON.stringify(progress), ...polled })]);
  if (found.fault) throw found.fault;
}

/** A reread that is under way is not enough for one who asks for a reread: it may have passed what they mean. */
export async function restartReread(turn: Turn): Promise<void> {
  turn.progress.reread = begin(turn, false);
  await turn.change([set({ progress: JSON.stringify(turn.progress) })]);
}

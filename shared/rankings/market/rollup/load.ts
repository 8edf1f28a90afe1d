/**
 * Copying a seller in short steps while it is being written to. The log is followed from before the first step, and
 * whatever it names is read again. Each value is applied before the next is asked for, so the latest reading wins, and
 * once the log has been read to its end the copy is the seller at that position.
 */
import { randomUUID } from 'node:crypto';
import { scanPairs } from '../../../runtime/redis/scan.js';
import type { Store } from '../../../runtime/redis/store.js';
import { readEntry } from '../../catalogue/entry.js';
import { allTimeBoards, dayBoard, readDayKey, sellerKeys } from '../../keys.js';
import { FIGURES, type Figure } from '../../orders/order.js';
import type { Market } from './market.js';
import { newsOf, type Reply, readReplies, wholeNumber } from './news.js';
import { ALL_TIME, SellerCopy } from './seller.js';

/** Keys read side by side. */
const AT_ONCE = 8;
/** A board up to this size is read with one plain command, at a third of the cost of a scan. */
const SMALL_BOARD = 1000;
/** Often enough that a busy seller's log does not outrun the load. */
const CATCH_UP_MS = 100;

/** Reads a key, and pauses after each call to Redis has been applied. */
type Steps = AsyncGenerator<void>;

async function* hashSteps(store: Store, key: string, take: (id: string, value: string) => void): Steps {
  for await (const pairs of scanPairs(store, 'HSCAN', key)) {
    for (const [id, value] of pairs) take(id, value);
    yield;
  }
}

async function* boardSteps(
  store: Store,
  key: string,
  seller: SellerCopy,
  day: string,
  figure: Figure,
): Steps {
  const cells = seller.cellsOf(day);
  const take = (id: string, score: string | undefined): void =>
    cells.set(seller.product(id).index, figure, wholeNumber(score));
  const start = await store.redis.zrange(key, 0, `${SMALL_BOARD}`, 'WITHSCORES');
  if (start.length <= 2 * SMALL_BOARD) {
    cells.reserve(start.length / 2);
    for (let at = 0; at < start.length; at += 2) take(start[at] as string, start[at + 1]);
    return;
  }
  cells.reserve(await store.redis.zcard(key));
  for await (const pairs of scanPairs(store, 'ZSCAN', key)) {
    for (const [id, score] of pairs) take(id, score);
    yield;
  }
}

function stepsOf(store: Store, seller: SellerCopy, { days = [] }: Reply): Steps[] {
  const keys = sellerKeys(store.keyspace, seller.id);
  const hash = (name: string, take: (id: string, value: string) => void): Steps =>
    hashSteps(store, `${keys.base}:${name}`, take);
  return [
    ...FIGURES.flatMap((figure) => [
      ...allTimeBoards(keys, figure).map((key) => boardSteps(store, key, seller, ALL_TIME, figure)),
      ...days.map((day) => boardSteps(store, dayBoard(keys, readDayKey(day), figure), seller, day, figure)),
    ]),
    hash('names', (id, name) => {
      seller.product(id).soldAs = name;
    }),
    hash('listing', (id, listing) => {
      seller.product(id).delisted = Math.abs(Number(listing) % 2) === 1;
    }),
    hash('catalogue', (id, entry) => seller.setEntry(seller.product(id), readEntry(entry))),
  ];
}

/** Like `Promise.all`, but nothing is still under way when it throws. */
export async function allEnded<T>(promises: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}

/** Gives the last reply, which is `gone` or `stale` if the copy is of no use. */
async function fill(store: Store, market: Market, seller: SellerCopy, signal: AbortSignal): Promise<Reply> {
  const isVoid = ({ gone, stale }: Reply): boolean => Boolean(gone || stale);
  let process: string | undefined;
  async function catchUp(): Promise<Reply> {
    for (;;) {
      const [reply] = (await readReplies(store, [seller], true)) as [Reply];
      if (isVoid(reply)) return reply;
      // Figures that another Redis gave may be of writes which this one never had.
      process ??= reply.process;
      if (reply.process !== process) return { ...reply, stale: true };
      await market.apply(seller, newsOf(seller, reply, true));
      if (!reply.more) return reply;
    }
  }

  const first = await catchUp();
  if (isVoid(first)) return first;
  const waiting = stepsOf(store, seller, first);
  let [reading, caughtUpAt]: [Steps[], number] = [[], performance.now()];
  while (reading.push(...waiting.splice(0, AT_ONCE - reading.length)) > 0) {
    signal.throwIfAborted();
    const results = await allEnded(reading.map((steps) => steps.next()));
    reading = reading.filter((_, n) => !results[n]?.done);
    if (performance.now() - caughtUpAt < CATCH_UP_MS) continue;
    const reply = await catchUp();
    if (isVoid(reply)) return reply;
    caughtUpAt = performance.now();
  }
  return catchUp();
}

/** Puts a new copy of a seller in the market. It is `stale` if the seller changed wholesale meanwhile. */
export async function loadSeller(
  store: Store,
  market: Market,
  sellerId: string,
  signal: AbortSignal,
): Promise<'loaded' | 'gone' | 'stale'> {
  const seller = new SellerCopy(sellerId, randomUUID().slice(0, 13), market.rows);
  try {
    const { gone, stale } = await fill(store, market, seller, signal);
    if (gone || stale) return gone ? 'gone' : 'stale';
    await market.put(seller);
    return 'loaded';
  } finally {
    if (market.sellers.get(sellerId) !== seller) market.rows.release(seller);
  }
}

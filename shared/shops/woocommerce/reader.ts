import { randomUUID } from 'node:crypto';
import { messageOf } from '../../runtime/errors.js';
import type { Context } from '../../runtime/process/context.js';
import { isOutage } from '../../runtime/redis/outage.js';
import type { Send } from '../reading.js';
import type { WooSettings } from '../settings.js';
import { type Connection, change, failure, readConnection, set, shopsKey, unlist } from '../stored.js';
import { ShopError } from './api.js';
import { takeProduct } from './catalogue.js';
import { takeOrder } from './orders.js';
import { dueTimes, type Progress, restartReread, step } from './passes.js';
import { Turn, TurnOver } from './turn.js';

/** A turn takes no new step after this, so that all shops get theirs. */
const TURN_MS = 30_000;
const WANTED_PER_ROUND = 20;
const RETRY_WANTED_MS = 5000;
const MAX_BACKOFF_MS = 60_000;

async function nextWanted(turn: Turn): Promise<{ name: string; dueAt: number }> {
  const [name = '', dueAt] = (await turn.change([['ZRANGE', 'shop:wanted', 0, 0, 'WITHSCORES']])) as string[];
  return { name, dueAt: name ? Number(dueAt) : Number.POSITIVE_INFINITY };
}

/** Reads some of the orders and products that deliveries have named. */
async function readWanted(turn: Turn, progress: Progress): Promise<void> {
  for (let done = 0; done < WANTED_PER_ROUND; done++) {
    const { name, dueAt } = await nextWanted(turn);
    if (dueAt > Date.now()) return;
    // Should the read fail, it comes again behind the others. A new delivery changes this score, and so keeps it.
    const retryAt = Date.now() + RETRY_WANTED_MS + 0.5;
    await turn.change([['ZADD', 'shop:wanted', retryAt, name]]);
    const [kind, id = ''] = name.split(' ');
    if (kind === 'reread') await restartReread(turn, progress);
    else await (kind === 'order' ? takeOrder : takeProduct)(turn, id);
    await turn.change([['ZREMRANGEBYSCORE', 'shop:wanted', retryAt, retryAt]]);
  }
}

/** Whether the error may concern one order or page alone. */
const isLocal = (error: unknown): boolean =>
  error instanceof ShopError && error.status !== 429 && !error.retryAfterMs;

/** Works until nothing is due, and gives the time of the next pass. What keeps failing does not starve the rest. */
async function work(turn: Turn): Promise<number> {
  const progress: Progress = JSON.parse(turn.connection.fields.progress ?? '{}');
  const endAt = Date.now() + TURN_MS;
  const tasks = new Set(['wanted', 'poll', 'reread'] as const);
  let fault: unknown;
  for (let isBusy = true; isBusy && Date.now() < endAt; ) {
    isBusy = false;
    for (const task of tasks) {
      const dueAt = task === 'wanted' ? (await nextWanted(turn)).dueAt : dueTimes(turn, progress)[task];
      if (dueAt > Date.now()) continue;
      isBusy = true;
      await (task === 'wanted' ? readWanted(turn, progress) : step(turn, task, progress)).catch(
        (error: unknown) => {
          if (!isLocal(error)) throw error;
          fault = error;
          tasks.delete(task);
        },
      );
    }
    if (isBusy && !fault) await turn.change([set({ failures: 0 })]);
  }
  if (fault) throw fault;
  return Math.min(...Object.values(dueTimes(turn, progress)));
}

/** Notes a failure, and gives the time until which the shop is left alone. */
async function backOff(turn: Turn, error: unknown): Promise<number> {
  const { context, connection } = turn;
  const reason = messageOf(error);
  context.log.warn({ sellerId: connection.sellerId, reason }, 'could not read a shop');
  const failures = Number(await turn.change(failure(reason, Date.now())));
  const backoffMs = Math.min(500 * 2 ** failures, MAX_BACKOFF_MS, context.config.SHOP_POLL);
  const notBefore = Date.now() + Math.max(backoffMs, (error as ShopError).retryAfterMs ?? 0);
  await turn.change([set({ notBefore })]);
  return notBefore;
}

/** Does what is due for one shop, and sets the time of its next turn. The caller holds the shop's lease. */
export async function takeTurn(
  context: Context,
  sellerId: string,
  send: Send,
  signal: AbortSignal,
): Promise<void> {
  const { store } = context;
  const schedule = (at: number): Promise<unknown> =>
    store.redis.zadd(shopsKey(store), 'XX', Number.isFinite(at) ? at : at > 0 ? '+inf' : 0, sellerId);
  const reader = randomUUID();
  if (!(await change(store, sellerId, [set({ reader })]))) return unlist(store, sellerId);
  const connection = await readConnection(store, sellerId);
  if (connection && connection.fields.reader !== reader) return;
  if (connection?.settings.platform !== 'woocommerce') {
    await schedule(Number.POSITIVE_INFINITY);
    if (!(await change(store, sellerId, [], reader))) await schedule(0);
    return;
  }

  const turn = new Turn(context, connection as Connection<WooSettings>, send, signal);
  let notBefore = Number(connection.fields.notBefore ?? 0);
  try {
    let nextPassAt = 0;
    try {
      if (notBefore <= Date.now()) nextPassAt = await work(turn);
    } catch (error) {
      if (error instanceof TurnOver || isOutage(error) || signal.aborted) throw error;
      notBefore = await backOff(turn, error);
    }
    await schedule(Math.max(notBefore, nextPassAt));
    // Looked at last, since that may have overwritten the call of a delivery or of new settings.
    const { dueAt } = await nextWanted(turn);
    if (dueAt < nextPassAt) await store.redis.zadd(shopsKey(store), 'XX', 'LT', dueAt, sellerId);
  } catch (error) {
    if (!(error instanceof TurnOver)) throw error;
    await schedule(0);
  }
}

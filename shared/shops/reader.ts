/**
 * The one reader of WooCommerce, Shopify and the database. It reads an order whole and states it net, at a revision
 * of its own, so the latest read always stands. It reads what deliveries name, polls for changes, and rereads all.
 */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../runtime/errors.js';
import type { Context } from '../runtime/process/context.js';
import { readLoss } from '../runtime/redis/loss.js';
import { isOutage } from '../runtime/redis/outage.js';
import type { Adapter } from './adapter.js';
import { writeSource } from './connect.js';
import type { DatabaseSource } from './database/source.js';
import { ShopError } from './http.js';
import { dueTimes, restartReread, step } from './passes.js';
import type { Send } from './reading.js';
import { encryptSecrets, isEncrypted } from './secrets.js';
import type { ShopifySettings, WooSettings } from './settings.js';
import { openShopify } from './shopify/adapter.js';
import {
  type Connection,
  change,
  failure,
  readConnection,
  readFields,
  SOURCE,
  set,
  shopsKey,
  unlist,
} from './stored.js';
import { Turn, TurnOver } from './turn.js';
import { WooCommerceAdapter } from './woocommerce/adapter.js';

/** How often the `shop` process looks for what is due. A turn waits for anything that is due sooner. */
export const LOOK_MS = 250;
/** A turn takes no new step after this, so that all shops get theirs. */
const TURN_MS = 30_000;
const WANTED_PER_ROUND = 20;
const RETRY_WANTED_MS = 5000;
const MAX_BACKOFF_MS = 60_000;
/** How often a long turn shows that it is at work, so as not to be called stale. */
const ALIVE_MS = 10_000;
const NEVER = Number.POSITIVE_INFINITY;

async function nextWanted(turn: Turn): Promise<{ name: string; dueAt: number }> {
  const [name = '', dueAt] = (await turn.change([['ZRANGE', 'shop:wanted', 0, 0, 'WITHSCORES']])) as string[];
  return { name, dueAt: name ? Number(dueAt) : NEVER };
}

/** Reads some of the orders and products that deliveries have named. */
async function readWanted(turn: Turn): Promise<void> {
  for (let done = 0; done < WANTED_PER_ROUND; done++) {
    const { name, dueAt } = await nextWanted(turn);
    if (dueAt > Date.now()) return;
    // Should the read fail, it comes again behind the others. A new delivery changes this score, and so keeps it.
    const retryAt = Date.now() + RETRY_WANTED_MS + 0.5;
    await turn.change([['ZADD', 'shop:wanted', retryAt, name]]);
    const [kind, id = ''] = name.split(' ');
    if (kind === 'reread') await restartReread(turn);
    else {
      const at = turn.tick();
      const found = await turn.adapter.read?.(kind === 'order' ? 'orders' : 'products', id, at);
      if (found) await turn.take(found, at, 'wanted');
    }
    await turn.change([['ZREMRANGEBYSCORE', 'shop:wanted', retryAt, retryAt]]);
  }
}

/** Whether the error may concern one order or page alone. */
const isLocal = (error: unknown): boolean =>
  error instanceof ShopError && error.status !== 429 && !error.retryAfterMs;

/** On a Cluster, the progress can outlive the orders that it stands for. */
async function rereadAfterLoss(turn: Turn): Promise<void> {
  const lossAt = await readLoss(turn.context.store);
  if (!lossAt || lossAt === turn.progress.lossAt) return;
  Object.assign(turn.progress, { lossAt, rereadAt: undefined });
  await restartReread(turn);
}

/** Works until nothing is due, and gives the time of the next step. What keeps failing does not starve the rest. */
async function work(turn: Turn): Promise<number> {
  const endAt = Date.now() + TURN_MS;
  const tasks = new Set(['wanted', 'poll', 'reread'] as const);
  let fault: unknown;
  await rereadAfterLoss(turn);
  for (;;) {
    let isBusy = false;
    for (const task of tasks) {
      const dueAt = task === 'wanted' ? (await nextWanted(turn)).dueAt : dueTimes(turn)[task];
      if (dueAt > Date.now()) continue;
      isBusy = true;
      await (task === 'wanted' ? readWanted(turn) : step(turn, task)).catch((error: unknown) => {
        if (!isLocal(error)) throw error;
        fault = error;
        tasks.delete(task);
      });
    }
    if (isBusy && !fault) await turn.change([set({ failures: 0 })]);
    const nextAt = Math.min(...Object.values(dueTimes(turn)));
    const waitMs = nextAt - Date.now();
    // The database's history is one turn, which remembers the sellers that had nothing before it.
    const isLate = Date.now() > endAt && (turn.sellerId !== SOURCE || turn.progress.cursors || fault);
    if (isLate || (!isBusy && (fault || waitMs > LOOK_MS))) {
      if (fault) throw fault;
      return nextAt;
    }
    if (!isBusy) await sleep(Math.max(waitMs, 0), undefined, { signal: turn.signal });
  }
}

/** Notes a failure, and gives the time until which the shop is left alone. */
async function backOff(turn: Turn, error: unknown): Promise<number> {
  const [{ context, sellerId }, reason] = [turn, messageOf(error)];
  if (sellerId === SOURCE) context.log.warn({ reason }, 'could not read ORDER_SOURCE');
  else context.log.warn({ sellerId, reason }, 'could not read a shop');
  const failures = Number(await turn.change(failure(reason, Date.now())));
  const backoffMs = Math.min(500 * 2 ** failures, MAX_BACKOFF_MS, turn.pollMs);
  const notBefore = Date.now() + Math.max(backoffMs, (error as ShopError).retryAfterMs ?? 0);
  await turn.change([set({ notBefore })]);
  return notBefore;
}

/** Does what is due, and gives the time of the next turn. */
async function run(turn: Turn): Promise<number> {
  const showAlive = (): Promise<unknown> => turn.change([set({ dueAt: Date.now() })]);
  const timer = setInterval(() => showAlive().catch(() => {}), ALIVE_MS);
  let dueAt = Number(turn.fields.notBefore ?? 0);
  try {
    await showAlive();
    if (dueAt <= Date.now()) dueAt = await work(turn);
  } catch (error) {
    // A full Redis takes no orders but does take the state, which must not stay `ok`.
    const isAway = isOutage(error) && !/\bOOM\b/.test(messageOf(error));
    if (error instanceof TurnOver || isAway || turn.signal.aborted) throw error;
    dueAt = await backOff(turn, error);
  } finally {
    clearInterval(timer);
  }
  await turn.change([set({ dueAt: Math.max(dueAt, Date.now()) })]);
  return dueAt;
}

/** Undefined for a shop that only delivers. */
function openAdapter(connection: Connection, context: Context, signal: AbortSignal): Adapter | undefined {
  const { platform, url } = connection.settings;
  if (!url) return undefined;
  return platform === 'shopify'
    ? openShopify(connection as Connection<ShopifySettings>, context, signal)
    : new WooCommerceAdapter(connection as Connection<WooSettings>, context, signal);
}

/** Gives a shop its turn, and sets the time of the next. The caller holds the shop's lease. */
export async function takeTurn(
  context: Context,
  sellerId: string,
  send: Send,
  signal: AbortSignal,
): Promise<void> {
  const { store, config } = context;
  const schedule = (at: number): Promise<unknown> =>
    store.redis.zadd(shopsKey(store), 'XX', at === NEVER ? '+inf' : at, sellerId);
  const reader = randomUUID();
  if (!(await change(store, sellerId, [set({ reader })]))) return unlist(store, sellerId);
  const connection = await readConnection(context, sellerId);
  if (connection && connection.fields.reader !== reader) return;

  const stored = connection?.fields.secrets;
  if (stored && !isEncrypted(stored) && config.SECRET_KEY) {
    const secrets = encryptSecrets(JSON.parse(stored), sellerId, config.SECRET_KEY);
    await change(store, sellerId, [set({ secrets })], reader);
  }

  const adapter = connection && openAdapter(connection, context, signal);
  if (!adapter) {
    // Another process may have the key that this one lacks.
    await schedule(connection ? NEVER : Date.now() + config.SHOP_POLL);
    if (!(await change(store, sellerId, [], reader))) await schedule(0);
    return;
  }
  try {
    const turn = new Turn(context, sellerId, connection.fields, adapter, send, signal);
    const dueAt = await run(turn);
    await schedule(dueAt);
    // Looked at last, since that may have overwritten the request of a delivery or of new settings.
    const wantedAt = Math.max(
      (await nextWanted(turn)).dueAt,
      Number(await turn.change([['HGET', 'shop', 'notBefore']])),
    );
    if (wantedAt < dueAt) await store.redis.zadd(shopsKey(store), 'XX', 'LT', wantedAt, sellerId);
  } catch (error) {
    if (!(error instanceof TurnOver)) throw error;
    await schedule(0);
  }
}

/** The same for the database. It gives the time of the next turn, and starts afresh in a Redis that knows nothing of it. */
export async function takeSourceTurn(
  context: Context,
  source: DatabaseSource,
  send: Send,
  signal: AbortSignal,
): Promise<number> {
  const [{ store }, reader] = [context, randomUUID()];
  if ((await readFields(store, SOURCE))?.source !== source.identity)
    await writeSource(store, source.identity, source.shown);
  await change(store, SOURCE, [set({ reader })]);
  const fields = await readFields(store, SOURCE);
  if (fields?.reader !== reader) return 0;
  return run(new Turn(context, SOURCE, fields, source, send, signal)).catch((error: unknown) =>
    error instanceof TurnOver ? 0 : Promise.reject(error),
  );
}

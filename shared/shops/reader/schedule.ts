/**
 * Decides what is read when. Shopify, WooCommerce and the database are read in one way: an order is read whole and sent
 * net, at a revision of the reader's own, so the latest read always stands. A shop that is due gets a turn in one
 * process of the fleet, which reads what deliveries have named, polls, and rereads.
 */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../runtime/errors.js';
import { IDLE } from '../../runtime/jobs/job.js';
import { type Context, throttle } from '../../runtime/process/context.js';
import { repeat } from '../../runtime/process/repeat.js';
import { encodeId } from '../../runtime/redis/keyspace.js';
import { readLoss } from '../../runtime/redis/loss.js';
import { isOutage } from '../../runtime/redis/outage.js';
import { Lease } from '../../runtime/scheduler/lease.js';
import { writeSource } from '../connect.js';
import {
  type Connection,
  change,
  count,
  readConnection,
  readFields,
  SOURCE,
  set,
  setError,
  shopsKey,
  unlist,
} from '../connection.js';
import type { DatabaseSource } from '../database/source.js';
import { ShopError } from '../http.js';
import type { Send } from '../mapping.js';
import type { ShopifySettings, WooSettings } from '../schemas.js';
import { encryptSecrets, isEncrypted } from '../secrets.js';
import { ShopifyAdapter } from '../shopify/adapter.js';
import { WooCommerceAdapter } from '../woocommerce/adapter.js';
import { Changes } from './changes.js';
import { dueTimes, NEVER, readLatest, restartReread, step } from './poll-and-reread.js';
import { Turn, TurnOver } from './turn.js';

/** How often a process looks for shops that are due. A turn waits for a step that is due sooner. */
const LOOK_MS = 250;
/** A shop that hangs takes up one of these, and no job. */
const SHOPS_AT_ONCE = 500;
const LEASE_MS = 5000;
const RENEW_MS = 1000;
/** A turn takes no new step after this, so that all shops get theirs. */
const TURN_MS = 30_000;
/** How often a long turn shows that it is at work, so as not to be called stale. */
const ALIVE_MS = 10_000;
const WANTED_PER_ROUND = 20;
const RETRY_WANTED_MS = 5000;
const MAX_BACKOFF_MS = 60_000;

async function nextWanted(turn: Turn): Promise<{ name: string; dueAt: number }> {
  const [name = '', dueAt] = (await turn.change([['ZRANGE', 'shop:wanted', 0, 0, 'WITHSCORES']])) as string[];
  return { name, dueAt: name ? Number(dueAt) : NEVER };
}

/** Reads some of the orders and products that deliveries have named. */
async function readWanted(turn: Turn): Promise<void> {
  for (let done = 0; done < WANTED_PER_ROUND; done++) {
    const { name, dueAt } = await nextWanted(turn);
    if (dueAt > Date.now()) return;
    // If the read fails, it is tried again after the others. The half makes this score unlike any delivery's, so a
    // delivery that comes during the read is not removed below.
    const retryAt = Date.now() + RETRY_WANTED_MS + 0.5;
    await turn.change([['ZADD', 'shop:wanted', retryAt, name]]);
    const [kind, id = ''] = name.split(' ');
    if (kind === 'reread') await restartReread(turn);
    else {
      const at = turn.tick();
      const found = await turn.adapter.read?.(kind === 'order' ? 'orders' : 'products', id, at);
      if (found) await new Changes(turn, found, at, 'wanted').queue();
    }
    await turn.change([['ZREMRANGEBYSCORE', 'shop:wanted', retryAt, retryAt]]);
  }
}

/** On a Cluster, the progress can outlive the orders that it stands for. */
async function rereadAfterLoss(turn: Turn): Promise<void> {
  const lossAt = await readLoss(turn.context.store);
  if (!lossAt || lossAt === turn.progress.lossAt) return;
  Object.assign(turn.progress, { lossAt, rereadAt: undefined });
  await restartReread(turn);
}

/** Takes a step of each task in turn until none is due, and gives the time of the next step. */
async function work(turn: Turn): Promise<number> {
  const endAt = Date.now() + TURN_MS;
  const tasks = new Map([
    ['wanted', () => readWanted(turn)],
    ['latest', () => readLatest(turn)],
    ['poll', () => step(turn, 'poll')],
    ['reread', () => step(turn, 'reread')],
  ] as const);
  let fault: ShopError | undefined;
  await rereadAfterLoss(turn);
  for (;;) {
    let isBusy = false;
    for (const [task, run] of tasks) {
      const dueAt = task === 'wanted' ? (await nextWanted(turn)).dueAt : dueTimes(turn)[task];
      if (dueAt > Date.now()) continue;
      isBusy = true;
      await run().catch((error: unknown) => {
        if (!(error instanceof ShopError) || error.status === 429 || error.retryAfterMs) throw error;
        // The error may concern one order or page alone, so the other tasks go on.
        fault = error;
        tasks.delete(task);
      });
    }
    if (isBusy && !fault) await turn.change([set({ failures: 0 })]);
    const nextAt = Math.min(...Object.values(dueTimes(turn)));
    const waitMs = nextAt - Date.now();
    // The database's history is one turn, since only the turn remembers which sellers had no orders before it.
    const isLate = Date.now() > endAt && (!turn.isDatabase || turn.progress.cursors || fault);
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
  if (turn.isDatabase) context.log.warn({ reason }, 'could not read ORDER_SOURCE');
  else context.log.warn({ sellerId, reason }, 'could not read a shop');
  const failures = Number(await turn.change([setError(reason), count('failures')]));
  const backoffMs = Math.min(500 * 2 ** failures, MAX_BACKOFF_MS, turn.pollMs);
  const notBefore = Date.now() + Math.max(backoffMs, (error as ShopError).retryAfterMs ?? 0);
  await turn.change([set({ notBefore })]);
  return notBefore;
}

/** Does what is due, and gives the time of the next turn. */
async function runTurn(turn: Turn): Promise<number> {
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

/** Gives a shop its turn, and sets the time of the next. The caller holds the shop's lease. */
export async function takeTurn(
  context: Context,
  sellerId: string,
  send: Send,
  signal: AbortSignal,
): Promise<void> {
  const [{ store, config }, reader] = [context, randomUUID()];
  const schedule = (at: number): Promise<unknown> =>
    store.redis.zadd(shopsKey(store), 'XX', at === NEVER ? '+inf' : at, sellerId);
  if (!(await change(store, sellerId, [set({ reader })]))) return unlist(store, sellerId);
  const shop = await readConnection(context, sellerId);
  if (shop && shop.fields.reader !== reader) return;

  const stored = shop?.fields.secrets;
  if (stored && !isEncrypted(stored) && config.SECRET_KEY) {
    const secrets = encryptSecrets(JSON.parse(stored), sellerId, config.SECRET_KEY);
    await change(store, sellerId, [set({ secrets })], reader);
  }

  if (!shop?.settings.url) {
    // A shop that only delivers is never read. If its secrets cannot be decrypted, another process may have the key.
    await schedule(shop ? NEVER : Date.now() + config.SHOP_POLL);
    // It may have been connected anew meanwhile.
    if (!(await change(store, sellerId, [], reader))) await schedule(0);
    return;
  }
  const adapter =
    shop.settings.platform === 'shopify'
      ? new ShopifyAdapter(shop as Connection<ShopifySettings>, signal)
      : new WooCommerceAdapter(shop as Connection<WooSettings>, signal);
  try {
    const turn = new Turn(context, sellerId, shop.fields, adapter, send, signal);
    const dueAt = await runTurn(turn);
    await schedule(dueAt);
    // That may have overwritten the earlier time that a delivery or new settings asked for, so both are checked now.
    const notBefore = Number(await turn.change([['HGET', 'shop', 'notBefore']]));
    const wantedAt = Math.max((await nextWanted(turn)).dueAt, notBefore);
    if (wantedAt < dueAt) await store.redis.zadd(shopsKey(store), 'XX', 'LT', wantedAt, sellerId);
  } catch (error) {
    if (!(error instanceof TurnOver)) throw error;
    await schedule(0);
  }
}

/** Gives the database its turn, and the time of the next. It starts afresh in a Redis that knows nothing of it. */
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
  return runTurn(new Turn(context, SOURCE, fields, source, send, signal)).catch((error: unknown) =>
    error instanceof TurnOver ? 0 : Promise.reject(error),
  );
}

/** Runs in the `shop` process, and gives each shop that is due a turn, side by side. */
export class ShopScheduler {
  readonly #turns = new Map<string, { done: Promise<void>; end: AbortController }>();
  readonly #stopping = new AbortController();
  readonly #mayLog = throttle();
  readonly #looking: Promise<void>;
  #sourceDueAt = 0;
  #hasStarted = false;

  constructor(
    private readonly context: Context,
    private readonly send: Send,
    private readonly source?: DatabaseSource,
  ) {
    const task = { name: 'shops', everyMs: LOOK_MS, idleMs: 1000, run: () => this.startDueTurns() };
    this.#looking = repeat(task, context, this.#stopping.signal);
  }

  async startDueTurns(): Promise<typeof IDLE | undefined> {
    const { store, outage, log } = this.context;
    const key = shopsKey(store);
    if (!this.source && (await store.redis.exists(key)) === 0) return IDLE;
    // This process may have another SECRET_KEY or other intervals than the last, so at first every shop is due.
    if (!this.#hasStarted) await store.redis.call('ZUNIONSTORE', key, 1, key, 'WEIGHTS', 0);
    this.#hasStarted = true;
    const due = await store.redis.zrangebyscore(key, '-inf', Date.now(), 'LIMIT', 0, 4 * SHOPS_AT_ONCE);
    if (this.source && this.#sourceDueAt <= Date.now()) due.unshift(SOURCE);
    for (const sellerId of this.#stopping.signal.aborted ? [] : due) {
      if (this.#turns.has(sellerId) || this.#turns.size >= SHOPS_AT_ONCE) continue;
      const end = new AbortController();
      const done = store
        .use(() => this.#underLease(sellerId, end))
        .catch((error: unknown) => {
          // The shop stays due, so it is tried again.
          if (end.signal.aborted) return;
          if (isOutage(error)) outage.failed(error);
          else if (this.#mayLog())
            log.error({ sellerId, reason: messageOf(error) }, 'could not give a shop its turn');
        })
        .finally(() => this.#turns.delete(sellerId));
      this.#turns.set(sellerId, { done, end });
    }
  }

  async #underLease(sellerId: string, end: AbortController): Promise<void> {
    const lease = new Lease(this.context.store, `shop:reader:${encodeId(sellerId)}`, LEASE_MS);
    if (!(await lease.hold())) return;
    const timer = setInterval(async () => {
      if (!(await lease.hold().catch(() => false))) end.abort();
    }, RENEW_MS);
    try {
      if (sellerId === SOURCE && this.source)
        this.#sourceDueAt = await takeSourceTurn(this.context, this.source, this.send, end.signal);
      else await takeTurn(this.context, sellerId, this.send, end.signal);
    } finally {
      clearInterval(timer);
      await lease.release();
    }
  }

  /** Requests under way are given up, and the next reader takes their steps again. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    const turns = [...this.#turns.values()];
    for (const { end } of turns) end.abort();
    await Promise.all([this.#looking, ...turns.map(({ done }) => done), this.source?.close()]);
  }
}

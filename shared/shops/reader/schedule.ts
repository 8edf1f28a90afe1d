/** Decides whose turn it is. A shop that is due, or the database, gets a turn in one process of the fleet. */
import { randomUUID } from 'node:crypto';
import { messageOf } from '../../runtime/errors.js';
import { IDLE } from '../../runtime/jobs/job.js';
import { type Context, throttle } from '../../runtime/process/context.js';
import { repeat } from '../../runtime/process/repeat.js';
import { encodeId } from '../../runtime/redis/keyspace.js';
import { isOutage } from '../../runtime/redis/outage.js';
import { Lease } from '../../runtime/scheduler/lease.js';
import { writeSource } from '../connect.js';
import {
  type Connection,
  change,
  readConnection,
  readFields,
  SOURCE,
  set,
  shopsKey,
  unlist,
} from '../connection.js';
import type { DatabaseSource } from '../database/source.js';
import type { Send } from '../mapping.js';
import type { ShopifySettings, WooSettings } from '../schemas.js';
import { encryptSecrets, isEncrypted } from '../secrets.js';
import { ShopifyAdapter } from '../shopify/adapter.js';
import { WooCommerceAdapter } from '../woocommerce/adapter.js';
import { NEVER } from './poll-and-reread.js';
import { LOOK_MS, nextWanted, runTurn } from './tasks.js';
import { Turn, TurnOver } from './turn.js';

/** A shop that hangs takes up one of these, and no job. */
const SHOPS_AT_ONCE = 500;
const LEASE_MS = 5000;
const RENEW_MS = 1000;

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

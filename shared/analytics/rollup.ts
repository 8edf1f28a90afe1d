/** The `rollup` process: while it leads, it keeps every order's lines in a DuckDB file, and answers questions from them. */
import { createHash, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Report } from '../rankings/market/ask.js';
import { marketKey } from '../rankings/market/changes.js';
import { sellerPages } from '../rankings/sellers/directory.js';
import { messageOf } from '../runtime/errors.js';
import { homeOf } from '../runtime/process/config.js';
import type { Context, Service } from '../runtime/process/context.js';
import { pause } from '../runtime/process/repeat.js';
import { marketChannel } from '../runtime/redis/changes.js';
import { whenReady } from '../runtime/redis/connection.js';
import { script } from '../runtime/redis/lua.js';
import { isOutage } from '../runtime/redis/outage.js';
import { lead } from '../runtime/scheduler/leader.js';
import { Database } from './database.js';
import { Follower } from './follower.js';
import { Questions, type Source } from './questions.js';
import { sql } from './sql.js';

const takeDirty = script<string>(import.meta.url, 'take-dirty');
const endTurn = script<0 | 1>(import.meta.url, 'end-turn');

/** After a turn that found changes, the pause is twice as long as the turn, so that questions get most of the time. */
const PAUSE_MS = { least: 20, most: 1000, idle: 500 };
/** After a turn that found no changes, a question starts the next and waits this long for it. */
const CATCH_UP_MS = 100;
/** Sellers that are not dirty are looked at too, as a writer may have been killed before it could mark its seller. */
const SWEEP = { everyMs: 10_000, perTurn: 200 };
const LISTED_PER_CALL = 1000;
const EXAMPLES = 5;
const ALIVE_MS = 4000;
const FULL_DISK_MS = 10_000;

interface Taken {
  /** By Redis's clock. */
  now: string;
  turn: string;
  afresh: boolean;
  dirty?: string[];
  /** The dirty set has more. */
  more: boolean;
}

/** One term as leader. Each turn takes the dirty sellers, stores their changes, and tells Redis the new version. */
export class Rollup implements Source {
  asOf = 0;
  readonly questions: Questions;
  readonly #term = randomUUID().slice(0, 8);
  /** The id of the last turn; see lua/take-dirty.lua. It is empty after a turn that failed. */
  #turn = '';
  #turning: Promise<boolean> | undefined;
  #wasIdle = false;
  /** What Redis was last told. */
  #ended = { version: '', purges: -1, queries: 0 };
  #unswept: string[] = [];
  #sweptAt = 0;

  constructor(
    private readonly context: Context,
    private readonly database: Database,
    private readonly follower: Follower,
    private readonly signal: AbortSignal,
  ) {
    this.questions = new Questions(context, database, this, signal);
  }

  get version(): string {
    return `${this.#term}:${this.follower.version}`;
  }

  syncSeller(sellerId: string): Promise<void> {
    return this.follower.sync([sellerId], this.signal);
  }

  async caughtUp(): Promise<void> {
    // While sales keep coming, turns keep their own pace.
    const turning = this.#wasIdle || this.asOf === 0 ? this.turn() : undefined;
    await (this.asOf === 0 ? turning : Promise.race([turning, sleep(CATCH_UP_MS)]));
  }

  /** Takes a turn, or joins the one under way. False if no seller was dirty. */
  turn(): Promise<boolean> {
    this.#turning ??= this.context.store
      .read(() => this.#takeTurn())
      .finally(() => {
        this.#turning = undefined;
      });
    return this.#turning;
  }

  async #takeTurn(): Promise<boolean> {
    const { follower, context } = this;
    const { store } = context;
    const [keys, base] = [[marketKey(store.keyspace, 'on')], marketKey(store.keyspace, '')];
    const dirty: string[] = [];
    let [last, now, afresh] = [this.#turn, '', false];
    this.#turn = '';
    for (let more = true; more; ) {
      const taken: Taken = JSON.parse(await takeDirty(store, keys, [base, last, randomUUID()]));
      [last, now, more, afresh] = [taken.turn, taken.now, taken.more, afresh || taken.afresh];
      dirty.push(...(taken.dirty ?? []));
    }
    await follower.sync(new Set([...dirty, ...(await this.#sweep(afresh))]), this.signal);
    const isBusy = afresh || dirty.length > 0;
    [this.asOf, this.#wasIdle] = [Number(now), !isBusy];

    const ending = { version: this.version, purges: follower.purges, queries: this.questions.sums.size };
    if (isBusy || !isDeepStrictEqual(ending, this.#ended)) {
      const [next, channel] = [randomUUID(), marketChannel(store.keyspace)];
      const report = JSON.stringify(await this.#report());
      const clears = ending.purges !== this.#ended.purges;
      const given = { last, next, asOf: now, version: ending.version, report, channel, clears };
      last = (await endTurn(store, keys, [base, JSON.stringify(given)])) ? next : '';
      if (last) this.#ended = ending;
    }
    this.#turn = last;
    return isBusy;
  }

  /** The sellers to look at though they are not dirty: the next few, or all. */
  async #sweep(all: boolean): Promise<string[]> {
    if (all || (this.#unswept.length === 0 && performance.now() - this.#sweptAt > SWEEP.everyMs)) {
      const sellerIds = new Set(this.follower.sellers.keys());
      for await (const page of sellerPages(this.context.store, LISTED_PER_CALL))
        for (const sellerId of page) sellerIds.add(sellerId);
      [this.#unswept, this.#sweptAt] = [[...sellerIds], performance.now()];
    }
    return this.#unswept.splice(all ? 0 : -SWEEP.perTurn);
  }

  async #report(): Promise<Report> {
    const { sellers, damaged } = this.follower;
    const [counted] = await this.database.transaction((run) =>
      run<{ products: number }>(sql`SELECT count(*) AS products FROM products`),
    );
    const examples = [...damaged].slice(0, EXAMPLES).map(([sellerId, reason]) => ({ sellerId, reason }));
    return {
      sellers: sellers.size - damaged.size,
      products: counted?.products ?? 0,
      queries: this.questions.sums.size,
      damaged: { count: damaged.size, examples },
    };
  }
}

const sayAlive = ({ store }: Context, state: string, forMs = ALIVE_MS): Promise<unknown> =>
  store.forceWrite('SET', marketKey(store.keyspace, 'alive'), state, 'PX', forMs);

/** Takes turns and answers questions until `signal` aborts or the file fails. */
async function serve(context: Context, database: Database, signal: AbortSignal): Promise<void> {
  const { store, outage } = context;
  const ending = new AbortController();
  signal.addEventListener('abort', () => ending.abort(), { signal: ending.signal });
  if (signal.aborted) ending.abort();
  // Redis being away loses nothing here, so it is waited out. Any other error ends the term.
  const failed = (error: unknown): void => (isOutage(error) ? outage.failed(error) : ending.abort(error));
  async function loop(step: () => Promise<void>): Promise<void> {
    while (!ending.signal.aborted) {
      try {
        await step();
      } catch (error) {
        if (!ending.signal.aborted) failed(error);
        await pause(PAUSE_MS.idle, ending.signal);
      }
    }
  }

  const follower = await Follower.open(context, database);
  const rollup = new Rollup(context, database, follower, ending.signal);
  const listener = store.connect('fail-fast');
  ending.signal.addEventListener('abort', () => listener.disconnect());

  async function takeTurn(): Promise<void> {
    const started = performance.now();
    const isBusy = await rollup.turn();
    const busyPauseMs = Math.min(Math.max(2 * (performance.now() - started), PAUSE_MS.least), PAUSE_MS.most);
    await follower.rewriteIfDue();
    await pause(isBusy ? busyPauseMs : PAUSE_MS.idle, ending.signal);
  }

  let saidAt = -Infinity;
  async function takeQuestions(): Promise<void> {
    if (performance.now() - saidAt > ALIVE_MS / 5) {
      saidAt = performance.now();
      await sayAlive(context, rollup.asOf > 0 ? 'ready' : 'loading');
    }
    await whenReady(listener, ALIVE_MS);
    const popped = await listener.blmpop(1, 1, marketKey(store.keyspace, 'questions'), 'LEFT', 'COUNT', 100);
    for (const entry of popped?.[1] ?? []) rollup.questions.take(entry).catch(failed);
  }

  await Promise.all([loop(takeTurn), loop(takeQuestions)]);
  listener.disconnect();
  rollup.questions.sums.clear();
  if (!signal.aborted) throw ending.signal.reason;
}

/** The folder of this fleet's file. Several fleets may share `ROLLUP_DIR`. */
export function folderOf({ config, store }: Pick<Context, 'config' | 'store'>): string {
  const fleet = createHash('sha1').update(`${store.address.label} ${store.keyspace.prefix}`).digest('hex');
  return join(config.ROLLUP_DIR ?? join(homeOf(config), 'rollup'), `fleet-${fleet.slice(0, 12)}`);
}

async function term(context: Context, signal: AbortSignal): Promise<void> {
  const folder = folderOf(context);
  let database: Database | undefined;
  try {
    database = await Database.open(folder, context.config.ROLLUP_MEMORY);
    await serve(context, database, signal);
    await database.close();
    await sayAlive(context, 'absent', 1).catch(() => {});
  } catch (error) {
    const cause = messageOf(error);
    const isDisk = /No space|quota|too large|Read-only|denied/i.test(cause) || 'syscall' in Object(error);
    // Deleting the file repairs whatever is wrong with it. That is no help if the disk is full, or if Redis refused.
    await database?.close({ discard: !isDisk && !/^(Error: )?(OOM|NOPERM)/.test(cause) });
    if (!isDisk) throw error;
    const fault = `rollup cannot write its file; free some space, or set ROLLUP_DIR: ${cause}`;
    context.log.error({ folder }, fault);
    await sayAlive(context, fault, 2 * FULL_DISK_MS);
    await pause(FULL_DISK_MS, signal);
  }
}

/** Turns the market on, and serves it while this process leads. Others stand by, and hold nothing until they lead. */
export async function startRollup(context: Context): Promise<Service> {
  const { store } = context;
  // With the market on, a read just after the start waits for its answer. If Redis is away, the first turn turns it on.
  await store
    .use(() => store.forceWrite('SETNX', marketKey(store.keyspace, 'on'), Date.now() * 1000))
    .catch(() => {});
  // Terms run one after another, so that one has closed the file before the next opens it.
  let last = Promise.resolve();
  const run = (_now: number, signal: AbortSignal): Promise<void> => {
    const next = last.then(() => term(context, signal));
    last = next.catch(() => {});
    return next;
  };
  return lead([{ name: 'rollup', everyMs: 0, run }], context, 'market:leader');
}

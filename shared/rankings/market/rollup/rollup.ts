import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context, Service } from '../../../runtime/process/context.js';
import { marketChannel } from '../../../runtime/redis/changes.js';
import { overdraw, script } from '../../../runtime/redis/lua.js';
import { lead } from '../../../runtime/scheduler/leader.js';
import { listSellers } from '../../sellers/sellers.js';
import type { Report } from '../ask.js';
import { marketKey } from '../changes.js';
import { Desk, type Listed } from './desk.js';
import { Market } from './market.js';
import { refresh } from './refresh.js';

const takeMarks = script<string>(import.meta.url, 'take-marks');
const publish = script<0 | 1>(import.meta.url, 'publish');

const PAUSE_MS = 40;
/** After so long with nothing to publish, turns are further apart, and more so while nobody asks about the market. */
const IDLE = { afterMs: 2000, pauseMs: 110, unaskedPauseMs: 460 };
/** Every seller is also looked at unmarked, for what a killed caller has changed. */
const SWEEP_MS = 10_000;
const SWEPT_PER_TURN = 200;
/** Retention has every seller loaded again, and reads must be answered meanwhile. */
const LOADING_MS = 1000;
const LISTED_PER_CALL = 1000;
const EXAMPLES = 5;

interface Taken {
  /** By Redis's clock. */
  now: number;
  turn: string;
  afresh: boolean;
  marked?: string[];
  /** Some marks are left. */
  more: boolean;
  asked?: Partial<Record<Desk['asker'], Listed[]>>;
}

/** Keeps the market's answers current, a turn at a time: take the marks, read those sellers' logs, publish. */
export class Rollup {
  readonly #market = new Market();
  readonly #desks = [new Desk(this.#market, 'operator'), new Desk(this.#market, 'strangers')];
  readonly #keys: string[];
  readonly #base: string;
  /** See `take-marks.lua`. Empty after a turn that did not end well. */
  #turn = '';
  #announced = -1;
  /** The sellers that wait to be loaded, longest first, and the time as of which each is in the market. */
  #owed = new Map<string, number>();
  #takenAt = 0;
  #unswept: string[] = [];
  #sweptAt = 0;
  #publishedAt = performance.now();
  #running: Promise<unknown> = Promise.resolve();

  constructor(private readonly context: Pick<Context, 'store' | 'log'>) {
    this.#keys = [marketKey(context.store.keyspace, 'on')];
    this.#base = marketKey(context.store.keyspace, '');
  }

  /** One turn. It waits for the one before, which may belong to an earlier term as leader. */
  run(signal: AbortSignal): Promise<void> {
    const turn = this.#running.then(() => this.#run(signal));
    this.#running = turn.catch(() => {
      this.#turn = '';
    });
    return turn.catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
  }

  async #run(signal: AbortSignal): Promise<void> {
    if (performance.now() - this.#publishedAt > IDLE.afterMs)
      await sleep(this.#desks.some(({ size }) => size > 0) ? IDLE.pauseMs : IDLE.unaskedPauseMs);
    const { context } = this;
    const market = this.#market;
    const { now, afresh, marked, relisted } = await this.#take();
    const unsettled = [...market.absent].flatMap(([sellerId, { why }]) =>
      why === 'filling' ? sellerId : [],
    );
    const due = new Set([...this.#owed.keys(), ...marked, ...unsettled, ...(await this.#sweep(afresh))]);
    const held = [...due].filter((sellerId) => market.sellers.has(sellerId));
    const isBusy = afresh || marked.length > 0 || this.#owed.size > 0;
    // Afresh, it is unknown how old a copy is, so none can wait.
    const owed = await refresh(
      { ...context, market, signal, loadingMs: afresh ? Infinity : LOADING_MS },
      due,
    );
    this.#owed = new Map(owed.map((sellerId) => [sellerId, this.#owed.get(sellerId) ?? this.#takenAt]));
    this.#takenAt = now;

    const changed = market.version !== this.#announced;
    if (!isBusy && !changed && !relisted && !this.#desks.some((desk) => desk.isBehind)) return;
    const left = new Set(held.filter((sellerId) => !market.sellers.has(sellerId)));
    const answers: string[] = [];
    for (const desk of this.#desks) answers.push(...[...(await desk.answer(left))].flat());
    const inUse = new Set(this.#desks.flatMap((desk) => desk.tallies));
    market.keepTallies((tally) => inUse.has(tally));

    const [last, next] = [this.#turn, randomUUID()];
    const channel = changed ? marketChannel(context.store.keyspace) : undefined;
    const [asOf = now] = this.#owed.values();
    const given = {
      last,
      next,
      afresh,
      channel,
      asOf: `${asOf}`,
      busy: owed.length > 0,
      report: JSON.stringify(this.#report()),
    };
    const isStored = await publish(context.store, this.#keys, [
      this.#base,
      JSON.stringify(given),
      ...answers,
    ]);
    this.#turn = isStored ? next : '';
    this.#publishedAt = performance.now();
    if (isStored) this.#announced = market.version;
  }

  /** Takes every mark that was set before `now`. */
  async #take(): Promise<{ now: number; afresh: boolean; marked: string[]; relisted: boolean }> {
    const all = { now: 0, afresh: false, marked: [] as string[], relisted: false };
    for (let more = true; more; ) {
      const args = [this.#base, this.#turn, randomUUID()];
      const taken: Taken = JSON.parse(await takeMarks(this.context.store, this.#keys, args));
      const { asked, marked = [] } = taken;
      [this.#turn, all.now, more] = [taken.turn, taken.now, taken.more];
      all.afresh ||= taken.afresh;
      all.relisted ||= asked !== undefined;
      all.marked.push(...marked);
      if (asked) for (const desk of this.#desks) desk.list(asked[desk.asker] ?? []);
    }
    return all;
  }

  /** The sellers to look at though they are not marked: the next few, or all. */
  async #sweep(all: boolean): Promise<string[]> {
    if (all || (this.#unswept.length === 0 && performance.now() - this.#sweptAt > SWEEP_MS)) {
      const sellerIds = new Set([...this.#market.sellers.keys(), ...this.#market.absent.keys()]);
      for (let after: string | undefined, more = true; more; ) {
        const listed = await listSellers(this.context.store, after, LISTED_PER_CALL);
        for (const sellerId of listed) sellerIds.add(sellerId);
        [after, more] = [listed.at(-1), listed.length === LISTED_PER_CALL];
      }
      [this.#unswept, this.#sweptAt] = [[...sellerIds], performance.now()];
    }
    return this.#unswept.splice(all ? 0 : -SWEPT_PER_TURN);
  }

  #report(): Report {
    const { sellers, rows, absent } = this.#market;
    const damaged = [...absent].flatMap(([sellerId, { why, reason }]) =>
      why === 'damaged' ? [{ sellerId, reason }] : [],
    );
    return {
      sellers: sellers.size,
      products: rows.count,
      queries: this.#desks.reduce((sum, desk) => sum + desk.size, 0),
      damaged: { count: damaged.length, examples: damaged.slice(0, EXAMPLES) },
    };
  }
}

/** Turns the market on, and ranks it while this process leads. Others stand by, and hold nothing until they lead. */
export async function startRollup(context: Context): Promise<Service> {
  const { store } = context;
  // So that a read just after the start waits for its answer. If Redis is away, the first turn does it.
  await store
    .use(() => overdraw(store.redis, 'SETNX', marketKey(store.keyspace, 'on'), Date.now()))
    .catch(() => {});
  const rollup = new Rollup(context);
  return lead(
    [{ name: 'rollup', everyMs: PAUSE_MS, run: (_now, signal) => rollup.run(signal) }],
    context,
    'market:leader',
  );
}

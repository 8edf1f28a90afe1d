import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, UnavailableError } from '../../runtime/errors.js';
import { dayIn } from '../../runtime/events/time-zone.js';
import { encodeId } from '../../runtime/redis/keyspace.js';
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { dayKey, sellerKeys } from '../keys.js';
import type { Figure } from '../orders/order.js';
import { ZoneGuesses } from '../sellers/sellers.js';
import { FirstReads, type Pool } from './first-reads.js';
import type { DayRange } from './period.js';
import type { ReadOptions } from './queries.js';

const readRanking = script<string>(import.meta.url, 'read-ranking');

const BUSY_PAUSE_MS = 50;
const GIVE_UP_MS = 30_000;
const ALL_TIME = { from: 0, to: 99_999_999 };

/** Which board to read. */
export interface Board {
  sellerId: string;
  by: Figure;
  includeDelisted: boolean;
  category?: string | undefined;
  group?: 'product' | 'parent' | 'category';
  /** The days, given today in the seller's zone; undefined for all time. */
  rangeOn(today: number): DayRange | undefined;
}

export type Selection =
  { offset: number; limit: number } | { around: string; reach: number } | { ranksOf: string[] };

/** What `lua/read-ranking.lua` is asked. */
type Question = Selection & {
  base: string;
  /** In seconds. */
  now: number;
  /** The zone that the days were worked out in. */
  zone: string;
  defaultZone: string;
  id: string;
  by: Figure;
  view: Pick<Board, 'by' | 'category' | 'group'> & {
    from: number;
    to: number;
    withDelisted: boolean;
    pool: Pool;
  };
  /** What it may do for a view that is missing: nothing, sum it if one step will do, or build it in many. */
  may: 'read' | 'sum' | 'build';
  /** From the reply before. */
  logged: number | undefined;
};

export interface Reply {
  /** Ask again with this zone. */
  zone?: string;
  /** The view needs more than it was allowed. */
  unbuilt?: true;
  /** The view needs more steps. */
  again?: true;
  /** All places for views are being built in: wait, then ask. */
  busy?: true;
  logged?: number;
  /** What the call cost Redis, in about microseconds. */
  work?: number;
  /** The seller has sealed days. */
  sealed?: true;
  /** Its figures are being moved. */
  filling?: true;
  currency?: string;
  ranks?: number[];
  scores?: (string | false)[];
  total?: number;
  offset?: number;
  firstRank?: number;
  /** Id, score, id, score, ... */
  rows?: string[];
  others?: (string | false)[];
  names?: (string | false)[];
  entries?: (string | false)[];
}

export interface Answer {
  reply: Reply;
  range: DayRange | undefined;
  timeZone: string;
}

/** Reads from sellers' boards and views, driving a view's steps until it can answer. */
export class BoardReader {
  readonly #zones: ZoneGuesses;
  readonly #firstReads: Record<Pool, FirstReads> = {
    seller: new FirstReads(),
    storefront: new FirstReads('storefront'),
  };

  constructor(
    readonly store: Store,
    defaultZone: string,
  ) {
    this.#zones = new ZoneGuesses(defaultZone);
  }

  async read(board: Board, selection: Selection, now: number, options: ReadOptions = {}): Promise<Answer> {
    const { sellerId } = board;
    const { signal, limited, storefront } = options;
    const pool = storefront ? 'storefront' : 'seller';
    const firstReads = limited || storefront ? this.#firstReads[pool] : undefined;
    const started = performance.now();
    let leave: (() => void) | undefined;
    let logged: number | undefined;
    try {
      while (performance.now() - started < GIVE_UP_MS) {
        const delayMs = firstReads?.delayMs(sellerId, performance.now()) ?? 0;
        if (leave && delayMs > 0) await sleep(delayMs);
        signal?.throwIfAborted();

        const zone = this.#zones.get(sellerId);
        const range = board.rangeOn(dayIn(zone, now));
        const { id, view } = viewOf(board, range, pool);
        const question: Question = {
          id,
          view,
          by: board.by,
          base: sellerKeys(this.store.keyspace, sellerId).base,
          now: Math.floor((now + performance.now() - started) / 1000),
          zone,
          defaultZone: this.#zones.defaultZone,
          may: leave || !firstReads ? 'build' : delayMs > 0 ? 'read' : 'sum',
          logged,
          // Last, as V8 is slow to add fields after a spread.
          ...selection,
        };
        const ask = (): Promise<Reply> => this.#ask(sellerId, question);
        const reply = await (leave && firstReads ? firstReads.inTurn(ask) : ask());
        firstReads?.charge(sellerId, (reply.work ?? 0) / 1000, performance.now());
        logged = reply.logged;

        if (reply.zone) this.#zones.set(sellerId, reply.zone);
        else if (reply.unbuilt) leave = firstReads?.enter(sellerId, question.id);
        else if (reply.busy) await sleep(BUSY_PAUSE_MS);
        else if (!reply.again) return { reply, range, timeZone: zone };
      }
    } finally {
      leave?.();
    }
    throw new UnavailableError('This period is still being added up; ask again to go on from here');
  }

  /** Runs a walk over all of a seller's products as a first read. It calls `paced` after each step. */
  async walk<T>(
    sellerId: string,
    { signal, limited }: ReadOptions,
    work: (paced: (entriesRead: number) => Promise<void>) => Promise<T>,
  ): Promise<T> {
    const firstReads = limited ? this.#firstReads.seller : undefined;
    const leave = firstReads?.enter(sellerId, randomUUID());
    return work(async (entriesRead) => {
      firstReads?.charge(sellerId, entriesRead / 1000, performance.now());
      const delayMs = firstReads?.delayMs(sellerId, performance.now()) ?? 0;
      if (delayMs > 0) await sleep(delayMs);
      signal?.throwIfAborted();
    }).finally(leave);
  }

  async #ask(sellerId: string, question: Question): Promise<Reply> {
    const { redis, keyspace } = this.store;
    const { meta, board } = sellerKeys(keyspace, sellerId);
    const run = (overdraws: boolean): Promise<string> =>
      readRanking({ redis, overdraws }, [meta, board], [JSON.stringify(question)]);
    // A script that may pass maxmemory is refused by a Redis that takes no writes, so that is only the second try.
    const text = await run(false).catch((error: unknown) => {
      if (!messageOf(error).startsWith('OOM')) throw error;
      return run(true);
    });
    return JSON.parse(text);
  }
}

function viewOf(board: Board, range: DayRange | undefined, pool: Pool): Pick<Question, 'id' | 'view'> {
  const { by, category, includeDelisted } = board;
  const { from, to } = range ? { from: Number(dayKey(range.from)), to: Number(dayKey(range.to)) } : ALL_TIME;
  const group = board.group === 'product' ? undefined : board.group;
  // A view that groups or filters holds both figures.
  const kind = group || category ? `${group ?? 'product'}=${encodeId(category ?? '')}` : by;
  return {
    id: `${from}-${to}:${kind}${includeDelisted ? ':all' : ''}`,
    view: { from, to, by, withDelisted: includeDelisted, category, group, pool },
  };
}

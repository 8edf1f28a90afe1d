/** The readers' side of the market: a read leaves its question in Redis, and `rollup` keeps the answer beside it. */
import { setTimeout as sleep } from 'node:timers/promises';
import { BusyError, InvalidInputError, OrdertallyError, UnavailableError } from '../../runtime/errors.js';
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import type { DayRange } from '../read/period.js';
import { marketKey } from './changes.js';
import type { MarketRanking, MarketTopQuery } from './queries.js';

type Reply = [state: 'answered', lagMs: number, answer: string] | [state: 'waiting' | 'off' | 'full'];
const readAnswer = script<Reply>(import.meta.url, 'read-answer');
const readState = script<string | null>(import.meta.url, 'read-state');

const WAIT_MS = 5000;
const RETRY_MS = 10;

export interface Ranked {
  /** Undefined for all time. */
  range: DayRange | undefined;
  /** The period to compare with. */
  before?: DayRange | undefined;
  by: MarketRanking['by'];
  group: NonNullable<MarketTopQuery['group']>;
  category?: string | undefined;
  includeDelisted: boolean;
}

/** A query with its period turned into days. Its JSON is its name in Redis. */
export type Question = { currency?: string | undefined; storefront?: boolean | undefined } & (
  | ({ kind: 'top'; offset: number; limit: number } & Ranked)
  | ({ kind: 'movers'; limit: number } & Ranked)
  | ({ kind: 'ranks'; products: { sellerId: string; productId: string }[] } & Ranked)
  | ({ kind: 'summary' } & Pick<Ranked, 'range' | 'before'>)
  | { kind: 'categories' | 'currencies' }
);

/** What `rollup` publishes in place of an answer. */
export interface Refusal {
  /** The question must name one of these. */
  currencies?: string[];
  error?: string;
}

function accepted<Answer>(answer: Answer & Refusal): Answer {
  const { currencies: choices, error } = answer;
  if (error) throw new OrdertallyError(error);
  if (!choices) return answer;
  const message = `must be given, as each currency is a market of its own: ${choices.join(', ')}`;
  throw new InvalidInputError([{ field: 'currency', message, choices }]);
}

/** Gives the published answer, and waits for the first if the question is new. */
export async function ask<Answer>(
  store: Store,
  question: Question,
  signal?: AbortSignal,
): Promise<Answer & { lagMs: number }> {
  const keys = [marketKey(store.keyspace, 'on')];
  const asker = question.storefront ? 'strangers' : 'operator';
  const args = [marketKey(store.keyspace, ''), asker, JSON.stringify(question)];
  for (let waited = 0; ; ) {
    const reply = await readAnswer(store, keys, args);
    if (reply[0] === 'answered') return Object.assign(accepted(JSON.parse(reply[2])), { lagMs: reply[1] });
    if (reply[0] === 'off') throw new UnavailableError('The market is off until a rollup process starts');
    if (reply[0] === 'full') throw new BusyError('Too many different market queries are under way');
    if (waited >= WAIT_MS) {
      throw new UnavailableError('The market has no answer: its rollup process is loading, or not running');
    }
    const pause = RETRY_MS + waited / 10;
    await sleep(pause);
    waited += pause;
    signal?.throwIfAborted();
  }
}

/** What `rollup` says of itself with each set of answers. */
export interface Report {
  sellers: number;
  products: number;
  queries: number;
  /** The sellers that are left out. */
  damaged: { count: number; examples: { sellerId: string; reason: string }[] };
}

export type MarketState = Partial<Report> & { lagMs: number };

/** Null while the market is off. The report is absent until the first sellers have been loaded. */
export async function readMarketState(store: Store): Promise<MarketState | null> {
  const state = await readState(store, [marketKey(store.keyspace, 'on')], [marketKey(store.keyspace, '')]);
  if (!state) return null;
  const { lagMs, report = '{}' } = JSON.parse(state);
  return { lagMs, ...JSON.parse(report) };
}

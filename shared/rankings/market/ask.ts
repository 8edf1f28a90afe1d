/** Asking `rollup`: a read leaves its question in Redis, and finds the answer there. See `lua/market.lua`. */
import { setTimeout as sleep } from 'node:timers/promises';
import { InvalidInputError, OrdertallyError, UnavailableError } from '../../runtime/errors.js';
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import type { Answer, Question } from '../read/question.js';
import { marketKey } from './changes.js';

/** `rollup` is 'ready', 'loading', 'off', 'absent', or says what its fault is. */
type Reply =
  [state: 'answered', lagMs: number, answer: string] | [state: 'waiting', since: string, rollup: string];
const readAnswer = script<Reply>(import.meta.url, 'read-answer');
const readState = script<string | null>(import.meta.url, 'read-state');

/** How long a read waits: for a newer answer than the published one, for a `rollup` to be ready, and in all. */
const WAIT_MS = { newer: 2000, ready: 5000, most: 30_000 };
/** A waiting read asks again this often, as its question may have been lost. */
export const ASK_AGAIN_MS = 1000;

/** When a read of each store last gave up waiting for a `rollup` to be ready. */
const gaveUpAt = new WeakMap<Store, number>();

/** What `rollup` publishes in place of an answer. */
export interface Refusal {
  refusal?: {
    message: string;
    /** The question must name one of these. */
    currencies?: string[];
    /** The same question may be answered later. */
    temporary?: boolean;
  };
}

function accepted(answer: Answer & Refusal): Answer {
  if (!answer.refusal) return answer;
  const { message, currencies: choices, temporary } = answer.refusal;
  if (choices) throw new InvalidInputError([{ field: 'currency', message, choices }]);
  throw temporary ? new UnavailableError(message) : new OrdertallyError(message);
}

function call(store: Store, question: Question, since: string, takes: string, asks: boolean): Promise<Reply> {
  const { keyspace } = store;
  const args = [marketKey(keyspace, ''), JSON.stringify(question), since, takes, asks ? 1 : 0];
  return readAnswer(store, [marketKey(keyspace, 'on')], args);
}

/** Leaves a question whose answer nobody waits for. */
export async function request(store: Store, question: Question): Promise<void> {
  await call(store, question, '', 'current', true);
}

/** Gives an answer that has all that was completed before the call; or, if it `mayLag`, one that says how old it is. */
export async function ask(
  store: Store,
  question: Question,
  mayLag: boolean,
  signal?: AbortSignal,
): Promise<Answer> {
  const started = performance.now();
  let [since, askedAt, readyAt] = ['', -Infinity, 0];
  for (;;) {
    const waited = performance.now() - started;
    const asks = waited - askedAt >= ASK_AGAIN_MS;
    if (asks) askedAt = waited;
    const lagging = waited < WAIT_MS.newer ? 'recent' : 'any';
    const reply = await call(store, question, since, mayLag ? lagging : 'current', asks);
    if (reply[0] === 'answered')
      return Object.assign(accepted(JSON.parse(reply[2])), mayLag && { lagMs: reply[1] });

    const [, first, rollup] = reply;
    if (rollup === 'off')
      throw new UnavailableError('This read needs a rollup process, and none has started');
    // A seller's question does not wait for the other sellers to be loaded.
    if (rollup === 'ready' || (rollup === 'loading' && question.sellerId !== undefined)) readyAt = waited;
    else if (rollup !== 'loading' && rollup !== 'absent') throw new UnavailableError(rollup);
    // Public reads queue in `web`. Once one has waited in vain, the next fail at once rather than hold up that queue.
    const isHopeless =
      question.storefront &&
      readyAt !== waited &&
      started - (gaveUpAt.get(store) ?? -Infinity) < WAIT_MS.ready;
    if (isHopeless || waited - readyAt > WAIT_MS.ready) {
      gaveUpAt.set(store, performance.now());
      throw new UnavailableError(
        `There is no answer: the rollup process is ${rollup === 'absent' ? 'not running' : rollup}`,
      );
    }
    if (waited > WAIT_MS.most)
      throw new UnavailableError('The rollup process is too busy to answer; ask again');
    since = first;
    await sleep(Math.min(3 + waited / 10, 200));
    signal?.throwIfAborted();
  }
}

/** What `rollup` says of itself. */
export interface Report {
  sellers: number;
  products: number;
  /** The sums that it keeps for questions in use. */
  queries: number;
  /** The sellers that are left out. */
  damaged: { count: number; examples: { sellerId: string; reason: string }[] };
}

/** `fault` is why `rollup` cannot use its file. */
export type MarketState = Partial<Report> & { lagMs: number; fault?: string };

/** Null while the market is off. The report is absent until the sellers have been loaded. */
export async function readMarketState(store: Store): Promise<MarketState | null> {
  const state = await readState(store, [marketKey(store.keyspace, 'on')], [marketKey(store.keyspace, '')]);
  if (!state) return null;
  const { report = '{}', ...rest } = JSON.parse(state);
  return { ...rest, ...JSON.parse(report) };
}

import { byBytes } from '../../runtime/events/fields.js';
import { hasLoss } from '../../runtime/redis/loss.js';
import { readPairs } from '../../runtime/redis/scan.js';
import type { Store } from '../../runtime/redis/store.js';
import { sellerKeys } from '../keys.js';
import { ask } from '../market/ask.js';
import { Leaderboards } from './leaderboards.js';
import { type Comparison, datesOf, resolvePeriod } from './period.js';
import type { ReadOptions } from './queries.js';
import { type Answer, needsOrders, type Question } from './question.js';
import { readSummary } from './summary.js';

const MAX_ZONES = 100_000;

/** A question as the client has parsed it, with its period still a text. */
export type Query = Question & { period?: string; compare?: Comparison };

/** Answers each read from Redis if it can, and else through `rollup`. */
export class Reader {
  /** The zone in which each seller was last read. Every answer checks it, so a stale one only costs a second call. */
  readonly #zones = new Map<string | undefined, string>();
  readonly #leaderboards: Leaderboards;

  constructor(
    private readonly store: Store,
    private readonly defaultZone: string,
  ) {
    this.#leaderboards = new Leaderboards(store, defaultZone);
  }

  async read<Result>(
    { period, compare = false, ...asked }: Query,
    { signal, storefront }: ReadOptions = {},
  ): Promise<Result> {
    const question = asked as Question;
    const { sellerId } = question;
    const { defaultZone } = this;
    question.storefront = storefront || undefined;
    for (;;) {
      const timeZone = this.#zones.get(sellerId) ?? defaultZone;
      if (period !== undefined) Object.assign(question, resolvePeriod(period, compare, timeZone, Date.now()));
      const [{ zone, ...answer }, lost] = await Promise.all([
        this.#answer(question, timeZone, signal),
        hasLoss(this.store),
      ]);
      if (sellerId !== undefined && period !== undefined && (zone ?? defaultZone) !== timeZone) {
        if (this.#zones.size >= MAX_ZONES) this.#zones.clear();
        this.#zones.set(sellerId, zone ?? defaultZone);
        continue;
      }
      if (lost && 'complete' in answer) Object.assign(answer, { complete: false, incomplete: 'loss' });
      if (period === undefined) return answer as Result;
      const heading = sellerId === undefined ? { period } : { sellerId, period };
      return Object.assign(heading, datesOf(question), { timeZone }, answer) as Result;
    }
  }

  async #answer(question: Question, zone: string, signal: AbortSignal | undefined): Promise<Answer> {
    const { sellerId } = question;
    const mayLag =
      sellerId === undefined || needsOrders(question) || (question.kind === 'ranks' && question.inCategories);
    const stored = mayLag
      ? undefined
      : await this.#fromRedis(question as Question & { sellerId: string }, zone);
    return stored ?? ask(this.store, question, mayLag, signal);
  }

  async #fromRedis(question: Question & { sellerId: string }, zone: string): Promise<Answer | undefined> {
    const { store } = this;
    switch (question.kind) {
      case 'top':
      case 'movers':
      case 'ranks':
        return this.#leaderboards.answer(question, zone);
      case 'summary':
        return readSummary(store, question.sellerId, question);
      case 'categories': {
        const { base } = sellerKeys(store.keyspace, question.sellerId);
        return { items: [...(await readPairs(store, 'HSCAN', `${base}:categories`)).keys()].sort(byBytes) };
      }
      default:
        return undefined;
    }
  }
}

/** The rankings that Redis answers by itself: its stored leaderboards, small sums of them, and cached rankings. */
import { encodeId } from '../../runtime/redis/keyspace.js';
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { dayKey, sellerKeys } from '../keys.js';
import { request } from '../market/ask.js';
import { labelOf, readDetails } from '../products.js';
import { parseGaps } from '../sellers/gaps.js';
import type { Span } from './period.js';
import {
  type Answer,
  compared,
  completeness,
  type Page,
  pageOf,
  type Question,
  type QuestionOf,
  type Ranked,
  type Row,
} from './question.js';

const readRanking = script<string>(import.meta.url, 'read-ranking');
const reserve = script<number>(import.meta.url, 'reserve');

/** A ranking that is read twice within this time is in use, and is cached. */
const IN_USE_MS = 60_000;
const RETRY_CACHING_MS = 3000;
const MAX_REMEMBERED = 20_000;
/** What a row of a cached ranking takes in Redis, in its two sorted sets together. */
const BYTES_PER_ROW = 240;

type Asked = QuestionOf<'top' | 'movers' | 'ranks'> & { sellerId: string };
type Selection = Page | { ids: string[] };

/** What `lua/read-ranking.lua` is asked. */
interface Request extends Partial<Page>, Pick<Ranked, 'by' | 'category' | 'includeDelisted'> {
  id: string;
  /** As in key names; both absent for all time. */
  from: number | undefined;
  to: number | undefined;
  /** Absent for products. */
  group: string | undefined;
  min: string;
  /** The zone that the days were worked out in. */
  zone: string;
  defaultZone: string;
  ids?: string[];
  /** Room has been reserved to cache it until then. */
  keepUntil: number | undefined;
  /** No other long sum of this process is under way. */
  isOnlySum?: true;
}

/** Fields of a seller's `:meta`. */
export type SellerReply = Partial<Record<'zone' | 'currency' | 'filling' | 'gaps', string>>;

interface Reply extends SellerReply {
  /** Absent if there is no answer: the zone is another, or one of the next three says why. */
  total?: number;
  /** Only `rollup` can add it up. */
  large?: true;
  /** The cached ranking is still catching up; ask again. */
  again?: true;
  /** Adding it up takes a while; ask again with `isOnlySum`. */
  wait?: true;
  /** It is not cached, or is about to expire, and needs room for this many rows. */
  size?: number;
  ranks?: (number | false)[];
  scores?: (string | false)[];
  firstRank?: number;
  /** Id, score, id, score, ... */
  rows?: string[];
  /** Each row's other figure: its revenue if it is ranked by units, and the reverse. */
  others?: (string | false)[];
  names?: (string | false)[];
  details?: (string | false)[];
}

/** Gives the millisecond until which a ranking of this many rows may be cached, or 0 if there is no room. */
export function reserveRoom(store: Store, rows: number): Promise<number> {
  return reserve(store, [store.keyspace.internal('cached')], [BYTES_PER_ROW * (rows + 1)]);
}

export function headingOf(question: Question, ...replies: SellerReply[]): Answer {
  const states = replies.map(({ filling, gaps }) => ({
    problem: filling ? ('filling' as const) : null,
    gaps: parseGaps(gaps),
  }));
  return {
    zone: replies[0]?.zone,
    currency: replies[0]?.currency ?? null,
    ...completeness(question, states),
  };
}

function rowsOf(
  { rows = [], others = [], names, details, firstRank = 1 }: Reply,
  { by, group }: Ranked,
  offset: number,
): Row[] {
  let rank = firstRank;
  return others.map((otherText, index) => {
    const [id, scoreText] = [rows[2 * index] as string, rows[2 * index + 1]];
    if (index > 0 && scoreText !== rows[2 * index - 1]) rank = offset + index + 1;
    const [score, other] = [Number(scoreText), Number(otherText)];
    const [units, revenue] = by === 'units' ? [score, other] : [other, score];
    if (group === 'category') return { rank, category: id, units, revenue };
    // Most rows have no details. They avoid the spread below, which costs more than all the rest of a row.
    if (!details?.[index]) return { rank, productId: id, name: names?.[index] || null, units, revenue };
    return { rank, productId: id, ...labelOf(readDetails(details[index]), names?.[index]), units, revenue };
  });
}

export class Leaderboards {
  /** The rankings that were read lately and had to be added up, by id and seller. */
  readonly #lately = new Map<string, { readAt: number; triedAt: number; keepUntil?: number }>();
  #lastSum: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly store: Store,
    private readonly defaultZone: string,
  ) {}

  /** Undefined if `rollup` must be asked. */
  async answer(question: Asked, zone: string): Promise<Answer | undefined> {
    const selection =
      question.kind === 'ranks'
        ? { ids: question.products.map(({ productId }) => productId) }
        : pageOf(question);
    const reply = await this.#read(question, question.span, selection, zone);
    if (reply.total === undefined) return reply.large ? undefined : { zone: reply.zone };
    const answer = headingOf(question, reply);
    [answer.by, answer.total] = [question.by, reply.total];
    if (question.kind === 'ranks') {
      answer.items = question.products.map(({ productId }, index) => ({
        productId,
        rank: reply.ranks?.[index] || null,
      }));
      return answer;
    }

    const rows = rowsOf(reply, question, pageOf(question).offset);
    answer.items = rows;
    if (!question.before || rows.length === 0) return answer;
    const ids = reply.rows?.filter((_, index) => index % 2 === 0) as string[];
    const earlier = await this.#read(question, question.before, { ids }, zone);
    if (earlier.total === undefined) return undefined;
    const placeOf = (index: number) => ({
      rank: earlier.ranks?.[index] || null,
      figure: Number(earlier.scores?.[index] ?? 0),
    });
    return { ...answer, ...headingOf(question, reply, earlier), items: compared(question, rows, placeOf) };
  }

  async #read(question: Asked, span: Span | undefined, selection: Selection, zone: string): Promise<Reply> {
    const { sellerId, by, category, includeDelisted } = question;
    const [from, to] = span ? [Number(dayKey(span.from)), Number(dayKey(span.to))] : [];
    const id = `${span ? `${from}-${to}` : 'all'}:${question.group}:${encodeId(category ?? '')}:${includeDelisted}`;
    const asked: Request = {
      id,
      from,
      to,
      by,
      group: question.group === 'product' ? undefined : question.group,
      category,
      includeDelisted,
      min: `${question.min}`,
      zone,
      defaultZone: this.defaultZone,
      keepUntil: this.#lately.get(`${id}:${sellerId}`)?.keepUntil,
    };
    if ('ids' in selection) asked.ids = selection.ids;
    else [asked.offset, asked.limit] = [selection.offset, selection.limit];

    let reply = await this.#run(sellerId, asked);
    while (reply.again || reply.wait) {
      // Long steps run one at a time, so that any other command waits for one at most.
      const step = this.#lastSum.then(() => this.#run(sellerId, { ...asked, isOnlySum: true }));
      this.#lastSum = step.catch(() => {});
      reply = await step;
    }
    // Storefronts' lists are kept by `web`, and take no room in Redis.
    if ((reply.large || reply.size !== undefined) && !question.storefront)
      await this.#cacheIfInUse(question, span, id, reply);
    return reply;
  }

  async #run(sellerId: string, asked: Request): Promise<Reply> {
    const { meta, leaderboard, base } = sellerKeys(this.store.keyspace, sellerId);
    return JSON.parse(await readRanking(this.store, [meta, leaderboard], [base, JSON.stringify(asked)]));
  }

  async #cacheIfInUse(question: Asked, span: Span | undefined, id: string, { size }: Reply): Promise<void> {
    const { sellerId, group, category, includeDelisted } = question;
    const [key, now] = [`${id}:${sellerId}`, performance.now()];
    const seen = this.#lately.get(key);
    if (!seen || (now - seen.readAt > IN_USE_MS && !seen.keepUntil)) {
      if (this.#lately.size >= MAX_REMEMBERED) this.#lately.clear();
      this.#lately.set(key, { readAt: now, triedAt: -Infinity });
      return;
    }
    seen.readAt = now;
    if (now - seen.triedAt < RETRY_CACHING_MS) return;
    seen.triedAt = now;
    if (size === undefined) {
      const ranking = { sellerId, span, group, category, includeDelisted };
      return request(this.store, { kind: 'cache', id, ...ranking, by: 'units', min: 1 });
    }
    // A full Redis refuses this, but the read does not depend on it.
    seen.keepUntil = await reserveRoom(this.store, size).catch(() => 0);
  }
}

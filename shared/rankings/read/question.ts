/** A question is a read whose period has been turned into days. Here are its types, and the rules that Redis's and `rollup`'s answers share. */
import { OrdertallyError } from '../../runtime/errors.js';
import { type Gaps, incompleteFor } from '../sellers/gaps.js';
import type { Spans } from './period.js';
import { type Completeness, MAX_LIMIT } from './queries.js';

export interface Filter extends Spans {
  /** Each is `key:value`. */
  where?: string[] | undefined;
  category?: string | undefined;
}

export interface Ranked extends Filter {
  by: 'units' | 'revenue' | 'orders';
  group: 'product' | 'parent' | 'item' | 'category' | 'seller' | `attribute:${string}`;
  includeDelisted: boolean;
  min: number;
  /** Counts only the purchases that have this product, and not the product itself. */
  together?: string | undefined;
}

export interface Page {
  offset: number;
  limit: number;
}

/** Without a `sellerId` it is about the market. */
export type Question = {
  sellerId?: string | undefined;
  currency?: string | undefined;
  storefront?: boolean | undefined;
} & (
  | ({ kind: 'top' | 'movers' } & Ranked & Page)
  | ({ kind: 'ranks'; products: { sellerId?: string; productId: string }[]; inCategories: boolean } & Ranked)
  | ({ kind: 'product'; productId: string } & Ranked)
  | ({ kind: 'summary'; delisted: boolean } & Filter)
  | ({ kind: 'search'; search: string } & Filter & Page)
  | ({ kind: 'categories' | 'currencies' | 'attributes' } & Spans)
  /** Has no answer: `rollup` writes the ranking to Redis under this id. */
  | ({ kind: 'cache'; id: string } & Ranked)
);

export type QuestionOf<Kind> = Question & { kind: Kind };

/** A seller's answer names its `zone`, if it has one, as the reader may have worked out the period in another. */
export interface Answer extends Partial<Completeness> {
  zone?: string | null | undefined;
  [field: string]: unknown;
}

export interface Row extends Record<'rank' | 'units' | 'revenue', number> {
  orders?: number;
  previousRank?: number | null;
}

export const TOO_LARGE = 'A total passes 9e15, beyond which it cannot be given exactly';

/** Refuses a figure that a number cannot hold. */
export function exact(figure: number): number {
  if (Number.isSafeInteger(figure)) return figure;
  throw new OrdertallyError(TOO_LARGE);
}

/** The rows to read. Movers are found among a ranking's first 1,000. */
export const pageOf = (question: QuestionOf<'top' | 'movers'>): Page =>
  question.kind === 'top' ? question : { offset: 0, limit: MAX_LIMIT };

/** The answer's rows, given those of `pageOf` and the place of each in the period before. */
export function compared(
  { kind, by, offset, limit }: QuestionOf<'top' | 'movers'>,
  rows: Row[],
  earlier: (index: number) => { rank: number | null; figure: number } | undefined,
): Row[] {
  for (const [index, row] of rows.entries()) row.previousRank = earlier(index)?.rank ?? null;
  if (kind === 'top') return rows;
  return rows
    .map((row, index) => ({ ...row, gain: (row[by] as number) - Math.max(0, earlier(index)?.figure ?? 0) }))
    .filter(({ gain }) => gain > 0)
    .sort((a, b) => b.gain - a.gain)
    .slice(offset, offset + limit);
}

/** Whether the answer is made from whole orders, which Redis's leaderboards know nothing of. */
export function needsOrders(question: Question): boolean {
  if (
    question.kind === 'attributes' ||
    question.span?.since ||
    ('where' in question && question.where?.length)
  )
    return true;
  if (question.kind === 'summary') return question.category !== undefined;
  if (!('by' in question)) return false;
  const { by, group, category } = question;
  return (
    group.startsWith('attribute:') || (by === 'orders' && (group !== 'seller' || category !== undefined))
  );
}

export interface SellerState {
  problem?: 'filling' | 'damaged' | null | undefined;
  gaps: Gaps;
}

function reasonsOf(question: Question, { problem, gaps }: SellerState): Completeness['incomplete'][] {
  const { kind, span, before } = question;
  if (problem || kind === 'search' || kind === 'categories' || kind === 'currencies')
    return [problem ?? undefined];
  const counts = !('by' in question) || (question.group === 'seller' && question.category === undefined);
  const needs = needsOrders(question) ? 'orders' : counts ? 'counts' : 'figures';
  // Hours may begin on the day before in another seller's zone.
  const widen = span?.since && question.sellerId === undefined ? 1 : 0;
  return (before ? [span, before] : [span]).map((days) =>
    incompleteFor(gaps, days && { from: days.from - widen, to: days.to }, needs),
  );
}

/** Whether an answer about these sellers may lack figures, and the gravest reason. */
export function completeness(question: Question, sellers: SellerState[]): Completeness {
  const reasons = sellers.flatMap((seller) => reasonsOf(question, seller));
  const incomplete = (['damaged', 'filling', 'retention', 'orders'] as const).find((why) =>
    reasons.includes(why),
  );
  return incomplete ? { complete: false, incomplete } : { complete: true };
}

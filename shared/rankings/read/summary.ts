import { isoDate } from '../../runtime/events/time-zone.js';
import { script } from '../../runtime/redis/lua.js';
import { pairsOf } from '../../runtime/redis/scan.js';
import type { Store } from '../../runtime/redis/store.js';
import { readDayKey, sellerKeys } from '../keys.js';
import { headingOf, type SellerReply } from './leaderboards.js';
import { type DayRange, daysOf, type Span } from './period.js';
import { type Answer, exact, type QuestionOf } from './question.js';

const readTotals = script<string>(import.meta.url, 'read-totals');

/** All time's series has no more than this many days, ending with the last sale. */
const LATEST_DAYS = 366;

export type Totals = Record<'orders' | 'units' | 'revenue', number>;

/** What closed days add to all time has no `day`. */
export interface DayTotals extends Totals {
  day: number | null;
}

export function totalOf(days: Totals[]): Totals {
  const sum = (name: keyof Totals): number => days.reduce((total, day) => exact(total + exact(day[name])), 0);
  return { orders: sum('orders'), units: sum('units'), revenue: sum('revenue') };
}

/** The days that a period's series has. Hours reach further in the zones of other sellers. */
export function seriesRange(days: DayTotals[], span: Span | undefined): DayRange {
  const sold = days.flatMap(({ day, orders, units, revenue }) =>
    day !== null && (orders || units || revenue) ? day : [],
  );
  if (span) return { from: Math.min(span.from, ...sold), to: Math.max(span.to, ...sold) };
  const to = Math.max(...sold);
  return sold.length > 0
    ? { from: Math.max(Math.min(...sold), to - LATEST_DAYS + 1), to }
    : { from: 0, to: -1 };
}

export function seriesOf(days: DayTotals[], range: DayRange): (Totals & { day: string })[] {
  const byDay = new Map(days.map((totals) => [totals.day, [totals]]));
  return daysOf(range).map((day) => ({ day: isoDate(day), ...totalOf(byDay.get(day) ?? []) }));
}

/** A summary's figures, from the days of its period and of the one before. */
export function summarise(span: Span | undefined, days: DayTotals[], earlier?: DayTotals[]): Answer {
  const series = seriesOf(days, seriesRange(days, span));
  return { ...totalOf(days), ...(earlier && { previous: totalOf(earlier) }), series };
}

interface TotalsReply extends SellerReply {
  anyDelisted: boolean;
  /** `<day>:<figure>`, value, and so on. */
  totals?: string[];
}

/** What a seller sold in all, from its stored totals. Undefined if `rollup` must be asked. */
export async function readSummary(
  store: Store,
  sellerId: string,
  question: QuestionOf<'summary'>,
): Promise<Answer | undefined> {
  const { meta, base } = sellerKeys(store.keyspace, sellerId);
  const reply: TotalsReply = JSON.parse(await readTotals(store, [meta], [base]));
  if (question.delisted && reply.anyDelisted) return undefined;

  const days = new Map<string, DayTotals>();
  for (const [field, value] of pairsOf(reply.totals ?? [])) {
    const [key, name] = field.split(':') as [string, keyof Totals];
    const totals = days.get(key) ?? { day: /^\d/.test(key) ? readDayKey(key) : null, ...totalOf([]) };
    totals[name] = Number(value);
    days.set(key, totals);
  }
  const { span, before } = question;
  const within = (range: Span | undefined): DayTotals[] =>
    [...days.values()].filter(({ day }) => !range || (day !== null && day >= range.from && day <= range.to));
  return {
    ...headingOf(question, reply),
    ...summarise(span, within(span), before && within(before)),
    ...(question.delisted && { delisted: { units: 0, revenue: 0 } }),
  };
}

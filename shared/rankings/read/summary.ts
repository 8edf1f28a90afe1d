import type { z } from 'zod';
import { dayIn, isoDate } from '../../runtime/events/time-zone.js';
import { script } from '../../runtime/redis/lua.js';
import { pairsOf } from '../../runtime/redis/scan.js';
import type { Store } from '../../runtime/redis/store.js';
import { dayKey, readDayKey, sellerKeys } from '../keys.js';
import { exactSum, noTotals, parseTotals, TOTALS, type Totals } from '../sellers/totals.js';
import { completeness, lacksDays } from './completeness.js';
import { type DayRange, datesOf, daysOf, latestDays, parsePeriod, previousRange } from './period.js';
import type { Summary, summaryQuery } from './queries.js';

const readTotals = script<string>(import.meta.url, 'read-totals');

interface Reply {
  zone?: string;
  currency?: string;
  sealed?: true;
  filling?: true;
  /** Field, value, field, value, ... */
  totals?: string[];
}

function sumOf(days: Map<string, Totals>, range: DayRange | undefined): Totals {
  const sum = noTotals();
  for (const day of range ? daysOf(range).map(dayKey) : days.keys()) {
    for (const name of TOTALS) sum[name] = exactSum(sum[name], days.get(day)?.[name] ?? 0);
  }
  return sum;
}

const shown = ({ uncounted: _, ...figures }: Totals): Omit<Totals, 'uncounted'> => figures;

export interface Summed {
  figures: Pick<
    Summary,
    'orders' | 'units' | 'revenue' | 'series' | 'previous' | 'previousFrom' | 'previousTo'
  >;
  /** Some order count in it is unknown. */
  uncounted: boolean;
}

/** A period's figures, and with `before` another's, from totals by day as `parseTotals` gives them. */
export function summarise(days: Map<string, Totals>, range: DayRange | undefined, before?: DayRange): Summed {
  const [sum, previous] = [sumOf(days, range), before && sumOf(days, before)];
  const sold = [...days].filter(
    ([day, { orders, units, revenue }]) => day !== 'dropped' && (orders || units || revenue),
  );
  const series = daysOf(range ?? latestDays(sold.map(([day]) => readDayKey(day)))).map((day) => ({
    day: isoDate(day),
    ...shown(days.get(dayKey(day)) ?? noTotals()),
  }));
  const compared = before &&
    previous && {
      previous: shown(previous),
      previousFrom: isoDate(before.from),
      previousTo: isoDate(before.to),
    };
  return {
    figures: { ...shown(sum), ...compared, series },
    uncounted: sum.uncounted + (previous?.uncounted ?? 0) > 0,
  };
}

/** What a seller sold in all, delisted products and credits included. */
export async function readSummary(
  store: Store,
  sellerId: string,
  { period, compare }: z.output<typeof summaryQuery>,
  defaultZone: string,
  now: number,
): Promise<Summary> {
  const { meta, base } = sellerKeys(store.keyspace, sellerId);
  const reply: Reply = JSON.parse(await readTotals(store, [meta], [base]));
  const timeZone = reply.zone ?? defaultZone;
  const range = parsePeriod(period, dayIn(timeZone, now));
  const before = compare && range ? previousRange(period, range) : undefined;
  const { figures, uncounted } = summarise(parseTotals(pairsOf(reply.totals ?? [])), range, before);

  const isCut =
    reply.sealed &&
    range &&
    (await lacksDays(store, sellerId, { from: (before ?? range).from, to: range.to }));
  const whole = completeness(reply.filling ? 'filling' : isCut ? 'retention' : uncounted && 'orders');
  return {
    sellerId,
    period,
    ...datesOf(range),
    timeZone,
    currency: reply.currency ?? null,
    ...whole,
    ...figures,
  };
}

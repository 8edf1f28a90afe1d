import { InvalidInputError } from '../../runtime/errors.js';
import { DAY_MS } from '../../runtime/events/fields.js';
import { isoDate } from '../../runtime/events/time-zone.js';

export const MAX_DAYS = 366;

/** Days since 1970-01-01, both ends included. */
export interface DayRange {
  from: number;
  to: number;
}

export function daysOf({ from, to }: DayRange): number[] {
  return Array.from({ length: to - from + 1 }, (_, index) => from + index);
}

/** All time's series: from the first of some days to the last, but no more than the latest 366. */
export function latestDays(days: number[]): DayRange {
  const to = Math.max(...days);
  return days.length > 0 ? { from: Math.max(Math.min(...days), to - MAX_DAYS + 1), to } : { from: 0, to: -1 };
}

/** A range as answers give it. */
export function datesOf(range: DayRange | undefined): Record<'from' | 'to', string | null> {
  return range ? { from: isoDate(range.from), to: isoDate(range.to) } : { from: null, to: null };
}

const FORMS =
  'all, today, yesterday, week, month, 7d, 30d, a day (2026-12-25), a week (2026-W52), a month (2026-12), ' +
  'a year (2026) or a range (2026-12-01..2026-12-24)';

function invalid(message: string): InvalidInputError {
  return new InvalidInputError([{ field: 'period', message }]);
}

const firstOf = (year: number, month: number): number => Date.UTC(year, month - 1) / DAY_MS;
/** 1970-01-05, day 4, was a Monday. */
const mondayOf = (day: number): number => day - ((((day - 4) % 7) + 7) % 7);
const weekFrom = (monday: number): DayRange => ({ from: monday, to: monday + 6 });

function monthOf(day: number): DayRange {
  const date = new Date(day * DAY_MS);
  const [year, month] = [date.getUTCFullYear(), date.getUTCMonth() + 1];
  return { from: firstOf(year, month), to: firstOf(year, month + 1) - 1 };
}

function parseDay(text: string): number {
  const day = Date.parse(text) / DAY_MS;
  if (!/^[12]\d{3}-\d\d-\d\d$/.test(text) || Number.isNaN(day) || isoDate(day) !== text) {
    throw invalid(`must be ${FORMS}`);
  }
  return day;
}

function parseWeek(year: number, week: number): DayRange {
  // Week 1 is the one with 4 January in it.
  const monday = mondayOf(firstOf(year, 1) + 3) + 7 * (week - 1);
  if (week < 1 || monday >= mondayOf(firstOf(year + 1, 1) + 3)) throw invalid(`${year} has no week ${week}`);
  return weekFrom(monday);
}

/** The days of a period; undefined for all time. `today` is in the seller's zone. */
export function parsePeriod(period: string, today: number): DayRange | undefined {
  switch (period) {
    case 'all':
      return undefined;
    case 'today':
      return { from: today, to: today };
    case 'yesterday':
      return { from: today - 1, to: today - 1 };
    case 'week':
      return weekFrom(mondayOf(today));
    case 'month':
      return monthOf(today);
    case '7d':
      return { from: today - 6, to: today };
    case '30d':
      return { from: today - 29, to: today };
  }
  const [, year, week, month] = /^([12]\d{3})(?:-W(\d\d)|(-\d\d))?$/.exec(period) ?? [];
  if (week) return parseWeek(Number(year), Number(week));
  if (month) return monthOf(parseDay(`${period}-01`));
  if (year) return { from: firstOf(Number(year), 1), to: firstOf(Number(year) + 1, 1) - 1 };

  const [from = 0, to = from, ...more] = period.split('..').map(parseDay);
  if (more.length > 0) throw invalid(`must be ${FORMS}`);
  if (to < from) throw invalid('ends before it starts');
  if (to - from >= MAX_DAYS) throw invalid(`must span at most ${MAX_DAYS} days`);
  return { from, to };
}

/** The calendar month or year before one, and for any other period as many days before it. */
export function previousRange(period: string, { from, to }: DayRange): DayRange {
  if (/^(month|\d{4}-\d\d)$/.test(period)) return monthOf(from - 1);
  if (/^\d{4}$/.test(period)) return { from: firstOf(Number(period) - 1, 1), to: from - 1 };
  return { from: 2 * from - to - 1, to: from - 1 };
}

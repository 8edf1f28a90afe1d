import { type InvalidInputError, invalidField } from '../../runtime/errors.js';
import { DAY_MS } from '../../runtime/events/fields.js';
import { dayIn, isoDate } from '../../runtime/events/time-zone.js';

const MAX_DAYS = 3660;
const MAX_HOURS = 168;
const [MINUTE_MS, HOUR_MS] = [60_000, 3_600_000];

export const PERIOD_FORMS =
  'all, today, yesterday, week, month, year, hours (24h), days ending today (30d), a day (2026-12-25), ' +
  'a week (2026-W52), a month (2026-12), a quarter (2026-Q4), a year (2026) or a range (2026-12-01..2026-12-24)';

/** Days since 1970-01-01, both ends included. */
export interface DayRange {
  from: number;
  to: number;
}

/** A period of hours goes by each order's own time, from `since` to just before `until`, and not by its days. */
export interface Span extends DayRange {
  since?: number | undefined;
  until?: number | undefined;
}

export type Comparison = boolean | 'sofar' | 'year';

/** A period and the one to compare it with. Without a `span` it is all time. */
export interface Spans {
  span?: Span | undefined;
  before?: Span | undefined;
}

export function daysOf({ from, to }: DayRange): number[] {
  return Array.from({ length: to - from + 1 }, (_, index) => from + index);
}

const invalid = (message: string): InvalidInputError => invalidField('period', message);

const firstOf = (year: number, month: number): number => Date.UTC(year, month - 1) / DAY_MS;
/** 1970-01-05, day 4, was a Monday. */
const mondayOf = (day: number): number => day - ((((day - 4) % 7) + 7) % 7);
const weekFrom = (monday: number): DayRange => ({ from: monday, to: monday + 6 });

/** The month, quarter or year that has the day. */
function monthsAround(day: number, months: number): DayRange {
  const date = new Date(day * DAY_MS);
  const [year, first] = [date.getUTCFullYear(), date.getUTCMonth() - (date.getUTCMonth() % months) + 1];
  return { from: firstOf(year, first), to: firstOf(year, first + months) - 1 };
}

/** How many months a calendar period has; 0 for any other. */
function monthsIn(period: string): number {
  if (/^(month|\d{4}-\d\d)$/.test(period)) return 1;
  return /^\d{4}-Q[1-4]$/.test(period) ? 3 : /^(year|\d{4})$/.test(period) ? 12 : 0;
}

function parseDay(text: string): number {
  const day = Date.parse(text) / DAY_MS;
  if (!/^[12]\d{3}-\d\d-\d\d$/.test(text) || Number.isNaN(day) || isoDate(day) !== text) {
    throw invalid(`must be ${PERIOD_FORMS}`);
  }
  return day;
}

function parseWeek(year: number, week: number): DayRange {
  // Week 1 is the one with 4 January in it.
  const monday = mondayOf(firstOf(year, 1) + 3) + 7 * (week - 1);
  if (week < 1 || monday >= mondayOf(firstOf(year + 1, 1) + 3)) throw invalid(`${year} has no week ${week}`);
  return weekFrom(monday);
}

function rangeOf(from: number, to: number): DayRange {
  if (to < from) throw invalid('ends before it starts');
  if (to - from >= MAX_DAYS) throw invalid(`must span at most ${MAX_DAYS} days`);
  return { from, to };
}

/** The days of a period; undefined for all time. */
export function parsePeriod(period: string, today: number): DayRange | undefined {
  if (period === 'all') return undefined;
  if (period === 'today') return rangeOf(today, today);
  if (period === 'yesterday') return rangeOf(today - 1, today - 1);
  if (period === 'week') return weekFrom(mondayOf(today));
  if (period === 'month' || period === 'year') return monthsAround(today, monthsIn(period));
  if (/^[1-9]\d*d$/.test(period)) return rangeOf(today + 1 - Number.parseInt(period, 10), today);

  const [, year, week, quarter, month] = /^([12]\d{3})(?:-W(\d\d)|-Q([1-4])|(-\d\d))?$/.exec(period) ?? [];
  if (week) return parseWeek(Number(year), Number(week));
  if (month) return monthsAround(parseDay(`${period}-01`), 1);
  if (year) return monthsAround(firstOf(Number(year), 3 * Number(quarter ?? 1)), monthsIn(period));

  const [from = 0, to = from, ...more] = period.split('..').map(parseDay);
  if (more.length > 0) throw invalid(`must be ${PERIOD_FORMS}`);
  return rangeOf(from, to);
}

/** The same date a year before, and 28 February for the 29th. */
function yearBefore(day: number): number {
  const date = new Date(day * DAY_MS);
  const [year, month] = [date.getUTCFullYear() - 1, date.getUTCMonth() + 1];
  return Math.min(firstOf(year, month) + date.getUTCDate(), firstOf(year, month + 1)) - 1;
}

function daysBefore(period: string, { from, to }: DayRange, compare: Comparison, today: number): DayRange {
  const isRunning = compare !== true && from <= today && today < to;
  if (compare === 'year') return { from: yearBefore(from), to: yearBefore(isRunning ? today : to) };
  const months = monthsIn(period);
  const before = months ? monthsAround(from - 1, months) : { from: 2 * from - to - 1, to: from - 1 };
  return isRunning ? { from: before.from, to: Math.min(before.to, before.from + today - from) } : before;
}

function hourSpans(hours: number, compare: Comparison, zone: string, now: number): Spans {
  if (hours < 1 || hours > MAX_HOURS) throw invalid(`must have 1 to ${MAX_HOURS} hours`);
  const [length, today] = [hours * HOUR_MS, dayIn(zone, now)];
  const since = now - (now % MINUTE_MS) - length;
  const span = { from: dayIn(zone, since), to: today, since };
  if (!compare) return { span };
  const start = since - (compare === 'year' ? (today - yearBefore(today)) * DAY_MS : length);
  const until = start + length;
  return { span, before: { from: dayIn(zone, start), to: dayIn(zone, until - 1), since: start, until } };
}

/** What a period and its comparison cover at the time `now`. All time has nothing before it. */
export function resolvePeriod(period: string, compare: Comparison, zone: string, now: number): Spans {
  if (/^\d+h$/.test(period)) return hourSpans(Number.parseInt(period, 10), compare, zone, now);
  const today = dayIn(zone, now);
  const span = parsePeriod(period, today);
  return { span, before: span && compare ? daysBefore(period, span, compare, today) : undefined };
}

/** The spans as an answer gives them. */
export function datesOf({ span, before }: Spans): Record<string, string | null> {
  if (!span) return { from: null, to: null };
  const dates: Record<string, string> = { from: isoDate(span.from), to: isoDate(span.to) };
  if (span.since) dates.since = new Date(span.since).toISOString();
  if (before) [dates.previousFrom, dates.previousTo] = [isoDate(before.from), isoDate(before.to)];
  if (before?.since) dates.previousSince = new Date(before.since).toISOString();
  return dates;
}

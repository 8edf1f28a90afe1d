import type { Ranking } from '../../../shared/rankings/read/queries.js';
import { decimalsOf } from '../../../shared/rankings/sellers/currency.js';
import { sellerId } from './api.js';
import type { Figure, View } from './view.js';

export const DAY_MS = 86_400_000;

export type Currency = string | null;

export const currencyName = (currency: string): string => (currency === 'XXX' ? 'no currency' : currency);

export const decimalsIn = (currency: Currency): number =>
  decimalsOf(currency, Number(document.documentElement.dataset.decimals));

const count = new Intl.NumberFormat();
const change = new Intl.NumberFormat(undefined, {
  style: 'percent',
  signDisplay: 'exceptZero',
  maximumFractionDigits: 1,
});
const moneyFormats = new Map<Currency, Intl.NumberFormat>();
// Days are dates with no zone, carried as midnight UTC.
const date = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeZone: 'UTC' });

export const formatCount = (value: number): string => count.format(value);

export const formatRank = (rank: number | null): string => (rank === null ? '–' : count.format(rank));

export const formatChange = (share: number): string => change.format(share);

export function formatFigure(figure: Figure, value: number, currency: Currency): string {
  if (figure !== 'revenue') return count.format(value);
  const decimals = decimalsIn(currency);
  const symbol = currency && currency !== 'XXX' && ({ style: 'currency', currency } as const);
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  const money = moneyFormats.get(currency) ?? new Intl.NumberFormat(undefined, { ...symbol, ...digits });
  moneyFormats.set(currency, money);
  // As text with an exponent, since dividing would round the largest totals.
  return money.format(`${value}e-${decimals}` as `${number}`);
}

export const plural = (value: number, noun: string): string =>
  `${count.format(value)} ${value === 1 ? noun : `${noun.replace(/y$/, 'ie')}s`}`;

/** A figure that can stand alone: "3 units", "1 order" or "€4.50". */
export const formatAmount = (figure: Figure, value: number, currency: Currency): string =>
  figure === 'revenue' ? formatFigure(figure, value, currency) : plural(value, figure.slice(0, -1));

export function formatLag(lagMs: number): string {
  if (lagMs === 0) return 'up to date';
  if (lagMs < 120_000) return `up to ${count.format(Math.ceil(lagMs / 100) / 10)} s behind`;
  return `up to ${count.format(Math.ceil(lagMs / 60_000))} min behind`;
}

export function formatDays(from: string, to: string = from): string {
  return date.formatRange(new Date(from), new Date(to));
}

export const formatSeries = (series: { day: string }[]): string =>
  formatDays(series[0]?.day ?? '', series.at(-1)?.day);

export const formatHours = (period: string): string => plural(Number.parseInt(period, 10), 'hour');

type Dated = Pick<Ranking, 'period' | 'since' | 'from' | 'to' | 'timeZone' | 'previousFrom' | 'previousTo'>;

export function formatPeriod({ period, since, from, to }: Dated): string {
  if (since) return `The last ${formatHours(period)}`;
  return from && to ? formatDays(from, to) : 'All time';
}

/** The time zone of the period's limits, written to follow the period. */
export function formatZone({ since, from, timeZone }: Dated): string {
  if (!since) return from ? ` · ${sellerId ? timeZone : 'each seller’s own days count'}` : '';
  const start = new Date(since).toLocaleString(undefined, {
    dateStyle: 'medium',
    timeStyle: 'short',
    timeZone,
  });
  return ` · since ${start}, ${timeZone}`;
}

/** What an answer is compared with, if anything. */
export function formatPrevious(answer: Dated & { view: View }): string | undefined {
  if (!answer.since) return answer.previousFrom && formatDays(answer.previousFrom, answer.previousTo);
  if (answer.view.compare === 'year') return 'the same hours a year before';
  return answer.view.compare && `the ${formatHours(answer.period)} before`;
}

export function addDays(day: string, days: number): string {
  return new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);
}

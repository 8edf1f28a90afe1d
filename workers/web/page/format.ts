import { decimalsOf } from '../../../shared/rankings/sellers/currency.js';
import type { Figure, View } from './use-view.js';

export const DAY_MS = 86_400_000;

export type Currency = string | null;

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

export const formatChange = (share: number): string => change.format(share);

export function formatFigure(figure: Figure, value: number, currency: Currency): string {
  if (figure !== 'revenue') return count.format(value);
  const decimals = decimalsIn(currency);
  const symbol = currency && currency !== 'XXX' && ({ style: 'currency', currency } as const);
  const money =
    moneyFormats.get(currency) ??
    new Intl.NumberFormat(undefined, {
      ...symbol,
      minimumFractionDigits: decimals,
      maximumFractionDigits: decimals,
    });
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
  const [size, unit] =
    lagMs < 120_000 ? [Math.ceil(lagMs / 100) / 10, 's'] : [Math.ceil(lagMs / 60_000), 'min'];
  return `up to ${count.format(size)} ${unit} behind`;
}

export function formatDays(from: string, to: string = from): string {
  return date.formatRange(new Date(from), new Date(to));
}

export function formatInstant(instant: string, timeZone: string): string {
  return new Date(instant).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short', timeZone });
}

export const formatHours = (period: string): string => plural(Number.parseInt(period, 10), 'hour');

interface Compared {
  view: View;
  period: string;
  since?: string;
  previousFrom?: string;
  previousTo?: string;
}

/** What an answer is compared with, if anything. */
export function formatPrevious({
  view,
  period,
  since,
  previousFrom,
  previousTo,
}: Compared): string | undefined {
  if (!since) return previousFrom && formatDays(previousFrom, previousTo);
  if (view.compare === 'year') return 'the same hours a year before';
  return view.compare && `the ${formatHours(period)} before`;
}

export function addDays(day: string, days: number): string {
  return new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);
}

import type { Ranking } from '../../../shared/rankings/read/queries.js';
import { decimalsOf } from '../../../shared/rankings/sellers/currency.js';
import type { Figure } from './use-view.js';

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
  if (figure === 'units') return count.format(value);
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

export function formatLag(lagMs: number): string {
  if (lagMs === 0) return 'up to date';
  const [size, unit] =
    lagMs < 120_000 ? [Math.ceil(lagMs / 100) / 10, 's'] : [Math.ceil(lagMs / 60_000), 'min'];
  return `up to ${count.format(size)} ${unit} behind`;
}

export function formatDays(from: string, to: string = from): string {
  return date.formatRange(new Date(from), new Date(to));
}

/** The days that an answer compares with. */
export function formatPrevious({
  previousFrom,
  previousTo,
}: Pick<Ranking, 'previousFrom' | 'previousTo'>): string | undefined {
  return previousFrom && previousTo ? formatDays(previousFrom, previousTo) : undefined;
}

export function addDays(day: string, days: number): string {
  return new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);
}

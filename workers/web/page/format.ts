import type { Ranking } from '../../../shared/rankings/read/queries.js';
import type { Figure } from './use-view.js';

export const DAY_MS = 86_400_000;
export const DECIMALS: number = Number(document.documentElement.dataset.decimals);

const count = new Intl.NumberFormat();
const money = new Intl.NumberFormat(undefined, { minimumFractionDigits: DECIMALS });
// Days are dates with no zone, carried as midnight UTC.
const date = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeZone: 'UTC' });

export const formatCount = (value: number): string => count.format(value);

export function formatFigure(figure: Figure, value: number): string {
  // As text with an exponent, since dividing would round the largest totals.
  return figure === 'units' ? count.format(value) : money.format(`${value}e-${DECIMALS}` as `${number}`);
}

export const plural = (value: number, noun: string): string =>
  `${count.format(value)} ${noun}${value === 1 ? '' : 's'}`;

export function formatDays(from: string, to: string = from): string {
  return date.formatRange(new Date(from), new Date(to));
}

/** The days that a ranking's arrows compare with. */
export function formatPrevious({ previousFrom, previousTo }: Ranking): string | undefined {
  return previousFrom && previousTo ? formatDays(previousFrom, previousTo) : undefined;
}

export function addDays(day: string, days: number): string {
  return new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);
}

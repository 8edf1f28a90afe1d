import { utc } from '@date-fns/utc';
import { InvalidArgumentError } from 'commander';
import { parse } from 'date-fns/parse';
import { type Cell, remembered } from './cells.js';

export const DATE_ORDERS = ['dmy', 'mdy', 'ymd'] as const;
export type DateOrder = (typeof DATE_ORDERS)[number];

/** A time as written: an instant if it has an offset, else a clock's reading, counted as if in UTC. */
export interface WrittenTime {
  ms: number;
  hasOffset: boolean;
}

/** The value of --date-format. */
export interface DateFormat {
  order: DateOrder;
  /** Reads by the pattern, if one was given. */
  read?(cell: Cell): WrittenTime | undefined;
}

/** Parses by a date-fns pattern, the same in any local zone. Two-digit years lie within 50 years of now. */
export function parseUtc(text: string, pattern: string): number | undefined {
  const date = parse(text, pattern, Date.now(), { in: utc });
  // `yyyy` also takes two digits, as a year of the first century.
  return date.getUTCFullYear() >= 1000 ? date.getTime() : undefined;
}

/** The spellings of strftime and Moment, in date-fns's. */
const TOKENS: Record<string, string> = {
  ...{ '%Y': 'yyyy', '%y': 'yy', '%m': 'MM', '%b': 'MMM', '%B': 'MMMM', '%d': 'dd', '%H': 'HH', '%I': 'hh' },
  ...{ '%M': 'mm', '%S': 'ss', '%p': 'a', '%z': 'XX', Y: 'y', D: 'd', A: 'a', T: "'T'" },
};

export function parseDateFormat(text: string): DateFormat {
  const named = DATE_ORDERS.find((order) => order === text.toLowerCase());
  if (named) return { order: named };

  let pattern = text.replace(/'[^']*'|%?[A-Za-z]/g, (token) => TOKENS[token] ?? token);
  // In dd/mm/yyyy, the first mm is the month.
  if (!pattern.includes('M')) pattern = pattern.replace(/m+/, (month) => month.toUpperCase());
  const tokens = pattern.replace(/'[^']*'/g, '');
  const parts = [...new Set(tokens.match(/[dMy]/g))].join('').toLowerCase();
  const order = DATE_ORDERS.find((candidate) => candidate === parts);
  if (!order || /[^dMyHhmsSaEXx\P{ASCII}\W]/u.test(tokens)) {
    throw new InvalidArgumentError("It must be dmy, mdy, ymd or a pattern such as 'dd.MM.yyyy HH:mm'.");
  }
  // With no AM or PM, hh can only mean the 24-hour clock.
  if (!tokens.includes('a'))
    pattern = pattern.replace(/'[^']*'|h/g, (token) => (token === 'h' ? 'H' : token));
  const hasOffset = /x/i.test(tokens);
  const read = (cell: Cell): WrittenTime | undefined => {
    try {
      const ms = parseUtc(String(cell), pattern);
      return ms === undefined ? undefined : { ms, hasOffset };
    } catch {
      // date-fns refuses tokens that clash, such as HH with a, only once a value gets that far.
      return undefined;
    }
  };
  return { order, read: remembered(read) };
}

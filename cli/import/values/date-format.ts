import { utc } from '@date-fns/utc';
import { InvalidArgumentError } from 'commander';
import { parse } from 'date-fns/parse';
import { type Cell, remembered } from './cells.js';

export const DATE_ORDERS = ['dmy', 'mdy', 'ymd'] as const;
export type DateOrder = (typeof DATE_ORDERS)[number];

/** A time as written. */
export interface WrittenTime {
  /** The clock's reading, counted as if in UTC. */
  reading: number;
  /** In milliseconds ahead of UTC, if the text says. */
  offset?: number | undefined;
  /** An abbreviation that does not tell the offset. */
  zoneName?: string;
}

const OFFSET = /^(?:Z|UTC|GMT)?(?: ?([+-])([01]?\d)(?::?([0-5]\d))?)?$/i;
/** In hours. CST, IST, BST and MST are left out, as each names several zones. */
const ZONE_NAMES = new Map(
  Object.entries({ PST: -8, PDT: -7, MDT: -6, CDT: -5, EST: -5, EDT: -4, CET: 1, CEST: 2, JST: 9 }),
);

/** A reading with what follows it: nothing, an offset or a zone's abbreviation. */
export function withZone(reading: number, zone: string): WrittenTime | undefined {
  if (zone === '') return { reading };
  const match = OFFSET.exec(zone);
  if (match) {
    const minutes = Number(match[2] ?? 0) * 60 + Number(match[3] ?? 0);
    return { reading, offset: (match[1] === '-' ? -minutes : minutes) * 60_000 };
  }
  const hours = ZONE_NAMES.get(zone);
  if (hours !== undefined) return { reading, offset: hours * 3_600_000 };
  return /^[A-Z]{2,5}$/.test(zone) ? { reading, zoneName: zone } : undefined;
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
      if (ms === undefined) return undefined;
      if (!hasOffset) return { reading: ms };
      const offset = withZone(0, /[+-]\d\d:?\d\d$/.exec(String(cell))?.[0] ?? 'Z')?.offset ?? 0;
      return { reading: ms + offset, offset };
    } catch {
      // date-fns refuses tokens that clash, such as HH with a, only once a value gets that far.
      return undefined;
    }
  };
  return { order, read: remembered(read) };
}

import { utc } from '@date-fns/utc';
import { InvalidArgumentError } from 'commander';
import { parse } from 'date-fns/parse';
import { DAY_MS } from '../../../shared/runtime/events/fields.js';
import { offsetIn } from '../../../shared/runtime/events/time-zone.js';
import { memoize } from '../collections.js';
import type { Cell } from './cells.js';

export const DATE_ORDERS = ['dmy', 'mdy', 'ymd'] as const;
export type DateOrder = (typeof DATE_ORDERS)[number];

/** Croatian is left out, as its `listopad` is another month than the Polish and Czech one. */
const LANGUAGES = 'en es pt fr de de-AT it nl sv da nb fi pl cs ro hu el tr ru uk id ms fil ar'.split(' ');
/** Words that add nothing, as in `1st`, `8 de abril de 2026` and `8 янв. 2026 г.`. */
const FILLERS = /^(?:st|nd|rd|th|er|o|of|de|del|feira|г|года|р|ngay|thg|thang|nam)$/;

/** A text's words and numbers, in lower case and without accents. */
function tokensOf(text: string): string[] {
  const plain = text
    .replace(/[年月日년월일]/g, ' ')
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase();
  return (plain.match(/\d+|\p{L}+|[^-/., ]/gu) ?? []).filter((token) => !FILLERS.test(token));
}

/** Each name of a month or weekday in each language, alone and beside a day, with the month that it came from. */
const namesOf = memoize((part: 'month' | 'weekday') => {
  const styles = ['short', 'long'].flatMap((width) => [{ [part]: width }, { [part]: width, day: 'numeric' }]);
  const formats = LANGUAGES.flatMap((language) =>
    styles.map((style) => new Intl.DateTimeFormat(language, { ...style, timeZone: 'UTC' } as object)),
  );
  return formats.flatMap((format) =>
    // The twelve months of a year begin on every day of the week.
    Array.from({ length: 12 }, (_, month) => {
      const written = format.formatToParts(Date.UTC(2001, month)).find(({ type }) => type === part);
      return { name: tokensOf(written?.value ?? '')[0] ?? '', month };
    }),
  );
});

/** The months, from 0, that a word may name: by the whole name, else by its first three letters or more. */
const monthsOf = memoize((word: string): number[] => {
  const names = [...namesOf('month'), { name: 'mrz', month: 2 }, { name: 'agt', month: 7 }];
  const exact = names.filter(({ name }) => name === word);
  const found =
    exact.length > 0 || word.length < 3 ? exact : names.filter(({ name }) => name.startsWith(word));
  return [...new Set(found.map(({ month }) => month))];
});

const isWeekday = memoize((word: string) => namesOf('weekday').some(({ name }) => name.startsWith(word)));
const isWord = (token: string): boolean => !/^\d/.test(token);

/** A month's name or a leading year shows the order, whatever the rest of the file uses. */
function evidentOrder([first = '', second = '']: string[]): DateOrder | undefined {
  if (isWord(first)) return 'mdy';
  if (first.length === 4) return 'ymd';
  return isWord(second) ? 'dmy' : undefined;
}

function parseDay(text: string, stated: DateOrder): number | undefined {
  const tokens = tokensOf(text.replace(/^(\d{4})(\d\d)(\d\d)$/, '$1 $2 $3'));
  if (tokens.length === 4 && isWord(tokens[0] as string) && isWeekday(tokens[0] as string)) tokens.shift();
  if (tokens.length !== 3) return undefined;
  const order = evidentOrder(tokens) ?? stated;
  const [d = '', m = '', y = ''] = [...'dmy'].map((part) => tokens[order.indexOf(part)]);
  const months = isWord(m) ? monthsOf(m) : [Number(m) - 1];
  if (months.length !== 1 || !/^\d\d? (\d\d|[1-9]\d{3})$/.test(`${d} ${y}`)) return undefined;

  // A year of two digits lies within 50 years of now.
  const latest = new Date().getUTCFullYear() + 49;
  const year = y.length === 4 ? Number(y) : latest - ((latest - Number(y)) % 100);
  const date = new Date(Date.UTC(year, months[0] as number, Number(d)));
  if (date.getUTCMonth() !== months[0]) return undefined;
  // Every 28/11/24 would otherwise be in doubt, as a day of 2028.
  const isUnlikely = order === 'ymd' && y.length === 2 && (d.length < 2 || +date > Date.now() + 2 * DAY_MS);
  return isUnlikely ? undefined : +date;
}

/** The start of a written date, counted as if in UTC. A file has few distinct dates, so each is parsed once. */
export const dayReader = memoize((order: DateOrder) => memoize((text: string) => parseDay(text, order)));

/** A time as written. */
export interface WrittenTime {
  /** The clock's reading, counted as if in UTC. */
  reading: number;
  /** In milliseconds ahead of UTC, if the text says. */
  offset?: number | undefined;
  /** An abbreviation that does not tell the offset. */
  zoneName?: string;
}

const CLOCK =
  /(?:T|,? +(?:(?:at|um|om|[àa]s?|a las?|alle|kl\.?|-) )?|(?<=日))(上午|午前|오전|(下午|午後|오후))? ?(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([ap])\.? ?m\b\.?)? ?(.*)$/i;
/** `10.30`, as in India and Finland, or the French `10h30`. Only after a year is it surely no date. */
const OTHER_CLOCK = /(?<=\d{4} (?:à )?)\d\d?(?:[.h]\d\d){1,2}(?= |$)/;
/** Words that add nothing: `Uhr`, `hs.`, and the zone's name that JavaScript puts after an offset. */
const AFTERWORD = / (?:Uhr|uur|hr?s?\.?)$|(?<=[+-]\d{4}) \(.+\)$/;
const OFFSET = /^(?:Z|UTC|GMT)?(?: ?([+-])([01]?\d)(?::?([0-5]\d))?)?$/i;
/** In hours. CST, IST, BST and MST are left out, as each names several zones. */
const ZONE_NAMES = new Map(
  Object.entries({ PST: -8, PDT: -7, MDT: -6, CDT: -5, EST: -5, EDT: -4, CET: 1, CEST: 2, JST: 9 }),
);
const SPREADSHEET_EPOCH = Date.UTC(1899, 11, 30);

/** A reading with what follows it: nothing, an offset or a zone's abbreviation. */
function withZone(reading: number, zone: string): WrittenTime | undefined {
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

function normalise(text: string): string {
  if (/^[\d :/TZ+-]*$/.test(text)) return text;
  const plain = text.normalize('NFKC').replace('−', '-').replace(AFTERWORD, '');
  return plain.replace(OTHER_CLOCK, (clock) => clock.replace(/[.h]/g, ':'));
}

export const datePart = (cell: Cell): string => normalise(String(cell)).replace(CLOCK, '');

/** A spreadsheet's day number, Unix seconds or milliseconds, or 20251206103733. */
function readNumeric(text: string): WrittenTime | undefined {
  if (/^[2-6]\d{4}([.,]\d+)?$/.test(text)) {
    return { reading: SPREADSHEET_EPOCH + Math.round(Number(text.replace(',', '.')) * 86_400) * 1000 };
  }
  if (/^1\d{9}(\.\d+)?$/.test(text)) return { reading: Math.floor(Number(text) * 1000), offset: 0 };
  if (/^1\d{12}$/.test(text)) return { reading: Number(text), offset: 0 };
  return /^\d{14}$/.test(text) ? readTime(text.replace(/(..)(..)(..)$/, ' $1:$2:$3'), 'ymd') : undefined;
}

export function readTime(cell: Cell, order: DateOrder): WrittenTime | undefined {
  const text = normalise(String(cell));
  const clock = CLOCK.exec(text);
  const day = dayReader(order)(clock ? text.slice(0, clock.index) : text);
  if (day === undefined) return readNumeric(text);
  if (!clock) return { reading: day };

  const [, halfBefore, afternoon, hours, minutes, seconds = 0, fraction = '', halfAfter, zone = ''] = clock;
  const half = halfBefore ?? halfAfter?.toLowerCase();
  if (Number(hours) > (half ? 12 : 23) || Number(minutes) > 59 || Number(seconds) > 59) return undefined;
  const hour = half ? (Number(hours) % 12) + (afternoon || half === 'p' ? 12 : 0) : Number(hours);
  const sinceMidnight = ((hour * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
  return withZone(day + sinceMidnight + Number(fraction.padEnd(3, '0').slice(0, 3)), zone);
}

/** The value of --date-format. */
export interface DateFormat {
  order: DateOrder;
  /** Reads by the pattern, if one was given. */
  read?(cell: Cell): WrittenTime | undefined;
}

/** The spellings of strftime and Moment, in date-fns's. */
// biome-ignore format: a table
const TOKENS: Record<string, string> = {
  '%Y': 'yyyy', '%y': 'yy', '%m': 'MM', '%b': 'MMM', '%B': 'MMMM', '%d': 'dd', '%H': 'HH', '%I': 'hh',
  '%M': 'mm', '%S': 'ss', '%p': 'a', '%z': 'XX', Y: 'y', D: 'd', A: 'a', T: "'T'",
};

export function parseDateFormat(text: string): DateFormat {
  const named = DATE_ORDERS.find((order) => order === text.toLowerCase());
  if (named) return { order: named };

  let pattern = text.replace(/'[^']*'|%?[A-Za-z]/g, (token) => TOKENS[token] ?? token);
  // In dd/mm/yyyy, the first mm is the month.
  if (!pattern.includes('M')) pattern = pattern.replace(/m+/, (month) => month.toUpperCase());
  const tokens = pattern.replace(/'[^']*'/g, '');
  const letters = [...new Set(tokens.match(/[dMy]/g))].join('').toLowerCase();
  const order = DATE_ORDERS.find((each) => each === letters);
  if (!order || /[^dMyHhmsSaEXx\P{ASCII}\W]/u.test(tokens)) {
    throw new InvalidArgumentError("It must be dmy, mdy, ymd or a pattern such as 'dd.MM.yyyy HH:mm'.");
  }
  // With no AM or PM, hh can only mean the 24-hour clock.
  if (!tokens.includes('a'))
    pattern = pattern.replace(/'[^']*'|h/g, (token) => (token === 'h' ? 'H' : token));
  const read = (cell: Cell): WrittenTime | undefined => {
    try {
      const date = parse(String(cell), pattern, Date.now(), { in: utc });
      // `yyyy` also takes two digits, as a year of the first century.
      if (!(date.getUTCFullYear() >= 1000)) return undefined;
      if (!/x/i.test(tokens)) return { reading: +date };
      const offset = withZone(0, /[+-]\d\d:?\d\d$/.exec(String(cell))?.[0] ?? 'Z')?.offset ?? 0;
      return { reading: +date + offset, offset };
    } catch {
      // date-fns refuses tokens that clash, such as HH with a, only once a value gets that far.
      return undefined;
    }
  };
  return { order, read: memoize(read) };
}

/**
 * The instant at which a zone's clocks show `reading`. One that they show twice is the first, and one that they skip
 * is moved on by the gap. Temporal does the same, but is too slow to call for each row.
 */
export function instantOf(zone: string, reading: number): number {
  const before = offsetIn(zone, reading - DAY_MS);
  const after = offsetIn(zone, reading - before);
  return reading - (after === before || offsetIn(zone, reading - after) === after ? after : before);
}

import { utc } from '@date-fns/utc';
import { InvalidArgumentError } from 'commander';
import { parse } from 'date-fns/parse';
import { Temporal } from 'temporal-polyfill';
import { DAY_MS } from '../../../shared/runtime/events/fields.js';
import { type Cell, remembered } from './cells.js';
import { DATE_ORDERS, type DateOrder, readDay } from './days.js';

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
  const day = readDay(clock ? text.slice(0, clock.index) : text, order);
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
  const order = DATE_ORDERS.find(
    (each) => each === [...new Set(tokens.match(/[dMy]/g))].join('').toLowerCase(),
  );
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
  return { order, read: remembered(read) };
}

const zoned = (time: number, zone: string): Temporal.ZonedDateTime =>
  Temporal.Instant.fromEpochMilliseconds(time).toZonedDateTimeISO(zone);

/** A reading that occurs twice is the first; one that the clocks skip is moved on by the gap. */
const offsetAt = (zone: string, reading: number): number =>
  reading - zoned(reading, 'UTC').toPlainDateTime().toZonedDateTime(zone).epochMilliseconds;

/** By zone and local day, as Temporal is slow: the offset that holds all that day, unless the clocks change. */
const steadyOffsets = remembered((zone: string) =>
  remembered((day: number): number | undefined => {
    const first = offsetAt(zone, day * DAY_MS);
    return first === offsetAt(zone, (day + 1) * DAY_MS) ? first : undefined;
  }),
);

/** The instant at which a zone's clocks show `reading`. */
export const instantOf = (zone: string, reading: number): number =>
  reading - (steadyOffsets(zone)(Math.floor(reading / DAY_MS)) ?? offsetAt(zone, reading));

/** Whether a zone's clocks are `offset` ahead of UTC at an instant. */
export const hasOffset = (zone: string, time: number, offset: number): boolean =>
  offset ===
  (steadyOffsets(zone)(Math.floor((time + offset) / DAY_MS)) ?? zoned(time, zone).offsetNanoseconds / 1e6);

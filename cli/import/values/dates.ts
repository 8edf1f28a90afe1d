import { DAY_MS } from '../../../shared/runtime/events/fields.js';
import { type Cell, remembered } from './cells.js';
import type { Question } from './convention.js';
import { DATE_ORDERS, type DateOrder, parseUtc, type WrittenTime, withZone } from './date-format.js';

const CLOCK =
  /(?:T|,? +(?:at )?|(?<=日))(上午|下午)? ?(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([ap])\.?m\b\.?)? ?(.*)$/i;
const SPREADSHEET_EPOCH = Date.UTC(1899, 11, 30);

/** Dates that read one way only, once their separators are spaces. */
const PLAIN_DATES: [RegExp, string][] = [
  [/^\d{4} \d\d? \d\d?$/, 'yyyy M d'],
  [/^\d{8}$/, 'yyyyMMdd'],
  [/^\d\d? [a-z]+ \d{4}$/i, 'd MMMM yyyy'],
  [/^\d\d? [a-z]+ \d\d$/i, 'd MMMM yy'],
  [/^[a-z]+ \d\d? \d{4}$/i, 'MMMM d yyyy'],
  [/^[a-z]+ \d\d? \d\d$/i, 'MMMM d yy'],
  [/^\d{4} [a-z]+ \d\d?$/i, 'yyyy MMMM d'],
];

function parseDate(text: string, order: DateOrder): number | undefined {
  const spaced = text
    .replace(/^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|(?<=sep)t\b/gi, '')
    .replace(/[-/., 年月日년월일]+/g, ' ')
    .trim();
  const plain = PLAIN_DATES.find(([shape]) => shape.test(spaced));
  if (plain) return parseUtc(spaced, plain[1]);

  const year = /^\d\d? \d\d? (\d\d|\d{4})$/.exec(spaced)?.[1];
  if (!year) return undefined;
  if (order !== 'ymd')
    return parseUtc(spaced, `${order === 'dmy' ? 'd M' : 'M d'} ${'y'.repeat(year.length)}`);
  const day = /^\d\d \d\d? \d\d$/.test(spaced) ? parseUtc(spaced, 'yy M d') : undefined;
  // Every 28/11/24 would otherwise be in doubt, as a day of 2028.
  return day !== undefined && day < Date.now() + 2 * DAY_MS ? day : undefined;
}

// A file has few distinct dates, so the library parses only that part of each time.
const DATES = {
  dmy: remembered((text: string) => parseDate(text, 'dmy')),
  mdy: remembered((text: string) => parseDate(text, 'mdy')),
  ymd: remembered((text: string) => parseDate(text, 'ymd')),
};

export const DATE_ORDER: Question<DateOrder> = {
  about: 'the order of day, month and year',
  flag: '--date-format',
  choices: DATE_ORDERS,
  read: (text, order) => DATES[order](text),
};

/** `10.30`, as spreadsheets write the time in India and Finland. Only after a year is it surely no date. */
const DOTTED_CLOCK = /(?<=\d{4} )\d\d?(?:\.\d\d){1,2}(?= |$)/;
/** Words that add nothing: the German `Uhr`, and the zone's name that JavaScript puts after an offset. */
const AFTERWORD = / Uhr$|(?<=[+-]\d{4}) \(.+\)$/;

function normalise(text: string): string {
  if (/^[\d :/TZ+-]*$/.test(text)) return text;
  return text
    .normalize('NFKC')
    .replace('−', '-')
    .replace(AFTERWORD, '')
    .replace(DOTTED_CLOCK, (clock) => clock.replaceAll('.', ':'));
}

export const datePart = (text: string): string => normalise(text).replace(CLOCK, '');

/** A spreadsheet's day number, Unix seconds or milliseconds, or 20251206103733. */
function readNumeric(text: string): WrittenTime | undefined {
  if (/^[2-6]\d{4}([.,]\d+)?$/.test(text)) {
    const seconds = Math.round(Number(text.replace(',', '.')) * 86_400);
    return { reading: SPREADSHEET_EPOCH + seconds * 1000 };
  }
  if (/^1\d{9}(\.\d+)?$/.test(text)) return { reading: Math.floor(Number(text) * 1000), offset: 0 };
  if (/^1\d{12}$/.test(text)) return { reading: Number(text), offset: 0 };
  if (!/^\d{14}$/.test(text)) return undefined;
  return readTime(text.replace(/(\d\d)(\d\d)(\d\d)$/, ' $1:$2:$3'), 'ymd');
}

/** Moves a day number that counts from 1904 to the usual count. */
export const countedFrom1900 = (cell: Cell): Cell =>
  typeof cell === 'number' && cell < 1e5 ? cell + 1462 : cell;

export function readTime(cell: Cell, order: DateOrder): WrittenTime | undefined {
  const text = normalise(String(cell));
  const clock = CLOCK.exec(text);
  const day = DATES[order](clock ? text.slice(0, clock.index) : text);
  if (day === undefined) return readNumeric(text);
  if (!clock) return { reading: day };

  const [, chineseHalf, hours, minutes, seconds = 0, fraction = '', latinHalf, zone = ''] = clock;
  const half = chineseHalf ?? latinHalf?.toLowerCase();
  if (Number(hours) > (half ? 12 : 23)) return undefined;
  if (Number(minutes) > 59 || Number(seconds) > 59) return undefined;
  const hour = half ? (Number(hours) % 12) + (half === 'p' || half === '下午' ? 12 : 0) : Number(hours);
  const sinceMidnight = ((hour * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
  return withZone(day + sinceMidnight + Number(fraction.padEnd(3, '0').slice(0, 3)), zone);
}

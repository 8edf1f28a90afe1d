import { DAY_MS } from '../../../shared/runtime/events/fields.js';
import { remembered } from './cells.js';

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
const namesOf = remembered((part: 'month' | 'weekday') => {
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
const monthsOf = remembered((word: string): number[] => {
  const names = [...namesOf('month'), { name: 'mrz', month: 2 }, { name: 'agt', month: 7 }];
  const exact = names.filter(({ name }) => name === word);
  const found =
    exact.length > 0 || word.length < 3 ? exact : names.filter(({ name }) => name.startsWith(word));
  return [...new Set(found.map(({ month }) => month))];
});

const isWeekday = remembered((word: string) => namesOf('weekday').some(({ name }) => name.startsWith(word)));
const isWord = (token: string): boolean => !/^\d/.test(token);

function parseDay(text: string, stated: DateOrder): number | undefined {
  const tokens = tokensOf(text.replace(/^(\d{4})(\d\d)(\d\d)$/, '$1 $2 $3'));
  if (tokens.length === 4 && isWord(tokens[0] as string) && isWeekday(tokens[0] as string)) tokens.shift();
  if (tokens.length !== 3) return undefined;
  const named = tokens.findIndex(isWord);
  const order = named === 0 ? 'mdy' : tokens[0]?.length === 4 ? 'ymd' : named === 1 ? 'dmy' : stated;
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

const READERS = remembered((order: DateOrder) => remembered((text: string) => parseDay(text, order)));

/** The start of a written date, counted as if in UTC. A file has few distinct dates, so each is parsed once. */
export const readDay = (text: string, order: DateOrder): number | undefined => READERS(order)(text);

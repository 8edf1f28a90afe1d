import Big from 'big.js';
import { memoize } from '../collections.js';
import type { Cell } from './cells.js';

export const DECIMAL_MARKS = ['.', ','] as const;
export type DecimalMark = (typeof DECIMAL_MARKS)[number];

const CURRENCIES = Intl.supportedValuesOf('currency');
/** What may stand beside a number without changing its size: not `k`, `%`, `¢` or `kg`. */
const LABELS = [
  '[A-Z]{0,3}(?!¢)\\p{Sc}',
  ...CURRENCIES,
  'RMB|RM|Rs\\.?|Rp\\.?|kr\\.?|Fr\\.?|zł|Kč|Ft|lei|TL|руб\\.?|лв\\.?|грн\\.?|[元円원]',
  'pcs?\\.?|pieces?|units?|ea|[Nn]os\\.?|NOS|Pcs\\.?|PCS|Stk\\.?|Stück|[件个個]',
].join('|');
/** Such as `AU $`, and signs that are plain letters. After a number, these could be a multiple or a measure. */
const PREFIXES = '[A-Z]{1,3} (?!¢)\\p{Sc}|S/\\.?|B/\\.|Bs\\.?|[KTU][Ss]h|Dhs?\\.?|[RQLNP]';
const BEFORE = new RegExp(`^([-+(]?) ?(${LABELS}|${PREFIXES})(?![\\p{L}\\p{Sc}]| \\p{Sc}) ?`, 'u');
const AFTER = new RegExp(` ?(${LABELS})([-)]?)$`, 'u');

/** Groups of three, or the Indian 12,34,567. */
function digitsPattern(mark: string, otherMark: string): RegExp {
  const grouped = `[1-9]\\d{0,2}([${otherMark} '’])(?:\\d{2,3}\\1)*\\d{3}`;
  const fraction = `(?:[${mark}]\\d*)?`;
  return new RegExp(`^(?:${grouped}${fraction}|(?=[${mark}]?\\d)\\d*${fraction}(?:e[-+]?\\d{1,2})?)$`, 'i');
}
const DIGITS = { '.': digitsPattern('.', ','), ',': digitsPattern(',', '.') };

/** An accounting format shows zero as a dash beside the currency's sign. */
const ACCOUNTING_ZERO = /^(?:\p{Sc}\s*-|-\s*\p{Sc})$/u;
/** The German `12,-`, the Swiss `12.-` and the Indian `12/-` are whole amounts, not negative ones. */
const NO_FRACTION = /(?<=\d)(?:[.,]--?| ?\/-)(?= |\p{Sc}|$)/u;

function parse(text: string, mark: DecimalMark): Big | undefined {
  // NFKC would also turn ² into 2 and ½ into 1⁄2.
  if (/\p{No}/u.test(text)) return undefined;
  const plain = text.normalize('NFKC').replace(/[−–]/g, '-');
  if (ACCOUNTING_ZERO.test(plain)) return new Big(0);
  const signed = plain.replace(NO_FRACTION, '').replace(BEFORE, '$1').replace(AFTER, '$2');
  const negative = /^(?:- ?(.+)|(.+)-|\((.+)\))$/.exec(signed);
  const digits = negative ? (negative[1] ?? negative[2] ?? negative[3] ?? '') : signed.replace(/^\+/, '');
  const match = DIGITS[mark].exec(digits);
  if (!match) return undefined;
  const size = new Big((match[1] ? digits.replaceAll(match[1], '') : digits).replace(',', '.'));
  return negative ? size.neg() : size;
}

const parserFor = memoize((mark: DecimalMark) => memoize((text: string) => parse(text, mark)));

export function readNumber(cell: Cell, mark: DecimalMark): Big | undefined {
  // A spreadsheet shows 15 digits; the rest is binary noise, as in 1.0049999999999999.
  return typeof cell === 'number' ? new Big(cell.toPrecision(15)) : parserFor(mark)(cell);
}

const SCALES = Array.from({ length: 7 }, (_, decimals) => new Big(10 ** decimals));

/** Rounds half away from zero. */
export function minorUnits(major: Big, decimals: number): number {
  return Number(major.times(SCALES[decimals] as Big).toFixed(0, Big.roundHalfUp));
}

/** Signs in local use that `Intl` does not give in English. */
// biome-ignore format: a table
const LOCAL_SIGNS: Record<string, string> = {
  CNY: 'RMB 元', TWD: '元', HKD: '元', JPY: '円', KRW: '원', INR: 'RS', TRY: 'TL',
  CHF: 'FR', PEN: 'S/', RUB: 'РУБ', UAH: 'ГРН', BGN: 'ЛВ', KES: 'KSH',
};
const plainSign = (text: string): string => text.normalize('NFKC').toUpperCase().replace(/[\s.]/g, '');
const signsOf = memoize((currency: string): string[] => {
  const [sign = '', narrow = ''] = (['symbol', 'narrowSymbol'] as const).map((currencyDisplay) => {
    const format = new Intl.NumberFormat('en', { style: 'currency', currency, currencyDisplay });
    return plainSign(format.formatToParts(0)[0]?.value ?? '');
  });
  // As in $, A$, AU$ and AUD$.
  const bare = narrow.match(/\p{Sc}/u)?.[0];
  const prefixed = bare ? [0, 1, 2, 3].map((length) => currency.slice(0, length) + bare) : [];
  return [currency, sign, narrow, ...prefixed, ...(LOCAL_SIGNS[currency]?.split(' ') ?? [])];
});

/** The currencies that a code or sign may mean. A lone letter may mean too many to tell. */
const meaningsOf = memoize((sign: string): string[] => {
  if (/^[A-Z]?$/.test(sign)) return [];
  return isCode(sign) ? [sign] : CURRENCIES.filter((code) => signsOf(code).includes(sign));
});

export const isCode = (sign: string | undefined): sign is string => CURRENCIES.includes(sign as string);

/** Whether two codes or signs can mean one currency, as `$` and `CAD` can. */
export const mayBeSame = (a: string, b: string): boolean =>
  a === b || meaningsOf(a).some((code) => meaningsOf(b).includes(code));

const NAMES = new Intl.DisplayNames('en', { type: 'currency' });

/** The code or sign in a column of currencies. A name such as `Euro` or `US dollars` gives its code. */
export const readSign = memoize((cell: Cell): string => {
  const sign = plainSign(String(cell));
  const isNamed = (code: string): boolean =>
    [sign, sign.replace(/S$/, '')].includes(plainSign(NAMES.of(code) ?? code));
  return (sign.length > 3 && !/\d/.test(sign) && CURRENCIES.find(isNamed)) || sign;
});

/** The code or sign beside an amount, if it is a known one. In `$7 USD` the code says more. */
export const signBeside = memoize((cell: Cell): string | undefined => {
  const text = String(cell).normalize('NFKC').replace('−', '-');
  const signs = [AFTER.exec(text)?.[1], BEFORE.exec(text)?.[2]].map((sign) => plainSign(sign ?? ''));
  return signs.find(isCode) ?? signs.find((sign) => meaningsOf(sign).length > 0);
});

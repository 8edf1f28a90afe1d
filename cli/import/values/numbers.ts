import Big from 'big.js';
import { BLANK, type Cell, Fault, remembered } from './cells.js';
import type { Question } from './convention.js';

export const DECIMAL_MARKS = ['.', ','] as const;
export type DecimalMark = (typeof DECIMAL_MARKS)[number];

/** What may stand beside a number without changing its size: not `k`, `%`, `¢` or `kg`. */
const LABELS = [
  '[A-Z]{0,3}(?!¢)\\p{Sc}',
  ...Intl.supportedValuesOf('currency'),
  'RMB|RM|Rs\\.?|Rp\\.?|kr\\.?|Fr\\.?|zł|Kč|Ft|lei|TL|руб\\.?|лв\\.?|грн\\.?|[元円원]',
  'pcs?\\.?|pieces?|units?|ea|[Nn]os\\.?|NOS|Pcs\\.?|PCS|Stk\\.?|Stück|[件个個]',
].join('|');
/** Such as `AU $`, and signs that are plain letters. After a number, these could be a multiple or a measure. */
const PREFIXES = '[A-Z]{1,3} (?!¢)\\p{Sc}|S/\\.?|B/\\.|Bs\\.?|[KTU][Ss]h|Dhs?\\.?|[RQLNP]';
const BEFORE = new RegExp(`^([-+(]?) ?(?:${LABELS}|${PREFIXES})(?![\\p{L}\\p{Sc}]| \\p{Sc}) ?`, 'u');
const AFTER = new RegExp(` ?(?:${LABELS})([-)]?)$`, 'u');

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
  const signed = plain.replace(NO_FRACTION, '').replace(BEFORE, '$1').replace(AFTER, '$1');
  const negative = /^(?:- ?(.+)|(.+)-|\((.+)\))$/.exec(signed);
  const digits = negative ? (negative[1] ?? negative[2] ?? negative[3] ?? '') : signed.replace(/^\+/, '');
  const match = DIGITS[mark].exec(digits);
  if (!match) return undefined;
  const size = new Big((match[1] ? digits.replaceAll(match[1], '') : digits).replace(',', '.'));
  return negative ? size.neg() : size;
}

const READERS = {
  '.': remembered((text: string) => parse(text, '.')),
  ',': remembered((text: string) => parse(text, ',')),
};

export const DECIMAL_MARK: Question<DecimalMark> = {
  about: 'the decimal mark',
  flag: '--decimal-mark',
  choices: DECIMAL_MARKS,
  read: (text, mark) => READERS[mark](text)?.toString(),
};

export function readNumber(cell: Cell, mark: DecimalMark): Big | Fault {
  // A spreadsheet shows 15 digits; the rest is binary noise, as in 1.0049999999999999.
  if (typeof cell === 'number') return new Big(cell.toPrecision(15));
  if (cell === '') return BLANK;
  const otherMark = mark === '.' ? ',' : '.';
  return (
    READERS[mark](cell) ??
    new Fault(
      READERS[otherMark](cell) ? `is not a number with the decimal mark '${mark}'` : 'is not a number',
    )
  );
}

const SCALES = Array.from({ length: 7 }, (_, decimals) => new Big(10 ** decimals));

/** Rounds half away from zero. */
export function minorUnits(major: Big, decimals: number): number {
  return Number(major.times(SCALES[decimals] as Big).toFixed(0, Big.roundHalfUp));
}

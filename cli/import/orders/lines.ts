import { stripVTControlCharacters } from 'node:util';
import Big from 'big.js';
import { attributeValue, MAX_AMOUNT, MAX_QUANTITY } from '../../../shared/rankings/events.js';
import { DAY_MS } from '../../../shared/runtime/events/fields.js';
import { counted } from '../../terminal.js';
import { memoize, sumOf } from '../collections.js';
import { attempt, Fault, type Row, ZERO } from '../files/table.js';
import { type Cell, quote } from '../values/cells.js';
import { instantOf } from '../values/dates.js';
import { isCode, mayBeSame, minorUnits, readNumber } from '../values/numbers.js';

const EARLIEST = Date.UTC(1900, 0, 2);
const ONE = new Big(1);

/** The seller's settings that are needed to read a row. */
type SellerSettings = { zone: string; decimals: number; sign: string | undefined };

interface Figures {
  kind: 'purchase' | 'credit';
  quantity: number;
  amount: number;
  /** How many of the units came back, by --returned. */
  returned: number;
}

/** One row, understood. A credit's quantity and amount are positive too. */
export interface OrderLine extends Figures {
  row: Row;
  productId: string;
  name: string;
  time: number;
  /** The date as written, in days since 1970. */
  date: number;
  /** In milliseconds ahead of UTC, if the row states it. */
  offset: number | undefined;
}

function readInstant(row: Row, sellerZone: string): Pick<OrderLine, 'time' | 'date' | 'offset'> {
  const { timeZone } = row.table.options;
  const written = row.time();
  if (!written && row.timeCell === '') throw row.fault('time', 'is blank');
  if (!written) throw row.fault('time', 'is not a date or time; for an unusual form, give --date-format');
  const { reading, offset, zoneName } = written;
  if (zoneName && !timeZone)
    throw row.fault(
      'time',
      `is not a date or time without --time-zone, which says what ${zoneName} stands for`,
    );
  if (reading < EARLIEST) throw row.fault('time', 'is too early to be the date of an order');
  const time = offset === undefined ? instantOf(timeZone ?? sellerZone, reading) : reading - offset;
  if (time > Date.now() + DAY_MS) throw row.fault('time', 'is more than a day ahead');
  return { time, date: Math.floor(reading / DAY_MS), offset };
}

export const isReturn = (row: Row): boolean =>
  readNumber(row.get('quantity'), row.table.decimalMark)?.lt(ZERO) ||
  row.table.tests.creditWhere.some((test) => row.passes(test));

/** What a row sold or took back, after its own discount. Exports differ on the sign of a return's money. */
function readFigures(row: Row, decimals: number): Figures {
  const { table, money: role } = row;
  const stated = table.has('quantity') ? row.number('quantity') : ONE;
  const units = Math.abs(stated.toNumber());
  if (!Number.isInteger(units) && !table.options.byWeight)
    throw row.fault('quantity', 'is not a whole number; --by-weight counts such a row as one unit');
  if (units > MAX_QUANTITY) throw row.fault('quantity', `is more than ${counted(MAX_QUANTITY, 'unit')}`);

  // Amazon lists a cancelled line with no units and no price.
  const money = table.has(role) && units > 0 ? row.number(role) : row.numberOrZero(role);
  const discount = row.numberOrZero('discount');
  const back = row.numberOrZero('returned');
  const kind = isReturn(row) ? 'credit' : 'purchase';
  if (kind === 'purchase' && money.lt(ZERO)) {
    const advice = '--credit-where can make such rows returns, and --where can drop them';
    throw row.fault(role, `is negative, but the quantity is not; ${advice}`);
  }
  const gross = (role === 'price' ? money.times(stated) : money).abs();
  const amount = minorUnits(discount === ZERO ? gross : gross.minus(discount.abs()), decimals);
  if (amount < 0) throw row.fault('discount', "is more than the row's total");
  if (amount > MAX_AMOUNT) throw row.fault(role, `makes more than ${counted(MAX_AMOUNT, 'minor unit')}`);
  const quantity = Number.isInteger(units) ? units : 1;
  const returned = back === ZERO || kind === 'credit' ? 0 : back.abs().toNumber();
  if (Number.isInteger(returned) && returned <= quantity) return { kind, quantity, amount, returned };
  throw row.fault('returned', "is not a whole number up to the row's quantity");
}

/** For sums over an order's rows, to which one that cannot be read adds nothing. */
export function figuresOrZero(row: Row, decimals: number): Figures {
  const figures = attempt(() => readFigures(row, decimals));
  return figures instanceof Fault ? { kind: 'purchase', quantity: 0, amount: 0, returned: 0 } : figures;
}

function checkCurrency(row: Row, { sign: own }: SellerSettings): void {
  const { currency } = row.table.options;
  const named = row.currency();
  if (!own) return;
  const conflict = `but its seller counts in ${own}, and nothing is converted`;
  if (currency && currency !== named && !mayBeSame(currency, own))
    throw new Fault(`--currency is ${currency}, ${conflict}`);
  if (!named || mayBeSame(named, own)) return;
  const isInColumn = row.get('currencyColumn') !== '';
  const advice = isInColumn && !isCode(named) ? '; --no-currency-column ignores the column' : '';
  const reason = `names the currency ${quote(named)}, ${conflict}${advice}`;
  throw row.fault(isInColumn ? 'currencyColumn' : row.money, reason);
}

const plainName = memoize((cell: Cell) =>
  stripVTControlCharacters(String(cell))
    .replace(/\p{Cc}+/gu, ' ')
    .trim(),
);
const attributeFault = memoize((value: string) => attributeValue.safeParse(value).error?.issues[0]?.message);

/** Throws a Fault if any part of the row cannot be read. */
export function readLine(row: Row, seller: SellerSettings): OrderLine {
  checkCurrency(row, seller);
  const productId = row.id('product');
  const { time, date, offset } = readInstant(row, seller.zone);
  const { kind, quantity, amount, returned } = readFigures(row, seller.decimals);
  for (const role of row.table.attributes) {
    const reason = row.get(role) !== '' && attributeFault(String(row.get(role)));
    if (reason) throw row.fault(role, reason);
  }
  const name = plainName(row.get('name'));
  return { row, kind, time, date, offset, productId, name, quantity, amount, returned };
}

/** Whether a row has no product, units or money, as the one that heads a parcel in Mercado Libre's export. */
export const isEmpty = (row: Row): boolean =>
  (row.table.has('quantity') || row.table.has(row.money)) &&
  (['product', 'quantity', row.money] as const).every((role) => row.get(role) === '');

/** Whether an order's first row names no product because it sums up the rows below, as in eBay's export. */
export function sumsUp(first: Row, rows: Row[], decimals: number): boolean {
  if (first.get('product') !== '' || !first.table.has('quantity')) return false;
  const [own, ...below] = rows.filter(({ table }) => table === first.table);
  const units = attempt(() => first.numberOrZero('quantity'));
  const money = attempt(() => first.numberOrZero(first.money));
  if (own !== first || below.length === 0 || units instanceof Fault || money instanceof Fault) return false;
  const total = (figure: 'quantity' | 'amount'): number =>
    sumOf(below.map((row) => figuresOrZero(row, decimals)[figure]));
  return (
    (units === ZERO || (below.length > 1 && units.eq(total('quantity')))) &&
    (money === ZERO || minorUnits(money, decimals) === total('amount'))
  );
}

import { stripVTControlCharacters } from 'node:util';
import Big from 'big.js';
import { attributeValue, MAX_AMOUNT, MAX_QUANTITY } from '../../../shared/rankings/events.js';
import { DAY_MS } from '../../../shared/runtime/events/fields.js';
import type { Role } from '../files/header.js';
import type { Row } from '../files/table.js';
import { BLANK, type Cell, Fault, quote, remembered } from '../values/cells.js';
import { instantOf } from '../values/dates.js';
import { isCode, mayBeSame, minorUnits } from '../values/numbers.js';
import type { Seller } from './sellers.js';

const EARLIEST = Date.UTC(1900, 0, 2);
const [ZERO, ONE] = [new Big(0), new Big(1)];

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

function readInstant(row: Row, sellerZone: string): Pick<OrderLine, 'time' | 'date' | 'offset'> | string {
  const [written, { timeZone }] = [row.time(), row.table.options];
  if (!written)
    return row.timeCell === ''
      ? BLANK.reason
      : 'is not a date or time; for an unusual form, give --date-format';
  const { reading, offset, zoneName } = written;
  if (zoneName && !timeZone)
    return `is not a date or time without --time-zone, which says what ${zoneName} stands for`;
  if (reading < EARLIEST) return 'is too early to be the date of an order';
  const time = offset === undefined ? instantOf(timeZone ?? sellerZone, reading) : reading - offset;
  return time > Date.now() + DAY_MS
    ? 'is more than a day ahead'
    : { time, date: Math.floor(reading / DAY_MS), offset };
}

export const numberOrZero = (row: Row, role: Role): Big | Fault =>
  row.get(role) === '' ? ZERO : row.number(role);

export function isReturn(row: Row): boolean {
  const quantity = numberOrZero(row, 'quantity');
  return (
    (quantity instanceof Big && quantity.lt(ZERO)) ||
    row.table.tests.creditWhere.some((test) => row.passes(test))
  );
}

/** What a row sold or took back, after its own discount. Exports differ on the sign of a return's money. */
export function readFigures(row: Row, decimals: number): Figures | Fault {
  const { table, money: role } = row;
  const stated = table.has('quantity') ? row.number('quantity') : ONE;
  if (stated instanceof Fault) return stated;
  const units = Math.abs(stated.toNumber());
  if (!Number.isInteger(units) && !table.options.byWeight)
    return row.fault('quantity', 'is not a whole number; --by-weight counts such a row as one unit');
  if (units > MAX_QUANTITY)
    return row.fault('quantity', `is more than ${MAX_QUANTITY.toLocaleString('en')} units`);

  // Amazon lists a cancelled line with no units and no price.
  const money = table.has(role) && units > 0 ? row.number(role) : numberOrZero(row, role);
  const [discount, back] = [numberOrZero(row, 'discount'), numberOrZero(row, 'returned')];
  if (money instanceof Fault) return money;
  if (discount instanceof Fault) return discount;
  if (back instanceof Fault) return back;
  const kind = isReturn(row) ? 'credit' : 'purchase';
  if (kind === 'purchase' && money.lt(ZERO)) {
    const advice = '--credit-where can make such rows returns, and --where can drop them';
    return row.fault(role, `is negative, but the quantity is not; ${advice}`);
  }
  const gross = (role === 'price' ? money.times(stated) : money).abs();
  const amount = minorUnits(discount === ZERO ? gross : gross.minus(discount.abs()), decimals);
  if (amount < 0) return row.fault('discount', "is more than the row's total");
  if (amount > MAX_AMOUNT)
    return row.fault(role, `makes more than ${MAX_AMOUNT.toLocaleString('en')} minor units`);
  const quantity = Number.isInteger(units) ? units : 1;
  const returned = back === ZERO || kind === 'credit' ? 0 : back.abs().toNumber();
  if (Number.isInteger(returned) && returned <= quantity) return { kind, quantity, amount, returned };
  return row.fault('returned', "is not a whole number up to the row's quantity");
}

const plainName = remembered((cell: Cell) =>
  stripVTControlCharacters(String(cell))
    .replace(/\p{Cc}+/gu, ' ')
    .trim(),
);
const attributeFault = remembered(
  (value: string) => attributeValue.safeParse(value).error?.issues[0]?.message,
);

export function readLine(row: Row, seller: Seller): OrderLine | Fault {
  const sign = row.currency();
  for (const named of [row.table.options.currency, sign]) {
    if (!named || !seller.sign || mayBeSame(named, seller.sign)) continue;
    const counted = `its seller counts in ${seller.sign}, and nothing is converted`;
    if (named !== sign) return new Fault(`--currency is ${named}, but ${counted}`);
    const reason = `names the currency ${quote(sign)}, but ${counted}`;
    if (row.get('currencyColumn') === '') return row.fault(row.money, reason);
    return row.fault(
      'currencyColumn',
      isCode(sign) ? reason : `${reason}; --no-currency-column ignores the column`,
    );
  }
  const productId = row.id('product');
  if (productId instanceof Fault) return productId;
  const when = readInstant(row, seller.zone);
  if (typeof when === 'string') return row.fault('time', when);
  const figures = readFigures(row, seller.decimals);
  if (figures instanceof Fault) return figures;
  for (const role of row.table.attributes) {
    const reason = row.get(role) !== '' && attributeFault(String(row.get(role)));
    if (reason) return row.fault(role, reason);
  }
  const [{ time, date, offset }, { kind, quantity, amount, returned }] = [when, figures];
  return {
    row,
    kind,
    time,
    date,
    offset,
    productId,
    name: plainName(row.get('name')),
    quantity,
    amount,
    returned,
  };
}

/** Whether a row has no product, units or money, as the one that heads a parcel in Mercado Libre's export. */
export const isEmpty = (row: Row): boolean =>
  (row.table.has('quantity') || row.table.has(row.money)) &&
  (['product', 'quantity', row.money] as const).every((role) => row.get(role) === '');

/** Whether an order's first row names no product because it sums up the rows below, as in eBay's export. */
export function sumsUp(first: Row, rows: Row[], decimals: number): boolean {
  if (first.get('product') !== '' || !first.table.has('quantity')) return false;
  const [own, ...below] = rows.filter(({ table }) => table === first.table);
  const [units, money] = [numberOrZero(first, 'quantity'), numberOrZero(first, first.money)];
  if (own !== first || below.length === 0 || units instanceof Fault || money instanceof Fault) return false;
  const sum = (figure: 'quantity' | 'amount'): number =>
    below.reduce((all, row) => all + ((readFigures(row, decimals) as Figures)[figure] ?? 0), 0);
  return (
    (units === ZERO || (below.length > 1 && units.eq(sum('quantity')))) &&
    (money === ZERO || minorUnits(money, decimals) === sum('amount'))
  );
}

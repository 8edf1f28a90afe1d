import { stripVTControlCharacters } from 'node:util';
import Big from 'big.js';
import { MAX_AMOUNT, MAX_QUANTITY } from '../../../shared/rankings/events.js';
import { DAY_MS } from '../../../shared/runtime/events/fields.js';
import type { Field, IdField } from '../files/layout.js';
import type { Row } from '../files/row-store.js';
import { BLANK, type Cell, Fault, quote, remembered } from '../values/cells.js';
import { holds } from '../values/conditions.js';
import type { DateFormat } from '../values/date-format.js';
import { readTime } from '../values/dates.js';
import { instantOf } from '../values/local-time.js';
import { minorUnits, readNumber } from '../values/numbers.js';
import type { SellerFacts } from './sellers.js';

const EARLIEST = Date.UTC(1900, 0, 2);
const [ZERO, ONE] = [new Big(0), new Big(1)];

interface LineTime {
  time: number;
  /** The date as written, in days since 1970-01-01. It is the same whatever zone it is read in. */
  date: number;
  /** In milliseconds ahead of UTC, if the row states it. */
  offset: number | undefined;
}

/** One row, understood. A credit's quantity and amount are positive too. */
export interface OrderLine extends LineTime {
  row: Row;
  kind: 'purchase' | 'credit';
  productId: string;
  name: string;
  quantity: number;
  amount: number;
}

export interface LineSettings {
  dateFormat?: DateFormat | undefined;
  timeZone?: string | undefined;
  byWeight?: boolean | undefined;
}

/** A fault with its column and value. */
export function faultIn({ table: { layout }, cells }: Row, field: Field, { reason }: Fault): Fault {
  const cell = layout.get(cells, field);
  return new Fault(`column ${quote(layout.column(field))}${cell === '' ? '' : `: ${quote(cell)}`} ${reason}`);
}

export function readId(row: Row, field: IdField): string | Fault {
  const { layout, ids } = row.table;
  const id = ids.get(field)?.read(layout.get(row.cells, field)) ?? BLANK;
  return id instanceof Fault ? faultIn(row, field, id) : id;
}

function readInstant({ table, cells }: Row, sellerZone: string, settings: LineSettings): LineTime | Fault {
  const cell = table.layout.get(cells, 'time');
  if (cell === '') return BLANK;
  const written = settings.dateFormat?.read?.(cell) ?? readTime(cell, table.dateOrder);
  if (!written) return new Fault('is not a date or time; for an unusual form, give --date-format');
  const { reading, offset, zoneName } = written;
  if (zoneName && !settings.timeZone) {
    return new Fault(`is not a date or time without --time-zone, which says what ${zoneName} stands for`);
  }
  if (reading < EARLIEST) return new Fault('is too early to be the date of an order');
  const time = offset === undefined ? instantOf(settings.timeZone ?? sellerZone, reading) : reading - offset;
  if (time > Date.now() + DAY_MS) return new Fault('is more than a day ahead');
  return { time, date: Math.floor(reading / DAY_MS), offset };
}

function numberIn(row: Row, field: Field, absent: Big): Big | Fault {
  const { layout, decimalMark } = row.table;
  const cell = layout.get(row.cells, field);
  if (!layout.has(field) || (field === 'discount' && cell === '')) return absent;
  const value = readNumber(cell, decimalMark);
  return value instanceof Fault ? faultIn(row, field, value) : value;
}

/** A row's money after its own discount. A return's is positive too, as exports differ on its sign. */
function readAmount(row: Row, quantity: Big, isReturn: boolean, decimals: number): number | Fault {
  const field = row.table.layout.has('price') ? 'price' : 'total';
  // Amazon lists a cancelled line with no units and no price.
  if (quantity.eq(ZERO) && row.table.layout.get(row.cells, field) === '') return 0;
  const [money, discount] = [numberIn(row, field, ZERO), numberIn(row, 'discount', ZERO)];
  if (money instanceof Fault) return money;
  if (discount instanceof Fault) return discount;
  if (!isReturn && money.lt(ZERO)) {
    const reason =
      'is negative, but the quantity is not; --credit-where can make such rows returns, and --where can drop them';
    return faultIn(row, field, new Fault(reason));
  }
  const gross = (field === 'price' ? money.times(quantity) : money).abs();
  const amount = minorUnits(discount === ZERO ? gross : gross.minus(discount.abs()), decimals);
  if (amount < 0) return faultIn(row, 'discount', new Fault("is more than the row's total"));
  if (amount <= MAX_AMOUNT) return amount;
  return faultIn(row, field, new Fault(`makes more than ${MAX_AMOUNT.toLocaleString('en')} minor units`));
}

/** What a row sold or took back, whatever its product and time. */
export function readFigures(
  row: Row,
  decimals: number,
  { byWeight }: LineSettings,
): Pick<OrderLine, 'kind' | 'quantity' | 'amount'> | Fault {
  const stated = numberIn(row, 'quantity', ONE);
  if (stated instanceof Fault) return stated;
  const units = stated.toNumber();
  if (!Number.isInteger(units) && !byWeight) {
    return faultIn(
      row,
      'quantity',
      new Fault('is not a whole number; --by-weight counts such a row as one unit'),
    );
  }
  if (Math.abs(units) > MAX_QUANTITY) {
    return faultIn(row, 'quantity', new Fault(`is more than ${MAX_QUANTITY.toLocaleString('en')} units`));
  }
  const isReturn =
    units < 0 ||
    row.table.layout.creditWhere.some(({ condition, slot }) => holds(condition, row.cells[slot] as Cell));
  const amount = readAmount(row, stated, isReturn, decimals);
  if (amount instanceof Fault) return amount;
  return {
    kind: isReturn ? 'credit' : 'purchase',
    quantity: Number.isInteger(units) ? Math.abs(units) : 1,
    amount,
  };
}

const plainName = remembered((cell: Cell) =>
  stripVTControlCharacters(String(cell))
    .replace(/\p{Cc}+/gu, ' ')
    .trim(),
);

export function readLine(row: Row, seller: SellerFacts, settings: LineSettings): OrderLine | Fault {
  if (seller.otherCurrency) {
    return new Fault(
      `its seller counts in ${seller.otherCurrency}, not in --currency, and nothing is converted`,
    );
  }
  const { layout } = row.table;
  const productId = readId(row, layout.productField(row.cells));
  if (productId instanceof Fault) return productId;
  const when = readInstant(row, seller.zone, settings);
  if (when instanceof Fault) return faultIn(row, 'time', when);
  const figures = readFigures(row, seller.decimals, settings);
  if (figures instanceof Fault) return figures;

  const name = plainName(layout.get(row.cells, 'name'));
  const { time, date, offset } = when;
  const { kind, quantity, amount } = figures;
  return { row, kind, time, date, offset, productId, name, quantity, amount };
}

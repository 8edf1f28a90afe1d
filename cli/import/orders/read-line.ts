import { stripVTControlCharacters } from 'node:util';
import Big from 'big.js';
import { MAX_AMOUNT, MAX_QUANTITY } from '../../../shared/rankings/events.js';
import { DAY_MS } from '../../../shared/runtime/fields.js';
import type { Field } from '../files/layout.js';
import type { Row } from '../files/row-store.js';
import { BLANK, Fault, quote } from '../values/cells.js';
import type { DateFormat } from '../values/date-format.js';
import { readTime } from '../values/dates.js';
import { instantOf } from '../values/local-time.js';
import { minorUnits, readNumber } from '../values/numbers.js';

const EARLIEST = Date.UTC(1900, 0, 2);
const [ZERO, ONE] = [new Big(0), new Big(1)];

/** One row, understood. A credit's quantity and amount are positive too. */
export interface OrderLine {
  kind: 'purchase' | 'credit';
  time: number;
  productId: string;
  name: string;
  quantity: number;
  amount: number;
}

export interface LineSettings {
  decimals: number;
  dateFormat?: DateFormat | undefined;
}

/** A fault with its column and value. */
export function faultIn({ table: { layout }, cells }: Row, field: Field, { reason }: Fault): Fault {
  const cell = layout.get(cells, field);
  return new Fault(`column ${quote(layout.column(field))}${cell === '' ? '' : `: ${quote(cell)}`} ${reason}`);
}

export function readId(row: Row, field: 'order' | 'product' | 'seller'): string | Fault {
  const { layout, ids } = row.table;
  const cell = layout.get(row.cells, field);
  // Shopify leaves the SKU blank for custom items and for products that have none.
  const byName = field === 'product' && cell === '' && layout.isShopify;
  const id = ids[field].read(byName ? layout.get(row.cells, 'name') : cell);
  return id instanceof Fault ? faultIn(row, byName && id !== BLANK ? 'name' : field, id) : id;
}

function readInstant({ table, cells }: Row, zone: string, format: DateFormat | undefined): number | Fault {
  const cell = table.layout.get(cells, 'time');
  if (cell === '') return BLANK;
  const written = format?.read?.(cell) ?? readTime(cell, table.dateOrder);
  if (!written) return new Fault('is not a date or time; for an unusual form, give --date-format');
  if (written.ms < EARLIEST) return new Fault('is too early to be the date of an order');
  const time = written.hasOffset ? written.ms : instantOf(zone, written.ms);
  return time > Date.now() + DAY_MS ? new Fault('is more than a day ahead') : time;
}

function numberIn(row: Row, field: Field, absent: Big): Big | Fault {
  const { layout, decimalMark } = row.table;
  const cell = layout.get(row.cells, field);
  if (!layout.has(field) || (field === 'discount' && cell === '')) return absent;
  const value = readNumber(cell, decimalMark);
  return value instanceof Fault ? faultIn(row, field, value) : value;
}

function readAmount(row: Row, quantity: number, decimals: number): number | Fault {
  const field = row.table.layout.has('price') ? 'price' : 'total';
  // Amazon lists a cancelled line with no units and no price.
  if (quantity === 0 && row.table.layout.get(row.cells, field) === '') return 0;
  const [money, discount] = [numberIn(row, field, ZERO), numberIn(row, 'discount', ZERO)];
  if (money instanceof Fault) return money;
  if (discount instanceof Fault) return discount;
  // Exports differ on the sign of a return's money, so the quantity alone decides.
  if (quantity >= 0 && money.lt(ZERO)) {
    return faultIn(row, field, new Fault('is negative, but the quantity is not; --where can drop such rows'));
  }
  const gross = (field === 'price' ? money.times(quantity) : money).abs();
  const amount = minorUnits(discount === ZERO ? gross : gross.minus(discount.abs()), decimals);
  if (amount < 0) return faultIn(row, 'discount', new Fault("is more than the row's total"));
  if (amount <= MAX_AMOUNT) return amount;
  return faultIn(row, field, new Fault(`makes more than ${MAX_AMOUNT.toLocaleString('en')} minor units`));
}

export function readLine(row: Row, zone: string, { decimals, dateFormat }: LineSettings): OrderLine | Fault {
  const productId = readId(row, 'product');
  if (productId instanceof Fault) return productId;
  const time = readInstant(row, zone, dateFormat);
  if (time instanceof Fault) return faultIn(row, 'time', time);

  const units = numberIn(row, 'quantity', ONE);
  if (units instanceof Fault) return units;
  const quantity = units.toNumber();
  if (!Number.isInteger(quantity)) return faultIn(row, 'quantity', new Fault('is not a whole number'));
  if (Math.abs(quantity) > MAX_QUANTITY) {
    return faultIn(row, 'quantity', new Fault(`is more than ${MAX_QUANTITY.toLocaleString('en')} units`));
  }
  const amount = readAmount(row, quantity, decimals);
  if (amount instanceof Fault) return amount;

  const name = stripVTControlCharacters(String(row.table.layout.get(row.cells, 'name')))
    .replace(/\p{Cc}+/gu, ' ')
    .trim();
  const kind = quantity < 0 ? 'credit' : 'purchase';
  return { kind, time, productId, name, quantity: Math.abs(quantity), amount };
}

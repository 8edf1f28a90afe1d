/** Turns the source's rows into orders and products. What cannot be counted throws an `InvalidInputError`. */
import { types } from 'pg';
import { invalidField } from '../../runtime/errors.js';
import { parseKeepingDigits } from '../../runtime/events/json-text.js';
import type { OrderRead } from '../adapter.js';
import { isoTime } from '../connection.js';
import { checkEvents, link, type ProductRead } from '../mapping.js';

/** A row by its columns' names. A column that the table lacks is undefined. */
export type Cells = Record<string, string | null | undefined>;

export const ATTRIBUTE = 'attr_';

export const COLUMNS = {
  orders: {
    key: 'order_id',
    required: ['seller_id', 'order_id', 'product_id', 'quantity', 'amount', 'placed_at', 'updated_at'],
    optional: /^(name|currency|cancelled|attr_.*)$/,
  },
  products: {
    key: 'product_id',
    required: ['seller_id', 'product_id', 'updated_at'],
    optional: /^(name|parent_id|categories|url|image_url|listed)$/,
  },
};

const TIME = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d:\d\d(?:\.\d+)?)(Z|[+-]\d\d(?::\d\d)?)?)?$/;

/** A time with no zone is UTC. Gives NaN for text that is not a time. */
export function parseTime(text: string | null | undefined): number {
  const [, date, time = '00:00:00', zone = 'Z'] = TIME.exec(text ?? '') ?? [];
  return date ? Date.parse(`${date}T${time}${zone.length === 3 ? `${zone}:00` : zone}`) : Number.NaN;
}

function text(row: Cells, column: string): string {
  const value = row[column];
  if (!value) throw invalidField(column, value === '' ? 'is empty' : 'is NULL');
  return value;
}

function time(row: Cells, column: string): number {
  const parsed = parseTime(text(row, column));
  if (Number.isNaN(parsed)) throw invalidField(column, `must be a time, not ${row[column]}`);
  return parsed;
}

function whole(row: Cells, column: string): number {
  const value = text(row, column);
  if (/^\d+(\.0*)?$/.test(value)) return Number(value);
  const unit = column === 'amount' ? ', in minor units' : '';
  throw invalidField(column, `must be a whole number of 0 or more${unit}, not ${value}`);
}

function flag(row: Cells, column: string): boolean | undefined {
  const value = row[column] ?? undefined;
  if (value === undefined) return undefined;
  if (/^(t|true|1|f|false|0)$/i.test(value)) return /^[t1]/i.test(value);
  throw invalidField(column, `must be true or false, not ${value}`);
}

/** A value of the whole order, which any of its lines may give. */
function shared(rows: Cells[], column: string): string | undefined {
  let value: string | undefined;
  for (const row of rows) {
    if (value && row[column] && row[column] !== value)
      throw invalidField(column, "differs between the order's lines");
    value ||= row[column] ?? undefined;
  }
  return value || undefined;
}

/** The rows of one seller's order. */
export function readOrder(all: [Cells, ...Cells[]], attributeColumns: string[]): OrderRead {
  const [sellerId, orderId] = [text(all[0], 'seller_id'), text(all[0], 'order_id')];
  const rows = all.filter((row) => !flag(row, 'cancelled'));
  if (rows.length === 0) {
    checkEvents([{ type: 'cancel', sellerId, orderId }]);
    return { sellerId, orderId };
  }

  let attributes: Record<string, string> | undefined;
  for (const column of attributeColumns) {
    const value = shared(rows, column);
    if (value) attributes = { ...attributes, [column.slice(ATTRIBUTE.length)]: value };
  }
  const sale = {
    occurredAt: isoTime(rows.reduce((first, row) => Math.min(first, time(row, 'placed_at')), Infinity)),
    currency: shared(rows, 'currency'),
    attributes,
    lines: rows.map((row) => ({
      productId: text(row, 'product_id'),
      name: row.name ?? undefined,
      quantity: whole(row, 'quantity'),
      amount: whole(row, 'amount'),
    })),
  };
  checkEvents([{ type: 'purchase', sellerId, orderId, ...sale }]);
  return { sellerId, orderId, sale };
}

/** pg's reader of text[], which reads any array's elements as text. */
const parseArray: (text: string) => string[] = types.getTypeParser(1009 as never);

function categoriesOf(value: string | null | undefined): string[] {
  if (!value) return [];
  try {
    const list: unknown = /^\{(?!"[^"]*"\s*:)/.test(value) ? parseArray(value) : parseKeepingDigits(value);
    if (list === null || Array.isArray(list)) return list?.filter((each) => each !== null) ?? [];
  } catch {}
  throw invalidField('categories', 'must be an array, or JSON such as ["tea"]');
}

export function readProduct([row, other]: [Cells, ...Cells[]]): ProductRead {
  if (other) throw invalidField('product_id', 'is in several rows of this seller');
  const details: ProductRead['details'] = {
    type: 'product.set',
    sellerId: text(row, 'seller_id'),
    productId: text(row, 'product_id'),
    name: row.name,
    parentId: row.parent_id || null,
    categories: categoriesOf(row.categories),
    url: link.parse(row.url),
    imageUrl: link.parse(row.image_url),
  };
  checkEvents([details]);
  return { details, listed: flag(row, 'listed') };
}

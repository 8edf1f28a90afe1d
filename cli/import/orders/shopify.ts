import { groupBy, sumOf } from '../collections.js';
import type { Role } from '../files/header.js';
import { attempt, Fault, type Row } from '../files/table.js';
import { fold } from '../values/cells.js';
import { minorUnits } from '../values/numbers.js';
import { figuresOrZero } from './lines.js';

const GIFT_CARD = /gift ?(?:card|certificate|voucher)|gutschein|carte.cadeau|tarjeta de regalo|cadeaubon/;

/** What a Shopify export says of a whole order, for all its vendors and before --where. Money is in minor units. */
interface ShopifyOrder {
  /** Refunded in full, voided or expired. */
  reversed: boolean;
  /** Each row's part of the order's discount. A row whose order-level money is unreadable has a fault instead. */
  shares: Map<Row, number | Fault>;
  /** The rows that are not sales, each with its kind: test order, tip or gift card. Webhooks skip the same. */
  noSales: Map<Row, string>;
  /** The refund and the discount that the export ties to no product. */
  refund: number;
  excessDiscount: number;
}

/** Splits a sum by value. What rounding leaves goes to the largest remainders, and among equals to the earlier. */
function spread(sum: number, values: number[]): number[] {
  // sum × value can pass 2^53.
  const total = values.reduce((all, value) => all + BigInt(value), 0n);
  const parts = values.map((value) => {
    const exact = BigInt(sum) * BigInt(value);
    return { share: Number(exact / total), remainder: exact % total };
  });
  const left = sum - sumOf(parts.map(({ share }) => share));
  for (const part of parts.toSorted((a, b) => Number(b.remainder - a.remainder)).slice(0, left)) part.share++;
  return parts.map(({ share }) => share);
}

/** Reads the rows that share an order id. Each export of the order is taken by itself. */
export function readShopifyOrder(all: Row[], decimals: number): ShopifyOrder {
  const has = (role: Role, pattern: RegExp): boolean => all.some((row) => pattern.test(fold(row.get(role))));
  const reversed = has('status', /^(?:refunded|voided|expired)$/);
  const order: ShopifyOrder = {
    reversed,
    shares: new Map(),
    noSales: new Map(),
    refund: 0,
    excessDiscount: 0,
  };
  const { shares, noSales } = order;
  const isTest = has('payment', /bogus/);
  for (const row of all) {
    const isVirtual = fold(`${row.get('ships')} ${row.get('taxable')}`) === 'false false';
    if (isTest) noSales.set(row, 'test order');
    else if (row.get('name') === 'Tip' && row.get('sku') === '') noSales.set(row, 'tip');
    else if (isVirtual && GIFT_CARD.test(fold(row.get('name')))) noSales.set(row, 'gift card');
  }
  const moneyIn = (row: Row, role: Role): number => {
    const money = attempt(() => row.numberOrZero(role));
    if (!(money instanceof Fault)) return minorUnits(money.abs(), decimals);
    if (role === 'orderDiscount') shares.set(row, money);
    return 0;
  };

  for (const rows of groupBy(all, (row) => row.table).values()) {
    // The order's own columns are filled on one row, or repeated on all.
    const stated = (role: Role): number => rows.reduce((most, row) => Math.max(most, moneyIn(row, role)), 0);
    order.refund = Math.max(order.refund, stated('refunded'));
    const discount = stated('orderDiscount') - sumOf(rows.map((row) => moneyIn(row, 'discount')));
    if (discount <= 0) continue;
    const values = rows.map((row) => {
      const { kind, amount } = figuresOrZero(row, decimals);
      return kind === 'credit' || noSales.has(row) ? 0 : amount;
    });
    const worth = sumOf(values);
    order.excessDiscount = Math.max(order.excessDiscount, discount - worth);
    const parts = worth > 0 ? spread(Math.min(discount, worth), values) : [];
    for (const [index, row] of rows.entries()) if (!shares.has(row)) shares.set(row, parts[index] ?? 0);
  }
  return order;
}

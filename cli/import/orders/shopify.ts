import type { Role } from '../files/header.js';
import type { Row } from '../files/table.js';
import { Fault, fold } from '../values/cells.js';
import { minorUnits } from '../values/numbers.js';
import { numberOrZero, readFigures } from './lines.js';

const GIFT_CARD = /gift ?(?:card|certificate|voucher)|gutschein|carte.cadeau|tarjeta de regalo|cadeaubon/;

/** What a Shopify export says of a whole order, for all its vendors and before --where. Money is in minor units. */
interface ShopifyOrder {
  /** Refunded in full, voided or expired. */
  reversed: boolean;
  /** Each row's part of the order's discount. A row whose order-level money is unreadable has a fault instead. */
  shares: Map<Row, number | Fault>;
  /** The rows that Shopify's deliveries do not count either. */
  noSales: Map<Row, string>;
  /** Money that the export ties to no product. */
  unassigned: { refund: number; discount: number };
}

/** Splits a sum by value. What rounding leaves goes to the largest remainders, and among equals to the earlier. */
function spread(sum: number, values: number[]): number[] {
  // sum × value can pass 2^53.
  const total = values.reduce((all, value) => all + BigInt(value), 0n);
  const parts = values.map((value) => {
    const exact = BigInt(sum) * BigInt(value);
    return { share: Number(exact / total), remainder: exact % total };
  });
  const left = parts.reduce((rest, { share }) => rest - share, sum);
  for (const part of parts.toSorted((a, b) => Number(b.remainder - a.remainder)).slice(0, left)) part.share++;
  return parts.map(({ share }) => share);
}

/** Reads the rows that share an order id. Each export of the order is taken by itself. */
export function readShopifyOrder(all: Row[], decimals: number): ShopifyOrder {
  const has = (role: Role, pattern: RegExp): boolean => all.some((row) => pattern.test(fold(row.get(role))));
  const [shares, noSales, unassigned] = [new Map(), new Map(), { refund: 0, discount: 0 }];
  const isTest = has('payment', /bogus/);
  for (const row of all) {
    const isVirtual = fold(`${row.get('ships')} ${row.get('taxable')}`) === 'false false';
    if (isTest) noSales.set(row, 'test order');
    else if (row.get('name') === 'Tip' && row.get('sku') === '') noSales.set(row, 'tip');
    else if (isVirtual && GIFT_CARD.test(fold(row.get('name')))) noSales.set(row, 'gift card');
  }
  const moneyIn = (row: Row, role: Role): number => {
    const money = numberOrZero(row, role);
    if (!(money instanceof Fault)) return minorUnits(money.abs(), decimals);
    if (role === 'orderDiscount') shares.set(row, money);
    return 0;
  };

  for (const table of new Set(all.map((row) => row.table))) {
    const rows = all.filter((row) => row.table === table);
    // The order's own columns are filled on one row, or repeated on all.
    const stated = (role: Role): number => rows.reduce((most, row) => Math.max(most, moneyIn(row, role)), 0);
    unassigned.refund = Math.max(unassigned.refund, stated('refunded'));
    const discount = rows.reduce((rest, row) => rest - moneyIn(row, 'discount'), stated('orderDiscount'));
    if (discount <= 0) continue;
    const values = rows.map((row) => {
      const figures = readFigures(row, decimals);
      return figures instanceof Fault || figures.kind === 'credit' || noSales.has(row) ? 0 : figures.amount;
    });
    const worth = values.reduce((sum, value) => sum + value, 0);
    unassigned.discount = Math.max(unassigned.discount, discount - worth);
    for (const [index, share] of (worth > 0 ? spread(Math.min(discount, worth), values) : []).entries()) {
      if (!shares.has(rows[index])) shares.set(rows[index], share);
    }
  }
  return { reversed: has('status', /^(?:refunded|voided|expired)$/), shares, noSales, unassigned };
}

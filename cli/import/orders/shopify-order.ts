import type { Field } from '../files/layout.js';
import type { Row } from '../files/row-store.js';
import { Fault, fold } from '../values/cells.js';
import { minorUnits, readNumber } from '../values/numbers.js';
import { faultIn, type LineSettings, readFigures } from './read-line.js';

/** What a Shopify export says of a whole order, for all its vendors and before --where. Money is in minor units. */
export interface ShopifyOrder {
  /** Refunded in full, or voided. */
  reversed: boolean;
  /** Each row's part of the order's discount. A row whose order-level money is unreadable has a fault instead. */
  shares: Map<Row, number | Fault>;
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
export function readShopifyOrder(all: Row[], decimals: number, settings: LineSettings): ShopifyOrder {
  const order: ShopifyOrder = { reversed: false, shares: new Map(), unassigned: { refund: 0, discount: 0 } };
  const moneyIn = (row: Row, field: Field): number => {
    const cell = row.table.layout.get(row.cells, field);
    if (cell === '') return 0;
    const money = readNumber(cell, row.table.decimalMark);
    if (!(money instanceof Fault)) return minorUnits(money.abs(), decimals);
    if (field === 'orderDiscount') order.shares.set(row, faultIn(row, field, money));
    return 0;
  };

  for (const table of new Set(all.map((row) => row.table))) {
    const rows = all.filter((row) => row.table === table);
    // The order's own columns are filled on one row, or repeated on all.
    const stated = (field: Field): number =>
      rows.reduce((most, row) => Math.max(most, moneyIn(row, field)), 0);
    order.reversed ||= rows.some(({ cells }) =>
      /^(?:refunded|voided)$/.test(fold(table.layout.get(cells, 'status'))),
    );
    order.unassigned.refund = Math.max(order.unassigned.refund, stated('refunded'));

    const discount = rows.reduce((rest, row) => rest - moneyIn(row, 'discount'), stated('orderDiscount'));
    if (discount <= 0) continue;
    const values = rows.map((row) => {
      const figures = readFigures(row, decimals, settings);
      return figures instanceof Fault || figures.kind === 'credit' ? 0 : figures.amount;
    });
    const assigned = Math.min(
      discount,
      values.reduce((sum, value) => sum + value, 0),
    );
    order.unassigned.discount = Math.max(order.unassigned.discount, discount - assigned);
    if (assigned === 0) continue;
    for (const [index, share] of spread(assigned, values).entries()) {
      const row = rows[index] as Row;
      if (share > 0 && !order.shares.has(row)) order.shares.set(row, share);
    }
  }
  return order;
}

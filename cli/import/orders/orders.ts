import type { Test } from '../files/layout.js';
import type { Row } from '../files/row-store.js';
import type { Report } from '../report.js';
import { type Cell, Fault, remembered } from '../values/cells.js';
import { holds } from '../values/conditions.js';
import { type LineSettings, readId } from './read-line.js';
import type { Sellers } from './sellers.js';
import { readShopifyOrder, type ShopifyOrder } from './shopify-order.js';

/** One seller's rows under one order id, after --where. */
export interface OrderRows {
  sellerId: string;
  orderId: string;
  rows: Row[];
  cancelled: boolean;
  shopify: ShopifyOrder | undefined;
}

const SHIFTED = new Fault('has more cells than the header; a value that holds the delimiter needs quotes');
const FOLLOWS_SHIFTED = new Fault("leaves cells to its order's first row, which was rejected");

/** A blank takes the value of the nearest row above that has one, else of the first below. */
function fillDown(rows: Row[], field: 'seller' | 'time'): void {
  const valueIn = ({ table, cells }: Row): Cell => table.layout.get(cells, field);
  let value = rows.map(valueIn).find((cell) => cell !== '');
  if (value === undefined) return;
  for (const row of rows) {
    if (valueIn(row) === '') row.table.layout.set(row.cells, field, value);
    else value = valueIn(row);
  }
}

/** Gives the blank cells that conditions look at the value on the order's first row. */
function inheritTested(rows: Row[]): void {
  const testsOf = ({ table }: Row): Test[] => [...table.layout.where, ...table.layout.cancelWhere];
  const [first] = rows as [Row];
  for (const { condition, slot, inherits } of testsOf(first)) {
    if (!inherits) continue;
    // Shopify's order-level columns are known, so their one value is found even in a re-sorted file.
    const giver = first.table.layout.isShopify
      ? rows.find(({ table, cells }) => table === first.table && cells[slot] !== '')
      : first;
    for (const row of rows) {
      const own = testsOf(row).find((test) => test.condition === condition);
      if (own && row.cells[own.slot] === '') row.cells[own.slot] = giver?.cells[slot] ?? '';
    }
  }
}

const passes = ({ cells }: Row, { condition, slot }: Test): boolean => holds(condition, cells[slot] as Cell);
const isKept = (row: Row): boolean => row.table.layout.where.every((test) => passes(row, test));

/** With `--where Status=paid --cancel-where Status=void`, the void orders are still cancelled. So with returns. */
function meets(row: Row, flag: 'cancelWhere' | 'creditWhere'): boolean {
  const { layout } = row.table;
  return layout[flag].some(
    (met) => passes(row, met) && layout.where.every((test) => test.slot === met.slot || passes(row, test)),
  );
}

function soundRows(all: Row[], report: Report): Row[] {
  return all.filter((row) => {
    const leavesBlank = ({ slot, inherits }: Test): boolean => inherits && row.cells[slot] === '';
    const orphaned = all[0]?.shifted && row.table.layout.where.some(leavesBlank);
    if (row.shifted || orphaned) report.reject(row, row.shifted ? SHIFTED : FOLLOWS_SHIFTED);
    return !row.shifted && !orphaned;
  });
}

/** Sorts the rows that share an order id into each seller's order, and reports those that belong to none. */
export function* ordersIn(
  all: Row[],
  sellers: Sellers,
  settings: LineSettings & { sellerId?: string },
  report: Report,
): Generator<OrderRows> {
  const rows = soundRows(all, report);
  if (rows.length > 1) fillDown(rows, 'seller');

  // By decimals, in which vendors may differ.
  const shopifyIn = rows.some(({ table }) => table.layout.isShopify)
    ? remembered((decimals: number) => readShopifyOrder(rows, decimals, settings))
    : undefined;
  const orders = new Map<string, OrderRows>();
  for (const row of rows) {
    const [orderId, sellerId] = [readId(row, 'order'), settings.sellerId ?? readId(row, 'seller')];
    if (orderId instanceof Fault || sellerId instanceof Fault) {
      if (isKept(row)) report.reject(row, orderId instanceof Fault ? orderId : (sellerId as Fault));
      else report.counts.dropped++;
      continue;
    }
    const key = `${sellerId}\0${orderId}`;
    const shopify = shopifyIn?.(sellers.get(sellerId).decimals);
    const order = orders.get(key) ?? { sellerId, orderId, rows: [], cancelled: false, shopify };
    orders.set(key, order);
    order.rows.push(row);
  }

  // In a Shopify export the first row speaks for every vendor; elsewhere two sellers may just share an id.
  if (orders.size > 1 && rows[0]?.table.layout.isShopify) inheritTested(rows);
  let counted: OrderRows | undefined;
  for (const order of orders.values()) {
    if (order.rows.length > 1) {
      fillDown(order.rows, 'time');
      inheritTested(order.rows);
    }
    const cancelled = order.rows.some((row) => meets(row, 'cancelWhere'));
    const kept = order.rows.filter(
      (row) => isKept(row) || meets(row, 'cancelWhere') || meets(row, 'creditWhere'),
    );
    report.counts.dropped += order.rows.length - kept.length;
    if (kept.length === 0) continue;
    if (!cancelled) counted = order;
    [order.rows, order.cancelled] = [kept, cancelled];
    yield order;
  }
  if (counted?.shopify && !counted.shopify.reversed)
    report.findings.unassigned(counted.shopify.unassigned, sellers.get(counted.sellerId).decimals);
}

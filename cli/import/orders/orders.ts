import type { Test } from '../files/layout.js';
import type { Reading, Row } from '../files/row-store.js';
import type { Report } from '../report.js';
import { type Cell, Fault } from '../values/cells.js';
import { holds } from '../values/conditions.js';
import { readId } from './read-line.js';

/** One seller's rows under one order id, after --where. */
export interface OrderRows {
  sellerId: string;
  orderId: string;
  rows: Row[];
  cancelled: boolean;
}

const SALE_FIELDS = ['time', 'product', 'quantity', 'price', 'total'] as const;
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

/** What a row sold. A status is left out, as it may have moved on between two exports. */
function saleIn({ table: { layout }, cells }: Row): string {
  return JSON.stringify(SALE_FIELDS.map((field) => String(layout.get(cells, field))));
}

/** Overlapping exports hold an order twice. Summing would double it, and no later import could undo that. */
function withoutCopies(rows: Row[], report: Report): Row[] {
  if (rows[0]?.table === rows.at(-1)?.table) return rows;
  const originals = new Map<string, Reading>();
  return [...new Set(rows.map(({ table }) => table))].flatMap((table) => {
    const own = rows.filter((row) => row.table === table);
    const content = JSON.stringify(own.map(saleIn).sort());
    const original = originals.get(content);
    if (!original) {
      originals.set(content, table);
      return own;
    }
    for (const row of own)
      report.reject(row, new Fault(`repeats an order that is the same in ${original.name}`));
    return [];
  });
}

const passes = ({ cells }: Row, { condition, slot }: Test): boolean => holds(condition, cells[slot] as Cell);
const isKept = (row: Row): boolean => row.table.layout.where.every((test) => passes(row, test));

/** With `--where Status=paid --cancel-where Status=void`, the void orders are still cancelled. */
function cancels(row: Row): boolean {
  const { where, cancelWhere } = row.table.layout;
  return cancelWhere.some(
    (cancel) => passes(row, cancel) && where.every((test) => test.slot === cancel.slot || passes(row, test)),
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
export function* ordersIn(all: Row[], onlySeller: string | undefined, report: Report): Generator<OrderRows> {
  const rows = soundRows(all, report);
  if (rows.length > 1) fillDown(rows, 'seller');

  const orders = new Map<string, OrderRows>();
  for (const row of rows) {
    const [orderId, sellerId] = [readId(row, 'order'), onlySeller ?? readId(row, 'seller')];
    if (orderId instanceof Fault || sellerId instanceof Fault) {
      if (isKept(row)) report.reject(row, orderId instanceof Fault ? orderId : (sellerId as Fault));
      else report.counts.dropped++;
      continue;
    }
    const key = `${sellerId}\0${orderId}`;
    const order = orders.get(key) ?? { sellerId, orderId, rows: [], cancelled: false };
    orders.set(key, order);
    order.rows.push(row);
  }

  // In a Shopify export the first row speaks for every vendor; elsewhere two sellers may just share an id.
  if (orders.size > 1 && rows[0]?.table.layout.isShopify) inheritTested(rows);
  for (const order of orders.values()) {
    if (order.rows.length > 1) {
      fillDown(order.rows, 'time');
      inheritTested(order.rows);
    }
    const cancelled = order.rows.some(cancels);
    const kept = order.rows.filter((row) => isKept(row) || cancels(row));
    report.counts.dropped += order.rows.length - kept.length;
    if (kept.length > 0) yield { ...order, rows: withoutCopies(kept, report), cancelled };
  }
}

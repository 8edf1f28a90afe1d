import { OrdertallyError } from '../../../shared/runtime/errors.js';
import { DAY_MS } from '../../../shared/runtime/events/fields.js';
import { isoDate } from '../../../shared/runtime/events/time-zone.js';
import { groupBy } from '../collections.js';
import type { Role } from '../files/header.js';
import type { Files } from '../files/read-files.js';
import { attempt, Fault, type Row } from '../files/table.js';
import type { ImportOptions } from '../options.js';
import type { Report } from '../report.js';
import { isBlank, quote } from '../values/cells.js';
import { isReturn } from './lines.js';

/** One seller's rows under one order id, after --where. */
export interface OrderRows {
  sellerId: string;
  orderId: string;
  /** Under --order-numbers daily, the date that tells it from others of its number. */
  dailyDate: number | undefined;
  rows: Row[];
  /** The rows of every seller under this id, before --where. */
  group: Row[];
  cancelled: boolean;
}

/** A blank takes the value of the nearest row above that has one, else of the first below. */
function fillDown(rows: Row[], role: Role): void {
  let giver = rows.find((row) => row.get(role) !== '');
  for (const row of giver ? rows : []) {
    if (row.get(role) === '') row.copy(role, giver as Row);
    else giver = row;
  }
}

/** Gives each row what an export states once for the whole order. */
function fillOrder(rows: Row[], report?: Report): void {
  for (const role of ['time', 'currencyColumn', ...(rows[0] as Row).table.attributes] as const)
    fillDown(rows, role);
  for (const [table, own] of groupBy(rows, (row) => row.table)) {
    for (const column of table.inherited) {
      const giver = own.find((row) => !isBlank(row.at(column)));
      const blank = own.filter((row) => isBlank(row.at(column)));
      if (!giver || blank.length === 0) continue;
      for (const row of blank) row.cells[column] = giver.at(column);
      const heading = quote(table.headings[column] as string);
      report?.note(`${table.name} states ${heading} once for an order, so its other rows took that value.`);
    }
  }
}

const isKept = (row: Row): boolean => row.table.tests.where.every((test) => row.passes(test));

/** With `--where Status=paid --cancel-where Status=void`, the void orders are still cancelled. So with returns. */
function meets(row: Row, flag: 'cancelWhere' | 'creditWhere'): boolean {
  const { where, [flag]: tests } = row.table.tests;
  return tests.some(
    (met) => row.passes(met) && where.every((test) => test.column === met.column || row.passes(test)),
  );
}

/** The date as written, in days since 1970. It is the same whatever zone it is read in. */
const dateOf = (row: Row): number => Math.floor((row.time()?.reading ?? Number.NaN) / DAY_MS);

/** Why a row's cells cannot be trusted, if they cannot. */
function misalignment(row: Row, first: Row | undefined): string | false {
  if (row.shifted) return 'has more cells than the header; a value that holds the delimiter needs quotes';
  if (!first?.shifted) return false;
  const { tests, inherited } = row.table;
  const inherits = tests.where.some(({ column }) => inherited.has(column) && row.at(column) === '');
  return inherits && "leaves cells to its order's first row, which was rejected";
}

/** Sorts the rows that share an order id into each seller's order, and reports those that belong to none. */
export function ordersIn(sharingId: Row[], options: ImportOptions, report?: Report): OrderRows[] {
  const group = sharingId.filter((row) => {
    const reason = misalignment(row, sharingId[0]);
    if (reason) report?.reject(row, reason);
    return !reason;
  });
  const isDaily = options.orderNumbers === 'daily';
  if (group.length > 1) {
    fillDown(group, 'seller');
    if (isDaily) fillDown(group, 'time');
    // In a Shopify export the first row speaks for every vendor; elsewhere two sellers may just share an id.
    if (group[0]?.table.isShopify) fillOrder(group, report);
  }

  const orders = new Map<string, OrderRows>();
  for (const row of group) {
    const ids = attempt(() => ({ orderId: row.orderId(), sellerId: options.sellerId ?? row.id('seller') }));
    if (ids instanceof Fault) {
      if (isKept(row)) report?.reject(row, ids.reason);
      else if (report) report.counts.Dropped++;
      continue;
    }
    const { sellerId, orderId } = ids;
    const dailyDate = isDaily && row.time() ? dateOf(row) : undefined;
    const key = `${sellerId}\0${orderId}\0${dailyDate}`;
    if (orders.has(key)) orders.get(key)?.rows.push(row);
    else orders.set(key, { sellerId, orderId, dailyDate, rows: [row], group, cancelled: false });
  }
  return [...orders.values()].filter((order) => {
    const { rows } = order;
    if (rows.length > 1) fillOrder(rows, report);
    order.cancelled = rows.some((row) => meets(row, 'cancelWhere'));
    order.rows = rows.filter((row) => isKept(row) || meets(row, 'cancelWhere') || meets(row, 'creditWhere'));
    if (report) report.counts.Dropped += rows.length - order.rows.length;
    return order.rows.length > 0;
  });
}

/**
 * Looks over all the orders before any is sent. It stops the import if order numbers seem to start again each day,
 * and gives by seller the currencies that its orders name, the commonest first.
 */
export function survey(files: Files, options: ImportOptions): Map<string, string[]> {
  const named = new Map<string, Map<string, number>>();
  const recurring = { count: 0, of: 0, example: '' };
  for (const group of files.namesCurrency || files.rows.repeatsIds ? files.rows.groups() : []) {
    for (const { sellerId, orderId, rows } of ordersIn(group, options)) {
      const counts = named.get(sellerId) ?? new Map<string, number>();
      for (const sign of new Set(rows.map((row) => row.currency())))
        if (sign) named.set(sellerId, counts.set(sign, (counts.get(sign) ?? 0) + 1));
      recurring.of++;
      if (options.orderNumbers || rows.every((row) => row.timeCell === rows[0]?.timeCell)) continue;
      // A sale on the date of a return is an exchange.
      const dates = new Set(rows.map(dateOf));
      for (const date of [Number.NaN, ...rows.filter(isReturn).map(dateOf)]) dates.delete(date);
      if (dates.size > 1 && recurring.count++ === 0)
        recurring.example = `${quote(orderId)} is on ${[...dates].slice(0, 2).map(isoDate).join(' and ')}`;
    }
  }
  if (recurring.count > Math.max(1, recurring.of / 2)) {
    throw new OrdertallyError(
      `Most order ids recur on several days: ${recurring.example}. If the numbers start again each day, give --order-numbers daily. If another column tells the orders apart, name it with a second --order. If each id is one order, give --order-numbers unique`,
    );
  }
  const commonestFirst = (counts: Map<string, number>): string[] =>
    [...counts].sort((a, b) => b[1] - a[1]).map(([sign]) => sign);
  return new Map([...named].map(([sellerId, counts]) => [sellerId, commonestFirst(counts)]));
}

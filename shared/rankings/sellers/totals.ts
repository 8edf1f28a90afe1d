/**
 * A seller's `:totals` hash has the fields `<day>:orders`, `<day>:units` and `<day>:revenue`. When a day is closed, its
 * fields are added to those under `dropped`, so all time is the sum of all the fields.
 */
import { OrdertallyError } from '../../runtime/errors.js';
import { recordId } from '../keys.js';
import { FIGURES, hasSales, netFigures, type Order } from '../orders/order.js';

export const TOTALS = ['orders', ...FIGURES, 'uncounted'] as const;
export type Totals = Record<(typeof TOTALS)[number], number>;

export const noTotals = (): Totals => ({ orders: 0, units: 0, revenue: 0, uncounted: 0 });

export const TOO_LARGE = 'A total passes 9e15, beyond which it cannot be given exactly';

/** Refuses a sum that a number cannot hold. */
export function exactSum(a: number, b: number): number {
  if (Number.isSafeInteger(b) && Number.isSafeInteger(a + b)) return a + b;
  throw new OrdertallyError(TOO_LARGE);
}

/** The hash's fields, by day as in key names, or `dropped`. */
export function parseTotals(fields: Iterable<[field: string, value: string]>): Map<string, Totals> {
  const days = new Map<string, Totals>();
  for (const [field, value] of fields) {
    const [day, name] = field.split(':') as [string, keyof Totals];
    const totals = days.get(day) ?? noTotals();
    totals[name] = Number(value);
    days.set(day, totals);
  }
  return days;
}

/** What an order adds to its day, under the names that follow the day in `:rest`. */
export function restOf(field: string, order: Order): [name: string, added: number][] {
  const [figures, isCredit] = [netFigures(order), recordId(field).kind === 'credit'];
  const added = figures.flatMap((line) =>
    FIGURES.map((figure): [string, number] => [
      `${figure}:${line.productId}`,
      isCredit ? -line[figure] : line[figure],
    ]),
  );
  if (!isCredit && hasSales(figures)) added.push(['orders:', 1]);
  return added.filter(([, value]) => value !== 0);
}

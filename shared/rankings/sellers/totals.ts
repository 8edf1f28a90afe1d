import { recordId } from '../keys.js';
import { FIGURES, hasSales, netFigures, type Order } from '../orders/order.js';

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

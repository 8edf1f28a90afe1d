import Big from 'big.js';
import { type Cell, table } from '../terminal.js';
import type { OrderRows } from './orders.js';
import type { OrderLine } from './read-line.js';
import type { Row } from './row-store.js';

const ROWS_SHOWN = 10;
const HEADER = ['Line', 'Event', 'Seller', 'Order', 'Time (UTC)', 'Product', 'Name', 'Units', 'Total'];

/** How the rows of the first orders were read, for --dry-run. */
export class Preview {
  readonly #rows: Cell[][] = [];

  add(row: Row, { sellerId, orderId, cancelled }: OrderRows, line: OrderLine, decimals: number): void {
    if (this.#rows.length === ROWS_SHOWN) return;
    const time = new Date(line.time).toISOString().slice(0, 19).replace('T', ' ');
    const total = new Big(`${line.amount}e-${decimals}`).toFixed(decimals);
    const name = [...line.name].slice(0, 30).join('');
    const event = cancelled ? 'cancel' : line.kind;
    this.#rows.push([row.line, event, sellerId, orderId, time, line.productId, name, line.quantity, total]);
  }

  toString(): string {
    return table(HEADER, this.#rows, ['Total']);
  }
}

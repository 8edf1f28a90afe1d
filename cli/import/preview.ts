import Big from 'big.js';
import { type Cell, table } from '../terminal.js';

const ROWS_SHOWN = 10;
const HEADER = ['Line', 'Event', 'Seller', 'Order', 'Time (UTC)', 'Product', 'Name', 'Units', 'Total'];

interface ShownRow {
  line: number;
  event: string;
  sellerId: string;
  orderId: string;
  time: number;
  productId: string;
  name: string;
  quantity: number;
  amount: number;
}

/** How the rows of the first orders were read, for --dry-run. */
export class Preview {
  readonly #rows: Cell[][] = [];

  add(row: ShownRow, decimals: number): void {
    if (this.#rows.length === ROWS_SHOWN) return;
    const time = new Date(row.time).toISOString().slice(0, 19).replace('T', ' ');
    const total = new Big(`${row.amount}e-${decimals}`).toFixed(decimals);
    const name = [...row.name].slice(0, 30).join('');
    this.#rows.push([
      row.line,
      row.event,
      row.sellerId,
      row.orderId,
      time,
      row.productId,
      name,
      row.quantity,
      total,
    ]);
  }

  toString(): string {
    return table(HEADER, this.#rows, ['Total']);
  }
}

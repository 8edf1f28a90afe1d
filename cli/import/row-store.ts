import type { Cell } from './cells.js';
import type { DateOrder } from './date-format.js';
import type { IdColumn } from './ids.js';
import type { Layout } from './layout.js';
import type { DecimalMark } from './numbers.js';

/** What holds for all the rows of one table. */
export interface Reading {
  name: string;
  layout: Layout;
  ids: Record<'order' | 'product' | 'seller', IdColumn>;
  dateOrder: DateOrder;
  decimalMark: DecimalMark;
}

export interface Row {
  table: Reading;
  line: number;
  /** In the slots of the table's layout. */
  cells: Cell[];
  /** It has more cells than the header, so none can be trusted to be in its column. */
  shifted: boolean;
}

/**
 * All the rows of a call, by order. No order is complete until the last file ends, so each row is held as one
 * string and linked to its order's previous row, which takes a third of the memory of objects and arrays.
 */
export class RowStore {
  readonly tables: Reading[] = [];
  /** The sellers named by any row. */
  readonly sellerIds = new Set<string>();
  readonly #rows: string[] = [];
  readonly #previous: number[] = [];
  readonly #last = new Map<string, number>();

  get size(): number {
    return this.#rows.length;
  }

  /** Adds a row of the table that will be the next in `tables`. */
  add(order: string, line: number, cells: Cell[], shifted: boolean): void {
    const packed = JSON.stringify([this.tables.length, line, shifted ? 1 : 0, ...cells]);
    this.#previous.push(this.#last.get(order) ?? -1);
    this.#last.set(order, this.#rows.push(packed) - 1);
  }

  /** The rows that share an order id, in the order they were read. */
  *orders(): Generator<Row[]> {
    for (const last of this.#last.values()) {
      const rows: Row[] = [];
      for (let index = last; index !== -1; index = this.#previous[index] as number) {
        const [table, line, shifted, ...cells] = JSON.parse(this.#rows[index] as string);
        rows.push({ table: this.tables[table] as Reading, line, cells, shifted: shifted === 1 });
      }
      yield rows.reverse();
    }
  }
}

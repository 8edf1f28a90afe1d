import type { Cell } from '../values/cells.js';
import type { DateOrder } from '../values/date-format.js';
import type { IdColumn } from '../values/ids.js';
import type { DecimalMark } from '../values/numbers.js';
import type { IdField, Layout } from './layout.js';

/** What holds for all the rows of one table. */
export interface Reading {
  name: string;
  layout: Layout;
  ids: Map<IdField, IdColumn>;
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

export const placeOf = ({ table, line }: Row): string => `${table.name}, line ${line}`;

const PAGE_BYTES = 4 * 1024 * 1024;

/**
 * All the rows of a call, by order. No order is complete until the last file ends, so each row is kept as a line
 * of JSON that points to its order's previous row. The lines lie in buffers: the same data on the heap would
 * take several times the memory, as the collector lets garbage grow in proportion to what is live.
 */
export class RowStore {
  readonly tables: Reading[] = [];
  /** The sellers named by any row. */
  readonly sellerIds = new Set<string>();
  size = 0;
  readonly #pages: Buffer[] = [];
  #end = 0;
  /** By order id: its number, counted in the order of first rows. */
  readonly #numbers = new Map<string, number>();
  /** By number: where the order's last row starts. */
  readonly #last: number[] = [];
  /** The orders' numbers, by the seller's cell on their first row. */
  readonly #bySeller = new Map<Cell, number[]>();

  /** Adds a row of the table that will be the next in `tables`. */
  add(order: string, seller: Cell, { line, cells, shifted }: Omit<Row, 'table'>): void {
    let number = this.#numbers.get(order);
    if (number === undefined) {
      number = this.#last.push(-1) - 1;
      this.#numbers.set(order, number);
      if (!this.#bySeller.get(seller)?.push(number)) this.#bySeller.set(seller, [number]);
    }
    const packed = `[${this.#last[number]},${this.tables.length},${line},${shifted ? 1 : 0},${JSON.stringify(cells)}]\n`;
    const capacity = this.#pages.length * PAGE_BYTES;
    // No character takes more than three bytes.
    if (this.#end + 3 * packed.length > capacity) {
      this.#pages.push(Buffer.allocUnsafe(PAGE_BYTES));
      this.#end = capacity;
    }
    this.#last[number] = this.#end;
    this.#end += (this.#pages.at(-1) as Buffer).write(packed, this.#end % PAGE_BYTES);
    this.size++;
  }

  /**
   * The rows that share an order id, in the order they were read. Can be called once. Orders come as in the
   * files, or a seller at a time, which the workers write faster.
   */
  *orders(bySeller = false): Generator<Row[]> {
    const lastRows = Float64Array.from(
      bySeller ? [...this.#bySeller.values()].flat() : this.#last.keys(),
      (number) => this.#last[number] as number,
    );
    // These are most of the heap.
    this.#numbers.clear();
    this.#bySeller.clear();
    this.#last.length = 0;
    for (let position of lastRows) {
      const rows: Row[] = [];
      while (position !== -1) {
        const [page, start] = [
          this.#pages[Math.floor(position / PAGE_BYTES)] as Buffer,
          position % PAGE_BYTES,
        ];
        const packed = page.toString('utf8', start, page.indexOf(0x0a, start));
        const [previous, table, line, shifted, cells] = JSON.parse(packed);
        rows.push({ table: this.tables[table] as Reading, line, cells, shifted: shifted === 1 });
        position = previous;
      }
      yield rows.reverse();
    }
  }
}

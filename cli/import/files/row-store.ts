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
  /** By order id: where its last row starts. */
  readonly #last = new Map<string, number>();

  /** Adds a row of the table that will be the next in `tables`. */
  add(order: string, line: number, cells: Cell[], shifted: boolean): void {
    const previous = this.#last.get(order) ?? -1;
    const packed = `${JSON.stringify([previous, this.tables.length, line, shifted ? 1 : 0, ...cells])}\n`;
    const capacity = this.#pages.length * PAGE_BYTES;
    if (this.#end + Buffer.byteLength(packed) > capacity) {
      this.#pages.push(Buffer.allocUnsafe(PAGE_BYTES));
      this.#end = capacity;
    }
    this.#last.set(order, this.#end);
    this.#end += (this.#pages.at(-1) as Buffer).write(packed, this.#end % PAGE_BYTES);
    this.size++;
  }

  /** The rows that share an order id, in the order they were read. Can be called once. */
  *orders(): Generator<Row[]> {
    const lastRows = Float64Array.from(this.#last.values());
    // The ids are most of the heap, and the rows hold them too.
    this.#last.clear();
    for (let position of lastRows) {
      const rows: Row[] = [];
      while (position !== -1) {
        const [page, start] = [
          this.#pages[Math.floor(position / PAGE_BYTES)] as Buffer,
          position % PAGE_BYTES,
        ];
        const packed = page.toString('utf8', start, page.indexOf(0x0a, start));
        const [previous, table, line, shifted, ...cells] = JSON.parse(packed);
        rows.push({ table: this.tables[table] as Reading, line, cells, shifted: shifted === 1 });
        position = previous;
      }
      yield rows.reverse();
    }
  }
}

import type { Cell } from '../values/cells.js';
import { Row, type Table } from './table.js';

const PAGE_BYTES = 4 * 1024 * 1024;

/**
 * All the rows of a call, by order. No order is complete until the last file ends, so each row is kept as a line
 * of JSON that points to its order's previous row. The lines lie in buffers: the same data on the heap would
 * take several times the memory, as the collector lets garbage grow in proportion to what is live.
 */
export class RowStore {
  readonly tables: Table[] = [];
  size = 0;
  readonly #pages: Buffer[] = [];
  #end = 0;
  #tableStart = 0;
  /** By order id: its number, counted in the order of first rows. */
  readonly #numbers = new Map<string, number>();
  /** By number: where the order's last row starts. */
  #last: number[] | Float64Array = [];
  /** The orders' numbers, by the seller's cell on their first row. */
  readonly #bySeller = new Map<Cell, number[]>();

  /** Returns whether the row's table has had a row with this order id before. */
  add(order: string, { table, line, cells, shifted }: Row, seller: Cell): boolean {
    if (table !== this.tables.at(-1)) {
      this.tables.push(table);
      this.#tableStart = this.#end;
    }
    const number = this.#numbers.get(order) ?? this.#numbers.size;
    const previous = this.#last[number] ?? -1;
    if (previous === -1) {
      this.#numbers.set(order, number);
      if (!this.#bySeller.get(seller)?.push(number)) this.#bySeller.set(seller, [number]);
    }
    const packed = `[${previous},${this.tables.length - 1},${line},${shifted ? 1 : 0},${JSON.stringify(cells)}]\n`;
    const capacity = this.#pages.length * PAGE_BYTES;
    // No character takes more than three bytes.
    if (this.#end + 3 * packed.length > capacity) {
      this.#pages.push(Buffer.allocUnsafe(PAGE_BYTES));
      this.#end = capacity;
    }
    this.#last[number] = this.#end;
    this.#end += (this.#pages.at(-1) as Buffer).write(packed, this.#end % PAGE_BYTES);
    this.size++;
    return previous >= this.#tableStart;
  }

  /** Call it after the last row, to free most of the heap. Workers write orders faster a seller at a time. */
  finish(bySeller: boolean): void {
    const numbers = bySeller ? [...this.#bySeller.values()].flat() : this.#numbers.values();
    this.#last = Float64Array.from(numbers, (number) => this.#last[number] as number);
    this.#numbers.clear();
    this.#bySeller.clear();
  }

  get repeatsIds(): boolean {
    return this.size > this.#last.length;
  }

  /** The rows that share an order id, in the order they were read. */
  *groups(): Generator<Row[]> {
    for (let position of this.#last) {
      const rows: Row[] = [];
      while (position !== -1) {
        const page = this.#pages[Math.floor(position / PAGE_BYTES)] as Buffer;
        const start = position % PAGE_BYTES;
        const packed = page.toString('utf8', start, page.indexOf(0x0a, start));
        const [previous, table, line, shifted, cells] = JSON.parse(packed);
        rows.push(new Row(this.tables[table] as Table, line, cells, shifted === 1));
        position = previous;
      }
      yield rows.reverse();
    }
  }
}

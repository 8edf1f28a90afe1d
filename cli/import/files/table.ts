import type Big from 'big.js';
import type { ConditionFlag, ImportOptions } from '../options.js';
import type { Cell, Condition } from '../values/cells.js';
import { Fault, fold, IdColumn, isBlank, MIDNIGHT, quote, tidy } from '../values/cells.js';
import { readTime, type WrittenTime } from '../values/dates.js';
import type { DateOrder } from '../values/days.js';
import { type DecimalMark, readNumber, readSign, signBeside } from '../values/numbers.js';
import { planFor, positionsOf, type Role } from './header.js';

const LINE_ROLES = 'product category parent name quantity returned price total'.split(' ') as Role[];
/** Longer than any valid list of categories. */
const MAX_LIST_LENGTH = 6000;
const NONE: number[] = [];

/** A condition, and where a row keeps its cell. */
interface Test {
  condition: Condition;
  slot: number;
}

/** How one sheet is read. A row keeps only the cells that are used, each in its slot. */
export class Table {
  readonly tests: Record<ConditionFlag, Test[]>;
  /** The slots of conditions in which a blank takes the value of the order's first row. */
  readonly inherited: Set<number>;
  readonly isShopify: boolean;
  readonly attributes: `@${string}`[];
  /** By slot. */
  readonly headings: Cell[];
  readonly ids: IdColumn[];
  // These two are settled once all the rows have been read.
  dateOrder: DateOrder = 'ymd';
  decimalMark: DecimalMark = '.';
  readonly #slots = new Map<string, number[]>();
  readonly #positions: number[] = [];
  readonly #maxLengths: number[] = [];

  constructor(
    readonly name: string,
    header: string[],
    readonly options: ImportOptions,
  ) {
    const slotOf = (column: string): number => {
      const position = positionsOf(header, column)[0] as number;
      if (!this.#positions.includes(position)) this.#positions.push(position);
      return this.#positions.indexOf(position);
    };
    const plan = planFor(header, options);
    for (const [role, columns = []] of Object.entries(plan.columns))
      this.#slots.set(role, columns.map(slotOf));
    for (const slot of this.slots('category')) this.#maxLengths[slot] = MAX_LIST_LENGTH;
    const tests = (flag: ConditionFlag): Test[] =>
      plan[flag].map((condition) => ({ condition, slot: slotOf(condition.column) }));
    this.tests = {
      where: tests('where'),
      cancelWhere: tests('cancelWhere'),
      creditWhere: tests('creditWhere'),
    };
    this.isShopify = this.has('shopifyName');
    this.attributes = [...this.#slots.keys()].filter((role): role is `@${string}` => role[0] === '@');
    this.headings = this.pick(header);
    this.ids = this.headings.map(() => new IdColumn());
    const isOfLine = (slot: number): boolean =>
      LINE_ROLES.some((role) => this.slots(role).includes(slot)) ||
      (this.isShopify && /^lineitem |^vendor$/.test(fold(this.headings[slot] as Cell)));
    const tested = [...this.tests.where, ...this.tests.cancelWhere].map(({ slot }) => slot);
    this.inherited = new Set(tested.filter((slot) => !isOfLine(slot)));
  }

  slots(role: Role): number[] {
    return this.#slots.get(role) ?? NONE;
  }

  has(role: Role): boolean {
    return this.slots(role).length > 0;
  }

  pick(cells: Cell[]): Cell[] {
    return this.#positions.map((position, slot) => tidy(cells[position], this.#maxLengths[slot]));
  }
}

export class Row {
  constructor(
    readonly table: Table,
    readonly line: number,
    readonly cells: Cell[],
    /** It has more cells than the header, so none can be trusted to be in its column. */
    public shifted = false,
  ) {}

  get place(): string {
    return `${this.table.name}, line ${this.line}`;
  }

  get money(): 'price' | 'total' {
    return this.table.has('price') ? 'price' : 'total';
  }

  at(slot: number | undefined): Cell {
    return slot === undefined ? '' : (this.cells[slot] as Cell);
  }

  /** The first of a role's columns that is not blank in this row, else the first. */
  #slot(role: Role): number | undefined {
    const slots = this.table.slots(role);
    return (slots.length > 1 ? slots.find((slot) => !isBlank(this.at(slot))) : undefined) ?? slots[0];
  }

  /** Empty if the cell is blank, or the table has no such column. */
  get(role: Role): Cell {
    const cell = this.at(this.#slot(role));
    return isBlank(cell) ? '' : cell;
  }

  copy(role: Role, from: Row): void {
    for (const [index, slot] of this.table.slots(role).entries())
      this.cells[slot] = from.at(from.table.slots(role)[index]);
  }

  /** A fault that names the column and the value. */
  fault(role: Role, reason: string, slot = this.#slot(role)): Fault {
    const cell = this.at(slot);
    return new Fault(
      `column ${quote(this.table.headings[slot ?? 0] as Cell)}${cell === '' ? '' : `: ${quote(cell)}`} ${reason}`,
    );
  }

  id(role: Role, slot = this.#slot(role) as number, cell = this.at(slot)): string | Fault {
    const id = (this.table.ids[slot] as IdColumn).read(cell);
    return id instanceof Fault ? this.fault(role, id.reason, slot) : id;
  }

  /** Several columns are joined with colons, and one of them may be a date. */
  orderId(): string | Fault {
    const slots = this.table.slots('order');
    if (slots.length === 1) return this.id('order');
    const parts = slots.map((slot) => this.id('order', slot, this.#withoutMidnight(slot)));
    return parts.find((part) => part instanceof Fault) ?? this.id('order', slots[0], parts.join(':'));
  }

  #withoutMidnight(slot: number | undefined): Cell {
    const cell = this.at(slot);
    return typeof cell === 'string' ? cell.replace(MIDNIGHT, '') : cell;
  }

  /** The date and the time of day may be in two columns. A workbook puts a time of day on the first day that it knows. */
  get timeCell(): Cell {
    const slots = this.table.slots('time');
    if (slots.length === 1) return this.get('time');
    const parts = slots.map((slot, index) =>
      index === 0 ? this.#withoutMidnight(slot) : String(this.at(slot)).replace(/^(?:1899|1904)-.{5}T/, ''),
    );
    return parts.filter((part) => !isBlank(part)).join(' ');
  }

  time(): WrittenTime | undefined {
    const cell = this.timeCell;
    return this.table.options.dateFormat?.read?.(cell) ?? readTime(cell, this.table.dateOrder);
  }

  number(role: Role): Big | Fault {
    const value = readNumber(this.at(this.#slot(role)), this.table.decimalMark);
    return value instanceof Fault ? this.fault(role, value.reason) : value;
  }

  /** The code or sign of the currency that the row names. */
  currency(): string | undefined {
    const cell = this.get('currencyColumn');
    return cell === '' ? signBeside(this.get(this.money)) : readSign(cell);
  }

  passes({ condition, slot }: Test): boolean {
    return condition.names(this.at(slot)) !== condition.negated;
  }
}

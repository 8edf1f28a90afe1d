import Big from 'big.js';
import type { ConditionFlag, ImportOptions } from '../options.js';
import type { Cell, Condition } from '../values/cells.js';
import { fold, IdColumn, idFault, isBlank, MIDNIGHT, quote, tidy } from '../values/cells.js';
import { type DateOrder, readTime, type WrittenTime } from '../values/dates.js';
import { type DecimalMark, readNumber, readSign, signBeside } from '../values/numbers.js';
import { planFor, positionsOf, type Role } from './header.js';

/** What belongs to a single row, and is never taken from its order's first. */
const LINE_ROLES: Role[] = [
  'product',
  'category',
  'parent',
  'name',
  'quantity',
  'returned',
  'price',
  'total',
];
/** Longer than any valid list of categories. */
const MAX_LIST_LENGTH = 6000;
const NONE: number[] = [];
export const ZERO = new Big(0);

/** Why a row cannot be used. It is thrown, but is no Error: a wrong flag can make a million, and stacks are slow. */
export class Fault {
  constructor(readonly reason: string) {}
}

/** Gives what `read` returns, or the fault that it throws. */
export function attempt<Value>(read: () => Value): Value | Fault {
  try {
    return read();
  } catch (error) {
    if (error instanceof Fault) return error;
    throw error;
  }
}

interface Test {
  condition: Condition;
  column: number;
}

/** How one sheet is read. Its rows keep only the columns that are used, and a `column` is an index into those. */
export class Table {
  readonly tests: Record<ConditionFlag, Test[]>;
  /** The columns of conditions in which a blank takes the value of the order's first row. */
  readonly inherited: Set<number>;
  readonly isShopify: boolean;
  readonly attributes: Role[];
  readonly headings: string[];
  readonly ids: IdColumn[];
  // These two are settled once all the rows have been read.
  dateOrder: DateOrder = 'ymd';
  decimalMark: DecimalMark = '.';
  readonly #columns = new Map<string, number[]>();
  /** Where each column stands in the file. */
  readonly #positions: number[] = [];
  readonly #maxLengths: number[] = [];

  constructor(
    readonly name: string,
    header: string[],
    readonly options: ImportOptions,
  ) {
    const use = (heading: string): number => {
      const position = positionsOf(header, heading)[0] as number;
      if (!this.#positions.includes(position)) this.#positions.push(position);
      return this.#positions.indexOf(position);
    };
    const plan = planFor(header, options);
    for (const [role, headings = []] of Object.entries(plan.columns))
      this.#columns.set(role, headings.map(use));
    for (const column of this.columns('category')) this.#maxLengths[column] = MAX_LIST_LENGTH;
    const tests = (flag: ConditionFlag): Test[] =>
      plan[flag].map((condition) => ({ condition, column: use(condition.column) }));
    this.tests = {
      where: tests('where'),
      cancelWhere: tests('cancelWhere'),
      creditWhere: tests('creditWhere'),
    };
    this.isShopify = this.has('shopifyName');
    this.attributes = Object.keys(plan.columns).filter((role): role is Role => role[0] === '@');
    this.headings = this.pick(header).map(String);
    this.ids = this.headings.map(() => new IdColumn());
    const isOfLine = (column: number): boolean =>
      LINE_ROLES.some((role) => this.columns(role).includes(column)) ||
      (this.isShopify && /^lineitem |^vendor$/.test(fold(this.headings[column] as string)));
    const tested = [...this.tests.where, ...this.tests.cancelWhere].map(({ column }) => column);
    this.inherited = new Set(tested.filter((column) => !isOfLine(column)));
  }

  columns(role: Role): number[] {
    return this.#columns.get(role) ?? NONE;
  }

  has(role: Role): boolean {
    return this.columns(role).length > 0;
  }

  pick(cells: Cell[]): Cell[] {
    return this.#positions.map((position, column) => tidy(cells[position], this.#maxLengths[column]));
  }
}

/** One row of a table. `id`, `orderId` and `number` throw a Fault if the cell cannot be read so. */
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

  at(column: number | undefined): Cell {
    return column === undefined ? '' : (this.cells[column] as Cell);
  }

  /** The first of a role's columns that is not blank in this row, else the first. */
  #column(role: Role): number | undefined {
    const columns = this.table.columns(role);
    return (
      (columns.length > 1 ? columns.find((column) => !isBlank(this.at(column))) : undefined) ?? columns[0]
    );
  }

  /** Empty if the cell is blank, or the table has no such column. */
  get(role: Role): Cell {
    const cell = this.at(this.#column(role));
    return isBlank(cell) ? '' : cell;
  }

  copy(role: Role, from: Row): void {
    for (const [index, column] of this.table.columns(role).entries())
      this.cells[column] = from.at(from.table.columns(role)[index]);
  }

  /** A fault that names the column and the value. */
  fault(role: Role, reason: string, column = this.#column(role)): Fault {
    const value = this.at(column) === '' ? '' : `: ${quote(this.at(column))}`;
    return new Fault(`column ${quote(this.table.headings[column ?? 0] as string)}${value} ${reason}`);
  }

  id(role: Role, column = this.#column(role) as number, cell = this.at(column)): string {
    const reason = idFault(cell);
    if (reason) throw this.fault(role, reason, column);
    return (this.table.ids[column] as IdColumn).read(cell);
  }

  /** Several columns are joined with colons, and one of them may be a date. */
  orderId(): string {
    const columns = this.table.columns('order');
    if (columns.length === 1) return this.id('order');
    const parts = columns.map((column) => this.id('order', column, this.#withoutMidnight(column)));
    return this.id('order', columns[0], parts.join(':'));
  }

  #withoutMidnight(column: number | undefined): Cell {
    const cell = this.at(column);
    return typeof cell === 'string' ? cell.replace(MIDNIGHT, '') : cell;
  }

  /** The date and the time of day may be in two columns. */
  get timeCell(): Cell {
    const columns = this.table.columns('time');
    if (columns.length === 1) return this.get('time');
    // A workbook puts a time of day on the first day that it knows.
    const clocks = columns
      .slice(1)
      .map((column) => String(this.at(column)).replace(/^(?:1899|1904)-.{5}T/, ''));
    return [this.#withoutMidnight(columns[0]), ...clocks].filter((part) => !isBlank(part)).join(' ');
  }

  time(): WrittenTime | undefined {
    const cell = this.timeCell;
    return this.table.options.dateFormat?.read?.(cell) ?? readTime(cell, this.table.dateOrder);
  }

  number(role: Role): Big {
    const cell = this.at(this.#column(role));
    const mark = this.table.decimalMark;
    const value = readNumber(cell, mark);
    if (value) return value;
    const hint = readNumber(cell, mark === '.' ? ',' : '.') ? ` with the decimal mark '${mark}'` : '';
    throw this.fault(role, cell === '' ? 'is blank' : `is not a number${hint}`);
  }

  /** A blank gives ZERO itself, so it can be told from a written 0. */
  numberOrZero(role: Role): Big {
    return this.get(role) === '' ? ZERO : this.number(role);
  }

  /** The code or sign of the currency that the row names. */
  currency(): string | undefined {
    const cell = this.get('currencyColumn');
    return cell === '' ? signBeside(this.get(this.money)) : readSign(cell);
  }

  passes({ condition, column }: Test): boolean {
    return condition.hasValue(this.at(column)) !== condition.negated;
  }
}

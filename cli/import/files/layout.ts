import { type ImportOptions, ROLES } from '../options.js';
import { type Cell, fold, tidy } from '../values/cells.js';
import type { Condition } from '../values/conditions.js';
import { positionsOf } from './header.js';
import { isShopifyLineColumn, planFor } from './shopify.js';

const FIELDS = [...ROLES, 'discount', 'orderDiscount', 'status', 'refunded', 'shopifyOrder'] as const;
const LINE_FIELDS = ['name', 'quantity', 'price', 'total', 'parent'] as const;
/** Longer than any valid list of categories. */
const MAX_LIST_LENGTH = 6000;
type ProductField = `product${number}`;
type CategoryField = `category${number}`;
export type IdField = 'order' | 'seller' | 'parent' | ProductField | CategoryField;
export type Field = (typeof FIELDS)[number] | ProductField | CategoryField;

/** Where a row's kept cells hold a condition's column. */
export interface Test {
  condition: Condition;
  slot: number;
  /** Whether a blank cell takes the order's value. */
  inherits: boolean;
}

/** Which of a table's columns are used, and for what. A row keeps only those cells, each in its slot. */
export class Layout {
  readonly where: Test[];
  readonly cancelWhere: Test[];
  readonly creditWhere: Test[];
  readonly isShopify: boolean;
  readonly products: ProductField[];
  readonly categories: CategoryField[];
  readonly #slots: Partial<Record<Field, number>> = {};
  readonly #positions: number[] = [];
  /** By slot, for cells that may be longer than others. */
  readonly #maxLengths: number[] = [];

  constructor(
    private readonly header: string[],
    options: ImportOptions,
  ) {
    const plan = planFor(header, options);
    this.isShopify = plan.shopifyOrder !== undefined;
    for (const field of FIELDS) {
      const column = plan[field];
      if (column !== undefined) this.#slots[field] = this.#slotOf(column);
    }
    this.products = (plan.product ?? []).map((column, index) => {
      const field: ProductField = `product${index}`;
      this.#slots[field] = this.#slotOf(column);
      return field;
    });
    this.categories = (plan.category ?? []).map((column, index) => {
      const [field, slot] = [`category${index}`, this.#slotOf(column)] as const;
      [this.#slots[field], this.#maxLengths[slot]] = [slot, MAX_LIST_LENGTH];
      return field;
    });
    const lineSlots = [...this.products, ...this.categories, ...LINE_FIELDS].map(
      (field) => this.#slots[field],
    );
    const test = (condition: Condition): Test => {
      const slot = this.#slotOf(condition.column);
      const ofLine = lineSlots.includes(slot) || (this.isShopify && isShopifyLineColumn(condition.column));
      return { condition, slot, inherits: !ofLine };
    };
    this.where = (plan.where ?? []).map(test);
    this.cancelWhere = (plan.cancelWhere ?? []).map(test);
    this.creditWhere = (plan.creditWhere ?? []).map(test);
  }

  #slotOf(column: string): number {
    const position = positionsOf(this.header, column)[0] as number;
    if (!this.#positions.includes(position)) this.#positions.push(position);
    return this.#positions.indexOf(position);
  }

  pick(row: Cell[]): Cell[] {
    return this.#positions.map((position, slot) => tidy(row[position], this.#maxLengths[slot]));
  }

  has(field: Field): boolean {
    return this.#slots[field] !== undefined;
  }

  /** Blank if the table has no such column. */
  get(cells: Cell[], field: Field): Cell {
    const slot = this.#slots[field];
    return slot === undefined ? '' : (cells[slot] as Cell);
  }

  /** The first product column that is not blank in this row, else the first. */
  productField(cells: Cell[]): ProductField {
    return this.products.find((field) => this.get(cells, field) !== '') ?? 'product0';
  }

  set(cells: Cell[], field: Field, value: Cell): void {
    cells[this.#slots[field] as number] = value;
  }

  /** The column's name as the table spells it. */
  column(field: Field): string {
    return String(this.get(this.pick(this.header), field));
  }

  isHeader(cells: Cell[]): boolean {
    const same = (field: Field): boolean => fold(this.get(cells, field)) === fold(this.column(field));
    return (
      !/\d{2}/.test(String(this.get(cells, 'time'))) && same('time') && same('order') && same('product0')
    );
  }
}

const WORDS =
  '(?:grand |sub[- ]?)?total(?:s|e|es)?|sum|totaal|totalt|(?:gesamt|zwischen|end)?(?:summe|ergebnis)|(?:ins)?gesamt|gesamtbetrag|razem|suma|toplam|итого|всего|[总總]?[合总總小共][计計]|汇总|합계';
const LABEL = new RegExp(
  `^(?:${WORDS})(?: (?:orders|sales|amount|value|revenue|qty|quantity|units|items|général))?\\s*(?:[:：(（\\d].*)?$`,
  'i',
);
/** A spreadsheet's subtotal names its group first, as in `1001 Total`. */
const SUBTOTAL = new RegExp(` (?:${WORDS})$`, 'i');

const text = (cell: Cell | undefined): string => String(cell ?? '').trim();

/** A row that adds others up: it has no order and no time, and either says so or names no product. */
export function isTotalsRow(row: Cell[], cells: Cell[], layout: Layout): boolean {
  const time = text(layout.get(cells, 'time'));
  if (/\d/.test(time)) return false;
  const order = text(layout.get(cells, 'order'));
  const bare =
    time === '' && layout.get(cells, layout.productField(cells)) === '' && layout.get(cells, 'name') === '';
  if (bare && (order === '' || SUBTOTAL.test(order))) return true;
  return LABEL.test(order || text(row.find((cell) => text(cell) !== '')));
}

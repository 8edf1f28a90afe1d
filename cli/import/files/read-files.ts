import { decode } from '../../decode.js';
import { CONDITION_FLAGS } from '../options.js';
import type { Report } from '../report.js';
import { type Cell, type Condition, fold, isBlank, quote, unformatted } from '../values/cells.js';
import { Convention, DATE_ORDER, DECIMAL_MARK } from '../values/convention.js';
import { datePart } from '../values/dates.js';
import { readDelimited } from './delimited.js';
import { RowStore } from './row-store.js';
import { Allowance, openSource, type Sheet, type Source } from './source.js';
import { Row, Table } from './table.js';
import { readWorkbook } from './workbook.js';

const FIGURES = ['quantity', 'price', 'total'] as const;
const NUMBERS = [...FIGURES, 'returned', 'discount', 'orderDiscount', 'refunded'] as const;
const IDS = ['order', 'product', 'seller', 'parent', 'category'] as const;
const CURRENCY_HEADING = /currency|moneda|moeda|devise|währung/i;
const DAYS_FROM_1900_TO_1904 = 1462;

const TOTAL =
  '(?:grand |sub[- ]?)?total(?:s|e|es)?|sum|totaal|totalt|(?:gesamt|zwischen|end)?(?:summe|ergebnis)|(?:ins)?gesamt|gesamtbetrag|razem|suma|toplam|итого|всего|[总總]?[合总總小共][计計]|汇总|합계';
const TOTAL_LABEL = new RegExp(
  `^(?:${TOTAL})(?: (?:orders|sales|amount|value|revenue|qty|quantity|units|items|général))?\\s*(?:[:：(（\\d].*)?$`,
  'i',
);
/** A spreadsheet's subtotal names its group first, as in `1001 Total`. */
const SUBTOTAL = new RegExp(` (?:${TOTAL})$`, 'i');

/** A digit, after no more than a currency's letters. */
const FIGURE = /^[^\p{L}\d]*(?:\p{L}{1,3}\P{L}{0,2})?\d/u;
const PROSE = /\p{L}[ :：]|[ :：]\p{L}/u;

const isFilled = (cell: Cell): boolean => typeof cell === 'number' || cell.trim() !== '';

function repeatsHeader(row: Row): boolean {
  const { table } = row;
  const same = (slot: number): boolean => fold(row.at(slot)) === fold(table.headings[slot] as Cell);
  return !/\d\d/.test(`${row.timeCell}`) && IDS.slice(0, 2).every((role) => table.slots(role).every(same));
}

/** Whether a row is no order line: a total, a footer, or the row under the header that describes the columns. */
function isAside(row: Row, all: Cell[]): boolean {
  const time = String(row.timeCell);
  const figures = FIGURES.filter((role) => row.table.has(role));
  const filled = (): string[] => all.filter(isFilled).map((cell) => String(cell).trim());
  if (figures.length > 0 && !figures.some((role) => FIGURE.test(`${row.get(role)}`))) {
    const isCancel = row.table.tests.cancelWhere.some(({ slot }) => !isBlank(row.at(slot)));
    const isNote = time ? !/\d/.test(time) : row.get('product') === '' && !isCancel;
    const isAlone = filled().length === 1 && isFilled(all[0] ?? '');
    if ((isNote || isAlone) && filled().some((cell) => PROSE.test(cell))) return true;
  }
  if (/\d/.test(time)) return false;
  const order = String(row.get('order'));
  const isBare = time === '' && row.get('product') === '' && row.get('name') === '';
  return (isBare && (order === '' || SUBTOTAL.test(order))) || TOTAL_LABEL.test(order || (filled()[0] ?? ''));
}

/** Whether a row leaves its order id to the row above, as under merged cells. */
function continues(row: Row, above: Row): boolean {
  const slots = row.table.slots('order');
  if (!slots.some((slot) => isBlank(row.at(slot)))) return false;
  if (row.get('shopifyName') !== '') return row.get('shopifyName') === above.get('shopifyName');
  return (
    row.timeCell === '' && slots.every((slot) => isBlank(row.at(slot)) || row.at(slot) === above.at(slot))
  );
}

/** What the files of a call hold. */
export class Files {
  readonly rows = new RowStore();
  readonly sellerIds = new Set<string>();
  namesCurrency = false;
  /** The conditions whose values some row has. */
  readonly #met = new Set<Condition>();

  constructor(private readonly report: Report) {}

  /** Reads every file to its end, so that a fault in any stops the import before anything is sent. */
  async read(paths: string[]): Promise<this> {
    const [{ report }, { options }] = [this, this.report];
    const [allowance, sources] = [new Allowance(), [] as Source[]];
    for (const path of new Set(paths)) sources.push(await openSource(path, allowance));
    const size = sources.reduce((sum, source) => sum + source.size, 0);
    report.progress.show('Reading', 0, size);
    for (const source of sources) {
      const bytes = (): AsyncIterable<Buffer> => report.progress.follow(source.bytes());
      const sheets = source.isWorkbook
        ? await readWorkbook({ ...source, bytes }, allowance, options)
        : [await readDelimited(source.name, decode(source.name, bytes(), options.encoding), options)];
      for (const sheet of sheets) await this.#readSheet(sheet);
    }
    for (const condition of CONDITION_FLAGS.flatMap((flag) => options[flag] ?? [])) {
      if (!this.#met.has(condition)) report.note(`No row has a value named in ${quote(condition.text)}.`);
    }
    this.rows.finish(!options.dryRun);
    report.counts.Rows = this.rows.size;
    return this;
  }

  async #readSheet({ name, header, rows, from1904 }: Sheet): Promise<void> {
    const [{ report }, { options }] = [this, this.report];
    const table = new Table(name, header, options);
    const tests = Object.values(table.tests).flat();
    const currencies = table.slots('currencyColumn').map((slot) => fold(table.headings[slot] as Cell));
    for (const heading of options.currencyColumn === false ? [] : header) {
      if (CURRENCY_HEADING.test(heading) && !currencies.includes(fold(heading)))
        report.note(`${name}: ${quote(heading)} was not read as the rows' currency; see --currency-column.`);
    }
    const dateOrder = new Convention(name, DATE_ORDER, options.dateFormat?.order);
    const decimalMark = new Convention(name, DECIMAL_MARK, options.decimalMark);
    // In a list of categories, `1,001` is two ids.
    const idRoles = IDS.filter((role) => !(options.categorySeparator && role === 'category'));
    const idSlots = new Set(idRoles.flatMap((role) => table.slots(role)));
    const numberSlots = NUMBERS.flatMap((role) => table.slots(role));
    const [orderSlots, timeSlot] = [table.slots('order'), table.slots('time')[0] as number];
    const sellers = new Set<Cell>();
    let [above, aboveKey, width]: [Row?, string?, number?] = [];

    const take = (line: number, all: Cell[]): void => {
      const row = new Row(table, line, table.pick(all));
      if (!all.some(isFilled) || repeatsHeader(row)) return;
      if (isAside(row, all)) return void report.skipped('total or note', row);
      if (above && continues(row, above)) {
        row.copy('order', above);
        // A total under a label that is not known looks just like a row under merged cells.
        if (!table.isShopify)
          report.found('With no order id and no time, {row} joined the order above.', row.place);
      }
      const time = row.at(timeSlot);
      if (from1904 && typeof time === 'number' && time < 1e5)
        row.cells[timeSlot] = time + DAYS_FROM_1900_TO_1904;
      // Some exports end every row but the header with a delimiter.
      const overflows = all.length > header.length && all.slice(header.length).some(isFilled);
      if (!overflows) width ??= Math.max(header.length, all.length);
      row.shifted = overflows || all.length > (width as number);

      const [key, seller] = [
        orderSlots.map((slot) => unformatted(row.at(slot))).join(':'),
        row.get('seller'),
      ];
      const isRepeat =
        this.rows.add(key, row, seller) && (options.orderNumbers !== 'daily' || key === aboveKey);
      const isBelowFirst = isRepeat && (seller === '' || seller === above?.get('seller'));
      [above, aboveKey] = [row, key];
      if (row.shifted) return;

      dateOrder.observe(datePart(row.at(timeSlot)), line);
      for (const slot of numberSlots)
        if (typeof row.at(slot) === 'string') decimalMark.observe(`${row.at(slot)}`, line);
      for (const slot of idSlots) table.ids[slot]?.observe(row.at(slot));
      for (const { condition, slot } of tests) {
        if (condition.names(row.at(slot))) this.#met.add(condition);
        // Then the column is about single rows, and a blank in it means nothing more.
        if (isBelowFirst && !table.isShopify && !isBlank(row.at(slot))) table.inherited.delete(slot);
      }
      this.namesCurrency ||= row.currency() !== undefined;
      sellers.add(seller);
    };
    for await (const some of rows) for (const [line, all] of some) take(line, all);

    [table.dateOrder, table.decimalMark] = [dateOrder.settle(), decimalMark.settle()];
    for (const cell of sellers) {
      const sellerId = options.sellerId ?? table.ids[table.slots('seller')[0] as number]?.read(cell);
      if (typeof sellerId === 'string') this.sellerIds.add(sellerId);
    }
    for (const [slot, { rewritten: id }] of table.ids.entries()) {
      const column = quote(table.headings[slot] as Cell);
      if (id)
        report.note(`${name}: ids in ${column} such as ${quote(id)} are read as ${quote(unformatted(id))}.`);
    }
  }
}

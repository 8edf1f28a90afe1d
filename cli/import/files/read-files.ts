import { decode } from '../../decode.js';
import { sumOf } from '../collections.js';
import { CONDITION_FLAGS } from '../options.js';
import type { Report } from '../report.js';
import { type Cell, fold, idFault, isBlank, quote, unformatted } from '../values/cells.js';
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
  const isHeading = (column: number): boolean =>
    fold(row.at(column)) === fold(table.headings[column] as string);
  if (/\d\d/.test(`${row.timeCell}`)) return false;
  return table.columns('order').every(isHeading) && table.columns('product').every(isHeading);
}

/** Whether a row is a footer, or describes the columns: it has prose, and no figure where one belongs. */
function isNote(row: Row, cells: Cell[]): boolean {
  const figures = FIGURES.filter((role) => row.table.has(role));
  if (figures.length === 0 || figures.some((role) => FIGURE.test(`${row.get(role)}`))) return false;
  const time = String(row.timeCell);
  const filled = cells.filter(isFilled);
  const isCancel = row.table.tests.cancelWhere.some(({ column }) => !isBlank(row.at(column)));
  const isNoOrder = time ? !/\d/.test(time) : row.get('product') === '' && !isCancel;
  const isAlone = filled.length === 1 && isFilled(cells[0] ?? '');
  return (isNoOrder || isAlone) && filled.some((cell) => PROSE.test(String(cell).trim()));
}

/** Whether a row is a total: it has no date, and either a total's label or nothing but figures. */
function isTotal(row: Row, cells: Cell[]): boolean {
  const time = String(row.timeCell);
  if (/\d/.test(time)) return false;
  const order = String(row.get('order'));
  const isBare = time === '' && row.get('product') === '' && row.get('name') === '';
  if (isBare && (order === '' || SUBTOTAL.test(order))) return true;
  return TOTAL_LABEL.test(order || String(cells.find(isFilled) ?? '').trim());
}

/** Whether a row leaves its order id to the row above, as under merged cells. */
function continues(row: Row, above: Row): boolean {
  const columns = row.table.columns('order');
  const stated = columns.filter((column) => !isBlank(row.at(column)));
  if (stated.length === columns.length) return false;
  if (row.get('shopifyName') !== '') return row.get('shopifyName') === above.get('shopifyName');
  return row.timeCell === '' && stated.every((column) => row.at(column) === above.at(column));
}

/** What the files of a call hold. */
export interface Files {
  rows: RowStore;
  sellerIds: Set<string>;
  namesCurrency: boolean;
}

/** Adds a sheet's order lines to `files`, and learns from all of them how its dates, numbers and ids are written. */
async function readSheet(
  { name, header, readRows, from1904 }: Sheet,
  files: Files,
  report: Report,
): Promise<void> {
  const { options } = report;
  const table = new Table(name, header, options);
  const currencies = table.columns('currencyColumn').map((column) => fold(table.headings[column] as string));
  for (const heading of options.currencyColumn === false ? [] : header) {
    if (CURRENCY_HEADING.test(heading) && !currencies.includes(fold(heading)))
      report.note(`${name}: ${quote(heading)} was not read as the rows' currency; see --currency-column.`);
  }
  const dateOrder = new Convention(name, DATE_ORDER, options.dateFormat?.order);
  const decimalMark = new Convention(name, DECIMAL_MARK, options.decimalMark);
  // In a list of categories, `1,001` is two ids.
  const idRoles = IDS.filter((role) => !(options.categorySeparator && role === 'category'));
  const idColumns = new Set(idRoles.flatMap((role) => table.columns(role)));
  const numberColumns = NUMBERS.flatMap((role) => table.columns(role));
  const timeColumn = table.columns('time')[0] as number;
  const tests = Object.values(table.tests).flat();
  const sellers = new Set<Cell>();
  let above: { row: Row; key: string } | undefined;
  let width: number | undefined;

  await readRows((line, cells) => {
    const row = new Row(table, line, table.pick(cells));
    if (!cells.some(isFilled) || repeatsHeader(row)) return;
    if (isNote(row, cells) || isTotal(row, cells)) return report.skipped('total or note', row);
    if (above && continues(row, above.row)) {
      row.copy('order', above.row);
      // A total under a label that is not known looks just like a row under merged cells.
      if (!table.isShopify)
        report.found('With no order id and no time, {row} joined the order above.', row.place);
    }
    const time = row.at(timeColumn);
    if (from1904 && typeof time === 'number' && time < 1e5)
      row.cells[timeColumn] = time + DAYS_FROM_1900_TO_1904;
    // Some exports end every row but the header with a delimiter.
    const overflows = cells.length > header.length && cells.slice(header.length).some(isFilled);
    if (!overflows) width ??= Math.max(header.length, cells.length);
    row.shifted = overflows || cells.length > (width as number);

    const orderCells = table.columns('order').map((column) => unformatted(row.at(column)));
    const key = orderCells.join(':');
    const seller = row.get('seller');
    const isRepeat =
      files.rows.add(key, row, seller) && (options.orderNumbers !== 'daily' || key === above?.key);
    const isBelowFirst = isRepeat && (seller === '' || seller === above?.row.get('seller'));
    above = { row, key };
    if (row.shifted) return;

    dateOrder.observe(datePart(row.at(timeColumn)), line);
    for (const column of numberColumns)
      if (typeof row.at(column) === 'string') decimalMark.observe(`${row.at(column)}`, line);
    for (const column of idColumns) table.ids[column]?.observe(row.at(column));
    for (const { condition, column } of tests) {
      condition.isSeen ||= condition.hasValue(row.at(column));
      // A value below an order's first row shows that the column is about single rows, so its blanks stay blank.
      if (isBelowFirst && !table.isShopify && !isBlank(row.at(column))) table.inherited.delete(column);
    }
    files.namesCurrency ||= row.currency() !== undefined;
    sellers.add(seller);
  });

  table.dateOrder = dateOrder.settle();
  table.decimalMark = decimalMark.settle();
  const sellerColumn = table.ids[table.columns('seller')[0] as number];
  for (const cell of sellers) {
    const sellerId = options.sellerId ?? (!idFault(cell) && sellerColumn?.read(cell));
    if (sellerId) files.sellerIds.add(sellerId);
  }
  for (const [column, { rewritten: id }] of table.ids.entries()) {
    const heading = quote(table.headings[column] as string);
    if (id)
      report.note(`${name}: ids in ${heading} such as ${quote(id)} are read as ${quote(unformatted(id))}.`);
  }
}

/** Reads every file to its end, so that a fault in any stops the import before anything is sent. */
export async function readFiles(paths: string[], report: Report): Promise<Files> {
  const { options, progress } = report;
  const files: Files = { rows: new RowStore(), sellerIds: new Set(), namesCurrency: false };
  const allowance = new Allowance();
  const sources: Source[] = [];
  for (const path of new Set(paths)) sources.push(await openSource(path, allowance));
  progress.show('Reading', 0, sumOf(sources.map(({ size }) => size)));
  for (const source of sources) {
    const bytes = (): AsyncIterable<Buffer> => progress.follow(source.bytes());
    const sheets = source.isWorkbook
      ? await readWorkbook({ ...source, bytes }, allowance, options)
      : [await readDelimited(source.name, decode(source.name, bytes(), options.encoding), options)];
    for (const sheet of sheets) await readSheet(sheet, files, report);
  }
  for (const { isSeen, text } of CONDITION_FLAGS.flatMap((flag) => options[flag] ?? [])) {
    if (!isSeen) report.note(`No row has a value named in ${quote(text)}.`);
  }
  files.rows.finish(!options.dryRun);
  report.counts.Rows = files.rows.size;
  return files;
}

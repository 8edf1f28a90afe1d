import { decode } from '../../decode.js';
import type { ImportOptions } from '../options.js';
import type { Report } from '../report.js';
import { type Cell, quote, type Table, type TableRow } from '../values/cells.js';
import type { Condition } from '../values/conditions.js';
import { Convention } from '../values/convention.js';
import { countedFrom1900, DATE_ORDER, datePart } from '../values/dates.js';
import { IdColumn, undress } from '../values/ids.js';
import { DECIMAL_MARK } from '../values/numbers.js';
import { readDelimited } from './delimited.js';
import { type IdField, isTotalsRow, Layout } from './layout.js';
import { RowStore } from './row-store.js';
import { Allowance, openSource, type Source } from './source.js';
import { readWorkbookTables } from './workbook.js';

const NUMBER_FIELDS = ['quantity', 'price', 'total', 'discount', 'orderDiscount', 'refunded'] as const;

const isBlank = (cell: Cell): boolean => typeof cell === 'string' && cell.trim() === '';

/** Whether a row with no order id belongs to the order above it, as under merged cells. */
function continues(layout: Layout, cells: Cell[], above: Cell[]): boolean {
  if (layout.isShopify && layout.get(cells, 'shopifyOrder') !== '') {
    return layout.get(cells, 'shopifyOrder') === layout.get(above, 'shopifyOrder');
  }
  return layout.get(cells, 'time') === '';
}

class Reader {
  readonly store = new RowStore();
  /** The conditions whose values no row has had so far. */
  readonly unmet: Set<Condition>;

  constructor(
    private readonly options: ImportOptions,
    private readonly report: Report,
  ) {
    this.unmet = new Set([
      ...(options.where ?? []),
      ...(options.cancelWhere ?? []),
      ...(options.creditWhere ?? []),
    ]);
  }

  async read({ name, header, rows, from1904 }: Table): Promise<void> {
    const { options, report, store } = this;
    const layout = new Layout(header, options);
    const tests = [...layout.where, ...layout.cancelWhere, ...layout.creditWhere];
    const dateOrder = new Convention(name, DATE_ORDER, options.dateFormat?.order);
    const decimalMark = new Convention(name, DECIMAL_MARK, options.decimalMark);
    const idFields: IdField[] = ['order', ...layout.products, 'seller', 'parent', ...layout.categories];
    const ids = new Map(idFields.map((field) => [field, new IdColumn()]));
    // In a list, `1,001` is two ids.
    const observed = [...ids].filter(
      ([field]) => layout.has(field) && !(options.categorySeparator && field.startsWith('category')),
    );
    const numberFields = NUMBER_FIELDS.filter((field) => layout.has(field));
    const sellers = new Set<Cell>();
    let above: Cell[] | undefined;
    let width: number | undefined;
    const joined = { count: 0, lastLine: 0 };

    const take = ({ line, cells: row }: TableRow): void => {
      if (row.every(isBlank)) return;
      const cells = layout.pick(row);
      if (layout.isHeader(cells)) return;
      if (isTotalsRow(row, cells, layout)) {
        report.totalsRow(`${name}, line ${line}`);
        return;
      }
      if (above && layout.get(cells, 'order') === '' && continues(layout, cells, above)) {
        layout.set(cells, 'order', layout.get(above, 'order'));
        if (!layout.isShopify) [joined.count, joined.lastLine] = [joined.count + 1, line];
      }
      above = cells;
      if (from1904) layout.set(cells, 'time', countedFrom1900(layout.get(cells, 'time')));
      // Some exports end every row but the header with a delimiter.
      const overflows = row.length > header.length && !row.slice(header.length).every(isBlank);
      if (!overflows) width ??= Math.max(header.length, row.length);
      const shifted = overflows || row.length > (width as number);
      store.add(undress(layout.get(cells, 'order')), layout.get(cells, 'seller'), { line, cells, shifted });
      if (shifted) return;

      dateOrder.observe(datePart(String(layout.get(cells, 'time'))), line);
      for (const field of numberFields) {
        const cell = layout.get(cells, field);
        if (typeof cell === 'string' && cell !== '') decimalMark.observe(cell, line);
      }
      for (const [field, column] of observed) column.observe(layout.get(cells, field));
      for (const { condition, slot } of tests) {
        if (condition.names(cells[slot] as Cell)) this.unmet.delete(condition);
      }
      sellers.add(layout.get(cells, 'seller'));
    };
    for await (const some of rows) for (const row of some) take(row);

    store.tables.push({
      name,
      layout,
      ids,
      dateOrder: dateOrder.settle(),
      decimalMark: decimalMark.settle(),
    });
    // A footer under a label that is not known looks just like a row under merged cells.
    if (joined.count > 0) {
      report.note(
        `${name}: rows with no order id and no time joined the order above: ${joined.count}, the last on line ${joined.lastLine}.`,
      );
    }
    for (const cell of sellers) {
      const sellerId = options.sellerId ?? ids.get('seller')?.read(cell);
      if (typeof sellerId === 'string') store.sellerIds.add(sellerId);
    }
    for (const [field, { rewritten: id }] of ids) {
      const what = field.replace(/\d+$/, '');
      if (id) report.note(`${name}: ${what} ids such as ${quote(id)} are read as ${quote(undress(id))}.`);
    }
  }
}

/** Reads every file to its end. Whatever stops an import for its files' sake does so here, before any send. */
export async function readFiles(files: string[], options: ImportOptions, report: Report): Promise<RowStore> {
  const allowance = new Allowance();
  const sources: Source[] = [];
  for (const file of new Set(files)) sources.push(await openSource(file, allowance));

  report.progress.start(
    'Reading',
    sources.reduce((sum, { size }) => sum + size, 0),
  );
  const reader = new Reader(options, report);
  for (const source of sources) {
    const bytes = (): AsyncIterable<Buffer> => report.progress.follow(source.bytes());
    const tables = source.isWorkbook
      ? await readWorkbookTables({ ...source, bytes }, allowance, options)
      : [await readDelimited(source.name, decode(source.name, bytes(), options.encoding), options)];
    for (const table of tables) await reader.read(table);
  }
  for (const { text } of reader.unmet) report.note(`No row has a value named in ${quote(text)}.`);
  return reader.store;
}

import { buffer } from 'node:stream/consumers';
import { unzipSync } from 'fflate';
import { type CellValue, readXlsx, type Workbook } from 'hucre/xlsx';
import { messageOf, OrdertallyError } from '../../../shared/runtime/errors.js';
import { sumOf } from '../collections.js';
import type { ImportOptions } from '../options.js';
import { type Cell, fold, quote } from '../values/cells.js';
import { chooseHeader, MAX_TITLE_ROWS, missingColumns, SAMPLE_ROWS } from './header.js';
import { type Allowance, MAX_WORKBOOK_MEGABYTES, type Sheet, type Source } from './source.js';

function toCell(value: CellValue): Cell {
  if (!(value instanceof Date)) return Number.isFinite(value) ? Number(value) : String(value ?? '');
  // A fraction of a day can come out a millisecond short.
  const time = new Date(Math.floor((value.getTime() + 1) / 10) * 10);
  return Number.isNaN(time.getTime()) ? '#NUM!' : time.toISOString().slice(0, -1);
}

/** The library takes a chart on a sheet of its own for a missing sheet, so that one is then left out. */
function parse(archive: Buffer, charts: string[] = []): Promise<Workbook> {
  return readXlsx(archive, { sheets: ({ name }) => !charts.includes(name) }).catch((error: unknown) => {
    const chart = /missing worksheet file for sheet "(.*)"$/s.exec(messageOf(error))?.[1];
    if (chart === undefined) throw error;
    return parse(archive, [...charts, chart]);
  });
}

async function open({ name, size, bytes }: Source, allowance: Allowance): Promise<Workbook> {
  const tooLarge = `${name} unpacks to more than ${MAX_WORKBOOK_MEGABYTES} MB, the limit for a workbook. Save it as CSV`;
  if (size > MAX_WORKBOOK_MEGABYTES * 1e6) throw new OrdertallyError(tooLarge);
  const archive = await buffer(bytes());
  try {
    const sizes = new Map<string, number>();
    // Only lists the parts: the filter unpacks none.
    unzipSync(archive, { filter: (part) => !sizes.set(part.name, part.originalSize) });
    if (!sizes.has('xl/workbook.xml'))
      throw new OrdertallyError(
        `${name} is a zip archive but no .xlsx workbook; unpack it, or save it as CSV`,
      );
    const unpacked = sumOf([...sizes.values()]);
    if (unpacked > MAX_WORKBOOK_MEGABYTES * 1e6) throw new OrdertallyError(tooLarge);
    allowance.take(name, unpacked - size, 0);
    return await parse(archive);
  } catch (error) {
    if (error instanceof OrdertallyError) throw error;
    const spans = /spans \d+ rows x \d+ columns/.exec(messageOf(error))?.[0];
    if (spans) throw new OrdertallyError(`${name} ${spans}. Delete any stray value far from the table`);
    throw new OrdertallyError(`${name} is a damaged workbook: ${messageOf(error)}`);
  }
}

/** Reads the sheets named with --sheet, else the one that has the columns. */
export async function readWorkbook(
  source: Source,
  allowance: Allowance,
  options: ImportOptions,
): Promise<Sheet[]> {
  const { sheets, dateSystem } = await open(source, allowance);
  const candidates = sheets.flatMap((sheet) =>
    sheet.rows.slice(0, MAX_TITLE_ROWS + 1).map((row, index) => ({
      sheet,
      index,
      header: row.map(toCell).map(String),
      below: () => sheet.rows.slice(index + 1, index + SAMPLE_ROWS).map((cells) => cells.map(toCell)),
    })),
  );
  const list = (some: typeof sheets): string => some.map(({ name }) => quote(name)).join(', ');
  const read = (among: typeof candidates): Sheet => {
    const { sheet, index, header } = chooseHeader(source.name, among, options);
    allowance.take(source.name, 0, sheet.rows.length);
    return {
      name: sheets.length > 1 ? `${source.name} (sheet ${quote(sheet.name)})` : source.name,
      header,
      from1904: dateSystem === '1904',
      readRows(take) {
        for (const [at, row] of sheet.rows.entries()) if (at > index) take(at + 1, row.map(toCell));
      },
    };
  };

  if (options.sheet) {
    return [...new Set(options.sheet.map(fold))].map((wanted) => {
      if (!sheets.some(({ name }) => fold(name) === wanted))
        throw new OrdertallyError(
          `${source.name} has no sheet ${quote(wanted)}. Its sheets are ${list(sheets)}`,
        );
      return read(candidates.filter(({ sheet }) => fold(sheet.name) === wanted));
    });
  }
  const fitting = candidates.filter(({ header }) => missingColumns(header, options).length === 0);
  const withOrders = [...new Set(fitting.map(({ sheet }) => sheet))];
  if (withOrders.length <= 1) return [read(candidates)];
  throw new OrdertallyError(
    `${source.name} has orders on the sheets ${list(withOrders)}. Name each one to import with --sheet`,
  );
}

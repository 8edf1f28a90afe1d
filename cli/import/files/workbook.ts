import { buffer } from 'node:stream/consumers';
import { unzipSync } from 'fflate';
import { type CellValue, readXlsx, type Workbook } from 'hucre/xlsx';
import { messageOf, OrdertallyError } from '../../../shared/runtime/errors.js';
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
  const refuse = (why: string): never => {
    throw new OrdertallyError(`${name} ${why}`);
  };
  const tooLarge = `unpacks to more than ${MAX_WORKBOOK_MEGABYTES} MB, the limit for a workbook. Save it as CSV`;
  if (size > MAX_WORKBOOK_MEGABYTES * 1e6) refuse(tooLarge);
  const archive = await buffer(bytes());
  try {
    const sizes = new Map<string, number>();
    // Only lists the parts: the filter unpacks none.
    unzipSync(archive, { filter: (part) => !sizes.set(part.name, part.originalSize) });
    if (!sizes.has('xl/workbook.xml'))
      refuse('is a zip archive but no .xlsx workbook; unpack it, or save it as CSV');
    const unpacked = [...sizes.values()].reduce((sum, each) => sum + each, 0);
    if (unpacked > MAX_WORKBOOK_MEGABYTES * 1e6) refuse(tooLarge);
    allowance.take(name, unpacked - size, 0);
    return await parse(archive);
  } catch (error) {
    if (error instanceof OrdertallyError) throw error;
    const spans = /spans \d+ rows x \d+ columns/.exec(messageOf(error))?.[0];
    return refuse(
      spans
        ? `${spans}. Delete any stray value far from the table`
        : `is a damaged workbook: ${messageOf(error)}`,
    );
  }
}

/** Reads the sheets named with --sheet, else the one that has the columns. */
export async function readWorkbook(
  source: Source,
  allowance: Allowance,
  options: ImportOptions,
): Promise<Sheet[]> {
  const workbook = await open(source, allowance);
  const sheets = workbook.sheets.map(({ name, rows }) => ({
    name,
    headers: rows.slice(0, MAX_TITLE_ROWS + 1).map((row, index) => ({
      ...{ name, rows, index, header: row.map(toCell).map(String) },
      below: () => rows.slice(index + 1, index + SAMPLE_ROWS).map((cells) => cells.map(toCell)),
    })),
  }));
  const list = (some: typeof sheets): string => some.map(({ name }) => quote(name)).join(', ');
  const read = (among: typeof sheets): Sheet => {
    const candidates = among.flatMap(({ headers }) => headers);
    const { name, rows, index, header } = chooseHeader(source.name, candidates, options);
    allowance.take(source.name, 0, rows.length);
    function* body(): Generator<[number, Cell[]]> {
      for (const [at, row] of rows.entries()) if (at > index) yield [at + 1, row.map(toCell)];
    }
    const shown = sheets.length > 1 ? `${source.name} (sheet ${quote(name)})` : source.name;
    return { name: shown, header, rows: [body()], from1904: workbook.dateSystem === '1904' };
  };

  if (options.sheet) {
    return [...new Set(options.sheet.map(fold))].map((wanted) => {
      const found = sheets.filter(({ name }) => fold(name) === wanted);
      if (found.length > 0) return read(found);
      throw new OrdertallyError(
        `${source.name} has no sheet ${quote(wanted)}. Its sheets are ${list(sheets)}`,
      );
    });
  }
  const fitting = sheets.filter(({ headers }) =>
    headers.some(({ header }) => !missingColumns(header, options)[0]),
  );
  if (fitting.length <= 1) return [read(sheets)];
  throw new OrdertallyError(
    `${source.name} has orders on the sheets ${list(fitting)}. Name each one to import with --sheet`,
  );
}

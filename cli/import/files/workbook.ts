import { buffer } from 'node:stream/consumers';
import { setFlagsFromString } from 'node:v8';
import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate';
import readWorkbook, { type Row, type Sheet } from 'read-excel-file/node';
import { messageOf, OrdertallyError } from '../../../shared/runtime/errors.js';
import type { ImportOptions } from '../options.js';
import { type Cell, fold, quote, type Table, type TableRow } from '../values/cells.js';
import { chooseHeader, MAX_TITLE_ROWS, missingColumns } from './header.js';
import { type Allowance, MAX_WORKBOOK_MEGABYTES, type Source, workbookTooLarge } from './source.js';

const SETTINGS = 'xl/workbook.xml';
const FROM_1904 = /\bdate1904=["'](1|true)["']/;
const MAX_CELLS = 10_000_000;
const FILLED_CELL = /<(?:\w+:)?c (?:[^<>]* )?r="([A-Z]{1,3})(\d+)"[^<>/]*>/g;

/** The rectangle from A1 to the last row and column that hold a value. */
function cellsSpanned(sheet: Uint8Array): number {
  let [columns, rows] = [0, 0];
  for (const [, letters = '', row] of strFromU8(sheet).matchAll(FILLED_CELL)) {
    const column = [...letters].reduce((number, letter) => number * 26 + letter.charCodeAt(0) - 64, 0);
    [columns, rows] = [Math.max(columns, column), Math.max(rows, Number(row))];
  }
  return columns * rows;
}

/**
 * Gives a workbook's unpacked size, or refuses it. The reader holds all of a workbook in memory and pads every
 * sheet to a rectangle, so one stray value in a far corner could take gigabytes.
 */
function checkWorkbookSize(name: string, archive: Buffer): number {
  const sizes = new Map<string, number>();
  unzipSync(archive, {
    filter(entry) {
      sizes.set(entry.name, entry.originalSize);
      return false;
    },
  });
  if (!sizes.has(SETTINGS)) {
    throw new OrdertallyError(`${name} is a zip archive but no .xlsx workbook; unpack it, or save it as CSV`);
  }
  const unpacked = [...sizes.values()].reduce((sum, size) => sum + size, 0);
  if (unpacked > MAX_WORKBOOK_MEGABYTES * 1e6) throw workbookTooLarge(name);

  const sheets = unzipSync(archive, { filter: (entry) => entry.name.startsWith('xl/worksheets/') });
  if (Object.values(sheets).reduce((sum, sheet) => sum + cellsSpanned(sheet), 0) <= MAX_CELLS)
    return unpacked;
  throw new OrdertallyError(
    `${name} spans more than ${MAX_CELLS.toLocaleString('en')} cells. Delete any stray value far from the table`,
  );
}

function toCell(value: Row[number]): Cell {
  if (!(value instanceof Date)) return Number.isFinite(value) ? Number(value) : String(value ?? '');
  // A fraction of a day can come out a millisecond short.
  const time = new Date(Math.floor((value.getTime() + 1) / 10) * 10);
  return Number.isNaN(time.getTime()) ? '#NUM!' : time.toISOString().slice(0, -1);
}

interface Workbook {
  sheets: Sheet[];
  from1904: boolean;
}

async function parseWorkbook(original: Buffer): Promise<Workbook> {
  const settings = strFromU8(
    unzipSync(original, { filter: ({ name }) => name === SETTINGS })[SETTINGS] as Uint8Array,
  );
  const from1904 = FROM_1904.exec(settings)?.[1];
  let archive = original;
  // LibreOffice writes `true`, and the reader knows only `1`.
  if (from1904 === 'true') {
    const respelled = strToU8(settings.replace(FROM_1904, 'date1904="1"'));
    archive = Buffer.from(zipSync({ ...unzipSync(original), [SETTINGS]: respelled }, { level: 0 }));
  }
  // The reader takes a date that is stored as ISO text to be in the machine's zone.
  const { TZ } = process.env;
  process.env.TZ = 'UTC';
  try {
    // A sheet that is a chart has no data.
    return { sheets: (await readWorkbook(archive)).filter(({ data }) => data), from1904: Boolean(from1904) };
  } finally {
    if (TZ === undefined) delete process.env.TZ;
    else process.env.TZ = TZ;
  }
}

async function readSheets({ name, size, bytes }: Source, allowance: Allowance): Promise<Workbook> {
  if (size > MAX_WORKBOOK_MEGABYTES * 1e6) throw workbookTooLarge(name);
  // The reader makes much garbage, and V8 would let the heap grow fourfold between collections.
  setFlagsFromString('--heap-growing-percent=20');
  const archive = await buffer(bytes());
  try {
    allowance.take(name, checkWorkbookSize(name, archive) - size, 0);
    return await parseWorkbook(archive);
  } catch (error) {
    if (error instanceof OrdertallyError) throw error;
    throw new OrdertallyError(`${name} is a damaged workbook: ${messageOf(error)}`);
  }
}

function* rowsAfter(data: Row[], headerLine: number): Generator<TableRow> {
  for (const [index, row] of data.entries()) {
    if (index >= headerLine) yield { line: index + 1, cells: row.map(toCell) };
  }
}

/** Reads the sheets named with --sheet, else the one that has the columns. */
export async function readWorkbookTables(
  source: Source,
  allowance: Allowance,
  options: ImportOptions,
): Promise<Table[]> {
  const { sheets, from1904 } = await readSheets(source, allowance);
  const list = (some: { sheet: string }[]): string => some.map(({ sheet }) => quote(sheet)).join(', ');
  const headersOf = ({
    sheet,
    data,
  }: Sheet): { sheet: string; data: Row[]; line: number; header: string[] }[] =>
    data
      .slice(0, MAX_TITLE_ROWS + 1)
      .map((row, index) => ({ sheet, data, line: index + 1, header: row.map(toCell).map(String) }));
  const tableIn = (among: Sheet[]): Table => {
    const { sheet, data, line, header } = chooseHeader(source.name, among.flatMap(headersOf), options);
    const name = sheets.length > 1 ? `${source.name} (sheet ${quote(sheet)})` : source.name;
    allowance.take(name, 0, data.length);
    return { name, header, rows: [rowsAfter(data, line)], from1904 };
  };

  if (options.sheet) {
    return [...new Set(options.sheet.map(fold))].map((wanted) => {
      const found = sheets.filter(({ sheet }) => fold(sheet) === wanted);
      if (found.length > 0) return tableIn(found);
      throw new OrdertallyError(
        `${source.name} has no sheet ${quote(wanted)}. Its sheets are ${list(sheets)}`,
      );
    });
  }
  const fitting = sheets.filter((sheet) =>
    headersOf(sheet).some(({ header }) => missingColumns(header, options).length === 0),
  );
  if (fitting.length <= 1) return [tableIn(sheets)];
  throw new OrdertallyError(
    `${source.name} has orders on the sheets ${list(fitting)}. Name each one to import with --sheet`,
  );
}

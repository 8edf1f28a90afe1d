import { strFromU8, unzipSync } from 'fflate';
import { OrdertallyError } from '../../shared/runtime/errors.js';
import { MAX_WORKBOOK_MEGABYTES, workbookTooLarge } from './source.js';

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
export function checkWorkbookSize(name: string, archive: Buffer): number {
  const sizes = new Map<string, number>();
  unzipSync(archive, {
    filter(entry) {
      sizes.set(entry.name, entry.originalSize);
      return false;
    },
  });
  if (!sizes.has('xl/workbook.xml')) {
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

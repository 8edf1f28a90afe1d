import { pipeline, Readable } from 'node:stream';
import { CsvError, type Options, parse } from 'csv-parse';
import { parse as parseAtOnce } from 'csv-parse/sync';
import { OrdertallyError } from '../../../shared/runtime/errors.js';
import type { ImportOptions } from '../options.js';
import type { Table, TableRow } from '../values/cells.js';
import { chooseHeader, MAX_TITLE_ROWS } from './header.js';
import { MAX_ROW_BYTES } from './source.js';

const DELIMITERS = [',', ';', '\t', '|'];
const LINE_END = /\r\n?|\n/g;
const HEAD_LENGTH = 65_536;

// Quotes are relaxed for inch marks, as in: Teapot 8" wide.
const DIALECT: Options = {
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_quotes: true,
  relax_column_count: true,
  ltrim: true,
  max_record_size: MAX_ROW_BYTES,
};

/** The relaxed parser leaves the quotes on a cell that has padding after them. */
const unquote = (cell: string): string => (cell[0] === '"' ? cell.replace(/^"(.*)"\s+$/, '$1') : cell);

function firstRecord(text: string, delimiter: string): string[] {
  try {
    return (parseAtOnce(text, { ...DIALECT, delimiter, to: 1 })[0] ?? []).map(unquote);
  } catch {
    // A title with a lone quote.
    return [];
  }
}

/**
 * Whether a lone opening quote has swallowed the rows up to the next quote. A note of several lines may start with
 * a quote too, but it leaves its row as wide as the header, and does not hold a row's worth of delimiters.
 */
function swallowsRows(cell: string, cells: string[], delimiter: string, width: number): boolean {
  return /^"[^"]*[\r\n]/.test(cell) && (cells.length !== width || cell.split(delimiter).length >= width);
}

async function* records(
  name: string,
  text: Readable,
  delimiter: string,
  from: number,
  width: number,
): AsyncGenerator<TableRow> {
  let line = from;
  const broken = (at: number): OrdertallyError =>
    new OrdertallyError(`${name}, line ${at}: a quote is never closed, or the row is longer than 1 MB`);
  const parser = pipeline(text, parse({ ...DIALECT, delimiter }), () => {});
  try {
    for await (const cells of parser as AsyncIterable<string[]>) {
      const start = line++;
      for (const cell of cells) {
        if (!cell.includes('\n') && !cell.includes('\r')) continue;
        if (swallowsRows(cell, cells, delimiter, width)) throw broken(start);
        line += cell.match(LINE_END)?.length ?? 0;
      }
      if (start > from) yield { line: start, cells: cells.map(unquote) };
    }
  } catch (error) {
    // Rows that were parsed but not yet read are lost with the stream, so the parser's count is used.
    throw error instanceof CsvError ? broken(Math.max(line, from + parser.info.records)) : error;
  }
}

/** Reads CSV or TSV. The header is the row that names the columns asked for, and it settles the delimiter. */
export async function readDelimited(
  name: string,
  text: AsyncGenerator<string>,
  options: ImportOptions,
): Promise<Table> {
  let head = '';
  while (head.length < HEAD_LENGTH) {
    const next = await text.next();
    if (next.done) break;
    head += next.value;
  }
  const starts = [0, ...[...head.matchAll(LINE_END)].map((end) => end.index + end[0].length)];
  const candidates = starts.slice(0, MAX_TITLE_ROWS + 1).flatMap((start, index) =>
    DELIMITERS.map((delimiter) => ({
      start,
      delimiter,
      line: index + 1,
      header: firstRecord(head.slice(start), delimiter),
    })),
  );
  const { header, start, delimiter, line } = chooseHeader(name, candidates, options);
  const body = (async function* () {
    yield head.slice(start);
    yield* text;
  })();
  return { name, header, rows: records(name, Readable.from(body), delimiter, line, header.length) };
}

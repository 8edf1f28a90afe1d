import type { Options } from 'csv-parse';
import { parse as parseAtOnce } from 'csv-parse/sync';
import { OrdertallyError } from '../../../shared/runtime/errors.js';
import type { ImportOptions } from '../options.js';
import type { Table, TableRow } from '../values/cells.js';
import { readTime } from '../values/dates.js';
import { parseRecords } from './csv-records.js';
import { chooseHeader, MAX_TITLE_ROWS, positionsOf } from './header.js';
import { planFor } from './shopify.js';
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

/** How a table's rows are written. */
interface Shape {
  delimiter: string;
  quotes: boolean;
  width: number;
  timeColumn: number;
}
type Dialect = Pick<Shape, 'delimiter' | 'quotes'>;

const parserOptions = ({ delimiter, quotes }: Dialect): Options => ({
  ...DIALECT,
  delimiter,
  quote: quotes && '"',
});

/** The relaxed parser leaves the quotes on a cell that has padding after them. */
function unquote(cells: string[], { quotes }: Dialect): string[] {
  return quotes ? cells.map((cell) => (cell[0] === '"' ? cell.replace(/^"(.*)"\s+$/, '$1') : cell)) : cells;
}

function firstRecord(text: string, dialect: Dialect): string[] {
  try {
    return unquote(parseAtOnce(text, { ...parserOptions(dialect), to: 1 })[0] ?? [], dialect);
  } catch {
    // A title with a lone quote.
    return [];
  }
}

/**
 * Whether a record of several lines is really rows that a lone opening quote has swallowed. A note of several lines
 * leaves its row as wide as the header, and its lines do not look like rows.
 */
function swallowsRows(cells: string[], { delimiter, width, timeColumn }: Shape): boolean {
  const swallows = (cell: string): boolean => {
    const holdsRow = cell.split(delimiter).length >= width;
    // The parser leaves the opening quote in place if the next one stands within a cell.
    if (/^"[^"]*[\r\n]/.test(cell)) return holdsRow || cells.length !== width;
    // Prose has commas, but hardly tabs.
    return holdsRow && delimiter === '\t' && /[\r\n]/.test(cell);
  };
  const isRow = (line: string): boolean => {
    const own = line.split(delimiter);
    const time = own[timeColumn]?.trim() ?? '';
    return own.length >= width && Boolean(readTime(time, 'dmy') ?? readTime(time, 'mdy'));
  };
  return cells.some(swallows) || cells.join(delimiter).split(LINE_END).filter(isRow).length > 1;
}

async function* records(
  name: string,
  text: AsyncIterable<string>,
  from: number,
  shape: Shape,
): AsyncGenerator<Iterable<TableRow>> {
  let line = from;
  const broken = (at: number): OrdertallyError =>
    new OrdertallyError(
      `${name}, line ${at}: a quote is never closed in its row, or the row is longer than 1 MB. If the file quotes nothing, give --no-quotes`,
    );
  function* numbered(records: string[][]): Generator<TableRow> {
    for (const cells of records) {
      const start = line++;
      for (const cell of cells) {
        if (cell.includes('\n') || cell.includes('\r')) line += cell.match(LINE_END)?.length ?? 0;
      }
      if (line > start + 1 && swallowsRows(cells, shape)) throw broken(start);
      if (start > from) yield { line: start, cells: unquote(cells, shape) };
    }
  }
  for await (const { records, brokenAfter } of parseRecords(text, parserOptions(shape))) {
    yield numbered(records);
    // Rows may be lost with the parser's stream, so its count is used too.
    if (brokenAfter !== undefined) throw broken(Math.max(line, from + brokenAfter));
  }
}

/** Reads CSV or TSV. The header is the row that names the columns asked for, and it settles the delimiter. */
export async function readDelimited(
  name: string,
  text: AsyncGenerator<string>,
  options: ImportOptions,
): Promise<Table> {
  const { quotes = true } = options;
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
      header: firstRecord(head.slice(start), { delimiter, quotes }),
    })),
  );
  const { header, start, delimiter, line } = chooseHeader(name, candidates, options);
  const body = (async function* () {
    yield head.slice(start);
    yield* text;
  })();
  const timeColumn = positionsOf(header, planFor(header, options).time as string)[0] as number;
  const shape = { delimiter, quotes, width: header.length, timeColumn };
  return { name, header, rows: records(name, body, line, shape) };
}

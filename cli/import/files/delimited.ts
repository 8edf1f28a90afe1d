import type { Options } from 'csv-parse';
import { parse } from 'csv-parse/sync';
import { OrdertallyError } from '../../../shared/runtime/errors.js';
import type { ImportOptions } from '../options.js';
import { readTime } from '../values/dates.js';
import { parseInThread, parseWhole } from './csv-thread.js';
import { chooseHeader, MAX_TITLE_ROWS, planFor, positionsOf, SAMPLE_ROWS } from './header.js';
import { MAX_ROW_BYTES, type Sheet } from './source.js';

const DELIMITERS = [',', ';', '\t', '|'];
const LINE_END = /\r\n?|\n/g;
const HEAD_LENGTH = 65_536;

const dialect = (delimiter: string, quotes = true): Options => ({
  delimiter,
  quote: quotes && '"',
  record_delimiter: ['\r\n', '\n', '\r'],
  // For inch marks, as in: Teapot 8" wide.
  relax_quotes: true,
  relax_column_count: true,
  ltrim: true,
  max_record_size: MAX_ROW_BYTES,
});

/** The relaxed parser leaves the quotes on a cell that has padding after them. */
const unquote = (cells: string[], { quote }: Options): string[] =>
  quote ? cells.map((cell) => (cell[0] === '"' ? cell.replace(/^"(.*)"\s+$/, '$1') : cell)) : cells;

function firstRecords(text: string, options: Options, to: number): string[][] {
  try {
    return parse(text, { ...options, to }).map((cells) => unquote(cells, options));
  } catch {
    // A title with a lone quote.
    return [];
  }
}

/**
 * Whether a record of several lines is really rows that a lone opening quote has swallowed. A note of several lines
 * leaves its row as wide as the header, and its lines do not look like rows.
 */
function swallowsRows(cells: string[], delimiter: string, width: number, timeColumn: number): boolean {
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

/** Reads CSV or TSV. The header is the row that names the columns asked for, and it settles the delimiter. */
export async function readDelimited(
  name: string,
  text: AsyncGenerator<string>,
  options: ImportOptions,
): Promise<Sheet> {
  let head = '';
  while (head.length < HEAD_LENGTH) {
    const next = await text.next();
    if (next.done) break;
    head += next.value;
  }
  const starts = [0, ...[...head.matchAll(LINE_END)].map((end) => end.index + end[0].length)];
  const candidates = starts.slice(0, MAX_TITLE_ROWS + 1).flatMap((start, index) =>
    DELIMITERS.map((delimiter) => {
      const first = (count: number): string[][] =>
        firstRecords(head.slice(start), dialect(delimiter, options.quotes), count);
      const below = (): string[][] => first(SAMPLE_ROWS).slice(1);
      return { start, delimiter, headerLine: index + 1, header: first(1)[0] ?? [], below };
    }),
  );
  const { header, start, delimiter, headerLine } = chooseHeader(name, candidates, options);
  const parsing = dialect(delimiter, options.quotes);
  const timeColumn = positionsOf(header, planFor(header, options).columns.time?.[0] as string)[0] as number;
  const broken = (line: number): OrdertallyError =>
    new OrdertallyError(
      `${name}, line ${line}: a quote is never closed in its row, or the row is longer than 1 MB. If the file quotes nothing, give --no-quotes`,
    );

  const readRows: Sheet['readRows'] = async (take) => {
    const parseRest = head.length < HEAD_LENGTH ? parseWhole : parseInThread;
    let nextLine = headerLine;
    for await (const { records, brokenAfter } of parseRest(parsing, head.slice(start), text)) {
      for (const cells of records) {
        const line = nextLine++;
        for (const cell of cells) {
          if (cell.includes('\n') || cell.includes('\r')) nextLine += cell.match(LINE_END)?.length ?? 0;
        }
        if (nextLine > line + 1 && swallowsRows(cells, delimiter, header.length, timeColumn))
          throw broken(line);
        if (line > headerLine) take(line, unquote(cells, parsing));
      }
      // Rows may be lost with the parser's stream, so its count is used too.
      if (brokenAfter !== undefined) throw broken(Math.max(nextLine, headerLine + brokenAfter));
    }
  };
  return { name, header, readRows };
}

import { InvalidArgumentError } from 'commander';
import ms from 'ms';
import stringWidth from 'string-width';

/** Keeps users' text from moving the cursor, changing colours or reversing the line. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, '\ufffd');
}

/** The library takes longer over a table of plain text than `top` takes to read it. */
const widthOf = (text: string): number => (/^[ -~]*$/.test(text) ? text.length : stringWidth(text));

export type Cell = string | number;

/** Lays rows out in columns under a header. Numbers are grouped; they and columns in `right` align right. */
export function table(header: string[], rows: Cell[][], right: string[] = []): string {
  const texts = [header, ...rows].map((row) =>
    row.map((cell) => (typeof cell === 'number' ? cell.toLocaleString('en') : printable(cell))),
  );
  const widths = header.map((_, column) =>
    texts.reduce((most, row) => Math.max(most, widthOf(row[column] ?? '')), 0),
  );
  const alignRight = header.map(
    (name, column) => right.includes(name) || typeof rows[0]?.[column] === 'number',
  );
  const line = (row: string[]): string =>
    row
      .map((text, column) => {
        const padding = ' '.repeat((widths[column] ?? 0) - widthOf(text));
        return alignRight[column] ? padding + text : text + padding;
      })
      .join('  ')
      .trimEnd();
  return texts.map(line).join('\n');
}

/** Parses an option's value for commander. */
export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

/** `1 job`, `1,200 jobs`. */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** `250ms`, `3m`, `2d`. */
export function span(milliseconds: number): string {
  return ms(Math.max(0, Math.round(milliseconds)));
}

export function megabytes(bytes: number): string {
  return `${Math.round(bytes / 2 ** 20).toLocaleString('en')} MB`;
}

const CLEAR_LINE = '\r\x1b[K';
const BAR_CELLS = 20;

/** A percentage and a bar on standard error, if that is a terminal. */
export class Progress {
  #stage: { name: string; done: number; total: number } | undefined;
  #shown = '';

  advance(steps: number): void {
    if (!this.#stage) return;
    this.#stage.done += steps;
    const { name, done, total } = this.#stage;
    const share = Math.min(1, done / (total || 1));
    const bar = '#'.repeat(share * BAR_CELLS).padEnd(BAR_CELLS, '-');
    this.#draw(`${name} ${Math.floor(100 * share)}% [${bar}]`);
  }

  show(name: string, done: number, total: number): void {
    if (process.stderr.isTTY) this.#stage = { name, done, total };
    this.advance(0);
  }

  async *follow(bytes: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of bytes) {
      this.advance(chunk.length);
      yield chunk;
    }
  }

  /** Prints a line in place of the bar. The bar's next step draws it again below. */
  say(message: string, print = console.error): void {
    this.#draw('');
    print(message);
  }

  stop(): void {
    this.#draw('');
    this.#stage = undefined;
  }

  #draw(text: string): void {
    if (text !== this.#shown) process.stderr.write(CLEAR_LINE + text);
    this.#shown = text;
  }
}

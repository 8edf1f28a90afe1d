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

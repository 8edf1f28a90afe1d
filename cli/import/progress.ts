const CLEAR_LINE = '\r\x1b[K';

/** A percentage on standard error, if that is a terminal. */
export class Progress {
  #stage: { name: string; done: number; total: number } | undefined;
  #shown = '';

  start(name: string, total: number): void {
    if (process.stderr.isTTY) this.#stage = { name, done: 0, total };
    this.advance(0);
  }

  advance(steps: number): void {
    if (!this.#stage) return;
    this.#stage.done += steps;
    const { name, done, total } = this.#stage;
    this.#show(`${name} ${Math.floor((100 * done) / (total || 1))}%`);
  }

  async *follow(bytes: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of bytes) {
      this.advance(chunk.length);
      yield chunk;
    }
  }

  /** Prints a line where the percentage stands, which is shown again below it as it moves. */
  say(message: string): void {
    this.#show('');
    console.error(message);
  }

  stop(): void {
    this.#show('');
    this.#stage = undefined;
  }

  #show(text: string): void {
    if (text !== this.#shown) process.stderr.write(CLEAR_LINE + text);
    this.#shown = text;
  }
}

import { SingleBar } from 'cli-progress';

/** A bar on standard error, if that is a terminal. */
export class Progress {
  #bar: SingleBar | undefined;

  start(stage: string, total: number): void {
    this.stop();
    if (!process.stderr.isTTY) return;
    // Line wrapping is left on, so that an interrupt leaves the terminal as it was.
    const format = `${stage} {bar} {percentage}%`;
    this.#bar = new SingleBar({ format, clearOnComplete: true, linewrap: true, barsize: 30 });
    this.#bar.start(total, 0);
  }

  advance(steps: number): void {
    this.#bar?.increment(steps);
  }

  async *follow(bytes: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of bytes) {
      this.advance(chunk.length);
      yield chunk;
    }
  }

  /** Prints a line where the bar stands; the bar is drawn again below it as it moves. */
  say(message: string): void {
    console.error(this.#bar ? `\r\x1b[K${message}` : message);
  }

  stop(): void {
    this.#bar?.stop();
    this.#bar = undefined;
  }
}

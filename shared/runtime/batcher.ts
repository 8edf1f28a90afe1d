/** Cuts a list into parts of at most `size` items. */
export function chunks<Item>(items: readonly Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, n) =>
    items.slice(n * size, (n + 1) * size),
  );
}

interface Waiting<Item, Result> {
  items: Item[];
  resolve(results: Result[]): void;
  reject(error: unknown): void;
}

/** Joins the items of concurrent calls into batches. Batches grow only while earlier ones are busy. */
export class Batcher<Item, Result> {
  readonly #waiting: Waiting<Item, Result>[] = [];
  #waitingItems = 0;
  #running = 0;
  #scheduled = false;

  constructor(
    private readonly size: number,
    private readonly run: (items: Item[]) => Promise<Result[]>,
  ) {}

  add(items: Item[]): Promise<Result[]> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ items, resolve, reject });
      this.#waitingItems += items.length;
      this.#schedule();
    });
  }

  #schedule(): void {
    // A second batch keeps Redis busy while Node ends the first, but is worth starting only if it is not small.
    const lanes = this.#waitingItems >= this.size / 2 ? 2 : 1;
    if (this.#scheduled || this.#running >= lanes || this.#waiting.length === 0) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      void this.#runNext();
      this.#schedule();
    });
  }

  async #runNext(): Promise<void> {
    const items: Item[] = [];
    let taken = 0;
    for (const call of this.#waiting) {
      if (items.length >= this.size) break;
      items.push(...call.items);
      taken++;
    }
    const calls = this.#waiting.splice(0, taken);
    this.#waitingItems -= items.length;

    this.#running++;
    try {
      const results = await this.run(items);
      let from = 0;
      for (const call of calls) {
        call.resolve(results.slice(from, from + call.items.length));
        from += call.items.length;
      }
    } catch (error) {
      for (const call of calls) call.reject(error);
    } finally {
      this.#running--;
      this.#schedule();
    }
  }
}

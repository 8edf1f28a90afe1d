/** Cuts a list into parts. A part ends with the item that takes its weight to `limit`; by default each weighs 1. */
export function chunks<Item>(
  items: Iterable<Item>,
  limit: number,
  weightOf = (_: Item): number => 1,
): Item[][] {
  const parts: Item[][] = [];
  let weight = limit;
  for (const item of items) {
    if (weight >= limit) {
      parts.push([]);
      weight = 0;
    }
    parts.at(-1)?.push(item);
    weight += weightOf(item);
  }
  return parts;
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

import { type Numbers, widened, zerosLike } from './cells.js';

/** Leaders kept beyond those asked for, so that the fall of a few does not call for a pass over all rows. */
const SPARE = 1000;
/** Past so many changed rows, a pass over all is quicker than sorting them in. */
const MAX_CHANGED = 20_000;

/** One figure of each row of a ranking. Only the leading rows are kept in order, and only once they have been read. */
export class Scores {
  /** How many rows are above 0. */
  total = 0;
  /** False for good once a sum has been too large for a number. */
  exact = true;
  #values: Numbers;
  /** The start of the ranking as it last stood. */
  #leaders: number[] = [];
  #room = 0;
  /** Whether that was all of it. */
  #whole = false;
  /** The rows that have changed since; undefined if the leaders must be found anew. */
  #changed: Set<number> | undefined;

  /** `tie` orders two rows of equal score. */
  constructor(
    rows: number,
    private readonly tie: (a: number, b: number) => number,
  ) {
    this.#values = new Int32Array(rows);
  }

  get bytes(): number {
    return this.#values.byteLength;
  }

  get(row: number | undefined): number {
    return row === undefined ? 0 : (this.#values[row] ?? 0);
  }

  add(row: number, amount: number): void {
    if (amount === 0) return;
    if (row >= this.#values.length) {
      const longer = zerosLike(this.#values, Math.ceil(1.25 * row) + 64);
      longer.set(this.#values);
      this.#values = longer;
    }
    const before = this.#values[row] as number;
    const after = before + amount;
    if (!Number.isSafeInteger(amount) || !Number.isSafeInteger(after)) this.exact = false;
    this.#values = widened(this.#values, after);
    this.#values[row] = after;
    this.total += Number(after > 0) - Number(before > 0);
    if (this.#changed && this.#changed.add(row).size > MAX_CHANGED) this.#changed = undefined;
  }

  readonly #order = (a: number, b: number): number =>
    (this.#values[b] as number) - (this.#values[a] as number) || this.tie(a, b);

  /** The ranking's first rows: at least `depth` of them, if it has that many. */
  leaders(depth: number): readonly number[] {
    if (this.#changed?.size) this.#sortIn(this.#changed);
    if (!this.#changed || this.#leaders.length < Math.min(depth, this.total)) this.#select(depth + SPARE);
    this.#whole = this.#leaders.length === this.total;
    if (this.#changed?.size !== 0) this.#changed = new Set();
    return this.#leaders;
  }

  /** A changed row's place is known if it comes before the last leader that has not changed. */
  #sortIn(changed: Set<number>): void {
    const steady = this.#leaders.filter((row) => !changed.has(row));
    const last = steady.at(-1);
    const leads = (row: number): boolean =>
      this.get(row) > 0 && (this.#whole || (last !== undefined && this.#order(row, last) < 0));
    // The sort finds the steady rows in order, and merges the others into them.
    const merged = steady.concat([...changed].filter(leads)).sort(this.#order);
    this.#leaders = merged.slice(0, this.#room);
  }

  #select(count: number): void {
    const values = this.#values;
    this.#room = count;
    const best: number[] = [];
    let [last, least] = [-1, 1];
    // Backwards, since rows are mostly made in order of id and ties go to the greater: few then displace others.
    for (let row = values.length - 1; row >= 0; row--) {
      if ((values[row] as number) < least || (last >= 0 && this.#order(row, last) > 0)) continue;
      if (best.push(row) < 2 * count) continue;
      best.sort(this.#order).length = count;
      last = best[count - 1] as number;
      least = values[last] as number;
    }
    this.#leaders = best.sort(this.#order).slice(0, count);
  }

  /** The rank that a row shares with its equals; null if it is not ranked, or not within `depth`. */
  rank(row: number | undefined, depth: number): number | null {
    const score = this.get(row);
    if (score <= 0) return null;
    const leaders = this.leaders(depth);
    let [above, end] = [0, leaders.length];
    while (above < end) {
      const middle = (above + end) >> 1;
      if (this.get(leaders[middle]) > score) above = middle + 1;
      else end = middle;
    }
    return above < depth ? above + 1 : null;
  }
}

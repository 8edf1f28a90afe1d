import type { Figure } from '../../orders/order.js';

/** Whole numbers, in four bytes each for as long as all of them fit. */
export type Numbers = Int32Array | Float64Array;

/** The same numbers, in an array that can also hold `value`. */
export const widened = (numbers: Numbers, value: number): Numbers =>
  (value | 0) === value || numbers instanceof Float64Array ? numbers : Float64Array.from(numbers);

/** As many zeros as asked, of the same width. */
export const zerosLike = (numbers: Numbers, length: number): Numbers =>
  numbers instanceof Int32Array ? new Int32Array(length) : new Float64Array(length);

/** A place has a product's index plus one, or 0 while it is free, and then the figures. */
const PLACE = { units: 1, revenue: 2, size: 3 };
const FULL = 0.85;
const GROWTH = 1.5;

/**
 * What a seller's products sold on one day, or in all time. These are most of the memory of `rollup`, so they are a
 * hash table in one typed array: about 14 bytes a product, where a Map of objects takes 90.
 */
export class Cells {
  #places: Numbers = new Int32Array(PLACE.size);
  #count = 0;

  /** Where the product is, or else the free place that it would take. */
  #find(product: number): number {
    const places = this.#places;
    const hash = (Math.imul(product + 1, 0x9e3779b1) >>> 0) / 2 ** 32;
    let at = PLACE.size * Math.floor((hash * places.length) / PLACE.size);
    while (places[at] !== 0 && places[at] !== product + 1) at = (at + PLACE.size) % places.length;
    return at;
  }

  /** Makes room for so many products in all. */
  reserve(count: number): void {
    const old = this.#places;
    if (count * PLACE.size <= FULL * old.length) return;
    const room = Math.ceil(Math.max(count / FULL, (GROWTH * old.length) / PLACE.size));
    const places = zerosLike(old, PLACE.size * room);
    this.#places = places;
    for (let from = 0; from < old.length; from += PLACE.size) {
      if (old[from] === 0) continue;
      const to = this.#find((old[from] as number) - 1);
      for (let n = 0; n < PLACE.size; n++) places[to + n] = old[from + n] as number;
    }
  }

  get(product: number, figure: Figure): number {
    return this.#places[this.#find(product) + PLACE[figure]] as number;
  }

  set(product: number, figure: Figure, value: number): void {
    let at = this.#find(product);
    if (this.#places[at] === 0) {
      this.reserve(++this.#count);
      at = this.#find(product);
      this.#places[at] = product + 1;
    }
    this.#places = widened(this.#places, value);
    this.#places[at + PLACE[figure]] = value;
  }

  /** Adds every product's figures to the sums at its index. False if a sum is too large to be exact. */
  addTo(units: Float64Array, revenue: Float64Array): boolean {
    const places = this.#places;
    let exact = true;
    for (let at = 0; at < places.length; at += PLACE.size) {
      const product = (places[at] as number) - 1;
      if (product < 0) continue;
      const sold = (units[product] as number) + (places[at + PLACE.units] as number);
      const taken = (revenue[product] as number) + (places[at + PLACE.revenue] as number);
      units[product] = sold;
      revenue[product] = taken;
      if (Math.abs(sold) > Number.MAX_SAFE_INTEGER || Math.abs(taken) > Number.MAX_SAFE_INTEGER)
        exact = false;
    }
    return exact;
  }
}

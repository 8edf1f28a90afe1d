import Big from 'big.js';
import { quote } from './values/cells.js';

const NAMED = 10;

export const plural = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

/** Counts things, and remembers the first few. */
class Some {
  count = 0;
  readonly first: string[] = [];

  add(text: string): void {
    this.count++;
    if (this.first.length < NAMED && !this.first.includes(text)) this.first.push(text);
  }

  /** `2 orders ("7", "9")` */
  named(noun: string): string {
    return `${plural(this.count, noun)} (${this.first.map(quote).join(', ')}${this.count > NAMED ? ', …' : ''})`;
  }
}

const OF_ORDERS = {
  farApart: (orders: string): string =>
    `Rows lie more than a day apart in ${orders}. Each counts as one order; if two shops share the ids, import them as two sellers.`,
  lostDiscount: (orders: string): string =>
    `An earlier import's higher amounts stand for ${orders}. To take off the discounts, give a higher --revision.`,
  summedReturns: (orders: string): string =>
    `The returns of ${orders} may be miscounted: a credit under the order's id may hold or have replaced some, and those were left out. Import all of an order's returns in one call, with a higher --revision.`,
};

const OF_ZONES = {
  fixed: (zone: string, sellers: string): string =>
    `This import fixes the time zone of ${sellers} as ${zone}.`,
  kept: (zone: string, sellers: string): string =>
    `--time-zone could not set the zone of ${sellers}, whose days are counted in ${zone}.`,
};

const UNASSIGNED = {
  refund: 'Partial refunds were not subtracted, as the file does not name their products',
  discount: "Discounts beyond the value of an order's lines were not subtracted",
};

function offsetText(offset: number): string {
  return (offset < 0 ? '-' : '+') + new Date(Math.abs(offset)).toISOString().slice(11, 16);
}

/** What an import accepts but its user should check, gathered into one sentence a kind. */
export class Findings {
  readonly #found = new Map<string, { some: Some; sentence(some: Some): string }>();
  readonly #sums = { refund: new Big(0), discount: new Big(0) };

  order(kind: keyof typeof OF_ORDERS, orderId: string): void {
    this.#add(kind, orderId, (some) => OF_ORDERS[kind](some.named('order')));
  }

  zone(kind: keyof typeof OF_ZONES, zone: string, sellerId: string): void {
    this.#add(`${kind} ${zone}`, sellerId, (some) => OF_ZONES[kind](zone, some.named('seller')));
  }

  /** The workers gave a seller a currency with other decimals than its money was read with. */
  currency(currency: string, sellerId: string): void {
    this.#add(
      `currency ${currency}`,
      sellerId,
      (some) =>
        `The workers gave ${currency} to ${some.named('seller')}, whose money was read with other decimals. Import again with a higher --revision.`,
    );
  }

  /** A row's offset is not that of its seller's zone. */
  offset(zone: string, offset: number): void {
    this.#add(
      `offset ${zone}`,
      offsetText(offset),
      ({ count, first }) =>
        `The offsets of ${plural(count, 'row')} (${first.join(', ')}) disagree with ${zone}, in which days are counted. A seller's first import can set another zone with --time-zone.`,
    );
  }

  /** One order's money that belongs to no product, in minor units. */
  unassigned(money: Record<keyof typeof UNASSIGNED, number>, decimals: number): void {
    for (const kind of ['refund', 'discount'] as const) {
      if (money[kind] === 0) continue;
      this.#sums[kind] = this.#sums[kind].plus(`${money[kind]}e-${decimals}`);
      this.#add(
        kind,
        '',
        ({ count }) =>
          `${UNASSIGNED[kind]}: ${plural(count, 'order')}, ${this.#sums[kind].toFixed(decimals)} in all.`,
      );
    }
  }

  sentences(): string[] {
    return [...this.#found.values()].map(({ some, sentence }) => sentence(some));
  }

  #add(key: string, text: string, sentence: (some: Some) => string): void {
    const finding = this.#found.get(key) ?? { some: new Some(), sentence };
    this.#found.set(key, finding);
    finding.some.add(text);
  }
}

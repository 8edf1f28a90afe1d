import { MAX_AMOUNT, MAX_LINES, MAX_QUANTITY, type OrderEvent } from '../../../shared/rankings/events.js';
import { merge, UNKNOWN_ORDER } from '../../../shared/rankings/orders/order.js';
import type { Report } from '../report.js';
import type { OrderLine } from './lines.js';

interface Sum {
  productId: string;
  quantity: number;
  amount: number;
  name?: string;
}

/** A purchase or a return: its rows summed by product, and dated by the earliest. */
export class Tally {
  time = Number.POSITIVE_INFINITY;
  quantity = 0;
  amount = 0;
  readonly sums = new Map<string, Sum>();
  readonly lines: OrderLine[] = [];

  constructor(lines: OrderLine[] = []) {
    for (const line of lines) this.add(line);
  }

  /** The limit of an event that a line would pass, if there is one. */
  limitFor({ productId, quantity, amount }: OrderLine): string | false {
    const sum = this.sums.get(productId);
    if (!sum) return this.sums.size === MAX_LINES && `${MAX_LINES.toLocaleString('en')} products`;
    if (sum.quantity + quantity > MAX_QUANTITY)
      return `${MAX_QUANTITY.toLocaleString('en')} units of one product`;
    return (
      sum.amount + amount > MAX_AMOUNT && `${MAX_AMOUNT.toLocaleString('en')} minor units for one product`
    );
  }

  add(line: OrderLine): void {
    const { productId, quantity, amount, name, time } = line;
    const sum = this.sums.get(productId) ?? { productId, quantity: 0, amount: 0 };
    sum.quantity += quantity;
    sum.amount += amount;
    if (name && line.kind === 'purchase') sum.name = name;
    this.sums.set(productId, sum);
    this.lines.push(line);
    this.quantity += quantity;
    this.amount += amount;
    this.time = Math.min(this.time, time);
  }

  /** The units of --returned, each with its share of its row's money. With none, a line of nothing. */
  returns(): Sum[] {
    const back = this.lines.filter(({ returned }) => returned > 0);
    const refund = new Tally();
    for (const line of back[0] ? back : this.lines.slice(0, 1)) {
      const amount = Math.round(line.amount * (line.returned / (line.quantity || 1)));
      refund.add({ ...line, kind: 'credit', quantity: line.returned, amount });
    }
    return [...refund.sums.values()];
  }

  /** Whether a stored purchase has just these products, units and amounts. */
  equals(lines: Sum[]): boolean {
    const isOwn = ({ productId, quantity, amount }: Sum): boolean =>
      this.sums.get(productId)?.quantity === quantity && this.sums.get(productId)?.amount === amount;
    return lines.length === this.sums.size && lines.every(isOwn);
  }
}

/** The workers' own rule, so that files give the same result in one call as in several. */
function beats(a: Tally, b: Tally): boolean {
  const [own, other] = [a, b].map(({ time, sums }) => ({
    type: 'credit',
    occurredAt: time,
    lines: [...sums.values()],
  }));
  const stored = merge(UNKNOWN_ORDER, other as OrderEvent, 'UTC').order;
  return merge(stored, own as OrderEvent, 'UTC').order !== stored;
}

/**
 * Files that have a product of an order in common are two exports of it, and the fuller stands. Summing them would
 * double the order, and no later import could undo that. Files with none in common each hold a part of it.
 */
export function withoutCopies(lines: OrderLine[], report: Report): OrderLine[] {
  if (lines[0]?.row.table === lines.at(-1)?.row.table) return lines;
  const exports = [...new Set(lines.map(({ row }) => row.table))]
    .map((table) => ({ table, tally: new Tally(lines.filter(({ row }) => row.table === table)) }))
    .sort((a, b) => Number(beats(b.tally, a.tally)) - Number(beats(a.tally, b.tally)));
  const standing: typeof exports = [];
  for (const own of exports) {
    const fuller = standing.find(({ tally }) =>
      own.tally.lines.some(({ productId }) => tally.sums.has(productId)),
    );
    if (!fuller) standing.push(own);
    else {
      const how = beats(fuller.tally, own.tally) ? 'fuller or earlier' : 'the same';
      for (const { row } of own.tally.lines)
        report.reject(row, `repeats an order that is ${how} in ${fuller.table.name}`, false);
    }
  }
  return lines.filter(({ row }) => standing.some(({ table }) => table === row.table));
}

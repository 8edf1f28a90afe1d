import { MAX_AMOUNT, MAX_LINES, MAX_QUANTITY, type OrderEvent } from '../../../shared/rankings/events.js';
import { merge, UNKNOWN_ORDER } from '../../../shared/rankings/orders/order.js';
import { counted } from '../../terminal.js';
import { groupBy } from '../collections.js';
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
  readonly sums = new Map<string, Sum>();
  readonly lines: OrderLine[] = [];

  constructor(lines: OrderLine[] = []) {
    for (const line of lines) this.add(line);
  }

  /** The limit of an event that a line would pass, if there is one. */
  limitFor({ productId, quantity, amount }: OrderLine): string | false {
    const sum = this.sums.get(productId);
    if (!sum) return this.sums.size === MAX_LINES && counted(MAX_LINES, 'product');
    if (sum.quantity + quantity > MAX_QUANTITY) return `${counted(MAX_QUANTITY, 'unit')} of one product`;
    return sum.amount + amount > MAX_AMOUNT && `${counted(MAX_AMOUNT, 'minor unit')} for one product`;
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
 * Files that have a product of an order in common are two exports of it, and the fuller is kept. Summing them would
 * double the order, and no later import could undo that. Files with none in common each hold a part of it.
 */
export function withoutCopies(lines: OrderLine[], report: Report): OrderLine[] {
  if (lines[0]?.row.table === lines.at(-1)?.row.table) return lines;
  const exports = [...groupBy(lines, ({ row }) => row.table).values()].map((some) => new Tally(some));
  const kept: Tally[] = [];
  for (const own of exports.sort((a, b) => Number(beats(b, a)) - Number(beats(a, b)))) {
    const fuller = kept.find(({ sums }) => own.lines.some(({ productId }) => sums.has(productId)));
    if (fuller) {
      const how = beats(fuller, own) ? 'fuller or earlier' : 'the same';
      const reason = `repeats an order that is ${how} in ${fuller.lines[0]?.row.table.name}`;
      for (const { row } of own.lines) report.reject(row, reason, false);
    } else kept.push(own);
  }
  return lines.filter(({ row }) => kept.some((tally) => tally.lines[0]?.row.table === row.table));
}

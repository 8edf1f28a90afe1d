import { MAX_AMOUNT, MAX_LINES, MAX_QUANTITY } from '../../../shared/rankings/events.js';
import type { Report } from '../report.js';
import { Fault } from '../values/cells.js';
import { faultIn, type OrderLine } from './read-line.js';

export interface Sum {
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

  /** Why a line would take the event past a limit, if it would. */
  refusal({ row, productId, quantity, amount }: OrderLine): Fault | undefined {
    const sum = this.sums.get(productId);
    const past = (limit: number, what: string): Fault =>
      faultIn(
        row,
        row.table.layout.productField(row.cells),
        new Fault(`takes its order past ${limit.toLocaleString('en')} ${what}`),
      );
    if (!sum) return this.sums.size === MAX_LINES ? past(MAX_LINES, 'products') : undefined;
    if (sum.quantity + quantity > MAX_QUANTITY) return past(MAX_QUANTITY, 'units of one product');
    return sum.amount + amount > MAX_AMOUNT ? past(MAX_AMOUNT, 'minor units for one product') : undefined;
  }

  add(line: OrderLine): void {
    const { productId, quantity, amount, name, time } = line;
    const sum = this.sums.get(productId) ?? { productId, quantity: 0, amount: 0 };
    sum.quantity += quantity;
    sum.amount += amount;
    if (name) sum.name = name;
    this.sums.set(productId, sum);
    this.lines.push(line);
    this.quantity += quantity;
    this.amount += amount;
    this.time = Math.min(this.time, time);
  }
}

const byProduct = (tally: Tally): Sum[] =>
  [...tally.sums.values()].sort((a, b) => (a.productId < b.productId ? -1 : 1));

/** Above 0 if `a` would replace `b` when the two are imported in separate calls. */
function compare(a: Tally, b: Tally): number {
  const lead = a.quantity - b.quantity || a.amount - b.amount || b.time - a.time;
  if (lead !== 0) return lead;
  const others = byProduct(b);
  for (const [index, sum] of byProduct(a).entries()) {
    const other = others[index];
    if (!other) break;
    if (sum.productId !== other.productId) return sum.productId > other.productId ? 1 : -1;
    const more = sum.quantity - other.quantity || sum.amount - other.amount;
    if (more !== 0) return more;
  }
  return a.sums.size - b.sums.size;
}

/**
 * Files that have a product of an order in common are two exports of it, and the fuller stands. Summing them would
 * double the order, and no later import could undo that. Files with none in common each hold a part of it.
 */
export function withoutCopies(lines: OrderLine[], report: Report): OrderLine[] {
  if (lines[0]?.row.table === lines.at(-1)?.row.table) return lines;
  const exports = [...new Set(lines.map(({ row }) => row.table))]
    .map((table) => ({ table, tally: new Tally(lines.filter(({ row }) => row.table === table)) }))
    .sort((a, b) => compare(b.tally, a.tally));
  const standing: typeof exports = [];
  for (const own of exports) {
    const fuller = standing.find(({ tally }) =>
      own.tally.lines.some(({ productId }) => tally.sums.has(productId)),
    );
    if (!fuller) {
      standing.push(own);
      continue;
    }
    const how = compare(fuller.tally, own.tally) === 0 ? 'the same' : 'fuller or earlier';
    for (const { row } of own.tally.lines)
      report.copy(row, `repeats an order that is ${how} in ${fuller.table.name}`);
  }
  return lines.filter(({ row }) => standing.some(({ table }) => table === row.table));
}

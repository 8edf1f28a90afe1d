import { dayIn } from '../../runtime/time-zone.js';
import type { OrderEvent } from '../events.js';
import { type Line, type Order, type Purchase, type Refund, sumByProduct } from './order.js';

const MAX_REFUNDS = 200;
const MAX_OTHER_DAYS = 32;

export interface Merged {
  /** The same object as before if the event changed nothing. */
  order: Order;
  /** Set if the event has the stored revision but other lines. */
  conflict?: boolean;
  refusal?: string;
}

/** Adds one event to an order. Each choice is the maximum under a total order, so the sequence cannot matter. */
export function merge(order: Order, event: OrderEvent, zone: string): Merged {
  switch (event.type) {
    case 'purchase':
    case 'credit':
      return mergePurchase(order, {
        revision: event.revision ?? 0,
        occurredAt: event.occurredAt,
        day: dayIn(zone, event.occurredAt),
        lines: normalise(event.lines, false),
      });
    case 'refund':
      return mergeRefund(order, { refundId: event.refundId, lines: normalise(event.lines, true) });
    case 'cancel': {
      const cancelled = event.revision ?? Number.POSITIVE_INFINITY;
      return {
        order: order.cancelled === undefined || cancelled > order.cancelled ? { ...order, cancelled } : order,
      };
    }
  }
}

function mergePurchase(order: Order, purchase: Purchase): Merged {
  const stored = order.purchase;
  if (!stored) return { order: { ...order, purchase } };

  const byRevision = purchase.revision - stored.revision;
  const byLines = byRevision === 0 ? compareLines(purchase.lines, stored.lines) : 0;
  const lead =
    byRevision ||
    compareTotals(purchase.lines, stored.lines) ||
    stored.occurredAt - purchase.occurredAt ||
    byLines;
  const winner = lead > 0 ? purchase : stored;
  const otherDays = [...new Set([...order.otherDays, stored.day, purchase.day])]
    .filter((day) => day !== winner.day)
    .sort((a, b) => a - b)
    .slice(0, MAX_OTHER_DAYS);
  const unchanged = winner === stored && `${otherDays}` === `${order.otherDays}`;
  return { order: unchanged ? order : { ...order, purchase: winner, otherDays }, conflict: byLines !== 0 };
}

function mergeRefund(order: Order, refund: Refund): Merged {
  const stored = order.refunds.find(({ refundId }) => refundId === refund.refundId);
  if (!stored && order.refunds.length >= MAX_REFUNDS) {
    return { order, refusal: `the order already has ${MAX_REFUNDS} refunds` };
  }
  if (
    stored &&
    (compareTotals(refund.lines, stored.lines) || compareLines(refund.lines, stored.lines)) <= 0
  ) {
    return { order };
  }
  const refunds = [...order.refunds.filter((other) => other !== stored), refund];
  return { order: { ...order, refunds: refunds.sort((a, b) => compareText(a.refundId, b.refundId)) } };
}

function normalise(
  stated: { productId: string; quantity: number; amount?: number | null }[],
  isRefund: boolean,
): Line[] {
  const lines = stated.map(({ productId, quantity, amount }) => ({
    productId,
    quantity,
    amount: amount ?? 0,
    unpriced: isRefund && typeof amount !== 'number' ? quantity : 0,
  }));
  if (lines.length === 1) return lines;
  return [...sumByProduct(lines).values()].sort((a, b) => compareText(a.productId, b.productId));
}

/** Above 0 if `a` has more units, or as many and more money. */
function compareTotals(a: Line[], b: Line[]): number {
  const total = (lines: Line[], figure: 'quantity' | 'amount'): number =>
    lines.reduce((sum, line) => sum + line[figure], 0);
  return total(a, 'quantity') - total(b, 'quantity') || total(a, 'amount') - total(b, 'amount');
}

/** The last resort: at the first line that differs, the greater product, quantity, amount or unpriced units. */
function compareLines(a: Line[], b: Line[]): number {
  for (const [index, line] of a.entries()) {
    const other = b[index];
    if (!other) break;
    const lead =
      compareText(line.productId, other.productId) ||
      line.quantity - other.quantity ||
      line.amount - other.amount ||
      line.unpriced - other.unpriced;
    if (lead !== 0) return lead;
  }
  return a.length - b.length;
}

function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

import { dayIn } from '../../runtime/events/time-zone.js';
import type { OrderEvent } from '../events.js';

/** One product's part of a purchase, credit or refund. */
export interface Line {
  productId: string;
  quantity: number;
  amount: number;
  /** In a refund: how many of the units came with no amount. */
  unpriced: number;
}

export interface Purchase {
  revision: number;
  occurredAt: number;
  /** In the seller's zone, as days since 1970-01-01. */
  day: number;
  /** One per product, sorted by product. */
  lines: Line[];
  /** Sorted by key; undefined for none. */
  attributes: Record<string, string> | undefined;
}

export interface Refund {
  refundId: string;
  revision: number;
  lines: Line[];
}

/** All that is known of one order or credit. It depends on the set of events only, never on their sequence. */
export interface Order {
  purchase: Purchase | undefined;
  /** Sorted by id. */
  refunds: Refund[];
  /** Voids purchases up to this revision; Infinity if the cancel is final. */
  cancelled: number | undefined;
}

export const UNKNOWN_ORDER: Order = { purchase: undefined, refunds: [], cancelled: undefined };

/** What a product is ranked by. `lua/seller.lua` has the same list. */
export const FIGURES = ['units', 'revenue'] as const;
export type Figure = (typeof FIGURES)[number];

export interface Figures extends Record<Figure, number> {
  productId: string;
}

const MAX_REFUNDS = 200;

export interface Merged {
  /** The same object as before if the event changed nothing. */
  order: Order;
  /** Set if the event has the stored revision but other lines. */
  conflict?: boolean;
  /** Set if the event says something else than what is stored, and lost to it: why. */
  lost?: string;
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
        attributes: event.attributes ? sortedAttributes(event.attributes) : undefined,
      });
    case 'refund':
      return mergeRefund(order, {
        refundId: event.refundId,
        revision: event.revision ?? 0,
        lines: normalise(event.lines, true),
      });
    case 'cancel':
      return { order: mergeCancel(order, event.revision ?? Infinity) };
  }
}

/** The order that the events behind both would give. Refunds past the limit are left out. */
export function mergeOrders(order: Order, { purchase, refunds, cancelled }: Order): Order {
  let merged = purchase ? mergePurchase(order, purchase).order : order;
  for (const refund of refunds) merged = mergeRefund(merged, refund).order;
  return cancelled === undefined ? merged : mergeCancel(merged, cancelled);
}

function mergeCancel(order: Order, cancelled: number): Order {
  return cancelled > (order.cancelled ?? -Infinity) ? { ...order, cancelled } : order;
}

function mergePurchase(order: Order, purchase: Purchase): Merged {
  const stored = order.purchase;
  // Nearly every event ends here, where spreading `order` would be slow.
  if (!stored) return { order: { purchase, refunds: order.refunds, cancelled: order.cancelled } };

  const byLines = compareLines(purchase.lines, stored.lines);
  const lead =
    purchase.revision - stored.revision ||
    compareTotals(purchase.lines, stored.lines) ||
    stored.occurredAt - purchase.occurredAt ||
    byLines ||
    compareAttributes(purchase.attributes, stored.attributes);
  const conflict = byLines !== 0 && purchase.revision === stored.revision;
  if (lead > 0) return { order: { ...order, purchase }, conflict };
  const differs =
    byLines !== 0 ||
    purchase.day !== stored.day ||
    Object.entries(purchase.attributes ?? {}).some(([key, value]) => stored.attributes?.[key] !== value);
  return differs ? { order, conflict, lost: whyLost(purchase.revision, stored.revision) } : { order };
}

function mergeRefund(order: Order, refund: Refund): Merged {
  const stored = order.refunds.find(({ refundId }) => refundId === refund.refundId);
  if (!stored && order.refunds.length >= MAX_REFUNDS) {
    return { order, refusal: `the order already has ${MAX_REFUNDS} refunds` };
  }
  if (stored) {
    const byLines = compareLines(refund.lines, stored.lines);
    const lead = refund.revision - stored.revision || compareTotals(refund.lines, stored.lines) || byLines;
    if (lead <= 0)
      return byLines === 0 ? { order } : { order, lost: whyLost(refund.revision, stored.revision) };
  }
  const refunds = [...order.refunds.filter((other) => other !== stored), refund];
  return { order: { ...order, refunds: refunds.sort((a, b) => compareText(a.refundId, b.refundId)) } };
}

function whyLost(revision: number, stored: number): string {
  return revision < stored
    ? `revision ${revision} lost to the stored revision ${stored}`
    : `it lost to what is stored under the same revision; to correct that, send a revision above ${stored}`;
}

function normalise(
  given: { productId: string; quantity: number; amount?: number | null }[],
  isRefund: boolean,
): Line[] {
  const lines = given.map(({ productId, quantity, amount }) => ({
    productId,
    quantity,
    amount: amount ?? 0,
    unpriced: isRefund && typeof amount !== 'number' ? quantity : 0,
  }));
  if (lines.length === 1) return lines;
  return [...sumByProduct(lines).values()].sort((a, b) => compareText(a.productId, b.productId));
}

function sortedAttributes(given: Record<string, string | null>): Purchase['attributes'] {
  const entries = Object.entries(given).filter((entry): entry is [string, string] => entry[1] !== null);
  return entries.length > 0 ? Object.fromEntries(entries.sort(([a], [b]) => compareText(a, b))) : undefined;
}

/** Above 0 if `a` has more attributes, or as many and the greater text. */
function compareAttributes(a: Purchase['attributes'] = {}, b: Purchase['attributes'] = {}): number {
  return Object.keys(a).length - Object.keys(b).length || compareText(JSON.stringify(a), JSON.stringify(b));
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

/** The same object if the order is on its day already. */
export function inZone(order: Order, zone: string): Order {
  if (!order.purchase) return order;
  const day = dayIn(zone, order.purchase.occurredAt);
  return day === order.purchase.day ? order : { ...order, purchase: { ...order.purchase, day } };
}

export function isVoid({ purchase, cancelled }: Order): boolean {
  return cancelled !== undefined && (purchase === undefined || purchase.revision <= cancelled);
}

/** What each line of an order adds to its day, after refunds. */
export function netFigures(order: Order): Figures[] {
  if (!order.purchase) return [];
  if (isVoid(order))
    return order.purchase.lines.map(({ productId }) => ({ productId, units: 0, revenue: 0 }));
  const refunded =
    order.refunds.length > 0 ? sumByProduct(order.refunds.flatMap(({ lines }) => lines)) : undefined;

  return order.purchase.lines.map(({ productId, quantity, amount }) => {
    const refund = refunded?.get(productId);
    if (!refund) return { productId, units: quantity, revenue: amount };
    // amount × units can pass 2^53.
    const share =
      quantity === 0
        ? 0
        : Number((BigInt(amount) * BigInt(Math.min(refund.unpriced, quantity))) / BigInt(quantity));
    return {
      productId,
      units: Math.max(0, quantity - refund.quantity),
      revenue: Math.max(0, amount - refund.amount - share),
    };
  });
}

/** Whether a purchase with these figures counts among its day's orders. */
export function hasSales(figures: Figures[]): boolean {
  return figures.some(({ units, revenue }) => units !== 0 || revenue !== 0);
}

function sumByProduct(lines: Line[]): Map<string, Line> {
  const sums = new Map<string, Line>();
  for (const line of lines) {
    const sum = sums.get(line.productId);
    if (sum) {
      sum.quantity += line.quantity;
      sum.amount += line.amount;
      sum.unpriced += line.unpriced;
    } else {
      sums.set(line.productId, { ...line });
    }
  }
  return sums;
}

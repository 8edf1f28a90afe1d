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
}

export interface Refund {
  refundId: string;
  lines: Line[];
}

/** All that is known of one order or credit. It depends on the set of events only, never on their sequence. */
export interface Order {
  purchase: Purchase | undefined;
  /** The days of the purchases that lost, ascending. They are sealed with the order, or a replay would count. */
  otherDays: number[];
  /** Sorted by id. */
  refunds: Refund[];
  /** Voids purchases up to this revision; Infinity if the cancel is final. */
  cancelled: number | undefined;
}

export const UNKNOWN_ORDER: Order = { purchase: undefined, otherDays: [], refunds: [], cancelled: undefined };

export interface Figures {
  productId: string;
  units: number;
  revenue: number;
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

export function sumByProduct(lines: Line[]): Map<string, Line> {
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

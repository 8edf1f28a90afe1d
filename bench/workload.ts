import { seeded } from '../test/support/random.js';

export const SELLERS = 1000;
const PRODUCTS = 2000;
const DAY = 86_400_000;

/**
 * One-line orders with 13-digit ids, in order of arrival through yesterday: sellers equally likely, products
 * log-uniform, 5% repeats of a recent event and 2% refunds of a recent order.
 */
export function orderEvents(count: number, seed: number) {
  const { next, int, logUniform } = seeded(seed);
  const start = (Math.floor(Date.now() / DAY) - 1) * DAY;
  const events = [];
  for (let n = 0; n < count; n++) {
    const occurredAt = new Date(start + Math.floor((n / count) * DAY)).toISOString();
    const recent = events[n - int(1, Math.min(n, 50_000))];
    const draw = recent ? next() : 1;
    if (draw < 0.05) {
      events.push(recent);
    } else if (draw < 0.07) {
      const { sellerId, orderId, lines } = recent;
      const back = [{ productId: lines[0].productId, quantity: 1 }];
      events.push({ type: 'refund', sellerId, orderId, refundId: `${n}`, occurredAt, lines: back });
    } else {
      const [product, quantity] = [logUniform(PRODUCTS), int(1, 3)];
      const lines = [{ productId: `product_${product}`, quantity, amount: quantity * (199 + product * 5) }];
      events.push({
        type: 'purchase',
        sellerId: `${int(1, SELLERS)}`,
        orderId: `${5e12 + n * 37}`,
        occurredAt,
        lines,
      });
    }
  }
  return events;
}

/** One seller's one-line orders of a day, counted from 1970, with 13-digit ids and products log-uniform. */
export function dayOfOrders(count: number, day: number) {
  const { int, logUniform } = seeded(day);
  return Array.from({ length: count }, (_, n) => {
    const [product, quantity] = [logUniform(PRODUCTS), int(1, 3)];
    return {
      type: 'purchase',
      sellerId: '1',
      orderId: `${5e12 + (day * count + n) * 37}`,
      occurredAt: new Date(day * DAY + Math.floor((n / count) * DAY)).toISOString(),
      lines: [{ productId: `product_${product}`, quantity, amount: quantity * (199 + product * 5) }],
    };
  });
}

/** One-line orders in order of arrival over 30 days from `start`, with sellers and products both log-uniform. */
export function monthOfOrders(count: number, seed: number, start: number) {
  const { int, logUniform } = seeded(seed);
  return Array.from({ length: count }, (_, n) => {
    const [product, quantity] = [logUniform(PRODUCTS), int(1, 3)];
    return {
      type: 'purchase',
      sellerId: `${logUniform(SELLERS)}`,
      orderId: `${5e12 + n * 37}`,
      occurredAt: new Date(start + Math.floor((n / count) * 30 * DAY)).toISOString(),
      lines: [{ productId: `product_${product}`, quantity, amount: quantity * (199 + product * 5) }],
    };
  });
}

import { DAY_MS } from '../../runtime/events/fields.js';
import { BUCKETS, bucketOf, recordId } from '../keys.js';
import { type Figure, hasSales, MAX_OTHER_DAYS, netFigures } from '../orders/order.js';
import { readValue } from '../orders/record.js';
import { addTo, type Findings, type Sum } from './findings.js';
import type { HeldSeller } from './held.js';

/** What a day's remembered orders add up to: product to figure. */
export interface CountedDay extends Record<Figure, Map<string, Sum>> {
  orders: number;
  /** The second of their latest event. */
  arrival: number;
}

export interface Recount {
  /** Orders and credits. */
  records: number;
  days: Map<number, CountedDay>;
  /** The days that edits have moved orders away from; undefined if an order had too many to list. */
  otherDays: Set<number> | undefined;
  /** Each stands for itself, so that all days share one copy of its id. */
  products: Map<string, string>;
  /** The orders with no purchase, and the second of their latest event. */
  unmatched: Map<string, number>;
}

const [FIRST_DAY, LAST_DAY] = [Date.UTC(1000, 0) / DAY_MS, Date.UTC(9999, 0) / DAY_MS];

/** Whether a key could be named for it. */
export const isDay = (day: number): boolean => day >= FIRST_DAY && day <= LAST_DAY;

export const noSales = (): CountedDay => ({ units: new Map(), revenue: new Map(), orders: 0, arrival: 0 });

/** Undefined for what the write script cannot have put there. */
export function readEntry(
  bucket: number,
  field: string,
  value: string,
): ReturnType<typeof readValue> | undefined {
  if (bucketOf(field) !== bucket || !/^\w+ (-?\w+,[^;|]*;|\|)/.test(value)) return undefined;
  try {
    const read = readValue(value);
    const { purchase, refunds } = read.order;
    const sound = [purchase, ...refunds].every(
      (part) => !part || part.lines.every((line) => line.quantity + line.amount + line.unpriced >= 0),
    );
    return sound && (!purchase || (isDay(purchase.day) && isDay(purchase.occurredAt / DAY_MS)))
      ? read
      : undefined;
  } catch {
    return undefined;
  }
}

function count(counted: Recount, field: string, { order, arrival }: ReturnType<typeof readValue>): void {
  counted.records++;
  if (!order.purchase) {
    counted.unmatched.set(field, arrival);
    return;
  }
  const day = counted.days.get(order.purchase.day) ?? noSales();
  counted.days.set(order.purchase.day, day);
  day.arrival = Math.max(day.arrival, arrival);
  for (const other of order.otherDays) counted.otherDays?.add(other);
  if (order.otherDays.length >= MAX_OTHER_DAYS) counted.otherDays = undefined;

  const [figures, sign] = [netFigures(order), signOf(field)];
  if (sign > 0 && hasSales(figures)) day.orders++;
  for (const { productId, units, revenue } of figures) {
    const product = counted.products.get(productId) ?? productId;
    counted.products.set(product, product);
    if (units !== 0) addTo(day.units, product, sign * units);
    if (revenue !== 0) addTo(day.revenue, product, sign * revenue);
  }
}

export const signOf = (field: string): number => (recordId(field).kind === 'credit' ? -1 : 1);

export async function recount(seller: HeldSeller, findings: Findings): Promise<Recount> {
  const counted: Recount = {
    records: 0,
    days: new Map(),
    otherDays: new Set(),
    products: new Map(),
    unmatched: new Map(),
  };
  for await (const stored of seller.buckets()) {
    findings.checkType('orders', stored);
    for (const [field, value] of stored.entries) {
      const read = readEntry(stored.bucket, field, value);
      if (read) count(counted, field, read);
      else findings.checkMember('an unreadable order', stored, field);
    }
    // The boards take about as long again.
    seller.options.onProgress?.((stored.bucket + 1) / BUCKETS / 2);
  }
  return counted;
}

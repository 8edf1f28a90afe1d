import type { Event } from '../../../shared/catalogue.js';
import { MAX_AMOUNT, MAX_LINES, MAX_QUANTITY } from '../../../shared/rankings/events.js';
import { dayIn } from '../../../shared/runtime/time-zone.js';
import type { Row } from '../files/row-store.js';
import type { Report } from '../report.js';
import { Fault } from '../values/cells.js';
import type { OrderRows } from './orders.js';
import { faultIn, type LineSettings, type OrderLine, readLine } from './read-line.js';
import type { SellerFacts } from './sellers.js';

export interface EventSettings extends LineSettings {
  timeZone?: string | undefined;
  revision?: number | undefined;
}

/** An order's purchase, or its credit: its rows summed by product, and dated by the earliest. */
class Tally {
  time = Number.POSITIVE_INFINITY;
  readonly lines = new Map<string, { productId: string; quantity: number; amount: number; name?: string }>();

  /** Refuses a row that would take the event past a limit. */
  add(row: Row, { productId, quantity, amount, name, time }: OrderLine): Fault | undefined {
    const sum = this.lines.get(productId) ?? { productId, quantity: 0, amount: 0 };
    const past = (limit: number, what: string): Fault =>
      faultIn(row, 'product', new Fault(`takes its order past ${limit.toLocaleString('en')} ${what}`));
    if (!this.lines.has(productId) && this.lines.size === MAX_LINES) return past(MAX_LINES, 'products');
    if (sum.quantity + quantity > MAX_QUANTITY) return past(MAX_QUANTITY, 'units of one product');
    if (sum.amount + amount > MAX_AMOUNT) return past(MAX_AMOUNT, 'minor units for one product');
    sum.quantity += quantity;
    sum.amount += amount;
    if (name) sum.name = name;
    this.lines.set(productId, sum);
    this.time = Math.min(this.time, time);
    return undefined;
  }
}

/**
 * A bad row is left out and the rest of its order is sent. Among equal revisions more units win, then more
 * money, then the earlier time, so the mended order replaces the partial one when it is imported.
 */
export function eventsOf(
  order: OrderRows,
  seller: SellerFacts,
  settings: EventSettings,
  report: Report,
): Event[] {
  const { sellerId, orderId, rows, cancelled } = order;
  const { revision, timeZone = seller.zone } = settings;
  const tallies: Partial<Record<OrderLine['kind'], Tally>> = {};
  for (const row of rows) {
    const line = readLine(row, timeZone, settings);
    if (line instanceof Fault) {
      if (!cancelled) report.reject(row, line);
      continue;
    }
    // A cancelled order counts for nothing, so nothing is to be taken off for it either.
    if (cancelled && line.kind === 'credit') continue;
    const tally = tallies[line.kind] ?? new Tally();
    tallies[line.kind] = tally;
    const fault = tally.add(row, line);
    const event = cancelled ? 'cancel' : line.kind;
    if (!fault) report.preview?.add({ ...line, line: row.line, event, sellerId, orderId }, settings.decimals);
    else if (!cancelled) report.reject(row, fault);
  }

  // The purchase follows its cancel, so that the cancel is not shown as one that has found no order.
  const events: Event[] = cancelled ? [{ type: 'cancel', sellerId, orderId, revision }] : [];
  for (const [kind, { time, lines }] of Object.entries(tallies)) {
    const day = dayIn(seller.zone, time);
    if (seller.sealedDays.has(day)) {
      report.sealed(day);
      if (cancelled) return [];
      continue;
    }
    const shared = {
      sellerId,
      revision,
      occurredAt: new Date(time).toISOString(),
      lines: [...lines.values()],
    };
    if (kind === 'purchase') events.push({ type: 'purchase', orderId, ...shared });
    else events.push({ type: 'credit', creditId: orderId, ...shared });
    if (!cancelled) report.counted(kind === 'purchase' ? 'orders' : 'credits', sellerId, day);
  }
  if (cancelled) report.counted('cancels', sellerId);
  return events;
}

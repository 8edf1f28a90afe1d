import type { Event } from '../../../shared/queues.js';
import { DAY_MS } from '../../../shared/runtime/events/fields.js';
import { dayIn } from '../../../shared/runtime/events/time-zone.js';
import type { Report } from '../report.js';
import { Fault } from '../values/cells.js';
import { hasOffset } from '../values/local-time.js';
import type { Entries } from './entries.js';
import type { OrderRows } from './orders.js';
import { type LineSettings, type OrderLine, readLine } from './read-line.js';
import { creditsOf } from './returns.js';
import type { SellerFacts } from './sellers.js';
import { Tally, withoutCopies } from './tally.js';

export interface EventSettings extends LineSettings {
  revision?: number | undefined;
  /** Collects what the rows say of their products, if any column does. */
  entries?: Entries | undefined;
}

const isVoid = ({ cancelled, shopify }: OrderRows): boolean => cancelled || shopify?.reversed === true;

/**
 * A bad row is left out and the rest of its order is sent. Among equal revisions more units win, then more
 * money, then the earlier time, so the mended order replaces the partial one when it is imported.
 */
function readLines(
  order: OrderRows,
  seller: SellerFacts,
  settings: LineSettings,
  report: Report,
): OrderLine[] {
  const { zone } = seller;
  const lines: OrderLine[] = [];
  for (const row of order.rows) {
    const line = readLine(row, seller, settings);
    const share = order.shopify?.shares.get(row) ?? 0;
    if (line instanceof Fault || share instanceof Fault) {
      if (!isVoid(order)) report.reject(row, line instanceof Fault ? line : (share as Fault));
      continue;
    }
    line.amount -= share;
    // A time in UTC says nothing of where the shop is.
    if (line.offset && !hasOffset(zone, line.time, line.offset)) report.findings.offset(zone, line.offset);
    lines.push(line);
  }
  return lines;
}

/** An order's purchase, and its returns by their date. */
function tallyOrder(
  order: OrderRows,
  seller: SellerFacts,
  settings: EventSettings,
  report: Report,
): { purchase: Tally; returns: Map<number, Tally> } {
  const { sellerId, orderId } = order;
  const tally = (lines: OrderLine[]): Tally => {
    const sum = new Tally();
    for (const line of withoutCopies(lines, report)) {
      const refusal = sum.refusal(line);
      if (refusal) {
        if (!isVoid(order)) report.reject(line.row, refusal);
        continue;
      }
      sum.add(line);
      const event = isVoid(order) ? 'cancel' : line.kind;
      report.preview?.add({ ...line, line: line.row.line, event, sellerId, orderId }, seller.decimals);
    }
    settings.entries?.add(sellerId, sum);
    return sum;
  };

  const sold: OrderLine[] = [];
  const returned = new Map<number, OrderLine[]>();
  for (const line of readLines(order, seller, settings, report)) {
    if (line.kind === 'purchase') sold.push(line);
    // A void order counts for nothing, so nothing is to be taken off for it either.
    else if (!isVoid(order)) returned.get(line.date)?.push(line) ?? returned.set(line.date, [line]);
  }
  const earliest = sold.reduce((first, { time }) => Math.min(first, time), Number.POSITIVE_INFINITY);
  if (sold.some(({ time }) => time - earliest > DAY_MS)) report.findings.order('farApart', orderId);
  return {
    purchase: tally(sold),
    returns: new Map([...returned].map(([date, lines]) => [date, tally(lines)])),
  };
}

/** Whether the order is counted already with as many units and more money, which an equal revision cannot lower. */
async function losesDiscount(
  order: OrderRows,
  purchase: Tally,
  seller: SellerFacts,
  revision: number,
): Promise<boolean> {
  const counted = (await seller.stored('order', order.orderId))?.purchase;
  if (!counted || counted.revision < revision) return false;
  const total = (figure: 'quantity' | 'amount'): number =>
    counted.lines.reduce((sum, line) => sum + line[figure], 0);
  return total('quantity') >= purchase.quantity && total('amount') > purchase.amount;
}

/** A promise only if Redis must be asked: one for every order would take as long as reading it. */
export function eventsOf(
  order: OrderRows,
  seller: SellerFacts,
  settings: EventSettings,
  report: Report,
): Event[] | Promise<Event[]> {
  const { sellerId, orderId, cancelled, shopify } = order;
  const { revision } = settings;
  const { purchase, returns } = tallyOrder(order, seller, settings, report);
  const events: Event[] = [];
  const add = ({ time, sums }: Tally, creditId?: string): void => {
    const day = dayIn(seller.zone, time);
    if (seller.sealedDays.has(day)) {
      report.sealed(day);
      return;
    }
    const [occurredAt, lines] = [new Date(time).toISOString(), [...sums.values()]];
    events.push(
      creditId === undefined
        ? { type: 'purchase', sellerId, orderId, revision, occurredAt, lines }
        : { type: 'credit', sellerId, creditId, revision, occurredAt, lines },
    );
    seller.hasSales = true;
    if (!isVoid(order)) report.counted(creditId === undefined ? 'orders' : 'credits', sellerId, day);
  };

  if (purchase.lines.length > 0) add(purchase);
  if (isVoid(order)) {
    if (purchase.lines.length > 0 && events.length === 0) return [];
    report.counted('cancels', sellerId);
    // A payment's status can change again, so it never cancels for good. The purchase follows its cancel, so that
    // the cancel is not shown as one that has found no order.
    return [
      { type: 'cancel', sellerId, orderId, revision: cancelled ? revision : (revision ?? 0) },
      ...events,
    ];
  }
  const isDiscounted = Boolean(shopify?.shares.size) && events.length > 0;
  if (!isDiscounted && returns.size === 0) return events;
  return (async () => {
    if (isDiscounted && (await losesDiscount(order, purchase, seller, revision ?? 0)))
      report.findings.order('lostDiscount', orderId);
    const credits = returns.size > 0 ? await creditsOf(orderId, returns, seller, revision ?? 0, report) : [];
    for (const { creditId, tally } of credits) add(tally, creditId);
    return events;
  })();
}

import type { Event } from '../../../shared/queues.js';
import { MAX_ATTRIBUTES } from '../../../shared/rankings/events.js';
import { refusalOf } from '../../../shared/rankings/sellers/gaps.js';
import { dayIn, isoDate, offsetIn } from '../../../shared/runtime/events/time-zone.js';
import { groupBy } from '../collections.js';
import { attempt, Fault, type Row } from '../files/table.js';
import { quote } from '../values/cells.js';
import { compare, RETURNED } from './compare.js';
import { creditsOf, type Draft, isZoneShift, lookUp, purchasesOf, storedAs } from './ids.js';
import { isEmpty, type OrderLine, readLine, sumsUp } from './lines.js';
import type { Kind } from './sellers.js';
import { readShopifyOrder } from './shopify.js';
import { Tally, withoutCopies } from './tally.js';

const REFUSED = {
  closed: 'Skipped for a day that RETENTION has closed: {order}.',
  sealed: 'Skipped for a day whose orders were forgotten, and may be counted: {order}.',
};
const PARTIAL_REFUNDS =
  'Partial refunds were not subtracted, as the file does not name their products: {order}.';
const EXCESS_DISCOUNTS = "Discounts beyond the value of an order's lines were not subtracted: {order}.";

/** Turns one order's rows into events. Gives undefined if its id turns out to be that of another order. */
export async function buildEvents(draft: Draft): Promise<Event[] | undefined> {
  const { orderId, dailyDate, seller, report } = draft;
  const lines = readLines(draft);
  if (seller.hasSold) await lookUp(draft, lines);
  const sold = lines.filter(({ kind }) => kind === 'purchase');
  const returned = lines.filter(({ kind }) => kind === 'credit');
  const returns = groupBy(returned, ({ date }) => date);
  const purchases = purchasesOf(draft, sold, returns);

  const clash = clashOf(draft, purchases.find(([id]) => id === orderId)?.[1] ?? []);
  if (clash) {
    for (const { row } of lines) report.reject(row, clash, false);
    return undefined;
  }
  for (const [id] of dailyDate === undefined ? purchases : [])
    if (id !== orderId)
      report.found('The plain id is that of another sale, so a dated one was used for {order}.', id);

  const events = purchases.flatMap(([id, some]) => eventsOf(draft, 'order', id, tallyOf(draft, some, id)));
  // A void order counts for nothing, so nothing is to be taken off for it either.
  if (draft.isVoid || returns.size === 0) return events;
  const byDate = [...returns].map(([date, some]): [number, Tally] => [date, tallyOf(draft, some)]);
  for (const [id, tally] of creditsOf(draft, byDate)) events.push(...eventsOf(draft, 'credit', id, tally));
  return events;
}

/** A bad row is left out. Once it is fixed, a new import wins the merge, since its order has more units or money. */
function readLines(draft: Draft): OrderLine[] {
  const { rows, orderId, seller, report } = draft;
  const { decimals, zone } = seller;
  const shopify = rows[0]?.table.isShopify ? readShopifyOrder(draft.group, decimals) : undefined;
  if (shopify?.reversed) draft.isVoid = true;
  if (shopify && !draft.isVoid) {
    report.foundMoney(PARTIAL_REFUNDS, orderId, shopify.refund, decimals);
    report.foundMoney(EXCESS_DISCOUNTS, orderId, shopify.excessDiscount, decimals);
  }
  const lines: OrderLine[] = [];
  for (const row of rows) {
    const noSale = shopify?.noSales.get(row);
    if (noSale || isEmpty(row) || sumsUp(row, rows, decimals)) {
      report.skipped(noSale ?? 'total or note', row);
      continue;
    }
    const line = attempt(() => readLine(row, seller));
    const share = shopify?.shares.get(row) ?? 0;
    if (line instanceof Fault) reject(draft, row, line);
    else if (share instanceof Fault) reject(draft, row, share);
    else {
      line.amount -= share;
      lines.push(line);
      // A time in UTC says nothing of where the shop is.
      if (line.offset && line.offset !== offsetIn(zone, line.time))
        report.found(
          `The offsets of {row} disagree with ${zone}, in which days are counted. A seller's first import can set another zone with --time-zone.`,
          (line.offset < 0 ? '-' : '+') + new Date(Math.abs(line.offset)).toISOString().slice(11, 16),
        );
    }
  }
  return lines;
}

function reject({ isVoid, report }: Draft, row: Row, { reason }: Fault): void {
  if (!isVoid) report.reject(row, reason);
}

/** The reason to reject an order whose id is counted on another day, as one of the two would be lost. */
function clashOf(draft: Draft, sold: OrderLine[]): string | undefined {
  const { check, revision = 0 } = draft.report.options;
  const stored = storedAs(draft, 'order', draft.orderId);
  if (check || stored?.revision !== revision || sold.length === 0) return undefined;
  if (sold.some(({ time }) => dayIn(draft.seller.zone, time) === stored.day)) return undefined;
  const own = new Tally(sold);
  if (own.equals(stored.lines) && isZoneShift(own.time, stored.occurredAt)) return undefined;
  return `order ${quote(draft.orderId)} is already counted on ${isoDate(stored.day)}. If it has rows in several files, import them in one call; if numbers start again each day, give --order-numbers daily`;
}

/** Sums the lines of one purchase or credit, less the copies from other files and those past an event's limits. */
function tallyOf(draft: Draft, lines: OrderLine[], id = draft.orderId): Tally {
  const { seller, report } = draft;
  const tally = new Tally();
  for (const line of withoutCopies(lines, report)) {
    const limit = tally.limitFor(line);
    if (limit) reject(draft, line.row, line.row.fault('product', `takes its order past ${limit}`));
    else tally.add(line);
  }
  for (const line of tally.lines) report.preview(draft.isVoid ? 'cancel' : line.kind, seller, id, line);
  draft.products?.add(seller.id, tally, report);
  return tally;
}

/** The events of one purchase or credit. */
function eventsOf(draft: Draft, kind: Kind, id: string, tally: Tally): Event[] {
  const { sellerId, seller, report, isVoid } = draft;
  const { revision } = report.options;
  const { currency } = seller;
  const events: Event[] = [];
  // Only a real cancel is final. A payment's status can change again, so its cancel always has a revision.
  const cancelRevision = draft.cancelled ? revision : (revision ?? 0);
  if (isVoid) events.push({ type: 'cancel', sellerId, orderId: id, revision: cancelRevision });
  if (tally.lines.length > 0) {
    const stored = draft.stored.get(kind + id);
    const day = dayIn(seller.zone, tally.time);
    const refusal = refusalOf(seller.gaps, day, Boolean(stored?.purchase));
    if (refusal) {
      report.isWhole = false;
      report.found(REFUSED[refusal], isoDate(day));
      return [];
    }
    seller.isImported = true;
    if (!isVoid) report.counted(kind === 'order' ? 'Orders' : 'Credits', sellerId, day);
    const occurredAt = new Date(tally.time).toISOString();
    const attributes = attributesOf(draft, tally);
    const lines = [...tally.sums.values()];
    events.push(
      kind === 'order'
        ? { type: 'purchase', sellerId, orderId: id, revision, occurredAt, currency, attributes, lines }
        : { type: 'credit', sellerId, creditId: id, revision, occurredAt, currency, attributes, lines },
    );
    // A refund of nothing takes back one that an earlier import made.
    const wasReturned =
      report.options.returned && stored?.refunds.some(({ refundId }) => refundId === RETURNED);
    if (wasReturned || tally.lines.some((line) => line.returned > 0)) {
      const refund = { refundId: RETURNED, lines: tally.returns() };
      events.push({ type: 'refund', sellerId, orderId: id, revision, occurredAt, currency, ...refund });
    }
    if (tally.lines.some(({ date }) => date !== tally.lines[0]?.date))
      report.found('Rows have different dates in {order}. Each counts as one; see --order-numbers.', id);
  }
  if (isVoid) report.counted('Cancels', sellerId);
  return compare(draft, kind, id, events);
}

/** An order has one value for a key: that of its first row. */
function attributesOf({ orderId, report }: Draft, { lines }: Tally): Record<string, string> | undefined {
  const { row: first } = lines[0] as OrderLine;
  const roles = first.table.attributes.filter((role) => first.get(role) !== '').slice(-MAX_ATTRIBUTES);
  if (roles.some((role) => lines.some(({ row }) => row.get(role) !== first.get(role))))
    report.found("The rows of {order} differ in an attribute. The first row's value stands.", orderId);
  return roles[0] && Object.fromEntries(roles.map((role) => [role.slice(1), String(first.get(role))]));
}

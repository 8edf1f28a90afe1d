import type { Event } from '../../../shared/queues.js';
import { MAX_ATTRIBUTES } from '../../../shared/rankings/events.js';
import type { Order } from '../../../shared/rankings/orders/order.js';
import { refusalOf } from '../../../shared/rankings/sellers/gaps.js';
import { dayIn, isoDate } from '../../../shared/runtime/events/time-zone.js';
import { money } from '../../read/tables.js';
import type { Row } from '../files/table.js';
import type { Report } from '../report.js';
import { Fault, quote } from '../values/cells.js';
import { hasOffset } from '../values/dates.js';
import { compare, RETURNED } from './compare.js';
import type { Entries } from './entries.js';
import { isEmpty, type OrderLine, readLine, sumsUp } from './lines.js';
import type { OrderRows } from './orders.js';
import { creditsOf, datedId, isZoneShift, type Part, purchasesOf } from './returns.js';
import type { Kind, Seller } from './sellers.js';
import { readShopifyOrder } from './shopify.js';
import { Tally, withoutCopies } from './tally.js';

/** One order on its way from rows to events. */
export class Draft {
  /** Whether its id turned out to be that of another order. */
  clashes = false;
  #isVoid = false;
  #stored: Map<string, Order | null> | undefined;

  constructor(
    readonly order: OrderRows,
    readonly seller: Seller,
    private readonly report: Report,
    private readonly entries: Entries | undefined,
  ) {}

  async events(): Promise<Event[]> {
    const [{ orderId, dailyDate }, { seller, report }] = [this.order, this];
    const lines = this.#readLines();
    const returned = new Map<number, OrderLine[]>();
    for (const line of lines) {
      if (line.kind === 'credit' && !returned.get(line.date)?.push(line)) returned.set(line.date, [line]);
    }
    if (seller.hasSold) await this.#lookUp(lines);
    const stored = (kind: Kind, id: string): Order['purchase'] => this.#stored?.get(kind + id)?.purchase;
    const order = { orderId, dailyDate, seller, options: report.options, stored };

    const sold = lines.filter(({ kind }) => kind === 'purchase');
    const purchases = purchasesOf(sold, returned, order);
    if (this.#clashes(purchases.find(([id]) => id === orderId)?.[1] ?? [], lines)) return [];
    for (const [id] of dailyDate === undefined ? purchases : [])
      if (id !== orderId)
        report.found('The plain id is that of another sale, so a dated one was used for {order}.', id);
    const events = purchases.flatMap(([id, some]) => this.#eventsOf('order', [id, this.#tally(some, id)]));
    // A void order counts for nothing, so nothing is to be taken off for it either.
    if (this.#isVoid || returned.size === 0) return events;
    const returns = new Map([...returned].map(([date, some]) => [date, this.#tally(some)]));
    return events.concat(creditsOf(returns, order, report).flatMap((part) => this.#eventsOf('credit', part)));
  }

  /** A bad row is left out. The whole order has more units or money, so it replaces this one when it is imported. */
  #readLines(): OrderLine[] {
    const [{ rows, all, orderId, cancelled }, { seller, report }] = [this.order, this];
    const shopify = rows[0]?.table.isShopify ? readShopifyOrder(all, seller.decimals) : undefined;
    this.#isVoid = cancelled || shopify?.reversed === true;
    if (shopify && !this.#isVoid) report.unassigned(orderId, shopify.unassigned, seller.decimals);
    return rows.flatMap((row) => {
      const skipped =
        shopify?.noSales.get(row) ??
        ((isEmpty(row) || sumsUp(row, rows, seller.decimals)) && 'total or note');
      if (skipped) return report.skipped(skipped, row);
      const [line, share] = [readLine(row, seller), shopify?.shares.get(row) ?? 0];
      if (line instanceof Fault) return this.#reject(row, line);
      if (share instanceof Fault) return this.#reject(row, share);
      line.amount -= share;
      // A time in UTC says nothing of where the shop is.
      if (line.offset && !hasOffset(seller.zone, line.time, line.offset))
        report.otherOffset(seller.zone, line.offset);
      return line;
    });
  }

  #reject(row: Row, { reason }: Fault): [] {
    if (!this.#isVoid) this.report.reject(row, reason);
    return [];
  }

  async #lookUp(lines: OrderLine[]): Promise<void> {
    const [{ orderId, dailyDate }, stored] = [this.order, new Map<string, Order | null>()];
    const dates = new Set(dailyDate === undefined ? lines.map(({ date }) => date) : [dailyDate]);
    const ids = [orderId, ...[...dates].map((date) => datedId(orderId, date))];
    const kinds: Kind[] = lines.some(({ kind }) => kind === 'credit') ? ['order', 'credit'] : ['order'];
    const read = async (kind: Kind, id: string): Promise<unknown> =>
      stored.set(kind + id, await this.seller.read(kind, id));
    await Promise.all(kinds.flatMap((kind) => ids.map((id) => read(kind, id))));
    // What is counted on a later day may be an exchange that was imported first.
    const day = stored.get(`order${orderId}`)?.purchase?.day;
    if (day !== undefined && lines.some(({ date }) => date < day))
      await read('credit', datedId(orderId, day));
    this.#stored = stored;
  }

  /** Rejects the order if its id is counted on another day, as one of the two would be lost. */
  #clashes(sold: OrderLine[], all: OrderLine[]): boolean {
    const [{ orderId }, { check, revision = 0 }] = [this.order, this.report.options];
    const stored = this.#stored?.get(`order${orderId}`)?.purchase;
    if (check || stored?.revision !== revision || sold.length === 0) return false;
    const isSameDay = sold.some(({ time }) => dayIn(this.seller.zone, time) === stored.day);
    const own = new Tally(sold);
    this.clashes = !isSameDay && !(own.equals(stored.lines) && isZoneShift(own.time, stored.occurredAt));
    const reason = `order ${quote(orderId)} is already counted on ${isoDate(stored.day)}. If it has rows in several files, import them in one call; if numbers start again each day, give --order-numbers daily`;
    for (const { row } of this.clashes ? all : []) this.report.reject(row, reason, false);
    return this.clashes;
  }

  #tally(lines: OrderLine[], orderId = this.order.orderId): Tally {
    const [{ sellerId }, tally] = [this.order, new Tally()];
    for (const line of withoutCopies(lines, this.report)) {
      const limit = tally.limitFor(line);
      if (limit) this.#reject(line.row, line.row.fault('product', `takes its order past ${limit}`));
      else tally.add(line);
    }
    for (const { row, kind, time, productId, name, quantity, returned, amount } of tally.lines) {
      this.report.preview(() => [
        ...[row.line, this.#isVoid ? 'cancel' : kind, sellerId, orderId],
        ...[
          new Date(time).toISOString().slice(0, 19).replace('T', ' '),
          productId,
          [...name].slice(0, 30).join(''),
        ],
        ...[returned > 0 ? `${quantity} - ${returned}` : quantity, money(amount, this.seller.decimals)],
      ]);
    }
    this.entries?.add(sellerId, tally);
    return tally;
  }

  /** The events of one purchase or credit. */
  #eventsOf(kind: Kind, [id, tally]: Part): Event[] {
    const [{ sellerId, cancelled, rows }, { seller, report }] = [this.order, this];
    const [{ revision, returned }, { currency }] = [report.options, seller];
    const stored = this.#stored?.get(kind + id);
    // A payment's status can change again, so it never cancels for good.
    const events: Event[] = this.#isVoid
      ? [{ type: 'cancel', sellerId, orderId: id, revision: cancelled ? revision : (revision ?? 0) }]
      : [];
    if (tally.lines.length > 0) {
      const day = dayIn(seller.zone, tally.time);
      const refusal = refusalOf(seller.gaps, day, Boolean(stored?.purchase));
      if (refusal) return report.refused(refusal, day);
      seller.isImported = true;
      if (!this.#isVoid) report.counted(kind === 'order' ? 'Orders' : 'Credits', sellerId, day);
      const [occurredAt, attributes] = [new Date(tally.time).toISOString(), this.#attributesOf(tally)];
      const lines = [...tally.sums.values()];
      events.push(
        kind === 'order'
          ? { type: 'purchase', sellerId, orderId: id, revision, occurredAt, currency, attributes, lines }
          : { type: 'credit', sellerId, creditId: id, revision, occurredAt, currency, attributes, lines },
      );
      // A refund of nothing takes back one that an earlier import made.
      const wasReturned = returned && stored?.refunds.some(({ refundId }) => refundId === RETURNED);
      if (wasReturned || tally.lines.some((line) => line.returned > 0))
        events.push({
          type: 'refund',
          sellerId,
          orderId: id,
          refundId: RETURNED,
          revision,
          occurredAt,
          currency,
          lines: tally.returns(),
        });
      if (tally.lines.some(({ date }) => date !== tally.lines[0]?.date))
        report.found('Rows have different dates in {order}. Each counts as one; see --order-numbers.', id);
    }
    if (this.#isVoid) report.counted('Cancels', sellerId);
    if (events.length === 0 || !(stored || report.options.check)) return events;
    return compare({ kind, id, events, stored, place: (rows[0] as Row).place }, seller, report);
  }

  /** An order has one value for a key: that of its first row. */
  #attributesOf({ lines }: Tally): Record<string, string> | undefined {
    const { row: first } = lines[0] as OrderLine;
    const roles = first.table.attributes.filter((role) => first.get(role) !== '').slice(-MAX_ATTRIBUTES);
    if (roles.some((role) => lines.some(({ row }) => row.get(role) !== first.get(role))))
      this.report.found(
        "The rows of {order} differ in an attribute. The first row's value stands.",
        this.order.orderId,
      );
    return roles[0] && Object.fromEntries(roles.map((role) => [role.slice(1), String(first.get(role))]));
  }
}

import { APPLIED, type Outcome, REPEAT, rejected } from '../../runtime/job.js';
import { dayIn, isoDate } from '../../runtime/time-zone.js';
import { dayStamp } from '../days.js';
import type { OrderEvent } from '../events.js';
import { bucketOf } from '../keys.js';
import { merge } from '../orders/merge.js';
import { netFigures, type Order, UNKNOWN_ORDER } from '../orders/order.js';
import { dayToken, readRecord, writeRecord } from '../orders/record.js';

const MAX_NAME_LENGTH = 256;

/** One order as `lua/write-orders.lua` takes it; see there. */
export type OrderChange = (string | number)[];

/** A change's cost to Redis, in order lines. A long record costs time even when few of its lines change. */
export function weightOf(change: OrderChange): number {
  return Math.max(1, change[6] as number, (change[3] as string).length / 200);
}

/**
 * A batch's events for one order, and the change they make to the record that is believed to be stored.
 * The belief starts as "none", which is right for most orders and saves reading first.
 */
export class Draft {
  readonly sellerId: string;
  readonly events: OrderEvent[];
  /** Each event's position in the batch. */
  readonly positions: number[];
  /** Each event's outcome, should the change be written. */
  outcomes: Outcome[] = [];
  /** Revisions that came with two sets of lines. */
  conflicts: number[] | undefined;
  /** The order would be stored with no purchase. */
  unmatched = false;
  /** To be written apart from its seller's other orders, as one of them cannot be. */
  alone = false;
  tries = 0;
  #stored: string | undefined;
  #sealedDays: number[] | undefined;
  #winner: OrderEvent | undefined;

  constructor(
    readonly field: string,
    event: OrderEvent,
    position: number,
  ) {
    this.sellerId = event.sellerId;
    this.events = [event];
    this.positions = [position];
  }

  add(event: OrderEvent, position: number): void {
    this.events.push(event);
    this.positions.push(position);
  }

  byEvent(): Draft[] {
    return this.events.map((event, index) => new Draft(this.field, event, this.positions[index] as number));
  }

  /** Takes the record that the script found; empty for none. */
  learn(record: string): void {
    this.#stored = record;
  }

  /** Takes the script's word that the unknown purchase is dated on a sealed day. */
  refuseSealed(zone: string): void {
    if (this.#winner) this.#sealedDays = [...(this.#sealedDays ?? []), dayIn(zone, this.#winner.occurredAt)];
  }

  change(zone: string): OrderChange {
    const before = this.#stored ? readRecord(this.#stored) : UNKNOWN_ORDER;
    const after = this.#mergeAll(before, zone);
    // Refunds and cancels nearly always have a record, so they ask for it before they change anything.
    const asking = this.#stored === undefined && !after.purchase;
    this.unmatched = !asking && !after.purchase && after !== UNKNOWN_ORDER;
    const bucket = `${bucketOf(this.field)}`;
    if (asking) return [bucket, this.field, '?', '?', '', '', 0];

    const record = writeRecord(after);
    const firstDay = after.purchase && !before.purchase ? dayToken(after.purchase.day) : '';
    const day = after.purchase ? dayStamp(after.purchase.day) : '';
    const change: OrderChange = [bucket, this.field, this.#stored ?? '', record, firstDay, day, 0];
    if (after !== before) this.#addEffects(change, before, after);
    return change;
  }

  #mergeAll(before: Order, zone: string): Order {
    let order = before;
    this.#winner = undefined;
    this.conflicts = undefined;
    this.outcomes = this.events.map((event) => {
      const isSale = event.type === 'purchase' || event.type === 'credit';
      if (isSale && !before.purchase && this.#sealedDays?.includes(dayIn(zone, event.occurredAt))) {
        return sealedOutcome(event, zone);
      }
      const merged = merge(order, event, zone);
      const { purchase } = merged.order;
      if (merged.refusal) return rejected(merged.refusal);
      if (merged.conflict && purchase) this.conflicts = [...(this.conflicts ?? []), purchase.revision];
      if (merged.order === order) return REPEAT;
      if (purchase !== order.purchase) this.#winner = event;
      order = merged.order;
      return APPLIED;
    });
    return order;
  }

  #addEffects(change: OrderChange, before: Order, after: Order): void {
    if (!after.purchase) return;
    const sign = this.events[0]?.type === 'credit' ? -1 : 1;
    const add = (day: number, productId: string, units: number, revenue: number, name = ''): void => {
      change.push(dayStamp(day), productId, `${sign * units}`, `${sign * revenue}`, name);
      (change[6] as number)++;
    };
    const { day } = after.purchase;
    const [was, is] = [netFigures(before), netFigures(after)];

    if (before.purchase === after.purchase) {
      for (const [index, figures] of is.entries()) {
        const units = figures.units - (was[index]?.units ?? 0);
        const revenue = figures.revenue - (was[index]?.revenue ?? 0);
        if (units !== 0 || revenue !== 0) add(day, figures.productId, units, revenue);
      }
      return;
    }
    for (const { productId, units, revenue } of was)
      add(before.purchase?.day ?? day, productId, -units, -revenue);
    const names = namesIn(this.#winner);
    for (const { productId, units, revenue } of is)
      add(day, productId, units, revenue, names?.get(productId));
  }
}

function namesIn(event: OrderEvent | undefined): Map<string, string> | undefined {
  let names: Map<string, string> | undefined;
  for (const { productId, name } of event?.type === 'purchase' ? event.lines : []) {
    if (name) names = (names ?? new Map()).set(productId, name.slice(0, MAX_NAME_LENGTH).toWellFormed());
  }
  return names;
}

function sealedOutcome(event: OrderEvent, zone: string): Outcome {
  const day = isoDate(dayIn(zone, event.occurredAt));
  return rejected(
    `day is sealed: orders of ${day} have been forgotten, so this ${event.type} may be a repeat`,
  );
}

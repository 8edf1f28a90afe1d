import { APPLIED, type Outcome, REPEAT, rejected } from '../runtime/job.js';
import { dayIn, isoDate } from '../runtime/time-zone.js';
import { dayStamp } from './days.js';
import type { OrderEvent } from './events.js';
import { bucketOf } from './keys.js';
import { merge } from './merge.js';
import { netFigures, type Order, UNKNOWN_ORDER } from './order.js';
import { dayToken, readRecord, writeRecord } from './record.js';

const MAX_NAME_LENGTH = 256;

/** One order as `lua/write-orders.lua` takes it; see there. */
export type OrderChange = (string | number)[];

/**
 * A batch's events for one order, and the change they make to the record that is believed to be stored.
 * The belief starts as "none", which is right for most orders and saves reading first.
 */
export class Draft {
  readonly events: OrderEvent[] = [];
  /** Each event's position in the batch. */
  readonly positions: number[] = [];
  /** Each event's outcome, should the change be written. */
  outcomes: Outcome[] = [];
  /** Revisions that came with two sets of lines. */
  conflicts: number[] | undefined;
  /** The order would be stored with no purchase. */
  unmatched = false;
  /** To be written apart from its seller's other orders, as one of them cannot be. */
  alone = false;
  #stored: string | undefined;
  #sealed: Set<OrderEvent> | undefined;
  #winner: OrderEvent | undefined;

  constructor(readonly field: string) {}

  /** Takes the record that the script found; empty for none. */
  learn(record: string): void {
    this.#stored = record;
  }

  /** Takes the script's word that the unknown purchase is dated on a sealed day. */
  refuseSealed(): void {
    this.#sealed ??= new Set();
    if (this.#winner) this.#sealed.add(this.#winner);
  }

  change(zone: string): OrderChange {
    const before = this.#stored ? readRecord(this.#stored) : UNKNOWN_ORDER;
    const after = this.#mergeAll(before, zone);
    // Refunds and cancels nearly always have a record, so they ask for it before they change anything.
    const asking = this.#stored === undefined && !after.purchase;
    this.unmatched = !asking && !after.purchase && after !== UNKNOWN_ORDER;
    if (asking) return [bucketOf(this.field), this.field, '?', '?', '', 0];

    const record = writeRecord(after);
    const firstDay = after.purchase && !before.purchase ? dayToken(after.purchase.day) : '';
    const change: OrderChange = [bucketOf(this.field), this.field, this.#stored ?? '', record, firstDay];
    change.push(after.purchase ? dayStamp(after.purchase.day) : 0);
    if (after !== before) {
      const sign = this.events[0]?.type === 'credit' ? -1 : 1;
      this.#addFigures(change, before, -sign, undefined);
      this.#addFigures(change, after, sign, this.#winner);
    }
    return change;
  }

  #mergeAll(before: Order, zone: string): Order {
    let order = before;
    this.#winner = undefined;
    this.conflicts = undefined;
    this.outcomes = this.events.map((event) => {
      const merged = merge(order, event, zone);
      const { purchase } = merged.order;
      if (!before.purchase && this.#sealed?.has(event)) return sealedOutcome(event, zone);
      if (merged.refusal) return rejected(merged.refusal);
      if (merged.conflict && purchase) this.conflicts = [...(this.conflicts ?? []), purchase.revision];
      if (merged.order === order) return REPEAT;
      if (purchase !== order.purchase) this.#winner = event;
      order = merged.order;
      return APPLIED;
    });
    return order;
  }

  #addFigures(change: OrderChange, order: Order, sign: number, named: OrderEvent | undefined): void {
    if (!order.purchase) return;
    const day = dayStamp(order.purchase.day);
    const lines = named?.type === 'purchase' ? named.lines : [];
    const names =
      lines.length > 1 ? new Map(lines.filter((l) => l.name).map((l) => [l.productId, l.name])) : undefined;
    for (const { productId, units, revenue } of netFigures(order)) {
      const name = (names ? names.get(productId) : lines[0]?.name) ?? '';
      change.push(
        day,
        productId,
        sign * units,
        sign * revenue,
        name.slice(0, MAX_NAME_LENGTH).toWellFormed(),
      );
    }
  }
}

function sealedOutcome(event: OrderEvent, zone: string): Outcome {
  const day = isoDate(dayIn(zone, event.occurredAt));
  return rejected(
    `day is sealed: orders of ${day} have been forgotten, so this ${event.type} may be a repeat`,
  );
}

import { byBytes, shortName } from '../../runtime/events/fields.js';
import { dayIn, isoDate } from '../../runtime/events/time-zone.js';
import { APPLIED, isDone, type Outcome, REPEAT, rejected } from '../../runtime/jobs/job.js';
import type { OrderEvent } from '../events.js';
import { isVoid, merge, type Order, UNKNOWN_ORDER } from '../orders/order.js';
import { readRecord, refundBytes } from '../orders/record.js';
import { isClosed, refusalOf } from '../sellers/gaps.js';
import { type Change, changeOf, type Name, type Part } from './call.js';

/** With the 2,000 lines of a purchase, this bounds a record, and so how long a write blocks Redis. */
const MAX_REFUND_BYTES = 1_000_000;

/**
 * A batch's events for one order, and the change they make to the record that is believed to be stored.
 * For a purchase the belief starts as "none", which is nearly always right and saves reading first.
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
  /** For an order with a refund or cancel: whether it would be stored with a purchase. */
  matched: boolean | undefined;
  /** The record that is believed to be stored; empty for none. */
  stored = '';
  /** Set while the order is tried apart from its seller's others, to find the one that fails. */
  alone = false;
  tries = 0;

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
    return this.events.map((event, index) =>
      Object.assign(new Draft(this.field, event, this.positions[index] as number), { stored: this.stored }),
    );
  }

  /** Merges the events by the part's settings. A part with no currency takes the first that an event states. */
  change(part: Part): Change {
    const before = this.stored ? readRecord(this.stored) : UNKNOWN_ORDER;
    let order = before;
    this.conflicts = undefined;
    this.matched = undefined;
    this.outcomes = this.events.map((event) => {
      const merged = merge(order, event, part.settings.zone);
      const refusal = merged.refusal ?? whyRefused(event, part, before, order, merged.order);
      if (refusal) return rejected(refusal);
      if (event.type !== 'cancel') part.currency ??= event.currency ?? undefined;
      if (merged.conflict) this.conflicts = [...(this.conflicts ?? []), event.revision ?? 0];
      const outcome = merged.order === order ? REPEAT : APPLIED;
      order = merged.order;
      return merged.lost
        ? { kind: 'repeat', warning: `the ${event.type} changed nothing: ${merged.lost}` }
        : outcome;
    });

    if (order.refunds.length > 0 || order.cancelled !== undefined) {
      this.matched = order.purchase !== undefined;
      this.#addWarnings(order);
    }
    return changeOf(this.field, this.stored, before, order);
  }

  /** A purchase that lost names its products too, as it would have done had it come first. */
  addNames(part: Part): void {
    for (let index = 0; index < this.events.length; index++) {
      const event = this.events[index] as OrderEvent;
      if (event.type !== 'purchase' || !isDone(this.outcomes[index] as Outcome)) continue;
      for (const { productId, name } of event.lines) {
        if (!name) continue;
        part.names ??= new Map();
        const given = { name: shortName(name), occurredAt: event.occurredAt, revision: event.revision ?? 0 };
        const other = part.names.get(productId);
        if (!other || compareNames(given, other) > 0) part.names.set(productId, given);
      }
    }
  }

  /** This waits until all the events are merged, as a purchase may follow its refund in one batch. */
  #addWarnings(order: Order): void {
    for (const [index, event] of this.events.entries()) {
      const outcome = this.outcomes[index] as Outcome;
      if (!isDone(outcome) || outcome.warning) continue;
      const warning = warningFor(event, order);
      if (warning) this.outcomes[index] = { kind: outcome.kind, warning };
    }
  }
}

/** The script compares a name with the stored one in the same way. */
const compareNames = (a: Name, b: Name): number =>
  a.occurredAt - b.occurredAt || a.revision - b.revision || byBytes(a.name, b.name);

/** Why an event may not take an order from `before` to `after`. */
function whyRefused(
  event: OrderEvent,
  { settings, currency, gaps }: Part,
  { purchase }: Order,
  before: Order,
  after: Order,
): string | undefined {
  if (event.type !== 'cancel' && event.currency && currency && event.currency !== currency)
    return `currency: the ${event.type} is in ${event.currency}, and the seller's is ${currency}`;
  if (event.type === 'purchase' || event.type === 'credit') {
    const day = dayIn(settings.zone, event.occurredAt);
    const refusal = refusalOf(gaps, day, purchase !== undefined);
    if (refusal === 'closed') return `day is closed: orders of ${isoDate(day)} are no longer kept`;
    if (refusal === 'sealed')
      return `day is sealed: orders of ${isoDate(day)} have been forgotten, so this ${event.type} may be a repeat`;
  }
  if (after === before) return undefined;
  if (purchase && isClosed(gaps, purchase.day))
    return `day is closed: orders of ${isoDate(purchase.day)} are no longer kept`;
  const bytes = event.type === 'refund' ? refundBytes(after) : 0;
  const isTooLarge = bytes > MAX_REFUND_BYTES && bytes > refundBytes(before);
  return isTooLarge ? "the order's refunds would take more than 1 MB" : undefined;
}

/** Why an event, though stored, does not do what its producer probably meant. */
function warningFor(event: OrderEvent, order: Order): string | undefined {
  const { purchase, cancelled } = order;
  if (event.type === 'purchase' || event.type === 'credit') {
    if (cancelled !== Infinity || (event.revision ?? 0) <= 0) return undefined;
    return 'the edit is not counted: the order has a final cancel';
  }
  if (!purchase) return `the order is unknown, so the ${event.type} counts only if its purchase arrives`;
  if (event.type === 'cancel') {
    if (isVoid(order)) return undefined;
    return `the cancel changed nothing: the order has the higher revision ${purchase.revision}`;
  }
  const bought = new Set(purchase.lines.map(({ productId }) => productId));
  const stray = event.lines.find(({ productId }) => !bought.has(productId));
  return stray && `the order has no product ${JSON.stringify(stray.productId)}, so that line refunds nothing`;
}

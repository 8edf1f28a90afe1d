import { shortName } from '../../runtime/events/fields.js';
import { dayIn, isoDate } from '../../runtime/events/time-zone.js';
import { APPLIED, type Outcome, REPEAT, rejected } from '../../runtime/jobs/job.js';
import type { OrderEvent } from '../events.js';
import { bucketOf, dayKey } from '../keys.js';
import {
  type Figures,
  hasSales,
  isVoid,
  merge,
  netFigures,
  type Order,
  UNKNOWN_ORDER,
} from '../orders/order.js';
import { dayToken, readRecord, writeRecord } from '../orders/record.js';
import { ASK, type Change, type Effect } from './wire.js';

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
  /** For an order with a refund or cancel: whether it would be stored with a purchase or without. */
  standing: 'matched' | 'unmatched' | undefined;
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

  change(zone: string): Change {
    const { field } = this;
    const before = this.#stored ? readRecord(this.#stored) : UNKNOWN_ORDER;
    const after = this.#mergeAll(before, zone);
    const { purchase } = after;
    const bucket = `${bucketOf(field)}`;
    // Refunds and cancels nearly always have a record, so they ask for it before they change anything.
    if (this.#stored === undefined && !purchase) {
      return { bucket, field, expected: ASK, record: ASK, firstDay: '', day: '', effects: [] };
    }
    this.standing = undefined;
    if (after.refunds.length > 0 || after.cancelled !== undefined) {
      this.standing = purchase ? 'matched' : 'unmatched';
      this.#warnOfIdle(after);
    }
    return {
      bucket,
      field,
      expected: this.#stored ?? '',
      record: writeRecord(after),
      firstDay: purchase && !before.purchase ? dayToken(purchase.day) : '',
      day: purchase ? dayKey(purchase.day) : '',
      effects: effectsOf(before, after, this.events[0]?.type === 'credit' ? -1 : 1, namesIn(this.#winner)),
    };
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
      if (purchase !== order.purchase) this.#winner = event;
      const outcome = merged.order === order ? REPEAT : APPLIED;
      order = merged.order;
      return merged.lost
        ? { kind: 'repeat', warning: `the ${event.type} changed nothing: ${merged.lost}` }
        : outcome;
    });
    return order;
  }

  /** Judged once all the events are merged, as a purchase may follow its refund in one batch. */
  #warnOfIdle(order: Order): void {
    for (const [index, event] of this.events.entries()) {
      const outcome = this.outcomes[index] as Outcome;
      if ((outcome.kind !== 'applied' && outcome.kind !== 'repeat') || outcome.warning) continue;
      const warning = whyIdle(event, order);
      if (warning) this.outcomes[index] = { kind: outcome.kind, warning };
    }
  }
}

/** The difference between an order's new and old figures. */
export function effectsOf(
  before: Order,
  after: Order,
  sign: number,
  names: Map<string, string> | undefined,
): Effect[] {
  if (!after.purchase || after === before) return [];
  const effects: Effect[] = [];
  const add = (day: number, { productId, units, revenue }: Figures, times: number, name = ''): void => {
    effects.push({
      day: dayKey(day),
      productId,
      name,
      orders: 0,
      units: `${times * units}`,
      revenue: `${times * revenue}`,
    });
  };
  const { day } = after.purchase;
  const [was, is] = [netFigures(before), netFigures(after)];

  if (before.purchase === after.purchase) {
    for (const [index, { productId, ...now }] of is.entries()) {
      const units = now.units - (was[index]?.units ?? 0);
      const revenue = now.revenue - (was[index]?.revenue ?? 0);
      if (units !== 0 || revenue !== 0) add(day, { productId, units, revenue }, sign);
    }
  } else {
    for (const figures of was) add(before.purchase?.day ?? day, figures, -sign);
    for (const figures of is) add(day, figures, sign, names?.get(figures.productId));
  }
  // The first effect is on the order's old day, and the last on its new one.
  const [first, last] = [effects[0], effects.at(-1)];
  if (sign > 0 && first && hasSales(was)) first.orders--;
  if (sign > 0 && last && hasSales(is)) last.orders++;
  return effects;
}

/** Why an event, though stored, does not do what its producer probably meant. */
function whyIdle(event: OrderEvent, order: Order): string | undefined {
  const { purchase } = order;
  if (!purchase) {
    return event.type === 'refund' || event.type === 'cancel'
      ? `the order is unknown or forgotten, so the ${event.type} counts only if its purchase arrives`
      : undefined;
  }
  if (event.type === 'cancel' && !isVoid(order)) {
    return `the cancel changed nothing: the order has the higher revision ${purchase.revision}`;
  }
  if (
    event.type === 'purchase' &&
    isVoid(order) &&
    (event.revision ?? 0) > 0 &&
    order.cancelled === Infinity
  ) {
    return 'the edit is not counted: the order has a final cancel';
  }
  if (event.type !== 'refund') return undefined;
  const bought = new Set(purchase.lines.map(({ productId }) => productId));
  const stray = event.lines.find(({ productId }) => !bought.has(productId));
  return stray && `the order has no product ${JSON.stringify(stray.productId)}, so that line refunds nothing`;
}

function namesIn(event: OrderEvent | undefined): Map<string, string> | undefined {
  let names: Map<string, string> | undefined;
  for (const { productId, name } of event?.type === 'purchase' ? event.lines : []) {
    if (name) names = (names ?? new Map()).set(productId, shortName(name));
  }
  return names;
}

function sealedOutcome(event: OrderEvent, zone: string): Outcome {
  const day = isoDate(dayIn(zone, event.occurredAt));
  return rejected(
    `day is sealed: orders of ${day} have been forgotten, so this ${event.type} may be a repeat`,
  );
}

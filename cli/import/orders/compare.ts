import type { Client } from '../../../shared/client/client.js';
import type { Event } from '../../../shared/queues.js';
import type { OrderEvent } from '../../../shared/rankings/events.js';
import type { Merged, Order } from '../../../shared/rankings/orders/order.js';
import { hasSales, isVoid, merge, netFigures, UNKNOWN_ORDER } from '../../../shared/rankings/orders/order.js';
import { DAY_MS } from '../../../shared/runtime/events/fields.js';
import { isoDate } from '../../../shared/runtime/events/time-zone.js';
import { money } from '../../read/tables.js';
import type { Report } from '../report.js';
import { quote } from '../values/cells.js';
import type { Draft } from './ids.js';
import type { Kind, Seller } from './sellers.js';

/** The id of the refund that holds an order's --returned units. */
export const RETURNED = 'returned';

const nameOf = (kind: Kind, id: string): string => `${kind} ${JSON.stringify(id)}`;

/** The first thing in which the two differ. Of attributes, `keys` and those that the file has are compared. */
function difference(
  inFile: Order,
  counted: Order,
  kind: Kind,
  decimals: number,
  keys: string[] = [],
): string | undefined {
  const sign = kind === 'order' ? 1 : -1;
  const figuresOf = (order: Order): Map<string, string> => {
    const lines = netFigures(order).filter((line) => hasSales([line]));
    return new Map(
      lines.map((line) => [
        line.productId,
        `${sign * line.units} for ${money(sign * line.revenue, decimals)}`,
      ]),
    );
  };
  const refunded = counted.refunds.length > 0 ? ' (after refunds)' : '';
  const contrast = (subject: string, own = 'nothing', other = 'nothing'): string =>
    `${subject} the file has ${own}, and ${other} is counted${isVoid(counted) ? ' (cancelled)' : refunded}`;

  const [own, other] = [figuresOf(inFile), figuresOf(counted)];
  const product = [...own.keys(), ...other.keys()].find((id) => own.get(id) !== other.get(id));
  if (product !== undefined)
    return contrast(`of product ${quote(product)}`, own.get(product), other.get(product));
  if (own.size === 0 || !inFile.purchase || !counted.purchase) return undefined;
  const { day, attributes = {} } = inFile.purchase;
  const { day: countedDay, attributes: stored = {} } = counted.purchase;
  if (day !== countedDay)
    return `the file has it on ${isoDate(day)}, and it is counted on ${isoDate(countedDay)}`;
  const key = [...Object.keys(attributes), ...keys].find((each) => attributes[each] !== stored[each]);
  return key && contrast(`as its ${key}`, JSON.stringify(attributes[key]), JSON.stringify(stored[key]));
}

/**
 * Sets the events of one purchase or credit against what is stored, by the workers' own rule, and gives those to
 * send. --check reports any difference; an import reports one that its events cannot remove.
 */
export function compare(draft: Draft, kind: Kind, id: string, events: Event[]): Event[] {
  const { seller, report } = draft;
  const { check, attribute = [], revision = 0 } = report.options;
  const stored = draft.stored.get(kind + id) ?? UNKNOWN_ORDER;
  if (events.length === 0 || (stored === UNKNOWN_ORDER && !check)) return events;
  const name = nameOf(kind, id);
  const place = draft.rows[0]?.place as string;
  const apply = (order: Order, event: Event): Merged =>
    merge(order, { ...event, occurredAt: Date.parse(`${event.occurredAt}`) } as OrderEvent, seller.zone);
  const applyAll = (start: Order): Order => events.reduce((order, event) => apply(order, event).order, start);
  const inFile = applyAll(UNKNOWN_ORDER);
  if (check) {
    seller.compared.add(name);
    const keys = attribute.map(([key]) => key);
    const what = difference(inFile, stored, kind, seller.decimals, keys);
    if (what && stored.purchase) report.differs('Different', seller.id, `${name} (${place}): ${what}`);
    else if (what) report.differs('Missing', seller.id, `${name} (${place})`);
    return [];
  }
  // Refunds that came as events are rightly missing from most files.
  const refunds = stored.refunds.filter(({ refundId }) => refundId === RETURNED && inFile.refunds.length > 0);
  const result = applyAll({ ...stored, refunds });
  const what = difference(inFile, result, kind, seller.decimals);
  if (!what) return events;
  const why =
    isVoid(result) || (result.purchase?.revision ?? 0) > revision
      ? "A cancel or a higher revision stands. A connected shop's orders are fixed by reading the shop"
      : 'What is counted is fuller or earlier. Only if the files have every row of each, a higher --revision replaces it';
  report.warned(place, `${name} could not be changed: ${what}`);
  report.found(`The import could not change {order}. ${why}.`, id);
  return events.filter((event) => !apply(stored, event).lost);
}

/** For --check: what is counted for a seller within the files' days, and was not compared. */
export async function reportExtras(client: Client, seller: Seller, report: Report): Promise<void> {
  for await (const order of seller.compared.size > 0 ? client.orders(seller.id) : []) {
    const name = 'creditId' in order ? nameOf('credit', order.creditId) : nameOf('order', order.orderId);
    const day = Date.parse(`${order.day}`) / DAY_MS;
    const isWithin = day >= report.firstDay && day <= report.lastDay;
    if (isWithin && hasSales(order.lines) && !seller.compared.has(name))
      report.differs('Extra', seller.id, `${name}: counted on ${order.day}`);
  }
}

import type { Client } from '../../../shared/client/client.js';
import type { Event } from '../../../shared/queues.js';
import type { OrderEvent } from '../../../shared/rankings/events.js';
import {
  hasSales,
  isVoid,
  merge,
  netFigures,
  type Order,
  UNKNOWN_ORDER,
} from '../../../shared/rankings/orders/order.js';
import { DAY_MS } from '../../../shared/runtime/events/fields.js';
import { isoDate } from '../../../shared/runtime/events/time-zone.js';
import { money } from '../../read/tables.js';
import type { Report } from '../report.js';
import { quote } from '../values/cells.js';
import type { Kind, Seller } from './sellers.js';

/** The id of the refund that holds an order's --returned units. */
export const RETURNED = 'returned';

const nameOf = (kind: Kind, id: string): string => `${kind} ${JSON.stringify(id)}`;

/** The first thing in which the two differ. Of attributes, `keys` and those that the file states are compared. */
function difference(
  stated: Order,
  counted: Order,
  sign: number,
  decimals: number,
  keys: string[],
): string | undefined {
  const shown = (order: Order): Map<string, string> =>
    new Map(
      netFigures(order)
        .filter((line) => hasSales([line]))
        .map(({ productId, units, revenue }) => [
          productId,
          `${sign * units} for ${money(sign * revenue, decimals)}`,
        ]),
    );
  const [inFile, inStore, a, b] = [shown(stated), shown(counted), stated.purchase, counted.purchase];
  const both = (of: string, own = 'nothing', other = 'nothing'): string =>
    `${of} the file has ${own}, and ${other} is counted${isVoid(counted) ? ' (cancelled)' : counted.refunds[0] ? ' (after refunds)' : ''}`;
  const product = [...inFile.keys(), ...inStore.keys()].find((id) => inFile.get(id) !== inStore.get(id));
  if (product !== undefined)
    return both(`of product ${quote(product)}`, inFile.get(product), inStore.get(product));
  if (inFile.size === 0 || !a || !b) return undefined;
  if (a.day !== b.day) return `the file has it on ${isoDate(a.day)}, and it is counted on ${isoDate(b.day)}`;
  const key = [...Object.keys(a.attributes ?? {}), ...keys].find(
    (k) => a.attributes?.[k] !== b.attributes?.[k],
  );
  return (
    key && both(`as its ${key}`, JSON.stringify(a.attributes?.[key]), JSON.stringify(b.attributes?.[key]))
  );
}

/**
 * Sets the events of one purchase or credit against what is stored, by the workers' own rule, and gives those to
 * send. --check reports any difference; an import reports one that its events cannot remove.
 */
export function compare(
  {
    kind,
    id,
    events,
    stored,
    place,
  }: { kind: Kind; id: string; events: Event[]; stored?: Order | null; place: string },
  seller: Seller,
  report: Report,
): Event[] {
  const { check, attribute = [], revision = 0 } = report.options;
  const [before, name, sign] = [stored ?? UNKNOWN_ORDER, nameOf(kind, id), kind === 'order' ? 1 : -1];
  const apply = (order: Order, event: Event): ReturnType<typeof merge> =>
    merge(order, { ...event, occurredAt: Date.parse(`${event.occurredAt}`) } as OrderEvent, seller.zone);
  const after = (start: Order): Order => events.reduce((order, event) => apply(order, event).order, start);
  const stated = after(UNKNOWN_ORDER);
  if (check) {
    seller.compared.add(name);
    const what = difference(
      stated,
      before,
      sign,
      seller.decimals,
      attribute.map(([key]) => key),
    );
    if (what)
      report.differs(
        before.purchase ? 'Different' : 'Missing',
        seller,
        `${name} (${place})${before.purchase ? `: ${what}` : ''}`,
      );
    return [];
  }
  // Refunds that came as events are rightly missing from most files.
  const result = after({
    ...before,
    refunds: before.refunds.filter(({ refundId }) => refundId === RETURNED && stated.refunds[0]),
  });
  const what = difference(stated, result, sign, seller.decimals, []);
  if (!what) return events;
  const why =
    isVoid(result) || (result.purchase?.revision ?? 0) > revision
      ? "A cancel or a higher revision stands. A connected shop's orders are fixed by reading the shop"
      : 'What is counted is fuller or earlier. Only if the files have every row of each, a higher --revision replaces it';
  report.warned(place, `${name} could not be changed: ${what}`);
  report.found(`The import could not change {order}. ${why}.`, id);
  return events.filter((event) => !apply(before, event).lost);
}

/** For --check: what is counted for a seller within the files' days, and was not compared. */
export async function reportExtras(client: Client, seller: Seller, report: Report): Promise<void> {
  for await (const order of seller.compared.size > 0 ? client.orders(seller.id) : []) {
    const name = 'creditId' in order ? nameOf('credit', order.creditId) : nameOf('order', order.orderId);
    const day = Date.parse(`${order.day}`) / DAY_MS;
    if (
      day >= report.firstDay &&
      day <= report.lastDay &&
      hasSales(order.lines) &&
      !seller.compared.has(name)
    )
      report.differs('Extra', seller, `${name}: counted on ${order.day}`);
  }
}

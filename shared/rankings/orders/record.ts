/**
 * The stored form of an order, kept short because Redis packs a hash only while its values fit in 64 bytes.
 * Numbers are in base 36, and 0 is left empty.
 *
 *     record   = purchase [ "|" cancel { "|" refund } ]
 *     purchase = empty, or day "," milliseconds after that day's UTC midnight [ "," revision { "," other day } ]
 *                { ";" line }
 *     cancel   = empty, "!" if final, or "r" revision
 *     refund   = refund id { ";" line }
 *     line     = product id "," quantity "," amount [ "," unpriced units [ "," revision ] ]
 *
 * Only a refund's first line has a revision, which is the refund's; 0.1 reads past it.
 *
 * The write script puts the second of the last event's arrival and a space before it. Equal orders have
 * equal records, which is how the script knows a repeat.
 */
import { DAY_MS } from '../../runtime/events/fields.js';
import type { Line, Order, Purchase } from './order.js';

const SEPARATORS = /[%,;|]/g;

const writeId = (id: string): string =>
  id.search(SEPARATORS) < 0 ? id : id.replace(SEPARATORS, encodeURIComponent);
// V8 writes a value that it knows to be a small integer several times faster.
const writeNumber = (value: number): string =>
  value === 0 ? '' : ((value | 0) === value ? value | 0 : value).toString(36);
const readNumber = (text: string | undefined): number => (text ? Number.parseInt(text, 36) : 0);

/** How a day stands at the start of a record and in the set of sealed days. */
export const dayToken = (day: number): string => day.toString(36);
export const readDayToken = (token: string): number => Number.parseInt(token, 36);

function writeLines(lines: Line[], revision = 0): string {
  let text = '';
  for (const { productId, quantity, amount, unpriced } of lines) {
    const revised = revision !== 0 && text === '';
    text += `;${writeId(productId)},${writeNumber(quantity)},${writeNumber(amount)}`;
    if (unpriced > 0 || revised) text += `,${writeNumber(unpriced)}`;
    if (revised) text += `,${writeNumber(revision)}`;
  }
  return text;
}

function writePurchase({ day, occurredAt, revision, lines }: Purchase, otherDays: number[]): string {
  let head = `${dayToken(day)},${writeNumber(occurredAt - day * DAY_MS)}`;
  if (revision !== 0 || otherDays.length > 0)
    head = [head, writeNumber(revision), ...otherDays.map(dayToken)].join(',');
  return head + writeLines(lines);
}

export function writeRecord({ purchase, otherDays, cancelled, refunds }: Order): string {
  let text = purchase ? writePurchase(purchase, otherDays) : '';
  if (cancelled === undefined && refunds.length === 0) return text;
  text += cancelled === undefined ? '|' : Number.isFinite(cancelled) ? `|r${writeNumber(cancelled)}` : '|!';
  for (const { refundId, revision, lines } of refunds)
    text += `|${writeId(refundId)}${writeLines(lines, revision)}`;
  return text;
}

function readLine(text: string): Line {
  const [productId = '', quantity, amount, unpriced] = text.split(',');
  return {
    productId: decodeURIComponent(productId),
    quantity: readNumber(quantity),
    amount: readNumber(amount),
    unpriced: readNumber(unpriced),
  };
}

function readPurchase(text: string): Pick<Order, 'purchase' | 'otherDays'> {
  if (!text) return { purchase: undefined, otherDays: [] };
  const [head = '', ...lines] = text.split(';');
  const [day = 0, time = 0, revision = 0, ...otherDays] = head.split(',').map(readNumber);
  return {
    purchase: { revision, occurredAt: day * DAY_MS + time, day, lines: lines.map(readLine) },
    otherDays,
  };
}

export function readRecord(text: string): Order {
  const [purchase = '', cancel, ...refunds] = text.split('|');
  return {
    ...readPurchase(purchase),
    refunds: refunds.map((refund) => {
      const [refundId = '', ...lines] = refund.split(';');
      const revision = readNumber(lines[0]?.split(',')[4]);
      return { refundId: decodeURIComponent(refundId), revision, lines: lines.map(readLine) };
    }),
    cancelled: !cancel ? undefined : cancel === '!' ? Number.POSITIVE_INFINITY : readNumber(cancel.slice(1)),
  };
}

/** A value in a bucket. `arrival` is the second of the order's last event. */
export function readValue(value: string): { arrival: number; order: Order } {
  const space = value.indexOf(' ');
  return { arrival: readNumber(value.slice(0, space)), order: readRecord(value.slice(space + 1)) };
}

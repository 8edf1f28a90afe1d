/**
 * The stored form of an order, kept short because Redis packs a hash only while its values fit in 64 bytes.
 * Numbers are in base 36, and 0 is left empty.
 *
 *     record   = purchase [ "|" cancel { "|" refund } ]
 *     purchase = empty, or day "," milliseconds after that day's UTC midnight [ "," revision { "," attribute } ]
 *                { ";" line }
 *     attribute = key "=" value
 *     cancel   = empty, "!" if final, or "r" revision
 *     refund   = refund id { ";" line }
 *     line     = product id "," quantity "," amount [ "," unpriced units [ "," revision ] ]
 *
 * Only a refund's first line has a revision, which is the refund's. Equal orders have equal records,
 * which is how the script knows a repeat.
 */
import { DAY_MS } from '../../runtime/events/fields.js';
import type { Line, Order, Purchase, Refund } from './order.js';

const SEPARATORS = /[%,;|]/g;

const writeId = (id: string): string =>
  id.search(SEPARATORS) < 0 ? id : id.replace(SEPARATORS, encodeURIComponent);
const readId = (text: string): string => (text.includes('%') ? decodeURIComponent(text) : text);
// V8 writes a value that it knows to be a small integer several times faster.
const writeNumber = (value: number): string =>
  value === 0 ? '' : ((value | 0) === value ? value | 0 : value).toString(36);
const readNumber = (text: string | undefined): number => (text ? Number.parseInt(text, 36) : 0);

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

function writePurchase({ day, occurredAt, revision, lines, attributes }: Purchase): string {
  let head = `${day.toString(36)},${writeNumber(occurredAt - day * DAY_MS)}`;
  if (revision !== 0 || attributes) head += `,${writeNumber(revision)}`;
  for (const key in attributes) head += `,${key}=${writeId(attributes[key] as string)}`;
  return head + writeLines(lines);
}

const writeRefund = ({ refundId, revision, lines }: Refund): string =>
  `|${writeId(refundId)}${writeLines(lines, revision)}`;

export const refundBytes = ({ refunds }: Order): number =>
  Buffer.byteLength(refunds.map(writeRefund).join(''));

export function writeRecord({ purchase, cancelled, refunds }: Order): string {
  const text = purchase ? writePurchase(purchase) : '';
  if (cancelled === undefined && refunds.length === 0) return text;
  const cancel =
    cancelled === undefined ? '' : Number.isFinite(cancelled) ? `r${writeNumber(cancelled)}` : '!';
  return `${text}|${cancel}${refunds.map(writeRefund).join('')}`;
}

/** On texts this short, `String.prototype.split` would double the time to read a record. */
function split(text: string, separator: string): string[] {
  const parts: string[] = [];
  for (let from = 0, to = 0; to >= 0; from = to + 1) {
    to = text.indexOf(separator, from);
    parts.push(to < 0 ? text.slice(from) : text.slice(from, to));
  }
  return parts;
}

function readLine(text: string): Line {
  const [productId = '', quantity, amount, unpriced] = split(text, ',');
  return {
    productId: readId(productId),
    quantity: readNumber(quantity),
    amount: readNumber(amount),
    unpriced: readNumber(unpriced),
  };
}

function readAttribute(text: string): [key: string, value: string] {
  const at = text.indexOf('=');
  return [text.slice(0, at), readId(text.slice(at + 1))];
}

function readPurchase(text: string): Purchase {
  const [head = '', ...lines] = split(text, ';');
  const [dayText, time, revision, ...attributes] = split(head, ',');
  const day = readNumber(dayText);
  return {
    revision: readNumber(revision),
    occurredAt: day * DAY_MS + readNumber(time),
    day,
    lines: lines.map(readLine),
    attributes: attributes.length > 0 ? Object.fromEntries(attributes.map(readAttribute)) : undefined,
  };
}

export function readRecord(text: string): Order {
  const [purchase = '', cancel, ...refunds] = split(text, '|');
  return {
    purchase: purchase ? readPurchase(purchase) : undefined,
    refunds: refunds.map((refund) => {
      const [refundId = '', ...lines] = split(refund, ';');
      const revision = readNumber(lines[0]?.split(',')[4]);
      return { refundId: readId(refundId), revision, lines: lines.map(readLine) };
    }),
    cancelled: !cancel ? undefined : cancel === '!' ? Number.POSITIVE_INFINITY : readNumber(cancel.slice(1)),
  };
}

/**
 * A record of format 1 also had the second of its last event, and the days that it was once dated on. This removes
 * both, and leaves any other record as it is.
 */
export function upgradeRecord(value: string): string {
  const [, head, rest] = /^[0-9a-z]+ ([^;|]*)(.*)$/s.exec(value) ?? [];
  if (head === undefined) return value;
  const [day, time, revision] = head.split(',');
  return (head && `${day},${time}${revision ? `,${revision}` : ''}`) + rest;
}

/**
 * What the writer and `lua/write-orders.lua` say to each other. A call travels as one flat JSON array, since making
 * nested tables would take Lua longer than the writes: a part, then its changes, each followed by its effects. The
 * functions `PART`, `CHANGE` and `EFFECT` give the order of the fields, and the script gets them as tables of offsets, such as `EFFECT.day`.
 */
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { type SellerKeys, sellerKeys } from '../keys.js';
import type { Figure } from '../orders/order.js';

/** What a change adds to one product on one day. Figures go as text, which Redis would otherwise have to make. */
export interface Effect extends Record<Figure, string> {
  /** As in key names. */
  day: string;
  productId: string;
  /** Empty to leave it. */
  name: string;
  /** What it adds to the number of the day's orders. */
  orders: number;
}

/** One order's new record, to be stored only over the expected one. A record is empty for none. */
export interface Change {
  bucket: string;
  field: string;
  expected: string;
  record: string;
  /** If the purchase is new: its day as in records, to be checked against the sealed ones. Else empty. */
  firstDay: string;
  /** The purchase's day as in key names; empty if there is no purchase. */
  day: string;
  effects: Effect[];
}

/** As a change's `expected` and `record`, it only asks what is stored. */
export const ASK = '?';

/** Some orders of one seller, which are written whole or not at all. */
export interface Part {
  sellerId: string;
  /** The zone that the days were worked out in. */
  zone: string;
  /** Whether the seller has just been listed for the retention sweep. */
  registered: boolean;
  changes: Change[];
}

/** Why a change was not written: it had been already, its day is sealed, or another record is stored. */
export type Verdict = 'repeat' | 'sealed' | { stored: string };

/** With any of the first four, nothing of the part was written. */
export interface PartReply {
  unregistered?: true;
  held?: true;
  zone?: string;
  error?: string;
  /** By the change's number, from 1. The other changes were written. */
  verdicts?: Record<string, Verdict>;
}

type Values = (string | number | boolean)[];

// A list goes as its length, and its items follow.
const PART = (to: Values, part: Part & Omit<SellerKeys, 'meta'>): number =>
  to.push(part.board, part.base, part.zone, part.registered, part.changes.length);
const CHANGE = (to: Values, change: Change): number =>
  to.push(
    change.bucket,
    change.field,
    change.expected,
    change.record,
    change.firstDay,
    change.day,
    change.effects.length,
  );
const EFFECT = (to: Values, effect: Effect): number =>
  to.push(effect.day, effect.productId, effect.name, effect.orders, effect.units, effect.revenue);

/** Finds the order of a function's fields by noting which it reads. */
function offsetsOf(put: (to: Values, item: never) => number): string {
  const fields: string[] = [];
  put([], new Proxy({}, { get: (_, name: string) => fields.push(`${name} = ${fields.length}`) }) as never);
  return `{ ${fields.join(', ')}, size = ${fields.length} }`;
}

const offsets = Object.entries({ PART, CHANGE, EFFECT }).map(
  ([name, put]) => `local ${name} = ${offsetsOf(put)}`,
);
const writeOrders = script<string>(import.meta.url, 'write-orders', offsets.join(' '));

export interface Defaults {
  defaultZone: string;
  defaultCurrency?: string | undefined;
}

/** Runs the script, and gives a reply for each part. With a hold's token it writes for the holder, and keeps arrivals. */
export function writeParts(
  store: Store,
  parts: Part[],
  { defaultZone, defaultCurrency, holder }: Defaults & { holder?: string },
  now: number,
): Promise<PartReply[]> {
  const values: Values = [];
  let meta: string | undefined;
  for (const { sellerId, zone, registered, changes } of parts) {
    const { board, base, meta: own } = sellerKeys(store.keyspace, sellerId);
    meta ??= own;
    PART(values, { sellerId, board, base, zone, registered, changes });
    for (const change of changes) {
      CHANGE(values, change);
      for (const effect of change.effects) EFFECT(values, effect);
    }
  }
  const seconds = Math.ceil(now / 1000);
  const call = {
    now: `${seconds}`,
    arrival: `${seconds.toString(36)} `,
    defaultZone,
    defaultCurrency,
    holder,
  };
  return writeOrders(store, [meta as string], [JSON.stringify(call), JSON.stringify(values)]).then(
    JSON.parse,
  );
}

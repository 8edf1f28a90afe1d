/**
 * What the writer and `lua/write-orders.lua` say to each other. A call travels as one flat JSON array, since making
 * nested tables would take Lua longer than the writes: a part, then its changes, each followed by its effects. The
 * lists below give the order of the fields, and the script gets them as tables of offsets, such as `EFFECT.day`.
 */
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { sellerKeys } from '../keys.js';
import { FIGURES, type Figure } from '../orders/order.js';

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

const PART = ['board', 'base', 'zone', 'registered', 'changes'] as const;
const CHANGE = ['bucket', 'field', 'expected', 'record', 'firstDay', 'day', 'effects'] as const;
const EFFECT = ['day', 'productId', 'name', 'orders', ...FIGURES] as const;

const offsets = Object.entries({ PART, CHANGE, EFFECT }).map(
  ([name, fields]) =>
    `local ${name} = { ${fields.map((field, at) => `${field} = ${at}`).join(', ')}, size = ${fields.length} }`,
);
const writeOrders = script<string>(import.meta.url, 'write-orders', offsets.join(' '));

/** A list goes as its length, and its items follow. */
function put<Field extends string>(
  values: unknown[],
  fields: readonly Field[],
  item: Record<Field, unknown>,
): void {
  for (const field of fields) {
    const value = item[field];
    values.push(typeof value === 'object' ? (value as unknown[]).length : value);
  }
}

export interface Defaults {
  defaultZone: string;
  defaultCurrency?: string | undefined;
}

/** Runs the script, and gives a reply for each part. */
export function writeParts(
  store: Store,
  parts: Part[],
  { defaultZone, defaultCurrency }: Defaults,
  now: number,
): Promise<PartReply[]> {
  const values: unknown[] = [];
  let meta: string | undefined;
  for (const { sellerId, zone, registered, changes } of parts) {
    const keys = sellerKeys(store.keyspace, sellerId);
    meta ??= keys.meta;
    put(values, PART, { board: keys.board, base: keys.base, zone, registered, changes });
    for (const change of changes) {
      put(values, CHANGE, change);
      for (const effect of change.effects) put(values, EFFECT, effect);
    }
  }
  const seconds = Math.ceil(now / 1000);
  const call = { now: `${seconds}`, arrival: `${seconds.toString(36)} `, defaultZone, defaultCurrency };
  return writeOrders(store, [meta as string], [JSON.stringify(call), JSON.stringify(values)]).then(
    JSON.parse,
  );
}

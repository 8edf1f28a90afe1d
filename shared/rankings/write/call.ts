/** What the writer and `lua/write-orders.lua` say to each other. */
import { createHash } from 'node:crypto';
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { bucketOf, dayKey, isCredit, sellerKeys } from '../keys.js';
import { type Figures, hasSales, netFigures, type Order } from '../orders/order.js';
import { writeRecord } from '../orders/record.js';
import { type Gaps, parseGaps } from '../sellers/gaps.js';

const writeOrders = script<string>(import.meta.url, 'write-orders');

/** While a part moves its figures by no more than this, no score below 5e15 can pass the limit of 7e15. */
const MAX_STEP = 2e15;

/** What a change adds to one product on one day, and to the number of that day's orders. */
interface Effect extends Figures {
  day: number;
  orders: number;
}

/** One order's new record, to be stored only over the expected one. A record is empty for none. */
export interface Change {
  field: string;
  expected: string;
  record: string;
  effects: Effect[];
}

/** A product's name, and the purchase that gave it. */
export interface Name {
  name: string;
  occurredAt: number;
  revision: number;
}

/** The settings by which a seller's events are judged. The script writes only if they are as the writer believed. */
export interface Settings {
  zone: string;
  currency: string | undefined;
  gaps: Gaps;
  /** All three in one text, which the script compares. */
  text: string;
}

interface StoredSettings {
  zone: string;
  currency?: string | undefined;
  gaps?: string | undefined;
}

export function settingsOf({ zone, currency, gaps }: StoredSettings): Settings {
  const digest = gaps ? createHash('sha1').update(gaps).digest('hex') : '';
  return { zone, currency, gaps: parseGaps(gaps), text: `${zone} ${currency ?? ''} ${digest}` };
}

/** The share of a call that belongs to one seller. */
export interface Part {
  sellerId: string;
  settings: Settings;
  /** The seller's currency and gaps from this write on. */
  currency: string | undefined;
  gaps: Gaps;
  /** Whether the seller has just been put in the list of sellers. */
  registered: boolean;
  changes: Change[];
  /** By product. */
  names?: Map<string, Name> | undefined;
}

/** With any of the first four, nothing of the part was written. */
export interface PartReply {
  unregistered?: true;
  locked?: true;
  settings?: StoredSettings;
  error?: string;
  /** The changes that were not written, by their number from 1: the new record or another is stored, or it failed. */
  skipped?: Record<string, 'repeat' | { stored?: string; error?: string }>;
}

const effectOf = (day: number, { productId, units, revenue }: Figures, sign: number): Effect => ({
  day,
  productId,
  orders: 0,
  units: sign * units,
  revenue: sign * revenue,
});

/** The difference between an order's new and old figures. `sign` is -1 for a credit. */
function effectsOf(before: Order, after: Order, sign: number): Effect[] {
  const effects: Effect[] = [];
  const was = netFigures(before);
  const is = netFigures(after);
  const day = after.purchase?.day as number;

  if (before.purchase === after.purchase) {
    for (const [index, { productId, ...now }] of is.entries()) {
      const units = now.units - (was[index]?.units ?? 0);
      const revenue = now.revenue - (was[index]?.revenue ?? 0);
      if (units !== 0 || revenue !== 0) effects.push(effectOf(day, { productId, units, revenue }, sign));
    }
  } else {
    for (const figures of was) effects.push(effectOf(before.purchase?.day as number, figures, -sign));
    for (const figures of is) effects.push(effectOf(day, figures, sign));
  }
  // The first effect is on the order's old day, and the last on its new one.
  const first = effects[0];
  const last = effects[effects.length - 1];
  if (sign > 0 && first && hasSales(was)) first.orders--;
  if (sign > 0 && last && hasSales(is)) last.orders++;
  return effects;
}

/** `stored` is the record of `before`. */
export function changeOf(field: string, stored: string, before: Order, after: Order): Change {
  if (after === before) return { field, expected: stored, record: stored, effects: [] };
  const effects = effectsOf(before, after, isCredit(field) ? -1 : 1);
  return { field, expected: stored, record: writeRecord(after), effects };
}

/** Changes and effects go as one flat list, as Lua takes longer to make a table for each than to write it. */
function pack(store: Store, part: Part): unknown[] {
  const { sellerId, settings, currency, gaps, registered, changes, names } = part;
  const [values, days]: [unknown[], string[]] = [[], []];
  let [moved, lowers, anyUnmatched] = [0, false, false];
  for (const { field, expected, record, effects } of changes) {
    values.push(`${bucketOf(field)}`, field, expected, record, effects.length);
    anyUnmatched ||= record[0] === '|' || expected[0] === '|';
    for (const { day, productId, orders, units, revenue } of effects) {
      const key = dayKey(day);
      // Figures go as text, which Redis would otherwise have to make.
      values.push(key, productId, orders, `${units}`, `${revenue}`);
      if (!days.includes(key)) days.push(key);
      moved += Math.max(Math.abs(units), Math.abs(revenue));
      lowers ||= units < 0 || revenue < 0;
    }
  }
  const named: string[] = [];
  for (const [productId, { name, occurredAt, revision }] of names ?? [])
    named.push(productId, name, revision === 0 ? `${occurredAt}` : `${occurredAt} ${revision}`);
  const { leaderboard, base } = sellerKeys(store.keyspace, sellerId);
  const isLarge = moved > MAX_STEP;
  // The script's `checkPart` takes the list up to `named`, and its `writePart` takes it from there on.
  const checked = [leaderboard, base, settings.text, registered, isLarge, lowers, anyUnmatched, days];
  return [...checked, named, values, currency ?? '', gaps === settings.gaps ? '' : JSON.stringify(gaps)];
}

export interface Defaults {
  defaultZone: string;
  defaultCurrency?: string | undefined;
}

/** Gives a reply for each part. With the `token` of a seller's lock it writes for its holder, on any settings. */
export async function writeParts(
  store: Store,
  parts: Part[],
  { defaultZone, defaultCurrency = '' }: Defaults,
  token = '',
): Promise<PartReply[]> {
  const { meta } = sellerKeys(store.keyspace, parts[0]?.sellerId as string);
  const packed = JSON.stringify(parts.map((part) => pack(store, part)));
  return JSON.parse(await writeOrders(store, [meta], [defaultZone, defaultCurrency, token, packed]));
}

/**
 * What a seller of format 1 becomes. Format 1 forgot an order some time after its last event, and listed its day in
 * `:sealed`; later it dropped that day's leaderboards. Nothing here writes, so it serves export files too.
 */
import { BUCKETS, dayKey, readDayKey } from '../rankings/keys.js';
import { FIGURES, type Order } from '../rankings/orders/order.js';
import { convertValue, readRecord } from '../rankings/orders/record.js';
import type { Gaps } from '../rankings/sellers/gaps.js';
import { restOf } from '../rankings/sellers/totals.js';

/**
 * Gives a hash, a sorted set with its scores, or a set with any values. `name` is what follows the seller's base and a
 * colon, or '' for its all-time leaderboard of units.
 */
export type ReadKey = (name: string) => Promise<Map<string, string>>;

/** The fields of `:meta` that only format 1 has. */
export const OLD_FIELDS = ['epoch', 'counted', 'sealed', 'views', 'viewedAt', 'watched', 'readBy', 'logged'];

export interface Converted {
  /** The fields to set in `:meta`. */
  meta: Record<string, string>;
  /** The whole of `:rest`, `:totals` and `:days`. */
  rest: Map<string, string>;
  totals: Map<string, string>;
  days: string[];
  /** The days whose leaderboards must go, if an edit has given them any. */
  closed: string[];
}

type Sums = Map<string, bigint>;

const add = (sums: Sums, name: string, value: bigint): unknown =>
  sums.set(name, (sums.get(name) ?? 0n) + value);
const numberOf = (text = '0'): bigint =>
  /^-?\d+$/.test(text) ? BigInt(text) : BigInt(Math.trunc(Number(text)) || 0);
const withoutZeros = (sums: Sums): Map<string, string> =>
  new Map([...sums].flatMap(([name, sum]) => (sum === 0n ? [] : [[name, `${sum}`]])));

/** Undefined for a damaged record, which stays for `verify` to report. */
function readOrder(value: string): Order | undefined {
  try {
    const order = readRecord(convertValue(value));
    const figures = restOf('', order).map(([, added]) => added);
    return order.purchase && dayKey(order.purchase.day) && figures.every(Number.isSafeInteger)
      ? order
      : undefined;
  } catch {
    return undefined;
  }
}

export async function convertSeller(read: ReadKey, defaultCurrency?: string): Promise<Converted> {
  const [meta, index, dropped, stored] = [
    await read('meta'),
    await read('days'),
    await read('dropped'),
    await read('totals'),
  ];
  const forgotten = [...(await read('sealed')).keys()]
    .map((token) => dayKey(Number.parseInt(token, 36)))
    .sort();
  const closed = new Set(forgotten.filter((day) => !index.has(day) || dropped.has(day)));
  const sealed = new Set(forgotten.filter((day) => !closed.has(day)));
  // The earlier of the two releases kept no totals, and no currency.
  const hasTotals = meta.has('counted');

  // `rest` is what the leaderboards have, less what the records explain. `totals` is the records and `rest` together.
  const [rest, totals]: [Sums, Sums] = [new Map(), new Map()];
  const total = (day: string, name: string): string =>
    `${day === 'closed' || closed.has(day) ? 'dropped' : day}:${name.slice(0, name.indexOf(':'))}`;
  const days = new Set(index.keys());
  for (let bucket = 0; bucket < BUCKETS; bucket++) {
    for (const [field, value] of await read(`orders:${bucket}`)) {
      const order = readOrder(value);
      if (!order?.purchase) continue;
      const day = dayKey(order.purchase.day);
      days.add(day);
      for (const [name, added] of restOf(field, order)) {
        add(totals, total(day, name), BigInt(added));
        if (name === 'orders:') continue;
        if (sealed.has(day)) add(rest, `${day}:${name}`, BigInt(-added));
        else if (closed.size > 0) add(rest, `closed:${name}`, BigInt(-added));
      }
    }
  }
  for (const figure of FIGURES) {
    const suffix = figure === 'units' ? '' : `:${figure}`;
    for (const day of sealed) {
      for (const [product, score] of await read(day + suffix)) {
        add(rest, `${day}:${figure}:${product}`, numberOf(score));
        if (closed.size > 0) add(rest, `closed:${figure}:${product}`, -numberOf(score));
      }
    }
    for (const name of closed.size > 0 ? [suffix.slice(1), `hidden${suffix}`] : []) {
      for (const [product, score] of await read(name))
        add(rest, `closed:${figure}:${product}`, numberOf(score));
    }
  }
  for (const day of hasTotals ? [...sealed, ...(closed.size > 0 ? ['closed'] : [])] : []) {
    const counts = (day === 'closed' ? ['dropped', ...closed] : [day]).map((each) =>
      stored.get(`${each}:orders`),
    );
    const all = counts.reduce((sum, count) => sum + numberOf(count), 0n);
    add(rest, `${day}:orders:`, all - (totals.get(total(day, 'orders:')) ?? 0n));
  }
  for (const [field, sum] of rest) {
    const at = field.indexOf(':');
    add(totals, total(field.slice(0, at), field.slice(at + 1)), sum);
  }

  const isUncounted = (day: string): boolean =>
    !hasTotals ||
    [day, ...(closed.has(day) ? ['dropped'] : [])].some(
      (each) => numberOf(stored.get(`${each}:uncounted`)) > 0n,
    );
  const lists = Object.entries({
    closed: [...closed],
    sealed: [...sealed],
    uncounted: forgotten.filter(isUncounted),
  });
  const gaps: Gaps = Object.fromEntries(
    lists.filter(([, list]) => list.length > 0).map(([name, list]) => [name, list.map(readDayKey)]),
  );
  const needsCurrency = defaultCurrency && !hasTotals && meta.has('zone') && !meta.has('currency');
  return {
    meta: {
      ...(forgotten.length > 0 && { gaps: JSON.stringify(gaps) }),
      ...(needsCurrency && { currency: defaultCurrency, currencyImplied: '1' }),
    },
    rest: withoutZeros(rest),
    totals: withoutZeros(totals),
    days: [...days].filter((day) => !closed.has(day)),
    closed: [...closed],
  };
}

/**
 * A seller's `:totals` hash has the fields `<day>:orders`, `<day>:units` and `<day>:revenue`, and `<day>:uncounted`
 * if that day lost orders to retention before counts were kept. When a day's boards go, its fields are added to those
 * under `dropped`, so all time is the sum of all the fields.
 */
import { OrdertallyError } from '../../runtime/errors.js';
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { allTimeBoards, dayBoard, dayKey, recordId, sellerKeys } from '../keys.js';
import { sellersChanged } from '../market/changes.js';
import { FIGURES, hasSales, netFigures } from '../orders/order.js';
import { readValue } from '../orders/record.js';
import { holding } from './hold.js';
import { followSeller } from './sellers.js';
import { readBuckets, readDays, readPairs, readSealedDays } from './stored.js';

const beginTotals = script<0 | 1>(import.meta.url, 'begin-totals');
const setTotals = script<null>(import.meta.url, 'set-totals');

export const TOTALS = ['orders', ...FIGURES, 'uncounted'] as const;
export type Totals = Record<(typeof TOTALS)[number], number>;

export const noTotals = (): Totals => ({ orders: 0, units: 0, revenue: 0, uncounted: 0 });

export const TOO_LARGE = 'A total passes 9e15, beyond which it cannot be given exactly';

/** Refuses a sum that a number cannot hold. */
export function exactSum(a: number, b: number): number {
  if (Number.isSafeInteger(b) && Number.isSafeInteger(a + b)) return a + b;
  throw new OrdertallyError(TOO_LARGE);
}

/** The hash's fields, by day as in key names, or `dropped`. */
export function parseTotals(fields: Iterable<[field: string, value: string]>): Map<string, Totals> {
  const days = new Map<string, Totals>();
  for (const [field, value] of fields) {
    const [day, name] = field.split(':') as [string, keyof Totals];
    const totals = days.get(day) ?? noTotals();
    totals[name] = Number(value);
    days.set(day, totals);
  }
  return days;
}

async function sumOf(store: Store, key: string): Promise<bigint> {
  let sum = 0n;
  for (const score of (await readPairs(store, 'ZSCAN', key)).values()) sum += BigInt(Number(score));
  return sum;
}

/** Figures come from the boards, which outlive the orders. */
async function countTotals(store: Store, sellerId: string): Promise<{ totals: object; dropped: string[] }> {
  const keys = sellerKeys(store.keyspace, sellerId);
  const totals = new Map<string, bigint>();
  const add = (field: string, value: bigint): unknown => totals.set(field, (totals.get(field) ?? 0n) + value);

  for await (const bucket of readBuckets(store, sellerId)) {
    for (const [field, value] of bucket) {
      const { order } = readValue(value);
      const counts = recordId(field).kind === 'order' && hasSales(netFigures(order));
      if (counts && order.purchase) add(`${dayKey(order.purchase.day)}:orders`, 1n);
    }
  }
  const days = await readDays(store, sellerId);
  for (const figure of FIGURES) {
    for (const key of allTimeBoards(keys, figure)) add(`dropped:${figure}`, await sumOf(store, key));
    for (const day of days) {
      const sum = await sumOf(store, dayBoard(keys, day, figure));
      add(`${dayKey(day)}:${figure}`, sum);
      add(`dropped:${figure}`, -sum);
    }
  }
  const sealed = await readSealedDays(store, sellerId);
  for (const day of sealed) add(`${days.includes(day) ? dayKey(day) : 'dropped'}:uncounted`, 1n);
  return {
    totals: Object.fromEntries(
      [...totals].flatMap(([field, sum]) => (sum === 0n ? [] : [[field, `${sum}`]])),
    ),
    dropped: sealed.filter((day) => !days.includes(day)).map(dayKey),
  };
}

/** Gives totals, and the default currency, to a seller that was stored without them. */
export async function fillTotals(store: Store, sellerId: string, defaultCurrency = ''): Promise<void> {
  const { meta, base } = sellerKeys(store.keyspace, sellerId);
  await followSeller(store, sellerId);
  if (await beginTotals(store, [meta], [base, defaultCurrency])) {
    await holding(store, sellerId, async (token) =>
      setTotals(store, [meta], [base, token, JSON.stringify(await countTotals(store, sellerId))]),
    );
  }
  await sellersChanged(store, [sellerId]);
}

/**
 * What a seller of format 1 becomes. Format 1 forgot an order some time after its last event, and listed its day in
 * `:sealed`; later it dropped that day's leaderboards. What the forgotten orders added goes to `:rest`: it is what the
 * leaderboards have, less a recount of the orders that are left. Nothing here writes, so it serves export files too.
 */
import { leaderboardName, Recount } from '../rankings/audit/recount.js';
import { BUCKET_NAMES, dayKey, readDayKey } from '../rankings/keys.js';
import { FIGURES } from '../rankings/orders/order.js';
import type { Gaps } from '../rankings/sellers/gaps.js';
import type { Pair } from '../runtime/redis/scan.js';

/**
 * Gives a hash, a sorted set with its scores, or a set with any values. `name` is what follows the seller's base and a
 * colon, or '' for its all-time leaderboard of units.
 */
export type ReadKey = (name: string) => Promise<Map<string, string>>;

const ALL_TIME = { units: ['', 'hidden'], revenue: ['revenue', 'hidden:revenue'] };

export interface Converted {
  /** The fields to set in `:meta`. */
  meta: Record<string, string>;
  /** The whole of `:rest`, `:totals` and `:days`. */
  rest: Map<string, string>;
  totals: Pair[];
  days: string[];
  /** The days whose leaderboards must go, if an edit has given them any. */
  closed: string[];
}

const integerOf = (text = '0'): bigint =>
  /^-?\d+$/.test(text) ? BigInt(text) : BigInt(Math.trunc(Number(text)) || 0);

export async function convertSeller(read: ReadKey, defaultCurrency?: string): Promise<Converted> {
  const [meta, index, dropped] = [await read('meta'), await read('days'), await read('dropped')];
  const [oldTotals, tokens] = [await read('totals'), await read('sealed')];
  const forgotten = [...tokens.keys()].map((token) => dayKey(Number.parseInt(token, 36))).sort();
  const closed = forgotten.filter((day) => !index.has(day) || dropped.has(day));
  const sealed = forgotten.filter((day) => !closed.includes(day));
  // The earlier of the two releases kept no totals, and no currency.
  const hasTotals = meta.has('counted');
  const wasCounted = (day: string): boolean => integerOf(oldTotals.get(`${day}:uncounted`)) <= 0n;
  const uncounted = forgotten.filter(
    (day) => !hasTotals || !wasCounted(day) || (closed.includes(day) && !wasCounted('dropped')),
  );
  const gaps: Gaps = {};
  if (closed.length > 0) gaps.closed = closed.map(readDayKey);
  if (sealed.length > 0) gaps.sealed = sealed.map(readDayKey);
  if (uncounted.length > 0) gaps.uncounted = uncounted.map(readDayKey);

  // A damaged record is not counted, and stays for `verify` to report.
  const recount = new Recount(gaps, new Set(gaps.sealed));
  for (const name of BUCKET_NAMES)
    for (const [field, record] of await read(name)) recount.addRecord(field, record);

  const rest = new Map<string, string>();
  function keep(field: string, sum: bigint): void {
    if (sum === 0n) return;
    rest.set(field, `${sum}`);
    recount.addRest(field, `${sum}`);
  }
  /** Keeps what the named leaderboards have beyond the recount's sums under `recounted`. */
  async function keepFigures(start: string, names: string[], recounted: string): Promise<void> {
    const sums = new Map([...recount.of(recounted)].map(([product, sum]) => [product, -BigInt(sum)]));
    for (const name of names) {
      for (const [product, score] of await read(name))
        sums.set(product, (sums.get(product) ?? 0n) + integerOf(score));
    }
    for (const [product, sum] of sums) keep(`${start}:${product}`, sum);
  }
  /** The same for the number of orders. */
  function keepOrders(start: string, names: string[], recounted: string): void {
    const stored = names.reduce((sum, name) => sum + integerOf(oldTotals.get(`${name}:orders`)), 0n);
    if (hasTotals)
      keep(`${start}:orders:`, stored - BigInt(recount.of('totals').get(`${recounted}:orders`) ?? 0));
  }

  for (const day of sealed) {
    for (const figure of FIGURES) {
      const name = leaderboardName(readDayKey(day), figure);
      await keepFigures(`${day}:${figure}`, [name], name);
    }
    keepOrders(day, [day], day);
  }
  // Whatever is still unexplained in the figures of all time belongs to the closed days.
  if (closed.length > 0) {
    for (const figure of FIGURES) await keepFigures(`closed:${figure}`, ALL_TIME[figure], figure);
    keepOrders('closed', ['dropped', ...closed], 'dropped');
  }

  const needsCurrency = defaultCurrency && !hasTotals && meta.has('zone') && !meta.has('currency');
  return {
    meta: {
      ...(forgotten.length > 0 && { gaps: JSON.stringify(gaps) }),
      ...(needsCurrency && { currency: defaultCurrency, currencyImplied: '1' }),
    },
    rest,
    totals: [...recount.of('totals')].flatMap(([field, sum]): Pair[] => (sum ? [[field, `${sum}`]] : [])),
    days: [...new Set([...index.keys(), ...recount.of('days').keys()])].filter(
      (day) => !closed.includes(day),
    ),
    closed,
  };
}

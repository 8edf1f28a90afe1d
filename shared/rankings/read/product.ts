import type { z } from 'zod';
import { isoDate } from '../../runtime/events/time-zone.js';
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { dayKey, readDayKey, sellerKeys } from '../keys.js';
import type { BoardReader } from './board-reader.js';
import { type DayRange, daysOf, MAX_DAYS } from './period.js';
import type { ProductStanding, productQuery, ReadOptions } from './queries.js';
import { readRows } from './ranking.js';

const readDays = script<(string | number | null)[]>(import.meta.url, 'read-product');

const NEIGHBOURS = 2;

/** For all time, the series covers the seller's kept days, at most the latest 366. */
async function keptDays(store: Store, base: string): Promise<DayRange> {
  const days = (await store.redis.zrange(`${base}:days`, 0, '-1')).map(readDayKey);
  const to = Math.max(...days);
  return days.length > 0 ? { from: Math.max(Math.min(...days), to - MAX_DAYS + 1), to } : { from: 0, to: -1 };
}

/** One product's place in a ranking, with its days. Null if the seller has never had it. */
export async function readProduct(
  reader: BoardReader,
  sellerId: string,
  productId: string,
  query: z.output<typeof productQuery>,
  now: number,
  options?: ReadOptions,
): Promise<ProductStanding | null> {
  const { store } = reader;
  const { meta, board, base } = sellerKeys(store.keyspace, sellerId);
  const { ranking, range } = await readRows(
    reader,
    sellerId,
    query,
    { around: productId, reach: NEIGHBOURS },
    now,
    options,
  );
  const days = daysOf(range ?? (await keptDays(store, base)));
  const reply = await readDays(store, [meta, board], [base, productId, ...days.map(dayKey)]);
  if (reply.length === 0) return null;

  const [name, delisted, allUnits, allRevenue, ...daily] = reply;
  const series = days.map((day, index) => ({
    day: isoDate(day),
    units: Number(daily[2 * index]),
    revenue: Number(daily[2 * index + 1]),
  }));
  const sum = (figure: 'units' | 'revenue'): number => series.reduce((total, day) => total + day[figure], 0);
  const { items, ...heading } = ranking;
  const position = items.findIndex((item) => item.productId === productId);
  const own = items[position];

  return {
    ...heading,
    productId,
    name: typeof name === 'string' ? name : null,
    delisted: delisted === 1,
    rank: own?.rank ?? null,
    units: own?.units ?? (range ? sum('units') : Number(allUnits)),
    revenue: own?.revenue ?? (range ? sum('revenue') : Number(allRevenue)),
    neighbours: { above: items.slice(0, position), below: items.slice(position + 1) },
    series,
  };
}

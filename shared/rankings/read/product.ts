import type { z } from 'zod';
import { isoDate } from '../../runtime/events/time-zone.js';
import { script } from '../../runtime/redis/lua.js';
import { labelOf, readEntry } from '../catalogue/entry.js';
import { dayKey, sellerKeys } from '../keys.js';
import type { Figure } from '../orders/order.js';
import { readDays } from '../sellers/stored.js';
import { daysOf, latestDays } from './period.js';
import type { ProductStanding, productQuery, RankedProduct } from './queries.js';
import { type Reading, readRows } from './ranking.js';

const readFigures = script<string>(import.meta.url, 'read-product');

const NEIGHBOURS = 2;

/** Each figure is a list: all time, and then the days. */
interface Reply extends Record<Figure, (string | false)[]> {
  name: string | false;
  entry: string | false;
  delisted: boolean;
}

/** One product's entry and place in a ranking, with its days. Null if the seller has never had it. */
export async function readProduct(
  reading: Reading,
  productId: string,
  query: z.output<typeof productQuery>,
): Promise<ProductStanding | null> {
  const { sellerId, reader } = reading;
  const { meta, board, base } = sellerKeys(reader.store.keyspace, sellerId);
  const { heading, range, ...rows } = await readRows(reading, query, {
    around: productId,
    reach: NEIGHBOURS,
  });
  const days = daysOf(range ?? latestDays(await readDays(reader.store, sellerId)));
  const reply: Reply | null = JSON.parse(
    await readFigures(reader.store, [meta, board], [base, productId, ...days.map(dayKey)]),
  );
  if (!reply) return null;

  const series = days.map((day, index) => ({
    day: isoDate(day),
    units: Number(reply.units[index + 1]),
    revenue: Number(reply.revenue[index + 1]),
  }));
  const sum = (figure: Figure): number =>
    range ? series.reduce((total, day) => total + day[figure], 0) : Number(reply[figure][0]);
  const items = rows.items as RankedProduct[];
  const position = items.findIndex((item) => item.productId === productId);
  const own = items[position];
  const entry = readEntry(reply.entry);

  return {
    ...heading,
    productId,
    ...labelOf(entry, reply.name),
    parentId: entry.parentId ?? null,
    categories: entry.categories ?? [],
    delisted: reply.delisted,
    rank: own?.rank ?? null,
    units: own?.units ?? sum('units'),
    revenue: own?.revenue ?? sum('revenue'),
    neighbours: { above: items.slice(0, position), below: items.slice(position + 1) },
    series,
  };
}

import type { z } from 'zod';
import { isoDate } from '../../runtime/events/time-zone.js';
import type { Figure } from '../orders/order.js';
import type { Answer, BoardReader, Reply, Selection } from './board-reader.js';
import { completeness, lacksDays } from './completeness.js';
import { type DayRange, parsePeriod, previousRange } from './period.js';
import type { productQuery, RankedProduct, Ranking, ReadOptions, topQuery } from './queries.js';

export interface Rows {
  ranking: Ranking;
  range: DayRange | undefined;
}

function itemsOf(
  { rows = [], others = [], names = [], offset = 0, firstRank = 1 }: Reply,
  by: Figure,
): RankedProduct[] {
  let rank = firstRank;
  return others.map((otherText, index) => {
    const scoreText = rows[2 * index + 1];
    if (index > 0 && scoreText !== rows[2 * index - 1]) rank = offset + index + 1;
    const [score, other] = [Number(scoreText), Number(otherText)];
    return {
      rank,
      productId: rows[2 * index] as string,
      name: names[index] || null,
      units: by === 'units' ? score : other,
      revenue: by === 'units' ? other : score,
    };
  });
}

async function isCut({ store }: BoardReader, sellerId: string, { reply, range }: Answer): Promise<boolean> {
  return Boolean(reply.sealed && range && (await lacksDays(store, sellerId, range)));
}

/** Some rows of a seller's ranking, under its heading. */
export async function readRows(
  reader: BoardReader,
  sellerId: string,
  query: z.output<typeof productQuery>,
  selection: Selection,
  now: number,
  options?: ReadOptions,
): Promise<Rows> {
  const { period, by } = query;
  const rangeOn = (today: number): DayRange | undefined => parsePeriod(period, today);
  const answer = await reader.read({ ...query, sellerId, rangeOn }, selection, now, options);
  const { reply, range, timeZone } = answer;
  const [from, to] = range ? [isoDate(range.from), isoDate(range.to)] : [null, null];
  const heading = { sellerId, period, from, to, timeZone, by, total: reply.total ?? 0 };
  const whole = completeness((await isCut(reader, sellerId, answer)) && 'retention');
  return { range, ranking: { ...heading, ...whole, items: itemsOf(reply, by) } };
}

export async function readTop(
  reader: BoardReader,
  sellerId: string,
  query: z.output<typeof topQuery>,
  now: number,
  options?: ReadOptions,
): Promise<Ranking> {
  const page = { offset: query.offset, limit: query.limit };
  const { ranking, range } = await readRows(reader, sellerId, query, page, now, options);
  if (!query.compare || !range) return ranking;

  const before = previousRange(query.period, range);
  const compared = { ...ranking, previousFrom: isoDate(before.from), previousTo: isoDate(before.to) };
  if (ranking.items.length === 0) return compared;
  const ranksOf = ranking.items.map(({ productId }) => productId);
  const answer = await reader.read({ ...query, sellerId, rangeOn: () => before }, { ranksOf }, now, options);
  for (const [index, item] of ranking.items.entries())
    item.previousRank = answer.reply.ranks?.[index] || null;
  return (await isCut(reader, sellerId, answer)) ? { ...compared, ...completeness('retention') } : compared;
}

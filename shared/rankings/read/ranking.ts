import type { z } from 'zod';
import { InvalidInputError } from '../../runtime/errors.js';
import { isoDate } from '../../runtime/events/time-zone.js';
import { labelOf, readEntry } from '../catalogue/entry.js';
import type { Answer, Board, BoardReader, Reply, Selection } from './board-reader.js';
import { completeness, lacksDays } from './completeness.js';
import { type DayRange, datesOf, parsePeriod, previousRange } from './period.js';
import {
  type AnyRanking,
  type Completeness,
  MAX_LIMIT,
  type Movers,
  type moversQuery,
  type RankedRow,
  type Ranks,
  type ReadOptions,
  type ranksQuery,
  type topQuery,
} from './queries.js';

type Query = Omit<Board, 'sellerId' | 'rangeOn'> & { period: string };

/** Who asks what of which seller, and when. */
export interface Reading {
  reader: BoardReader;
  sellerId: string;
  now: number;
  options: ReadOptions | undefined;
}

function rowsOf(reply: Reply, { by, group }: Query): RankedRow[] {
  const { rows = [], others = [], names = [], entries = [], offset = 0 } = reply;
  let rank = reply.firstRank ?? 1;
  return others.map((otherText, index) => {
    const [id, scoreText] = [rows[2 * index] as string, rows[2 * index + 1]];
    if (index > 0 && scoreText !== rows[2 * index - 1]) rank = offset + index + 1;
    const [score, other] = [Number(scoreText), Number(otherText)];
    const [units, revenue] = by === 'units' ? [score, other] : [other, score];
    if (group === 'category') return { rank, category: id, units, revenue };
    // Most rows have no entry, and a spread would cost more than all the rest of them.
    if (!entries[index]) return { rank, productId: id, name: names[index] || null, units, revenue };
    return { rank, productId: id, ...labelOf(readEntry(entries[index]), names[index]), units, revenue };
  });
}

async function read(
  { reader, sellerId, now, options }: Reading,
  query: Query,
  selection: Selection,
  rangeOn: Board['rangeOn'],
): Promise<Answer & { whole: Completeness }> {
  const answer = await reader.read({ sellerId, rangeOn, ...query }, selection, now, options);
  const { reply, range } = answer;
  const isCut = reply.sealed && range && (await lacksDays(reader.store, sellerId, range));
  return { whole: completeness(reply.filling ? 'filling' : isCut && 'retention'), ...answer };
}

export interface Rows {
  heading: Omit<AnyRanking, 'items'>;
  items: RankedRow[];
  range: DayRange | undefined;
  reply: Reply;
}

/** Some rows of a seller's ranking, and its heading. */
export async function readRows(reading: Reading, query: Query, selection: Selection): Promise<Rows> {
  const { period, by } = query;
  const { reply, range, timeZone, whole } = await read(reading, query, selection, (today) =>
    parsePeriod(period, today),
  );
  const { total = 0, currency = null } = reply;
  const heading = {
    sellerId: reading.sellerId,
    period,
    ...datesOf(range),
    timeZone,
    currency,
    by,
    total,
    ...whole,
  };
  return { heading, items: rowsOf(reply, query), range, reply };
}

/** Gives rows their ranks in the period before, and says which that is. Returns their figures in it. */
async function compare(
  reading: Reading,
  query: Query,
  { heading, items }: Rows,
  range: DayRange,
): Promise<number[]> {
  const before = previousRange(query.period, range);
  [heading.previousFrom, heading.previousTo] = [isoDate(before.from), isoDate(before.to)];
  if (items.length === 0) return [];
  const ranksOf = items.map((row) => ('category' in row ? row.category : row.productId));
  const { reply, whole } = await read(reading, query, { ranksOf }, () => before);
  for (const [index, row] of items.entries()) row.previousRank = reply.ranks?.[index] || null;
  if (heading.complete) Object.assign(heading, whole);
  return reply.scores?.map(Number) ?? [];
}

export async function readTop(reading: Reading, query: z.output<typeof topQuery>): Promise<AnyRanking> {
  const rows = await readRows(reading, query, { offset: query.offset, limit: query.limit });
  if (query.compare && rows.range) await compare(reading, query, rows, rows.range);
  return { ...rows.heading, items: rows.items };
}

/** The rows that gained most on the period before, among a ranking's first 1,000. */
export async function readMovers(reading: Reading, query: z.output<typeof moversQuery>): Promise<Movers> {
  if (query.period === 'all')
    throw new InvalidInputError([{ field: 'period', message: 'all has no period before it' }]);
  const rows = await readRows(reading, query, { offset: 0, limit: MAX_LIMIT });
  const before = await compare(reading, query, rows, rows.range as DayRange);
  const items = rows.items
    .map((row, index) => ({ ...row, gain: row[query.by] - (before[index] ?? 0) }))
    .filter(({ gain }) => gain > 0)
    .sort((a, b) => b.gain - a.gain);
  return { ...rows.heading, items: items.slice(0, query.limit) };
}

export async function readRanks(
  reading: Reading,
  productIds: string[],
  query: z.output<typeof ranksQuery>,
): Promise<Ranks> {
  const { heading, reply } = await readRows(reading, query, { ranksOf: productIds });
  return {
    ...heading,
    items: productIds.map((productId, index) => ({ productId, rank: reply.ranks?.[index] || null })),
  };
}

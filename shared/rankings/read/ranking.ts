import { setTimeout as sleep } from 'node:timers/promises';
import type { z } from 'zod';
import { UnavailableError } from '../../runtime/errors.js';
import { script } from '../../runtime/lua.js';
import type { Store } from '../../runtime/store.js';
import { dayIn, isoDate } from '../../runtime/time-zone.js';
import { dayStamp } from '../days.js';
import { sellerKeys } from '../keys.js';
import { ZoneGuesses } from '../sellers/sellers.js';
import { type DayRange, parsePeriod, previousRange } from './period.js';
import type { productQuery, RankedProduct, Ranking, topQuery } from './queries.js';

const readRanking = script<string>(import.meta.url, 'read-ranking');

const BUSY_PAUSE_MS = 50;
const GIVE_UP_MS = 30_000;
const ALL_TIME = { from: 0, to: 99_999_999 };

type Query = z.output<typeof productQuery>;
type Selection =
  { offset: number; limit: number } | { around: string; reach: number } | { ranksOf: string[] };

/** See `lua/read-ranking.lua`. */
interface Reply {
  zone?: string;
  again?: true;
  busy?: true;
  ranks?: number[];
  total?: number;
  offset?: number;
  firstRank?: number;
  rows?: string[];
  others?: (string | false)[];
  names?: (string | false)[];
}

export interface Rows {
  ranking: Ranking;
  range: DayRange | undefined;
}

/** Reads rankings. */
export class RankingReader {
  readonly #zones: ZoneGuesses;

  constructor(
    private readonly store: Store,
    defaultZone: string,
  ) {
    this.#zones = new ZoneGuesses(defaultZone);
  }

  async top(sellerId: string, query: z.output<typeof topQuery>, now: number): Promise<Ranking> {
    const { ranking, range } = await this.rows(
      sellerId,
      query,
      { offset: query.offset, limit: query.limit },
      now,
    );
    if (query.compare && range && ranking.items.length > 0) {
      const ranksOf = ranking.items.map(({ productId }) => productId);
      const before = previousRange(query.period, range);
      const { reply } = await this.#ask(sellerId, query, { ranksOf }, now, () => before);
      for (const [index, item] of ranking.items.entries()) item.previousRank = reply.ranks?.[index] || null;
    }
    return ranking;
  }

  async rows(sellerId: string, query: Query, selection: Selection, now: number): Promise<Rows> {
    const { period, by } = query;
    const { reply, range, timeZone } = await this.#ask(sellerId, query, selection, now, (today) =>
      parsePeriod(period, today),
    );
    const [from, to] = range ? [isoDate(range.from), isoDate(range.to)] : [null, null];
    return {
      range,
      ranking: { sellerId, period, from, to, timeZone, by, total: reply.total ?? 0, items: items(reply, by) },
    };
  }

  /** Calls the script until it answers: each call that does not is a short step towards the answer. */
  async #ask(
    sellerId: string,
    { by, includeDelisted }: Query,
    selection: Selection,
    now: number,
    rangeOn: (today: number) => DayRange | undefined,
  ): Promise<{ reply: Reply; range: DayRange | undefined; timeZone: string }> {
    const { meta, board, base } = sellerKeys(this.store.keyspace, sellerId);
    const { defaultZone } = this.#zones;
    const started = performance.now();
    for (;;) {
      const zone = this.#zones.get(sellerId);
      const range = rangeOn(dayIn(zone, now));
      const days = range ? { from: Number(dayStamp(range.from)), to: Number(dayStamp(range.to)) } : ALL_TIME;
      const seconds = Math.floor((now + performance.now() - started) / 1000);
      const input = {
        base,
        now: seconds,
        zone,
        defaultZone,
        by,
        withDelisted: includeDelisted,
        ...days,
        ...selection,
      };
      const reply: Reply = JSON.parse(await readRanking(this.store, [meta, board], [JSON.stringify(input)]));

      if (reply.zone) this.#zones.set(sellerId, reply.zone);
      else if (reply.busy) await sleep(BUSY_PAUSE_MS);
      else if (!reply.again) return { reply, range, timeZone: zone };
      if (performance.now() - started > GIVE_UP_MS) {
        throw new UnavailableError('This period is still being added up; ask again to go on from here');
      }
    }
  }
}

function items(
  { rows = [], others = [], names = [], offset = 0, firstRank = 1 }: Reply,
  by: Query['by'],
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

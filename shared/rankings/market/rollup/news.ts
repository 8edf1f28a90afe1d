import { script } from '../../../runtime/redis/lua.js';
import { pairsOf } from '../../../runtime/redis/scan.js';
import type { Store } from '../../../runtime/redis/store.js';
import { readEntry } from '../../catalogue/entry.js';
import { dayKey, sellerKeys } from '../../keys.js';
import { readDayToken } from '../../orders/record.js';
import { parseTotals } from '../../sellers/totals.js';
import { NO_CURRENCY } from '../queries.js';
import type { News, Sale } from './market.js';
import type { SellerCopy } from './seller.js';

const readNews = script<string>(import.meta.url, 'read-news');

interface Request {
  board: string;
  base: string;
  token: string;
  /** Without one, the copy starts to follow the log at its end. */
  position: number | undefined;
  sealedDays: number;
  /** Asks for the changed figures as they stand, rather than for what was added. */
  loading: boolean;
}

/** The first three each come alone. Empty lists are left out. */
export interface Reply {
  /** The seller has been purged, or is not in the market. */
  gone?: true;
  /** The log does not lead on from this copy. */
  stale?: true;
  error?: string;
  position: number;
  /** The log goes on beyond it. */
  more: boolean;
  /** While loading: the Redis that answered. */
  process?: string;
  hasSold: boolean;
  filling?: boolean;
  name?: string;
  currency?: string;
  public: boolean;
  sealedDays: number;
  /** "<day> <units> <revenue> <product>" */
  lines?: string[];
  products?: { id: string; entry?: string; delisted?: boolean }[];
  /** Products, and the name of each. */
  sold?: string[];
  names?: (string | false)[];
  /** Field, value, field, value, ... */
  totals?: string[];
  /** These three come at the start, and when another day has been sealed. */
  days?: string[];
  sealed?: string[];
  dropped?: string[];
}

/** A reply for each of the first few sellers, at least one. On Cluster they must share a slot. */
export async function readReplies(store: Store, sellers: SellerCopy[], loading: boolean): Promise<Reply[]> {
  const requests = sellers.map(({ id, token, position, sealedDays }): Request => {
    const { board, base } = sellerKeys(store.keyspace, id);
    return { board, base, token, position, sealedDays, loading };
  });
  const args = [Math.floor(Date.now() / 1000), JSON.stringify(requests)];
  return JSON.parse(await store.read(() => readNews(store, [`${requests[0]?.base}:meta`], args)));
}

export function wholeNumber(text: string | undefined): number {
  const value = Number(text);
  if (Number.isInteger(value)) return value;
  throw new Error(`the stored figure ${text} is not a whole number`);
}

function saleOf(line: string): Sale {
  const [, day = '', units, revenue, id = ''] = /^(\S+) (\S+) (\S+) (.*)$/s.exec(line) ?? [];
  return { day, id, units: wholeNumber(units), revenue: wholeNumber(revenue) };
}

/** The rule of `read/lua/read-dropped.lua`. */
function lostDaysOf({ days, sealed = [], dropped }: Reply): string[] {
  const [kept, cut] = [new Set(days), new Set(dropped)];
  return sealed
    .map((token) => dayKey(readDayToken(token)))
    .filter((day) => !kept.has(day) || cut.has(day))
    .sort();
}

/** Throws if the seller is damaged, before anything of the reply has been applied. */
export function newsOf(seller: SellerCopy, reply: Reply, loading: boolean): News {
  if (reply.error) throw new Error(reply.error);
  const { position, hasSold, sealedDays, lines = [], products = [], sold = [], names = [] } = reply;
  const totals = pairsOf(reply.totals ?? []);
  for (const [, value] of totals) wholeNumber(value);
  const sales = lines.map(saleOf);
  return {
    position,
    name: reply.name ?? null,
    hasSold,
    standing: {
      currency: reply.currency ?? NO_CURRENCY,
      public: reply.public,
      filling: Boolean(reply.filling),
      lostDays: sealedDays === seller.sealedDays ? seller.standing.lostDays : lostDaysOf(reply),
    },
    sealedDays,
    added: loading ? [] : sales,
    current: loading ? sales : [],
    products: products.map(({ id, entry, delisted = false }) => ({ id, entry: readEntry(entry), delisted })),
    names: sold.flatMap((id, n): News['names'] => (names[n] ? [[id, names[n]]] : [])),
    totals: parseTotals(totals),
  };
}

import type { MarketRanking, MarketRow } from '../../../shared/rankings/market/queries.js';
import type { Ranking, Summary } from '../../../shared/rankings/read/queries.js';
import { apiUrl, getJson, sellerPath } from './api.js';
import { addDays } from './format.js';
import type { View } from './use-view.js';

export const PAGE_ROWS = 50;
const MARKET_DEPTH = 10_000;

/** A row of any ranking: a seller's have some of the market's fields. Its ids tell what it stands for. */
export type Row = MarketRow & { gain?: number };

/** A seller's answer, or the market's, which has a lag in place of a seller. */
type Either<Answer> = Omit<Answer, 'sellerId' | 'incomplete'> &
  Pick<MarketRanking, 'incomplete'> & { sellerId?: string; lagMs?: number };

export type Totals = Either<Summary>;

/** Rows, with the view that they were read for. */
export type Listing = Either<Ranking<Row>> & { view: View };

/** The market's routes, if there is no seller. */
export const pathOf = (sellerId: string | undefined): string => (sellerId ? sellerPath(sellerId) : '/market');

/** How many of a ranking's rows can be read. */
export const depthOf = ({ sellerId, total }: Listing): number =>
  sellerId ? total : Math.min(total, MARKET_DEPTH);

/** What selects a ranking. */
export function rankingQuery({
  period,
  by,
  group,
  category,
  currency,
}: View): Record<string, string | undefined> {
  return { period, by, group: group === 'product' ? undefined : group, category, currency };
}

export async function loadListing(
  sellerId: string | undefined,
  route: 'top' | 'movers',
  view: View,
  more: Record<string, string>,
  signal: AbortSignal,
): Promise<Listing> {
  const url = apiUrl(`${pathOf(sellerId)}/${route}`, { ...rankingQuery(view), ...more });
  return { ...(await getJson<Listing>(url, signal)), view };
}

/** With no period chosen: the last 30 days, or all time if the sales are older. */
export async function loadRanking(
  sellerId: string | undefined,
  view: View,
  signal: AbortSignal,
): Promise<Listing> {
  const more = { compare: 'true', offset: `${view.search ? 0 : (view.page - 1) * PAGE_ROWS}` };
  const read = (period: string): Promise<Listing> =>
    loadListing(sellerId, 'top', { ...view, period }, more, signal);
  const ranking = await read(view.period ?? '30d');
  return view.period || ranking.total > 0 ? ranking : read('all');
}

export async function loadTotals(
  { sellerId, view, from, to }: Listing,
  signal: AbortSignal,
): Promise<Totals> {
  const read = (query: Record<string, string | undefined>): Promise<Totals> =>
    getJson(apiUrl(`${pathOf(sellerId)}/summary`, { ...query, currency: view.currency }), signal);
  const totals = await read({ period: view.period, compare: 'true' });
  if (!to || from !== to) return totals;
  // One bar says little, so the four weeks before are added, unless some of their days are gone.
  const weeks = await read({ period: `${addDays(to, -28)}..${to}` });
  return weeks.incomplete === 'retention' ? totals : { ...totals, series: weeks.series };
}

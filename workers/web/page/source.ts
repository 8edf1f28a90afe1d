// The reads behind the seller's and the market's page.
import type { MarketCurrencies, MarketRow } from '../../../shared/rankings/market/queries.js';
import type {
  AttributeList,
  FoundProducts,
  ProductStanding,
  Ranking,
  Summary,
} from '../../../shared/rankings/read/queries.js';
import { ApiError, apiUrl, fitsPath, getJson, type Query, sellerPath } from './api.js';
import { addDays } from './format.js';
import type { View } from './use-view.js';

export const PAGE_ROWS = 50;
const MARKET_DEPTH = 10_000;
/** So that an address stays within what servers take, however long the ids are. */
const ADDRESS_CHARACTERS = 4000;

/** A seller's answer or the market's, with the view that it was read for. */
type Read<Answer> = Omit<Answer, 'sellerId'> & { sellerId?: string; view: View };

/** A row of any ranking. Its ids tell what it stands for. */
export type Row = MarketRow & { gain?: number };
export type Listing = Read<Ranking<Row>>;
export type Totals = Read<Summary>;
export type Product = Read<ProductStanding>;
type Hit = FoundProducts['items'][number] & Pick<Row, 'sellerId' | 'sellerName'> & { rank: number | null };
export type Found = Read<{ total: number; items: Hit[]; lagMs?: number }>;
export type Attribute = AttributeList['attributes'][number];
export type Market = MarketCurrencies['markets'][number];

/** The market's routes, if there is no seller. */
export const pathOf = (sellerId: string | undefined): string => (sellerId ? sellerPath(sellerId) : '/market');

/** How many of a ranking's rows can be read. */
export const depthOf = ({ sellerId, total }: Listing): number =>
  sellerId ? total : Math.min(total, MARKET_DEPTH);

/** What selects a ranking. */
export function rankingQuery({ period, by, group, category, where, currency }: View): Query {
  return { period, by, group: group === 'product' ? undefined : group, category, where, currency };
}

/** The ranking's period as dates, which mean the same after midnight and in another time zone. */
export const fixedPeriod = ({ period, since, from, to }: Listing): string =>
  from && !since ? `${from}..${to}` : period;

async function read<T>(path: string, view: View, query: Query, signal: AbortSignal): Promise<T> {
  return { ...(await getJson<T>(apiUrl(path, query), signal)), view };
}

/** For `catch`. Only `rollup` answers some questions, and while it is away the page makes do with less. */
const ifUnavailable =
  <T>(instead: () => T) =>
  (error: unknown): T => {
    if (error instanceof ApiError && error.status === 503) return instead();
    throw error;
  };

export function loadListing(
  sellerId: string | undefined,
  route: 'top' | 'movers',
  view: View,
  more: Query,
  signal: AbortSignal,
): Promise<Listing> {
  const query = { ...rankingQuery(view), compare: view.compare, ...more };
  return read(`${pathOf(sellerId)}/${route}`, view, query, signal);
}

/**
 * The market's "30 days" end on today's date in `TIME_ZONE`, while sellers east of it may already be selling on a
 * later one. If they are, this gives as many days ending on that date.
 */
async function laterDays({ view, from, to }: Listing, signal: AbortSignal): Promise<string | undefined> {
  if (!from || !to || !/^\d+d$/.test(view.period ?? '')) return undefined;
  const query = { period: `${addDays(to, 1)}..${addDays(to, 2)}`, currency: view.currency };
  const { series } = await read<Totals>('/market/summary', view, query, signal);
  const days = series.findLastIndex(({ orders }) => orders) + 1;
  return days > 0 ? `${addDays(from, days)}..${addDays(to, days)}` : undefined;
}

export async function loadRanking(
  sellerId: string | undefined,
  asked: View,
  signal: AbortSignal,
): Promise<Listing> {
  const offset = asked.search ? 0 : (asked.page - 1) * PAGE_ROWS;
  const top = (change: Partial<View>): Promise<Listing> =>
    loadListing(sellerId, 'top', { ...asked, ...change }, { offset }, signal);
  if (asked.period === 'all') return top({ compare: undefined });
  if (sellerId) return top({}).catch(ifUnavailable(() => top({ compare: undefined })));
  const ranking = await top({});
  const period = await laterDays(ranking, signal);
  // "So far" would stop at the market's today, and set these days against one fewer.
  return period ? top({ period, compare: asked.compare === 'sofar' ? 'true' : asked.compare }) : ranking;
}

/** One bar says little, so a day or some hours are drawn with the four weeks before. */
async function withWeeks<T extends Totals | Product>(
  answer: T,
  readPeriod: (period: string) => Promise<T>,
): Promise<T> {
  const to = answer.series.at(-1)?.day;
  if (!to || !(answer.since || answer.from === to)) return answer;
  const weeks = await readPeriod(`${addDays(to, -28)}..${to}`).catch(ifUnavailable(() => answer));
  if (weeks.incomplete === 'retention') return answer;
  return { ...answer, series: weeks.series, lagMs: answer.lagMs || weeks.lagMs };
}

export async function loadTotals({ sellerId, view }: Listing, signal: AbortSignal): Promise<Totals> {
  const { period, compare, category, where, currency } = view;
  const summary = (query: Query): Promise<Totals> =>
    read(`${pathOf(sellerId)}/summary`, view, { category, where, currency, ...query }, signal);
  const totals = await summary({ period, compare, delisted: 'true' }).catch(
    ifUnavailable(() => summary({ period, compare })),
  );
  return withWeeks(totals, (period) => summary({ period }));
}

function productPath({ sellerId }: Listing, productId: string): string {
  if (fitsPath(productId)) return `${pathOf(sellerId)}/products/${encodeURIComponent(productId)}`;
  throw new ApiError(
    400,
    `A browser cannot open a product whose id is “${productId}”. Its row has its figures.`,
  );
}

export async function loadProduct(
  ranking: Listing,
  productId: string,
  signal: AbortSignal,
): Promise<Product> {
  const { view } = ranking;
  const product = (period: string | undefined): Promise<Product> =>
    read(productPath(ranking, productId), view, { ...rankingQuery(view), period }, signal);
  return withWeeks(await product(view.period), product);
}

export function loadTogether(
  ranking: Listing,
  productId: string,
  limit: number,
  signal: AbortSignal,
): Promise<Listing> {
  const { period, group, where } = rankingQuery(ranking.view);
  return read(
    `${productPath(ranking, productId)}/together`,
    ranking.view,
    { period, group, where, limit },
    signal,
  );
}

/** The id of the row that a product counts in. */
export const rowIdOf = ({ productId, parentId, isParent }: Hit, group: string): string =>
  group === 'parent' && !isParent ? (parentId ?? productId) : productId;

/** The products that match the view's search, sold or not, each with the rank of its row. */
export async function loadFound(
  sellerId: string | undefined,
  view: View,
  signal: AbortSignal,
): Promise<Found> {
  const { search, category, currency, page, group } = view;
  const query = { search, category, currency, offset: (page - 1) * PAGE_ROWS };
  const found = await read<Found>(`${pathOf(sellerId)}/products`, view, query, signal);
  const waiting = found.items.map((hit) =>
    new URLSearchParams({
      ...(!sellerId && { seller: hit.sellerId }),
      product: rowIdOf(hit, group),
    }).toString(),
  );
  const answers: Listing[] = [];
  while (waiting.length > 0) {
    let url = apiUrl(`${pathOf(sellerId)}/ranks`, rankingQuery(view));
    do url += `&${waiting.shift()}`;
    while (waiting.length > 0 && url.length < ADDRESS_CHARACTERS);
    answers.push(await getJson(url, signal));
  }
  const ranks = answers.flatMap(({ items }) => items);
  return {
    ...found,
    lagMs: Math.max(...[found, ...answers].map(({ lagMs = 0 }) => lagMs)),
    items: found.items.map((hit, index) => ({ ...hit, rank: ranks[index]?.rank ?? null })),
  };
}

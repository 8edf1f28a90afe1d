/** The reads behind the seller's and the market's page. */
import { useRef } from 'preact/hooks';
import type { MarketRow } from '../../../shared/rankings/market/queries.js';
import type {
  FoundProducts,
  ProductStanding,
  Ranking,
  Summary,
} from '../../../shared/rankings/read/queries.js';
import { API, ApiError, fitsPath, getJson, type Query, sellerId, withQuery } from './api.js';
import { addDays } from './format.js';
import { type Freshness, type Load, type Loaded, lagOf, useData } from './use-data.js';
import { listsProducts, type View } from './view.js';

export const PAGE_ROWS = 50;
const SHORT_LIST = 5;
const TOP_SELLERS = 10;
/** Movers, pairs and searches cost more than a ranking, so they are read less often. */
const COSTLY_PAUSE_MS = 3000;

/** A seller's answer or the market's, with the view that it was read for. */
type Read<Answer> = Omit<Answer, 'sellerId'> & { view: View };

/** A row of any ranking. Its ids tell what it stands for. */
export type Row = MarketRow & { gain?: number };
export type Listing = Read<Ranking<Row>>;
export type Totals = Read<Summary>;
export type Product = Read<ProductStanding>;
export type Hit = FoundProducts['items'][number] & Pick<Row, 'sellerId'> & { rank: number | null };
export type Found = Read<{ total: number; items: Hit[]; lagMs?: number }>;

/** What selects a ranking. */
export function rankingQuery({ period, by, group, category, where, currency }: View): Query {
  return { period, by, group: group === 'product' ? undefined : group, category, where, currency };
}

async function read<T>(route: string, view: View, query: Query, signal: AbortSignal): Promise<T> {
  return { ...(await getJson<T>(withQuery(`${API}/${route}`, query), signal)), view };
}

function readList(route: string, view: View, page: Query, signal: AbortSignal): Promise<Listing> {
  return read(route, view, { ...rankingQuery(view), compare: view.compare, ...page }, signal);
}

/** Only `rollup` answers some questions, and while it is away the page makes do with less. */
function orWithoutRollup<T>(reading: Promise<T>, instead: () => T | Promise<T>): Promise<T> {
  return reading.catch((error) =>
    error instanceof ApiError && error.status === 503 ? instead() : Promise.reject(error),
  );
}

/**
 * The market's "30 days" end on today's date in `TIME_ZONE`, while sellers east of it may already be selling on a
 * later one. If they are, this gives as many days ending on that date.
 */
async function laterDays({ view, from, to }: Listing, signal: AbortSignal): Promise<string | undefined> {
  if (!from || !to || !/^\d+d$/.test(view.period ?? '')) return undefined;
  const query = { period: `${addDays(to, 1)}..${addDays(to, 2)}`, currency: view.currency };
  const { series } = await read<Totals>('summary', view, query, signal);
  const days = series.findLastIndex(({ orders }) => orders) + 1;
  return days > 0 ? `${addDays(from, days)}..${addDays(to, days)}` : undefined;
}

async function loadRanking(view: View, signal: AbortSignal): Promise<Listing> {
  const offset = view.search ? 0 : (view.page - 1) * PAGE_ROWS;
  const top = (change: Partial<View>): Promise<Listing> =>
    readList('top', { ...view, ...change }, { offset }, signal);
  if (view.period === 'all') return top({ compare: undefined });
  if (sellerId) return orWithoutRollup(top({}), () => top({ compare: undefined }));
  const ranking = await top({});
  const period = await laterDays(ranking, signal);
  // "So far" would stop at the market's today, and compare these days with one fewer.
  return period ? top({ period, compare: view.compare === 'sofar' ? 'true' : view.compare }) : ranking;
}

/** One bar says little, so a day or some hours are drawn with the four weeks before. */
async function withWeeks<T extends Totals | Product>(
  answer: T,
  load: (period: string) => Promise<T>,
): Promise<T> {
  const to = answer.series.at(-1)?.day;
  if (!to || !(answer.since || answer.from === to)) return answer;
  const weeks = await orWithoutRollup(load(`${addDays(to, -28)}..${to}`), () => answer);
  if (weeks.incomplete === 'retention') return answer;
  return { ...answer, series: weeks.series, lagMs: answer.lagMs || weeks.lagMs };
}

async function loadTotals(view: View, signal: AbortSignal): Promise<Totals> {
  const { period, compare, category, where, currency } = view;
  const summary = (query: Query): Promise<Totals> =>
    read('summary', view, { period, category, where, currency, ...query }, signal);
  const totals = await orWithoutRollup(summary({ compare, delisted: 'true' }), () => summary({ compare }));
  return withWeeks(totals, (period) => summary({ period }));
}

async function loadMovers(view: View, signal: AbortSignal): Promise<Listing | undefined> {
  return view.compare && readList('movers', view, { limit: SHORT_LIST }, signal);
}

async function loadTopSellers(view: View, signal: AbortSignal): Promise<Listing | undefined> {
  if (sellerId || view.group === 'seller') return undefined;
  return readList('top', { ...view, group: 'seller', compare: undefined }, { limit: TOP_SELLERS }, signal);
}

async function loadProduct(view: View, signal: AbortSignal): Promise<Product | undefined> {
  const { product: id } = view;
  if (!id) return undefined;
  if (!fitsPath(id)) {
    throw new ApiError(400, `A browser cannot open a product whose id is “${id}”. Its row has its figures.`);
  }
  const load = (period: string | undefined): Promise<Product> =>
    read(`products/${encodeURIComponent(id)}`, view, { ...rankingQuery(view), period }, signal);
  return withWeeks(await load(view.period), load);
}

async function loadTogether(view: View, signal: AbortSignal): Promise<Listing | undefined> {
  if (!view.product || !fitsPath(view.product)) return undefined;
  const { period, group, where } = rankingQuery(view);
  const route = `products/${encodeURIComponent(view.product)}/together`;
  return read(route, view, { period, group, where, limit: SHORT_LIST }, signal);
}

/** The id of the row that a product counts in. */
export const rowIdOf = ({ productId, parentId, isParent }: Hit, group: string): string =>
  group === 'parent' && !isParent ? (parentId ?? productId) : productId;

/** The products that match the view's search, sold or not, each with the rank of its row. */
async function loadFound(view: View, signal: AbortSignal): Promise<Found | undefined> {
  const { search, category, currency, page, group } = view;
  if (!search) return undefined;
  const query = { search, category, currency, offset: (page - 1) * PAGE_ROWS };
  const found = await read<Found>('products', view, query, signal);
  if (found.items.length === 0) return found;
  const ranks = await getJson<Listing>(`${API}/ranks`, signal, {
    ...rankingQuery(view),
    product: found.items.map((hit) => rowIdOf(hit, group)),
    seller: sellerId ? undefined : found.items.map((hit) => hit.sellerId as string),
  });
  const items = found.items.map((hit, index) => ({ ...hit, rank: ranks.items[index]?.rank ?? null }));
  return { ...found, items, lagMs: Math.max(lagOf(found), lagOf(ranks)) };
}

interface Figures {
  /** The period that was chosen, or else the one that the page opened on. */
  period: string | undefined;
  /** A seller's only: the product picked, else the list's first. */
  productId: string | undefined;
  top: Loaded<Listing>;
  totals: Loaded<Totals>;
  movers: Loaded<Listing>;
  sellers: Loaded<Listing>;
  found: Loaded<Found>;
  product: Loaded<Product>;
  together: Loaded<Listing>;
}

/** Every figure on the page, kept current. Nothing is read until the view is `ready`. */
export function useFigures(view: View, ready: boolean, freshness: Freshness): Figures {
  const { search, page } = view;
  // 30 days, or all time if the sales are older. Picked once, so that a sale does not change it under the reader.
  const firstPeriod = useRef<string | undefined>(undefined);
  const loadTop: Load<Listing> = async (signal) => {
    if (!ready) return undefined;
    const period = view.period ?? firstPeriod.current;
    if (period) return loadRanking({ ...view, period }, signal);
    const recent = await loadRanking({ ...view, period: '30d' }, signal);
    firstPeriod.current = recent.total > 0 ? '30d' : 'all';
    return recent.total > 0 ? recent : loadTop(signal);
  };
  const top = useData([rankingQuery(view), view.compare, search ? 1 : page, ready], loadTop, freshness);
  const shown = top.data?.view;

  /** Loads what goes with the ranking on show. While another ranking is on its way, it keeps what it has. */
  function useBeside<T>(
    load: (view: View, signal: AbortSignal) => Promise<T | undefined>,
    more: Partial<View> = {},
    pauseMs?: number,
  ): Loaded<T> {
    const loaded: Loaded<T> = useData(
      [shown && [rankingQuery(shown), shown.compare], top.stale, more],
      async (signal) => shown && (top.stale ? loaded.data : load({ ...shown, ...more }, signal)),
      { ...freshness, pauseMs },
    );
    return loaded;
  }

  const first = search ? undefined : top.data?.items[0]?.productId;
  const productId = sellerId && shown && listsProducts(shown.group) ? (view.product ?? first) : undefined;
  return {
    period: view.period ?? firstPeriod.current,
    productId,
    top,
    totals: useBeside(loadTotals),
    movers: useBeside(loadMovers, {}, COSTLY_PAUSE_MS),
    sellers: useBeside(loadTopSellers),
    found: useBeside(loadFound, { search, page }, COSTLY_PAUSE_MS),
    product: useBeside(loadProduct, { product: productId }),
    together: useBeside(loadTogether, { product: productId }, COSTLY_PAUSE_MS),
  };
}

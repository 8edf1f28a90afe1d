import { useRef } from 'preact/hooks';
import { fitsPath } from './api.js';
import {
  type Found,
  type Listing,
  loadFound,
  loadListing,
  loadProduct,
  loadRanking,
  loadTogether,
  loadTotals,
  type Product,
  rankingQuery,
  type Totals,
} from './source.js';
import { type Freshness, type Loaded, useData } from './use-data.js';
import { listsProducts, type View } from './use-view.js';

const SHORT_LIST = 5;
const TOP_SELLERS = 10;
/** Movers, pairs and searches cost more than a ranking, so they are read less often. */
const COSTLY_PAUSE_MS = 3000;

export type Part<T> = Loaded<T | undefined>;

interface Figures {
  /** The period that was chosen, or else the one that the page opened on. */
  period: string | undefined;
  /** A seller's only: the product picked, else the list's first. */
  productId: string | undefined;
  top: Part<Listing>;
  totals: Part<Totals>;
  movers: Part<Listing>;
  sellers: Part<Listing>;
  found: Part<Found>;
  product: Part<Product>;
  together: Part<Listing>;
}

/** Loads what goes with a ranking. While another ranking is on its way, it keeps what it has. */
function useBeside<T>(
  { data: ranking, stale }: Part<Listing>,
  load: (ranking: Listing, signal: AbortSignal) => Promise<T> | undefined,
  freshness: Freshness,
  subject?: unknown,
): Part<T> {
  const loaded: Part<T> = useData(
    JSON.stringify([ranking && [rankingQuery(ranking.view), ranking.view.compare], stale, subject]),
    async (signal) => ranking && (stale ? loaded.data : load(ranking, signal)),
    freshness,
  );
  return loaded;
}

/** Every figure on the page, kept current. Nothing is read until the view is `settled`. */
export function useFigures(
  sellerId: string | undefined,
  view: View,
  settled: boolean,
  freshness: Freshness,
): Figures {
  const { search, page } = view;
  const seldom = { ...freshness, pauseMs: COSTLY_PAUSE_MS };
  // 30 days, or all time if the sales are older. Picked once, so that a sale does not change it under the reader.
  const firstPeriod = useRef<string | undefined>(undefined);
  const top = useData(
    JSON.stringify([rankingQuery(view), view.compare, search ? 1 : page, settled]),
    async (signal) => {
      if (!settled) return undefined;
      const read = (period: string): Promise<Listing> => loadRanking(sellerId, { ...view, period }, signal);
      const period = view.period ?? firstPeriod.current;
      if (period) return read(period);
      const recent = await read('30d');
      firstPeriod.current = recent.total > 0 ? '30d' : 'all';
      return recent.total > 0 ? recent : read('all');
    },
    freshness,
  );

  const totals = useBeside(top, loadTotals, freshness);
  const movers = useBeside(
    top,
    ({ view }, signal) =>
      view.compare && loadListing(sellerId, 'movers', view, { limit: SHORT_LIST }, signal),
    seldom,
  );
  const sellers = useBeside(
    top,
    ({ view }, signal) => {
      if (sellerId || view.group === 'seller') return undefined;
      const bySeller = { ...view, group: 'seller', compare: undefined };
      return loadListing(undefined, 'top', bySeller, { limit: TOP_SELLERS }, signal);
    },
    freshness,
  );
  const found = useBeside(
    top,
    ({ view }, signal) => (search ? loadFound(sellerId, { ...view, search, page }, signal) : undefined),
    seldom,
    [search, page],
  );

  const ranking = sellerId && top.data && listsProducts(top.data.view.group) ? top.data : undefined;
  const productId = ranking && (view.product ?? (search ? undefined : ranking.items[0]?.productId));
  const product = useBeside(
    top,
    (ranking, signal) => (productId ? loadProduct(ranking, productId, signal) : undefined),
    freshness,
    productId,
  );
  const together = useBeside(
    top,
    (ranking, signal) =>
      productId && fitsPath(productId) ? loadTogether(ranking, productId, SHORT_LIST, signal) : undefined,
    seldom,
    productId,
  );
  const period = view.period ?? firstPeriod.current;
  return { period, productId, top, totals, movers, sellers, found, product, together };
}

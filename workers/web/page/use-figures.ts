import { useRef } from 'preact/hooks';
import type { ProductStanding } from '../../../shared/rankings/read/queries.js';
import { loadProduct } from './product-panel.js';
import { type Listing, loadListing, loadRanking, loadTotals, rankingQuery, type Totals } from './source.js';
import { type Freshness, type Loaded, useData } from './use-data.js';
import type { View } from './use-view.js';

const MOVERS = 5;
const TOP_SELLERS = 10;
/** Movers compare a thousand rows, so they are read less often. */
const MOVERS_PAUSE_MS = 3000;

export interface Figures {
  top: Loaded<Listing | undefined>;
  totals: Loaded<Totals | undefined>;
  movers: Loaded<Listing | undefined>;
  /** The market's only. */
  sellers: Loaded<Listing | undefined>;
  /** A seller's only: the product picked, else the list's first. */
  productId: string | undefined;
  product: Loaded<ProductStanding | undefined>;
}

/** Loads what goes with a ranking. While another is on its way, nothing more is asked about the one it will replace. */
function useBeside<T>(
  { data: ranking, stale }: Figures['top'],
  load: (ranking: Listing, signal: AbortSignal) => Promise<T> | undefined,
  freshness: Freshness,
  subject = '',
): Loaded<T | undefined> {
  const loaded: Loaded<T | undefined> = useData(
    JSON.stringify([ranking && rankingQuery(ranking.view), stale, subject]),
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
  // Picked once, so that a sale does not change the period under the reader.
  const firstPeriod = useRef<string | undefined>(undefined);
  const top = useData(
    JSON.stringify([rankingQuery(view), view.search ? 1 : view.page, settled]),
    async (signal) => {
      if (!settled) return undefined;
      const period = view.period ?? firstPeriod.current;
      const loaded = await loadRanking(sellerId, { ...view, period }, signal);
      if (!period) firstPeriod.current = loaded.period;
      return loaded;
    },
    freshness,
  );

  const totals = useBeside(top, loadTotals, freshness);
  const movers = useBeside(
    top,
    ({ view, from }, signal) =>
      from ? loadListing(sellerId, 'movers', view, { limit: `${MOVERS}` }, signal) : undefined,
    { ...freshness, pauseMs: MOVERS_PAUSE_MS },
  );
  const sellers = useBeside(
    top,
    ({ view }, signal) =>
      sellerId || view.group === 'seller'
        ? undefined
        : loadListing(undefined, 'top', { ...view, group: 'seller' }, { limit: `${TOP_SELLERS}` }, signal),
    freshness,
  );

  const listed = top.data?.view.group === 'product' && !view.search ? top.data.items[0] : undefined;
  const shown = sellerId && top.data && (top.data.total > 0 || view.search);
  const productId = shown ? (view.product ?? listed?.productId) : undefined;
  const product = useBeside(
    top,
    (ranking, signal) => (productId ? loadProduct(ranking, productId, signal) : undefined),
    freshness,
    productId,
  );
  return { top, totals, movers, sellers, productId, product };
}

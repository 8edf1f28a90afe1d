import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Seller } from '../../../shared/rankings/sellers/settings.js';
import { apiUrl, getJson, isKnown } from './api.js';
import { Controls } from './controls.js';
import { Filters } from './filters.js';
import { formatLag } from './format.js';
import { Masthead } from './masthead.js';
import { Movers } from './movers.js';
import { ErrorNotice, Incomplete } from './notice.js';
import { ProductPanel } from './product-panel.js';
import { RankingCard, TopSellers } from './ranking-card.js';
import { SearchResults } from './search.js';
import { pathOf } from './source.js';
import { TotalsCard } from './totals.js';
import { useData } from './use-data.js';
import { useFigures } from './use-figures.js';
import { useLive } from './use-live.js';
import { useView } from './use-view.js';

/** A market that is further behind than this is not called live. */
const LATE_MS = 10_000;

const loadItems = async (url: string, signal: AbortSignal): Promise<string[]> =>
  (await getJson<{ items: string[] }>(url, signal)).items;

/** A seller's page, or with no seller the market's. */
export function SalesPage({ sellerId }: { sellerId?: string }): VNode {
  const path = pathOf(sellerId);
  const [asked, go] = useView();
  const { stream, minutes, ...freshness } = useLive(sellerId);
  const slowly = { ...freshness, version: minutes };
  const currencies = useData(
    path,
    async (signal) => (sellerId ? [] : loadItems(apiUrl('/market/currencies'), signal)),
    freshness,
  );
  // Picked once, so that a first sale in another currency does not change the market under the reader.
  const firstCurrency = useRef<string | undefined>(undefined);
  firstCurrency.current ??= currencies.data?.[0];
  const view = sellerId
    ? { ...asked, currency: undefined }
    : { ...asked, currency: asked.currency ?? firstCurrency.current, search: undefined };
  const settled = Boolean(sellerId || currencies.data);
  const { top, totals, movers, sellers, productId, product } = useFigures(sellerId, view, settled, freshness);
  const ranking = top.data;
  const error = top.error ?? currencies.error;

  const { data: seller } = useData(
    path,
    async (signal) => (sellerId ? getJson<Seller>(apiUrl(path), signal) : undefined),
    slowly,
  );
  const { data: categories = [] } = useData(
    `${view.currency} ${settled}`,
    async (signal) =>
      settled ? loadItems(apiUrl(`${path}/categories`, { currency: view.currency }), signal) : [],
    slowly,
  );
  useEffect(() => {
    document.title = `Best sellers · ${seller?.name ?? sellerId ?? 'the market'}`;
  }, [seller?.name]);

  const shutOut = error?.status === 401 || error?.status === 403;
  const behind = stream === 'lost' || [top, totals, movers, sellers, product].some((part) => part.behind);
  const lagMs = Math.max(ranking?.lagMs ?? 0, totals.data?.lagMs ?? 0);
  const heading = totals.data?.period === ranking?.period && ranking?.complete ? totals.data : ranking;
  const late = lagMs > LATE_MS;
  const state = stream !== 'open' || behind || !settled ? 'Connecting…' : late ? 'Behind' : 'Live';
  const subtitle = sellerId ? (
    <>
      {seller?.name && 'Best sellers · '}
      <bdi>{sellerId}</bdi>
    </>
  ) : (
    `All sellers${ranking && !behind ? ` · ${formatLag(lagMs)}` : ''}`
  );
  return (
    <main>
      <Masthead title={sellerId ? (seller?.name ?? 'Best sellers') : 'The market'} subtitle={subtitle}>
        {!shutOut && (
          <span class={state === 'Live' ? 'live on' : 'live'} role="status">
            {state}
          </span>
        )}
      </Masthead>
      {!shutOut && (
        <Controls view={view} ranking={ranking} lastDay={totals.data?.series.at(-1)?.day} go={go}>
          <Filters {...{ view, go, categories }} market={!sellerId} currencies={currencies.data ?? []} />
        </Controls>
      )}
      {ranking && (behind || late) && (
        <p class="warning" role="alert">
          These figures may be out of date.{' '}
          {behind ? 'The page keeps trying.' : 'The rollup process is stopped or catching up.'}
        </p>
      )}
      {heading && <Incomplete answer={heading} />}
      {ranking && !view.search && (
        <div class="columns overview" aria-busy={top.stale || totals.stale}>
          {totals.data && <TotalsCard totals={totals.data} view={ranking.view} />}
          {movers.data && ranking.total > 0 && <Movers movers={movers.data} go={go} />}
        </div>
      )}
      <div class="columns" aria-busy={top.stale}>
        {!ranking ? (
          error ? (
            <ErrorNotice error={error} />
          ) : (
            <p class="card notice">Loading…</p>
          )
        ) : view.search ? (
          <SearchResults {...{ ranking, view, go, freshness }} />
        ) : (
          <RankingCard ranking={ranking} selected={productId} unknown={seller && !isKnown(seller)} go={go} />
        )}
        {productId && (
          <ProductPanel product={product} chosen={view.product} onClose={() => go({ product: undefined })} />
        )}
        {ranking && sellers.data && sellers.data.total > 0 && <TopSellers ranking={sellers.data} go={go} />}
      </div>
    </main>
  );
}

import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { ProductStanding, Ranking } from '../../../shared/rankings/read/queries.js';
import { apiUrl, getJson, sellerPath } from './api.js';
import { Controls } from './controls.js';
import { Masthead } from './masthead.js';
import { ErrorNotice, Incomplete } from './notice.js';
import { loadProduct, ProductPanel } from './product-panel.js';
import { RankingCard } from './ranking-card.js';
import { type Loaded, useData } from './use-data.js';
import { useLive } from './use-live.js';
import { useView, type View } from './use-view.js';

/** With no period chosen: the last 30 days, or all time for a seller whose sales are older. */
async function loadRanking(sellerId: string, { period, by }: View, signal: AbortSignal): Promise<Ranking> {
  const read = (period: string): Promise<Ranking> =>
    getJson(apiUrl(`${sellerPath(sellerId)}/top`, { period, by, compare: 'true' }), signal);
  const ranking = await read(period ?? '30d');
  return period || ranking.total > 0 ? ranking : read('all');
}

export function SellerPage({ sellerId }: { sellerId: string }): VNode {
  const [view, go] = useView();
  const { stream, ...freshness } = useLive(sellerId);
  // Picked once, so that a sale does not change the period under the reader.
  const firstPeriod = useRef<string | undefined>(undefined);
  const top = useData(
    `${view.period} ${view.by}`,
    async (signal) => {
      const period = view.period ?? firstPeriod.current;
      const loaded = await loadRanking(sellerId, { ...view, period }, signal);
      if (!period) firstPeriod.current = loaded.period;
      return loaded;
    },
    freshness,
  );
  const { data: ranking, error } = top;

  const productId = ranking?.total ? (view.product ?? ranking.items[0]?.productId) : undefined;
  // While another ranking is on its way, nothing more is asked about the one that it will replace.
  const product: Loaded<ProductStanding | undefined> = useData(
    `${ranking?.period} ${ranking?.by} ${productId} ${top.stale}`,
    async (signal) => {
      if (!ranking || !productId) return undefined;
      return top.stale ? product.data : loadProduct(ranking, productId, signal);
    },
    freshness,
  );

  useEffect(() => {
    document.title = `Best sellers · ${sellerId}`;
  }, [sellerId]);

  const shutOut = error?.status === 401 || error?.status === 403;
  const behind = stream === 'lost' || top.behind || product.behind;
  const live = stream === 'open' && !behind;
  return (
    <main>
      <Masthead title="Best sellers" subtitle={<bdi>{sellerId}</bdi>}>
        {!shutOut && (
          <span class={live ? 'live on' : 'live'} role="status">
            {live ? 'Live' : 'Connecting…'}
          </span>
        )}
      </Masthead>
      {!shutOut && (
        <Controls view={view} ranking={ranking} lastDay={product.data?.series.at(-1)?.day} go={go} />
      )}
      {behind && ranking && (
        <p class="warning" role="alert">
          These figures may be out of date. The page keeps trying.
        </p>
      )}
      {ranking && <Incomplete answer={ranking} />}
      <div class="columns" aria-busy={top.stale}>
        {ranking ? (
          <RankingCard ranking={ranking} selected={productId} go={go} />
        ) : error ? (
          <ErrorNotice error={error} />
        ) : (
          <p class="card notice">Loading…</p>
        )}
        {productId && (
          <ProductPanel product={product} chosen={view.product} onClose={() => go({ product: undefined })} />
        )}
      </div>
    </main>
  );
}

import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Ranking } from '../../../shared/rankings/read/queries.js';
import { apiUrl, getJson, sellerPath } from './api.js';
import { Controls } from './controls.js';
import { Masthead } from './masthead.js';
import { ErrorNotice } from './notice.js';
import { loadProduct, ProductPanel } from './product-panel.js';
import { RankingCard } from './ranking-card.js';
import { useData } from './use-data.js';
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
  const { version, connected } = useLive(sellerId);
  const top = useData(`${view.period} ${view.by}`, version, (signal) => loadRanking(sellerId, view, signal));
  const { data: ranking, error } = top;

  const productId = ranking?.total ? (view.product ?? ranking.items[0]?.productId) : undefined;
  const product = useData(`${ranking?.period} ${ranking?.by} ${productId}`, version, async (signal) =>
    ranking && productId ? loadProduct(ranking, productId, signal) : undefined,
  );

  useEffect(() => {
    document.title = `Best sellers · ${sellerId}`;
  }, [sellerId]);

  const shutOut = error?.status === 401 || error?.status === 403;
  const live = connected && !error?.passing;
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
      {error && ranking && (
        <p class="warning" role="alert">
          These figures may be out of date. The page keeps trying.
        </p>
      )}
      <div class="columns" aria-busy={top.stale}>
        {ranking ? (
          <RankingCard ranking={ranking} selected={productId} go={go} />
        ) : error ? (
          <ErrorNotice error={error} />
        ) : (
          <p class="card notice">Loading…</p>
        )}
        {productId && (
          <ProductPanel
            product={product}
            chosen={!!view.product}
            onClose={() => go({ product: undefined })}
          />
        )}
      </div>
    </main>
  );
}

import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Seller } from '../../../shared/rankings/sellers/settings.js';
import { apiUrl, getJson } from './api.js';
import { Controls, currencyName } from './controls.js';
import { formatLag, plural } from './format.js';
import { Masthead } from './masthead.js';
import { ErrorNotice, Incomplete } from './notice.js';
import { hasSales, Overview } from './overview.js';
import { ProductPanel } from './product-panel.js';
import { RankingCard, TopSellers } from './ranking-card.js';
import { SearchResults } from './search.js';
import { ShopsBanner } from './shops-card.js';
import { type Attribute, type Market, pathOf } from './source.js';
import { type Freshness, type Loaded, lagOf, useData } from './use-data.js';
import { useFigures } from './use-figures.js';
import { useLive } from './use-live.js';
import { useView } from './use-view.js';

/** Figures that are further behind than this are not called live. */
const LATE_MS = 10_000;
/** What fills the menus seldom changes. */
const MENUS_PAUSE_MS = 5000;

/** Reads an address, if there is one. */
function useAnswer<T>(url: string | false, freshness: Freshness): Loaded<T | undefined> {
  return useData(`${url}`, async (signal) => (url ? getJson<T>(url, signal) : undefined), freshness);
}

/** Which of the sellers the market's figures count. */
function scopeOf(markets: Market[], currency: string | undefined): string {
  const others = markets.filter((market) => market.currency !== currency);
  if (!currency || others.length === 0) return 'All sellers';
  const sellers = markets.find((market) => market.currency === currency)?.sellers ?? 0;
  const names = others.map((market) => currencyName(market.currency)).join(', ');
  return `${plural(sellers, 'seller')} in ${currencyName(currency)}; others sell in ${names}`;
}

/** A seller's page, or with no seller the market's. */
export function SalesPage({ sellerId }: { sellerId?: string }): VNode {
  const path = pathOf(sellerId);
  const [asked, go] = useView();
  const { stream, minutes, ...freshness } = useLive(sellerId);

  const currencies = useAnswer<{ markets: Market[] }>(!sellerId && apiUrl('/market/currencies'), freshness);
  const markets = currencies.data?.markets.filter(({ orders }) => orders > 0) ?? [];
  // The one with most orders, picked once, so that a sale does not change the market under the reader.
  const firstCurrency = useRef<string | undefined>(undefined);
  if (!markets.some(({ currency }) => currency === firstCurrency.current)) {
    firstCurrency.current = currencies.data?.markets[0]?.currency;
  }
  const currency = sellerId ? undefined : (asked.currency ?? firstCurrency.current);
  const settled = Boolean(sellerId || currencies.data);

  const view = { ...asked, currency };
  const { period, productId, ...parts } = useFigures(sellerId, view, settled, freshness);
  const { top, totals, movers, sellers, found, product, together } = parts;
  const ranking = top.data;
  const error = top.error ?? currencies.error;

  // Read again each minute, and on the first sale.
  const slowly = { ...freshness, version: 2 * minutes + Number(!ranking?.total), pauseMs: MENUS_PAUSE_MS };
  const menu = (name: string): string | false => settled && apiUrl(`${path}/${name}`, { currency });
  const seller = useAnswer<Seller>(Boolean(sellerId) && apiUrl(path), slowly).data;
  const categories = useAnswer<{ items: string[] }>(menu('categories'), slowly).data?.items ?? [];
  const attributes =
    useAnswer<{ attributes: Attribute[] }>(menu('attributes'), slowly).data?.attributes ?? [];
  useEffect(() => {
    document.title = `Best sellers · ${seller?.name ?? sellerId ?? 'the market'}`;
  }, [seller?.name]);

  const shutOut = error?.status === 401 || error?.status === 403;
  // A part that has never loaded shows nothing that could be out of date.
  const behind =
    stream === 'lost' || top.behind || Object.values(parts).some((part) => part.behind && part.data);
  const lagMs = Math.max(...Object.values(parts).map(({ data }) => lagOf(data)));
  const late = lagMs > LATE_MS;
  const state = stream !== 'open' || behind || !settled ? 'Connecting…' : late ? 'Behind' : 'Live';
  const heading = totals.data?.period === ranking?.period && ranking?.complete ? totals.data : ranking;
  const subtitle = sellerId ? (
    <>
      {seller?.name && 'Best sellers · '}
      <bdi>{sellerId}</bdi>
    </>
  ) : (
    <>
      {scopeOf(markets, currency)} {ranking && !behind && <span class="lag">· {formatLag(lagMs)}</span>}
    </>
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
      {!shutOut && <ShopsBanner sellerId={sellerId} />}
      {!shutOut && (
        <Controls
          {...{ ranking, categories, attributes, go }}
          view={{ ...view, period }}
          market={!sellerId}
          lastDay={totals.data?.series.at(-1)?.day}
          currencies={currencies.data?.markets.map((market) => market.currency) ?? []}
        />
      )}
      {ranking && (behind || late) && (
        <p class="warning" role="alert">
          These figures may be out of date.{' '}
          {behind ? 'The page keeps trying.' : 'The rollup process is stopped or catching up.'}
        </p>
      )}
      {heading && <Incomplete answer={heading} />}
      {ranking && totals.error && !totals.data && <p class="warning">The totals are out of reach.</p>}
      {ranking && !view.search && (
        <Overview
          totals={totals.data}
          movers={ranking.total > 0 ? movers.data : undefined}
          stale={top.stale || totals.stale}
          go={go}
        />
      )}
      <div class="columns" aria-busy={top.stale}>
        {!ranking ? (
          error ? (
            <ErrorNotice error={error} />
          ) : (
            <p class="card notice">Loading…</p>
          )
        ) : view.search ? (
          <SearchResults {...{ found, ranking, go }} selected={productId} />
        ) : (
          <RankingCard
            {...{ ranking, go }}
            selected={productId}
            unknown={seller && !(seller.timeZone ?? seller.name ?? seller.currency)}
            sold={hasSales(totals.data)}
            delistedSold={hasSales(totals.data?.delisted)}
          />
        )}
        {productId && <ProductPanel {...{ product, together, go }} chosen={view.product} />}
        {ranking && sellers.data && sellers.data.total > 0 && <TopSellers ranking={sellers.data} go={go} />}
      </div>
    </main>
  );
}

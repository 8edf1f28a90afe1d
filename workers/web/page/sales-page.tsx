import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { MarketCurrencies } from '../../../shared/rankings/market/queries.js';
import type { AttributeList, CategoryList } from '../../../shared/rankings/read/queries.js';
import type { Seller } from '../../../shared/rankings/sellers/settings.js';
import { API, sellerId, withQuery } from './api.js';
import { Controls } from './controls.js';
import { useFigures } from './figures.js';
import { currencyName, formatLag, plural } from './format.js';
import { Overview } from './overview.js';
import { ErrorNotice, Incomplete, Masthead } from './parts.js';
import { ProductPanel } from './product-panel.js';
import { RankingCard, SearchResults, TopSellers } from './ranking-card.js';
import { ShopsBanner } from './shops.js';
import { lagOf, useJson } from './use-data.js';
import { useLive } from './use-live.js';
import { useView } from './view.js';

/** Figures that are further behind than this are not called live. */
const LATE_MS = 10_000;
/** What fills the menus seldom changes. */
const MENUS_PAUSE_MS = 5000;

/** Which of the sellers the market's figures count. */
function scopeOf(markets: MarketCurrencies['markets'], currency: string | undefined): string {
  const others = markets.filter((market) => market.currency !== currency);
  if (!currency || others.length === 0) return 'All sellers';
  const sellers = markets.find((market) => market.currency === currency)?.sellers ?? 0;
  const names = others.map((market) => currencyName(market.currency)).join(', ');
  return `${plural(sellers, 'seller')} in ${currencyName(currency)}; others sell in ${names}`;
}

/** A seller's page, or the market's. */
export function SalesPage(): VNode {
  const asked = useView();
  const { stream, minutes, ...freshness } = useLive();

  const market = useJson<MarketCurrencies>(!sellerId && `${API}/currencies`, freshness);
  const currencies = market.data?.markets.map(({ currency }) => currency) ?? [];
  const withSales = market.data?.markets.filter(({ orders }) => orders > 0) ?? [];
  // The one with most orders, picked once, so that a sale does not change the market under the reader.
  const firstCurrency = useRef<string | undefined>(undefined);
  if (!withSales.some(({ currency }) => currency === firstCurrency.current))
    firstCurrency.current = currencies[0];
  const currency = sellerId ? undefined : (asked.currency ?? firstCurrency.current);
  const ready = Boolean(sellerId || market.data);

  const view = { ...asked, currency };
  const { period, productId, ...parts } = useFigures(view, ready, freshness);
  const { top, totals, movers, sellers, found, product, together } = parts;
  const ranking = top.data;
  const error = top.error ?? market.error;

  // `version` changes each minute and when the ranking gets its first row, and these are then read again.
  const slowly = { ...freshness, version: 2 * minutes + Number(!ranking?.total), pauseMs: MENUS_PAUSE_MS };
  const menu = (name: string): string | false => ready && withQuery(`${API}/${name}`, { currency });
  const seller = useJson<Seller>(Boolean(sellerId) && API, slowly).data;
  const categories = useJson<CategoryList>(menu('categories'), slowly).data?.items ?? [];
  const attributes = useJson<AttributeList>(menu('attributes'), slowly).data?.attributes ?? [];
  useEffect(() => {
    document.title = `Best sellers · ${seller?.name ?? sellerId ?? 'the market'}`;
  }, [seller?.name]);

  const allowed = error?.status !== 401 && error?.status !== 403;
  // A part that has never loaded shows nothing that could be out of date.
  const behind =
    stream === 'lost' || top.behind || Object.values(parts).some((part) => part.behind && part.data);
  const lagMs = Math.max(...Object.values(parts).map(({ data }) => lagOf(data)));
  const late = lagMs > LATE_MS;
  const connected = stream === 'open' && ready && !behind;
  // The warning follows the ranking, or the totals if only they are incomplete.
  const completeness = totals.data?.period === ranking?.period && ranking?.complete ? totals.data : ranking;
  const unknown = seller && !(seller.timeZone ?? seller.name ?? seller.currency);
  const lastDay = totals.data?.series.at(-1)?.day;
  const subtitle = sellerId ? (
    <>
      {seller?.name && 'Best sellers · '}
      <bdi>{sellerId}</bdi>
    </>
  ) : (
    <>
      {scopeOf(withSales, currency)} {ranking && !behind && <span class="lag">· {formatLag(lagMs)}</span>}
    </>
  );

  function list(): VNode {
    if (!ranking) return error ? <ErrorNotice error={error} /> : <p class="card notice">Loading…</p>;
    if (view.search) return <SearchResults found={found} ranking={ranking} selected={productId} />;
    return <RankingCard ranking={ranking} selected={productId} totals={totals.data} unknown={unknown} />;
  }

  return (
    <main>
      <Masthead title={sellerId ? (seller?.name ?? 'Best sellers') : 'The market'} subtitle={subtitle}>
        {allowed && (
          <span class={connected && !late ? 'live on' : 'live'} role="status">
            {connected ? (late ? 'Behind' : 'Live') : 'Connecting…'}
          </span>
        )}
      </Masthead>
      {allowed && <ShopsBanner />}
      {allowed && (
        <Controls view={{ ...view, period }} {...{ ranking, lastDay, categories, attributes, currencies }} />
      )}
      {ranking && (behind || late) && (
        <p class="warning" role="alert">
          These figures may be out of date.{' '}
          {behind ? 'The page keeps trying.' : 'The rollup process is stopped or catching up.'}
        </p>
      )}
      {completeness && <Incomplete of={completeness} />}
      {ranking && totals.error && !totals.data && <p class="warning">The totals are out of reach.</p>}
      {ranking && !view.search && (
        <Overview
          totals={totals.data}
          movers={ranking.total > 0 ? movers.data : undefined}
          stale={top.stale || totals.stale}
        />
      )}
      <div class="columns" aria-busy={top.stale}>
        {list()}
        {productId && <ProductPanel product={product} together={together} chosen={view.product} />}
        {ranking && sellers.data && sellers.data.total > 0 && <TopSellers ranking={sellers.data} />}
      </div>
    </main>
  );
}

/** The page's lists, each as a card: the ranking, what a search found, and the market's top sellers. */
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { API, getText, sellerId, withQuery } from './api.js';
import { type Found, type Hit, type Listing, rankingQuery, rowIdOf, type Totals } from './figures.js';
import {
  decimalsIn,
  formatCount,
  formatPeriod,
  formatPrevious,
  formatRank,
  formatZone,
  plural,
} from './format.js';
import { hasSales } from './overview.js';
import { Button, ErrorNotice, Notice } from './parts.js';
import {
  fixedPeriod,
  keyOf,
  Label,
  Narrowing,
  Pager,
  RankingList,
  RowAction,
  showList,
} from './ranking-list.js';
import type { Loaded } from './use-data.js';
import { attributeOf, go } from './view.js';

/** The most that one read gives. Reads joined into one file could repeat or miss a product that moved between them. */
const CSV_ROWS = 1000;
/** How many of a ranking's rows can be read. */
const MAX_ROWS = sellerId ? Infinity : 10_000;

interface Props {
  ranking: Listing;
  /** The product that the panel shows. */
  selected?: string | undefined;
  totals?: Totals | undefined;
  /** Whether the seller's id may be mistyped. */
  unknown?: boolean | undefined;
}

async function saveCsv(url: string, name: string, signal: AbortSignal): Promise<void> {
  const text = await getText(url, signal);
  // Without the byte order mark Excel reads UTF-8 as a local code page.
  const href = URL.createObjectURL(new Blob(['\uFEFF', text], { type: 'text/csv' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function Download({ ranking }: Props): VNode {
  const { view, currency, period, since, from, to, total, incomplete } = ranking;
  const [failed, setFailed] = useState(false);
  const [part, setPart] = useState(0);
  const underWay = useRef<AbortController | undefined>(undefined);
  useEffect(() => () => underWay.current?.abort(), []);
  const parts = Array.from({ length: Math.ceil(Math.min(total, MAX_ROWS) / CSV_ROWS) }, (_, index) => ({
    first: index * CSV_ROWS + 1,
    last: Math.min(total, (index + 1) * CSV_ROWS),
  }));

  function download(): void {
    const { first, last } = parts[part] ?? { first: 1, last: Math.min(total, CSV_ROWS) };
    const page = { limit: CSV_ROWS, offset: first - 1, decimals: decimalsIn(currency) };
    const url = withQuery(`${API}/top.csv`, { ...rankingQuery(view), period: fixedPeriod(ranking), ...page });
    const days = from ? `${from}-to-${to}` : 'all-time';
    const name = [
      `best-sellers-by-${view.by}`,
      view.group !== 'product' && `per-${attributeOf(view.group) ?? view.group}`,
      view.currency,
      view.category,
      ...view.where.map((filter) => filter.replace(':', '-')),
      since ? `last-${period}` : days,
      parts.length > 1 && `rows-${first}-to-${last}-of-${total}`,
      incomplete && 'incomplete',
    ];
    underWay.current?.abort();
    underWay.current = new AbortController();
    const { signal } = underWay.current;
    setFailed(false);
    saveCsv(url, `${name.filter(Boolean).join('-')}.csv`, signal).catch(() => setFailed(!signal.aborted));
  }

  return (
    <div class="download">
      {parts.length > 1 && (
        <select
          aria-label="Rows to download"
          onChange={(event) => setPart(event.currentTarget.selectedIndex)}
        >
          {parts.map(({ first, last }) => (
            <option key={first}>
              Rows {formatCount(first)}–{formatCount(last)} of {formatCount(total)}
            </option>
          ))}
        </select>
      )}
      <Button aria-label="Download CSV" onClick={download}>
        {failed ? 'Failed; try again' : '↓ CSV'}
      </Button>
    </div>
  );
}

function Empty({ ranking, totals, unknown }: Props): VNode {
  const { by, category, where } = ranking.view;
  const what = by === 'revenue' ? 'revenue' : 'sales';
  if (hasSales(totals)) {
    const delisted = 'Delisted products count in the totals, but are not ranked.';
    return (
      <Notice title="Nothing to rank">
        <p>{hasSales(totals?.delisted) ? delisted : `No row has any ${by}.`}</p>
      </Notice>
    );
  }
  if (category || where.length > 0) {
    return (
      <Notice title={`No ${what} with these filters`}>
        <p>
          {formatPeriod(ranking)}
          <Narrowing view={ranking.view} />
        </p>
        <Button onClick={() => go({ category: undefined, where: [] })}>Clear the filters</Button>
      </Notice>
    );
  }
  if (ranking.period === 'all') {
    return (
      <Notice title={`No ${what} yet`}>
        {unknown && (
          <p>
            Seller “<bdi>{sellerId}</bdi>” has no name, currency or time zone either. If you expected sales,
            check the id, capitals included.
          </p>
        )}
        <p>Products appear here as soon as they are sold. There is no need to reload.</p>
      </Notice>
    );
  }
  return (
    <Notice title={ranking.incomplete ? 'No figures for this period' : `No ${what} in this period`}>
      <p>{formatPeriod(ranking) + formatZone(ranking)}</p>
      <Button onClick={() => go({ period: 'all' })}>Show all time</Button>
    </Notice>
  );
}

export function RankingCard(props: Props): VNode {
  const { ranking, selected } = props;
  const { items, total, view } = ranking;
  if (total === 0) return <Empty {...props} />;
  const [previous, attribute] = [formatPrevious(ranking), attributeOf(view.group)];
  const noun = view.group === 'category' || view.group === 'seller' ? view.group : 'product';
  return (
    <section class="card list ranking" tabIndex={-1}>
      <header>
        <div>
          <h2>{formatPeriod(ranking)}</h2>
          <p class="detail">
            {view.page === 1 && total > items.length && `Top ${items.length} of `}
            {attribute ? `${plural(total, 'value')} of ${attribute}` : plural(total, noun)}
            <Narrowing view={view} />
            {formatZone(ranking)}
          </p>
          {view.group === 'item' && <p class="detail">A row adds up every seller’s product with that id.</p>}
          {previous && <p class="detail">Arrows compare with {previous}</p>}
        </div>
        <Download key={JSON.stringify(rankingQuery(view))} ranking={ranking} />
      </header>
      <RankingList listing={ranking} label="Best sellers" selected={selected} />
      <Pager page={view.page} total={Math.min(total, MAX_ROWS)} />
      <footer>
        Net of refunds and cancellations.{attribute && ` Orders with no ${attribute} are in no row.`}
      </footer>
    </section>
  );
}

function FoundRow({ hit, ranking, selected }: Props & { hit: Hit }): VNode {
  const productId = rowIdOf(hit, ranking.view.group);
  // A parent that has sold nothing under its own id has figures only with its variants joined.
  const group = hit.isParent && hit.rank === null && ranking.view.group !== 'parent' ? 'parent' : undefined;
  const note = hit.isParent ? 'has variants' : productId !== hit.productId && `ranked under ${productId}`;
  const isShown = hit.productId === selected;
  return (
    <li>
      <RowAction kind="row" row={{ ...hit, productId }} listing={ranking} selected={isShown} regroup={group}>
        <span class="rank">{formatRank(hit.rank)}</span>
        <Label row={hit} />
        {note && <small class="note">{note}</small>}
      </RowAction>
    </li>
  );
}

export function SearchResults({ found, ranking, selected }: Props & { found: Loaded<Found> }): VNode {
  const { data, error, stale } = found;
  if (error && !data) return <ErrorNotice error={error} />;
  if (!data || (stale && data.total === 0)) return <p class="card notice">Searching…</p>;
  const { items, total, view } = data;
  const inCategory = <Narrowing view={{ ...view, where: [] }} />;
  const back = <Button onClick={() => go({ search: undefined })}>Back to the ranking</Button>;
  if (total === 0) {
    return (
      <Notice title="No product found">
        <p>
          No name or id{inCategory} contains “<bdi>{view.search}</bdi>”.
        </p>
        {back}
      </Notice>
    );
  }
  return (
    <section class="card list" aria-busy={stale} tabIndex={-1}>
      <header>
        <div role="status">
          <h2>
            {plural(total, 'product')} found{inCategory}
          </h2>
          <p class="detail">Each with its rank in this period</p>
        </div>
        {back}
      </header>
      <ul class="rows" aria-label="Products found">
        {items.map((hit) => (
          <FoundRow key={keyOf(hit)} hit={hit} ranking={{ ...ranking, view }} selected={selected} />
        ))}
      </ul>
      <Pager page={view.page} total={total} />
    </section>
  );
}

export function TopSellers({ ranking }: Props): VNode {
  const showAll = (): void => showList({ group: 'seller', search: undefined });
  return (
    <section class="card top-sellers">
      <header>
        <h2>Top sellers</h2>
        <Button onClick={showAll}>See all {formatCount(ranking.total)}</Button>
      </header>
      <RankingList listing={ranking} label="Top sellers" />
    </section>
  );
}

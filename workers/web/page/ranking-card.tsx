import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { apiUrl, downloadCsv } from './api.js';
import {
  decimalsIn,
  formatCount,
  formatDays,
  formatHours,
  formatInstant,
  formatPrevious,
  plural,
} from './format.js';
import { Notice } from './notice.js';
import { Narrowing, Pager, RankingList, showList } from './ranking-list.js';
import { depthOf, fixedPeriod, type Listing, pathOf, rankingQuery } from './source.js';
import { attributeOf, type Go } from './use-view.js';

/** The most that one read gives. Reads joined into one file could repeat or miss a product that moved between them. */
const CSV_ROWS = 1000;

function titleOf({ period, since, from, to }: Listing): string {
  if (since) return `The last ${formatHours(period)}`;
  return from && to ? formatDays(from, to) : 'All time';
}

/** How the period's limits are drawn. */
function zoneOf({ sellerId, since, from, timeZone }: Listing): string | null {
  if (since) return ` · since ${formatInstant(since, timeZone)}, ${timeZone}`;
  return from && ` · ${sellerId ? timeZone : 'each seller’s own days count'}`;
}

function Download({ ranking }: { ranking: Listing }): VNode {
  const { sellerId, view, currency, period, since, from, to, total, incomplete } = ranking;
  const [failed, setFailed] = useState(false);
  const [part, setPart] = useState(0);
  const underWay = useRef<AbortController | undefined>(undefined);
  useEffect(() => () => underWay.current?.abort(), []);
  const parts = Array.from({ length: Math.ceil(depthOf(ranking) / CSV_ROWS) }, (_, index) => ({
    first: index * CSV_ROWS + 1,
    last: Math.min(total, (index + 1) * CSV_ROWS),
  }));

  function download(): void {
    const { first, last } = parts[part] ?? parts[0] ?? { first: 1, last: total };
    const query = {
      ...rankingQuery(view),
      period: fixedPeriod(ranking),
      limit: CSV_ROWS,
      offset: first - 1,
      decimals: decimalsIn(currency),
    };
    const name = [
      `best-sellers-by-${view.by}`,
      view.group !== 'product' && `per-${attributeOf(view.group) ?? view.group}`,
      view.currency,
      view.category,
      ...view.where.map((filter) => filter.replace(':', '-')),
      since ? `last-${period}` : from ? `${from}-to-${to}` : 'all-time',
      parts.length > 1 && `rows-${first}-to-${last}-of-${total}`,
      incomplete && 'incomplete',
    ];
    underWay.current?.abort();
    underWay.current = new AbortController();
    const { signal } = underWay.current;
    setFailed(false);
    const url = apiUrl(`${pathOf(sellerId)}/top.csv`, query);
    downloadCsv(url, `${name.filter(Boolean).join('-')}.csv`, signal).catch(() => setFailed(!signal.aborted));
  }

  return (
    <div class="download">
      {parts.length > 1 && (
        <select
          aria-label="Rows to download"
          onChange={({ currentTarget }) => setPart(currentTarget.selectedIndex)}
        >
          {parts.map(({ first, last }) => (
            <option
              key={first}
            >{`Rows ${formatCount(first)}–${formatCount(last)} of ${formatCount(total)}`}</option>
          ))}
        </select>
      )}
      <button type="button" class="button" aria-label="Download CSV" onClick={download}>
        {failed ? 'Failed; try again' : '↓ CSV'}
      </button>
    </div>
  );
}

interface Props {
  ranking: Listing;
  selected?: string | undefined;
  /** Whether the seller's id may be mistyped. */
  unknown?: boolean | undefined;
  /** Whether the totals have sales, and whether delisted products have. */
  sold?: boolean;
  delistedSold?: boolean;
  go: Go;
}

function Empty({ ranking, unknown, sold, delistedSold, go }: Props): VNode {
  const { by, category, where } = ranking.view;
  const what = by === 'revenue' ? 'revenue' : 'sales';
  if (sold) {
    return (
      <Notice title="Nothing to rank">
        <p>
          {delistedSold
            ? 'Delisted products count in the totals, but are not ranked.'
            : `No row has any ${by}.`}
        </p>
      </Notice>
    );
  }
  if (category || where.length > 0) {
    return (
      <Notice title={`No ${what} with these filters`}>
        <p>
          {titleOf(ranking)}
          <Narrowing view={ranking.view} />
        </p>
        <button type="button" class="button" onClick={() => go({ category: undefined, where: [] })}>
          Clear the filters
        </button>
      </Notice>
    );
  }
  if (ranking.period === 'all') {
    return (
      <Notice title={`No ${what} yet`}>
        {unknown && (
          <p>
            Seller “<bdi>{ranking.sellerId}</bdi>” has no name, currency or time zone either. If you expected
            sales, check the id, capitals included.
          </p>
        )}
        <p>Products appear here as soon as they are sold. There is no need to reload.</p>
      </Notice>
    );
  }
  return (
    <Notice title={ranking.incomplete ? 'No figures for this period' : `No ${what} in this period`}>
      <p>
        {titleOf(ranking)}
        {zoneOf(ranking)}
      </p>
      <button type="button" class="button" onClick={() => go({ period: 'all' })}>
        Show all time
      </button>
    </Notice>
  );
}

export function RankingCard(props: Props): VNode {
  const { ranking, selected, go } = props;
  const { items, total, view } = ranking;
  const [previous, attribute] = [formatPrevious(ranking), attributeOf(view.group)];
  const noun = view.group === 'category' || view.group === 'seller' ? view.group : 'product';
  if (total === 0) return <Empty {...props} />;
  return (
    <section class="card list ranking" tabIndex={-1}>
      <header>
        <div>
          <h2>{titleOf(ranking)}</h2>
          <p class="detail">
            {view.page === 1 && total > items.length && `Top ${items.length} of `}
            {attribute ? `${plural(total, 'value')} of ${attribute}` : plural(total, noun)}
            <Narrowing view={view} />
            {zoneOf(ranking)}
          </p>
          {view.group === 'item' && <p class="detail">A row adds up every seller’s product with that id.</p>}
          {previous && <p class="detail">Arrows compare with {previous}</p>}
        </div>
        <Download key={JSON.stringify(rankingQuery(view))} ranking={ranking} />
      </header>
      <RankingList listing={ranking} label="Best sellers" selected={selected} go={go} />
      <Pager page={view.page} total={depthOf(ranking)} go={go} />
      <footer>
        Net of refunds and cancellations.{attribute && ` Orders with no ${attribute} are in no row.`}
      </footer>
    </section>
  );
}

export function TopSellers({ ranking, go }: Props): VNode {
  return (
    <section class="card top-sellers">
      <header>
        <h2>Top sellers</h2>
        <button
          type="button"
          class="button"
          onClick={() => showList(go, { group: 'seller', search: undefined })}
        >
          See all {formatCount(ranking.total)}
        </button>
      </header>
      <RankingList listing={ranking} label="Top sellers" go={go} />
    </section>
  );
}

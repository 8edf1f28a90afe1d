import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Ranking } from '../../../shared/rankings/read/queries.js';
import { apiUrl, downloadCsv, isKnownSeller, sellerPath } from './api.js';
import { DECIMALS, formatCount, formatDays, formatPrevious, plural } from './format.js';
import { Notice } from './notice.js';
import { RankingList } from './ranking-list.js';
import { useData } from './use-data.js';
import type { View } from './use-view.js';

/** The most that one read gives. Reads joined into one file could repeat or miss a product that moved between them. */
const CSV_ROWS = 1000;

const daysOf = ({ from, to }: Ranking): string => (from && to ? formatDays(from, to) : 'All time');

function Download({ ranking }: { ranking: Ranking }): VNode {
  const { sellerId, period, by, from, to, total, incomplete } = ranking;
  const [failed, setFailed] = useState(false);
  const [part, setPart] = useState(0);
  const underWay = useRef<AbortController | undefined>(undefined);
  useEffect(() => () => underWay.current?.abort(), []);
  const parts = Array.from({ length: Math.ceil(total / CSV_ROWS) }, (_, index) => ({
    first: index * CSV_ROWS + 1,
    last: Math.min(total, (index + 1) * CSV_ROWS),
  }));

  function download(): void {
    const { first, last } = parts[part] ?? parts[0] ?? { first: 1, last: total };
    const query = { period, by, limit: `${CSV_ROWS}`, offset: `${first - 1}`, decimals: `${DECIMALS}` };
    const name = [
      'best-sellers',
      from ? `${from}-to-${to}` : 'all-time',
      parts.length > 1 && `rows-${first}-to-${last}-of-${total}`,
      incomplete && 'incomplete',
    ];
    underWay.current?.abort();
    underWay.current = new AbortController();
    const { signal } = underWay.current;
    setFailed(false);
    const url = apiUrl(`${sellerPath(sellerId)}/top.csv`, query);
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
  ranking: Ranking;
  selected: string | undefined;
  go(change: Partial<View>): void;
}

function UnknownSeller({ sellerId }: { sellerId: string }): VNode | null {
  const { data: known } = useData(sellerId, (signal) => isKnownSeller(sellerId, signal));
  if (known !== false) return null;
  return (
    <p>
      No seller “<bdi>{sellerId}</bdi>” is known. If you expected sales, check the id, capitals included.
    </p>
  );
}

function Empty({ ranking, go }: Props): VNode {
  const what = ranking.by === 'units' ? 'sales' : 'revenue';
  if (!ranking.from) {
    return (
      <Notice title={`No ${what} yet`}>
        <UnknownSeller sellerId={ranking.sellerId} />
        <p>Products appear here as soon as they are sold. There is no need to reload.</p>
      </Notice>
    );
  }
  return (
    <Notice title={ranking.incomplete ? 'No figures for this period' : `No ${what} in this period`}>
      <p>{daysOf(ranking)}</p>
      <button type="button" class="button" onClick={() => go({ period: 'all' })}>
        Show all time
      </button>
    </Notice>
  );
}

export function RankingCard(props: Props): VNode {
  const { ranking, selected, go } = props;
  const { items, total, from, timeZone } = ranking;
  const previous = formatPrevious(ranking);
  if (total === 0) return <Empty {...props} />;
  return (
    <section class="card">
      <header>
        <div>
          <h2>{daysOf(ranking)}</h2>
          <p class="detail">
            {total > items.length && `Top ${items.length} of `}
            {plural(total, 'product')}
            {from && ` · ${timeZone}`}
          </p>
          {previous && <p class="detail">Arrows compare with {previous}</p>}
        </div>
        <Download key={`${ranking.period} ${ranking.by}`} ranking={ranking} />
      </header>
      <RankingList ranking={ranking} selected={selected} onSelect={(product) => go({ product })} />
      <footer>Net of refunds and cancellations.</footer>
    </section>
  );
}

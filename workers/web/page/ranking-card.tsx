import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Ranking } from '../../../shared/rankings/read/queries.js';
import { apiUrl, downloadCsv, sellerPath } from './api.js';
import { DECIMALS, formatDays, plural } from './format.js';
import { Notice } from './notice.js';
import { RankingList } from './ranking-list.js';
import type { View } from './use-view.js';

const daysOf = ({ from, to }: Ranking): string => (from && to ? formatDays(from, to) : 'All time');

function Download({ ranking: { sellerId, period, by, from, to } }: { ranking: Ranking }): VNode {
  const [failed, setFailed] = useState(false);
  const url = apiUrl(`${sellerPath(sellerId)}/top.csv`, {
    period,
    by,
    limit: '1000',
    decimals: `${DECIMALS}`,
  });
  const name = `best-sellers-${from ? `${from}-to-${to}` : 'all-time'}.csv`;
  const download = (): Promise<void> =>
    downloadCsv(url, name).then(
      () => setFailed(false),
      () => setFailed(true),
    );
  return (
    <button type="button" class="button" aria-label="Download CSV" title="The top 1,000" onClick={download}>
      {failed ? 'Failed; try again' : '↓ CSV'}
    </button>
  );
}

interface Props {
  ranking: Ranking;
  selected: string | undefined;
  go(change: Partial<View>): void;
}

function Empty({ ranking, go }: Props): VNode {
  const what = ranking.by === 'units' ? 'sales' : 'revenue';
  if (!ranking.from) {
    return (
      <Notice title={`No ${what} yet`}>
        <p>Products appear here as soon as they are sold. There is no need to reload.</p>
      </Notice>
    );
  }
  return (
    <Notice title={`No ${what} in this period`}>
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
        </div>
        <Download ranking={ranking} />
      </header>
      <RankingList ranking={ranking} selected={selected} onSelect={(product) => go({ product })} />
      <footer>Net of refunds and cancellations.{from && ' Arrows compare with the period before.'}</footer>
    </section>
  );
}

import type { VNode } from 'preact';
import type { ProductStanding, Ranking } from '../../../shared/rankings/read/queries.js';
import { apiUrl, getJson, sellerPath } from './api.js';
import { Chart } from './chart.js';
import { addDays, formatCount, formatDays, formatFigure, plural } from './format.js';
import { ErrorNotice } from './notice.js';
import type { Loaded } from './use-data.js';

export async function loadProduct(
  { sellerId, period, by, from, to }: Ranking,
  productId: string,
  signal: AbortSignal,
): Promise<ProductStanding> {
  const path = `${sellerPath(sellerId)}/products/${encodeURIComponent(productId)}`;
  const standing = await getJson<ProductStanding>(apiUrl(path, { period, by }), signal);
  if (!to || from !== to) return standing;
  // One bar says little, so the four weeks before are added. All time has them, and needs no derived board.
  const { series } = await getJson<ProductStanding>(apiUrl(path), signal);
  const before = series.filter(({ day }) => day < to && day >= addDays(to, -28));
  return { ...standing, series: [...before, ...standing.series] };
}

/** How far the product is from the one above it, or for the leader, from the one below. */
function Gap({ standing }: { standing: ProductStanding }): VNode | null {
  const { rank, by, neighbours, delisted } = standing;
  if (rank === null) return <p class="gap">{delisted ? 'Delisted.' : 'Not ranked in this period.'}</p>;
  const rival = neighbours.above.at(-1) ?? neighbours.below[0];
  if (!rival) return null;
  const lead = standing[by] - rival[by];
  const size = by === 'units' ? plural(Math.abs(lead), 'unit') : formatFigure(by, Math.abs(lead));
  return (
    <p class="gap">
      {lead === 0 ? 'Level with ' : `${size} ${lead > 0 ? 'ahead of' : 'behind'} `}
      <bdi>{rival.name ?? rival.productId}</bdi>
    </p>
  );
}

function Standing({ standing }: { standing: ProductStanding }): VNode {
  const { name, productId, rank, units, revenue, series, by } = standing;
  const [first, last] = [series[0], series.at(-1)];
  const facts = {
    Rank: rank === null ? '–' : formatCount(rank),
    Units: formatCount(units),
    Revenue: formatFigure('revenue', revenue),
  };
  return (
    <>
      <h2>
        <bdi>{name ?? productId}</bdi>
      </h2>
      {name && <bdi class="id">{productId}</bdi>}
      <dl class="facts">
        {Object.entries(facts).map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <Gap standing={standing} />
      {first && last && (
        <>
          <h3>
            Daily {by} <span>{formatDays(first.day, last.day)}</span>
          </h3>
          <Chart series={series} by={by} />
        </>
      )}
    </>
  );
}

interface Props {
  product: Loaded<ProductStanding | undefined>;
  /** Whether the seller picked it. On a narrow screen only then is it shown, as a sheet. */
  chosen: boolean;
  onClose(): void;
}

export function ProductPanel({ product: { data, error, stale }, chosen, onClose }: Props): VNode {
  return (
    <aside class={chosen ? 'card panel chosen' : 'card panel'} aria-label="Product" aria-busy={stale}>
      {chosen && (
        <button type="button" class="close" aria-label="Close" onClick={onClose}>
          ×
        </button>
      )}
      {data ? <Standing standing={data} /> : error && <ErrorNotice error={error} />}
    </aside>
  );
}

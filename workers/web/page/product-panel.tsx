import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { ProductStanding } from '../../../shared/rankings/read/queries.js';
import { apiUrl, getJson } from './api.js';
import { Chart } from './chart.js';
import { addDays, formatCount, formatDays, formatFigure, plural } from './format.js';
import { ErrorNotice, Incomplete } from './notice.js';
import { type Listing, pathOf } from './source.js';
import type { Loaded } from './use-data.js';

export async function loadProduct(
  { sellerId, period, by, from, to, view: { category } }: Listing,
  productId: string,
  signal: AbortSignal,
): Promise<ProductStanding> {
  const path = `${pathOf(sellerId)}/products/${encodeURIComponent(productId)}`;
  const standing = await getJson<ProductStanding>(apiUrl(path, { period, by, category }), signal);
  if (!to || from !== to) return standing;
  // One bar says little, so the four weeks before are added. All time has them, and needs no derived board.
  const { series } = await getJson<ProductStanding>(apiUrl(path), signal);
  const before = series.filter(({ day }) => day < to && day >= addDays(to, -28));
  return { ...standing, series: [...before, ...standing.series] };
}

/** How far the product is from the one above it, or for the leader, from the one below. */
function Gap({ standing }: { standing: ProductStanding }): VNode | null {
  const { rank, by, neighbours, delisted, currency } = standing;
  if (rank === null) return <p class="gap">{delisted ? 'Delisted.' : 'Not ranked in this period.'}</p>;
  const rival = neighbours.above.at(-1) ?? neighbours.below[0];
  if (!rival) return null;
  const lead = standing[by] - rival[by];
  const size = by === 'units' ? plural(Math.abs(lead), 'unit') : formatFigure(by, Math.abs(lead), currency);
  return (
    <p class="gap">
      {lead === 0 ? 'Level with ' : `${size} ${lead > 0 ? 'ahead of' : 'behind'} `}
      <bdi>{rival.name ?? rival.productId}</bdi>
      {rival.name && rival.name === standing.name && <bdi> ({rival.productId})</bdi>}
    </p>
  );
}

function Standing({ standing }: { standing: ProductStanding }): VNode {
  const { name, productId, rank, units, revenue, series, by, currency } = standing;
  const [first, last] = [series[0], series.at(-1)];
  const facts = {
    Rank: rank === null ? '–' : formatCount(rank),
    Units: formatCount(units),
    Revenue: formatFigure('revenue', revenue, currency),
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
      <Incomplete answer={standing} />
      {first && last && (
        <>
          <h3>
            Daily {by} <span>{formatDays(first.day, last.day)}</span>
          </h3>
          <Chart {...{ series, by, currency }} height={200} label={`Daily ${by}`} />
        </>
      )}
    </>
  );
}

interface Props {
  product: Loaded<ProductStanding | undefined>;
  /** The id that the seller picked, if any. On a narrow screen only then is the panel shown, as a sheet. */
  chosen: string | undefined;
  onClose(): void;
}

export function ProductPanel({ product: { data, error, stale }, chosen, onClose }: Props): VNode {
  const panel = useRef<HTMLElement>(null);
  // Takes the focus from the row that opened it, and gives it back on closing.
  useLayoutEffect(() => {
    if (!chosen) return;
    const opener = document.activeElement?.closest<HTMLElement>('.row, .mover');
    const row = opener ?? document.querySelector<HTMLElement>('.row[aria-current="true"]');
    const onKeyDown = ({ key }: KeyboardEvent): void => {
      if (key === 'Escape') onClose();
    };
    panel.current?.focus({ preventScroll: !opener?.matches('.mover') });
    addEventListener('keydown', onKeyDown);
    return () => {
      removeEventListener('keydown', onKeyDown);
      const { activeElement, body } = document;
      if (activeElement === body || panel.current?.contains(activeElement)) row?.focus();
    };
  }, [chosen]);

  return (
    <aside
      ref={panel}
      class={chosen ? 'card panel chosen' : 'card panel'}
      tabIndex={-1}
      aria-label="Product"
      aria-busy={stale}
    >
      {chosen && (
        <button type="button" class="close" aria-label="Close" onClick={onClose}>
          ×
        </button>
      )}
      {data ? <Standing standing={data} /> : error && <ErrorNotice error={error} />}
    </aside>
  );
}

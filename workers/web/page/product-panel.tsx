import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { Chart } from './chart.js';
import type { Listing, Product } from './figures.js';
import { formatAmount, formatCount, formatFigure, formatRank, formatSeries, plural } from './format.js';
import { ErrorNotice, Incomplete } from './parts.js';
import { Label, RowAction } from './ranking-list.js';
import type { Loaded } from './use-data.js';
import { go } from './view.js';

/** How far the product is from the one above it, or for the leader, from the one below. */
function Gap({ product }: { product: Product }): VNode | null {
  const { rank, neighbours, delisted, categories, currency } = product;
  const { by, category, group } = product.view;
  if (rank === null) {
    if (delisted) return <p class="gap">Delisted.</p>;
    const outside = group === 'product' && category && !categories.includes(category);
    return <p class="gap">{outside ? `Not in ${category}.` : 'Not ranked in this period.'}</p>;
  }
  const rival = neighbours.above.at(-1) ?? neighbours.below[0];
  if (!rival) return null;
  const lead = (product[by] ?? 0) - (rival[by] ?? 0);
  const size = formatAmount(by, Math.abs(lead), currency);
  return (
    <p class="gap">
      {lead === 0 ? 'Level with ' : `${size} ${lead > 0 ? 'ahead of' : 'behind'} `}
      <bdi>{rival.name ?? rival.productId}</bdi>
      {rival.name && rival.name === product.name && <bdi> ({rival.productId})</bdi>}
    </p>
  );
}

function Details({ product }: { product: Product }): VNode {
  const { name, productId, rank, orders, units, revenue, series, currency, variants = [] } = product;
  const { by } = product.view;
  const facts = {
    Rank: formatRank(rank),
    ...(by === 'orders' && { Orders: formatCount(orders ?? 0) }),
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
      <Gap product={product} />
      <Incomplete of={product} />
      {series.length > 0 && (
        <>
          <h3>
            Daily {by} <span>{formatSeries(series)}</span>
          </h3>
          <Chart key={productId} answer={product} height={160} label={`Daily ${by}`} />
        </>
      )}
      {variants.some((variant) => variant.productId !== productId) && (
        <>
          <h3>Variants</h3>
          <ul class="pairs" aria-label="Variants">
            {variants.map((variant) => (
              <li key={variant.productId} class="pair">
                <Label row={variant} />
                <span>{formatAmount(by, variant[by] ?? 0, currency)}</span>
              </li>
            ))}
          </ul>
        </>
      )}
    </>
  );
}

function BoughtWith({ data, error }: Loaded<Listing>): VNode | null {
  if (!data) return error ? <p class="gap">What it is bought with is out of reach.</p> : null;
  return (
    <>
      <h3>Bought with {data.view.category && <span>In any category</span>}</h3>
      {data.items.length === 0 && <p class="gap">Nothing in two or more orders of this period.</p>}
      <ol class="pairs" aria-label="Bought with">
        {data.items.map((row) => (
          <li key={row.productId}>
            <RowAction kind="pair" row={row} listing={data}>
              <Label row={row} />
              <span>{plural(row.orders ?? 0, 'order')}</span>
            </RowAction>
          </li>
        ))}
      </ol>
      {!data.complete && <p class="gap">Some orders are missing from these counts.</p>}
    </>
  );
}

/** On a narrow screen the panel is a sheet that covers the list, so Tab stays inside it. */
function keepFocusIn(sheet: HTMLElement, event: KeyboardEvent): void {
  const stops = [...sheet.querySelectorAll<HTMLElement>('button, [tabindex="0"]')];
  const at = stops.indexOf(document.activeElement as HTMLElement);
  event.preventDefault();
  stops.at(event.shiftKey ? Math.max(at, 0) - 1 : (at + 1) % stops.length)?.focus();
}

interface Props {
  product: Loaded<Product>;
  together: Loaded<Listing>;
  /** The id that the seller picked, if any. On a narrow screen only then is the panel shown, as a sheet. */
  chosen: string | undefined;
}

export function ProductPanel({ product: { data, error, stale }, together, chosen }: Props): VNode {
  const panel = useRef<HTMLElement>(null);
  const opener = useRef<HTMLElement | null | undefined>(null);
  const onClose = (): void => go({ product: undefined });
  // Takes the focus from the row that opened it, and gives it back on closing.
  useLayoutEffect(() => {
    if (!chosen) return;
    const row = document.activeElement?.closest<HTMLElement>('.row, .mover');
    opener.current = row ?? document.querySelector('.row[aria-current="true"]') ?? opener.current;
    panel.current?.focus({ preventScroll: !row?.matches('.mover') });
    panel.current?.scrollTo(0, 0);
  }, [chosen]);
  useLayoutEffect(() => {
    if (!chosen) return;
    const element = panel.current as HTMLElement;
    const onKeyDown = (event: KeyboardEvent): void => {
      if (event.key === 'Escape') onClose();
      if (event.key === 'Tab' && getComputedStyle(element).position === 'fixed') keepFocusIn(element, event);
    };
    addEventListener('keydown', onKeyDown);
    return () => {
      removeEventListener('keydown', onKeyDown);
      const { activeElement, body } = document;
      if (activeElement === body || element.contains(activeElement)) opener.current?.focus();
    };
  }, [Boolean(chosen)]);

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
      {data ? <Details product={data} /> : error && <ErrorNotice error={error} />}
      {data && !stale && !together.stale && <BoughtWith {...together} />}
    </aside>
  );
}

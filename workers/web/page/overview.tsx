import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Chart } from './chart.js';
import type { Listing, Totals } from './figures.js';
import { formatChange, formatCount, formatFigure, formatPrevious, formatSeries, plural } from './format.js';
import { keyOf, Label, Narrowing, RowAction } from './ranking-list.js';
import { FIGURES, type Figure } from './view.js';

const DIRECTIONS: Record<number, string> = { 1: 'up', [-1]: 'down' };

function Total({ figure, totals }: { figure: Figure; totals: Totals }): VNode {
  const show = (value: number): string => formatFigure(figure, value, totals.currency);
  const [value, before] = [totals[figure], totals.previous?.[figure]];
  return (
    <div>
      <dt>{FIGURES[figure]}</dt>
      <dd>{show(value)}</dd>
      {before !== undefined && (
        <dd class="change">
          {/* A percentage would mislead if the earlier figure is 0 or less, or if days are missing. */}
          {before > 0 && totals.complete && (
            <b class={DIRECTIONS[Math.sign(value - before)]}>{`${formatChange(value / before - 1)} `}</b>
          )}
          <span>from {show(before)}</span>
        </dd>
      )}
    </div>
  );
}

/** The rows that gained most. */
function Movers({ movers }: { movers: Listing }): VNode {
  const { items, currency, view } = movers;
  return (
    <section class="card movers" aria-label="Movers">
      <header>
        <h2>Movers</h2>
        <p class="detail">Most {view.by} gained</p>
      </header>
      {items.length === 0 && <p class="detail">Nothing has sold more than in {formatPrevious(movers)}.</p>}
      <ol class="rows">
        {items.map((row) => (
          <li key={keyOf(row)}>
            <RowAction kind="mover" row={row} listing={movers}>
              <Label row={row} />
              <span class="figures">
                <b class="up">+{formatFigure(view.by, row.gain ?? 0, currency)}</b>
                <small>
                  {row.previousRank ? `#${formatCount(row.previousRank)}` : 'new'} → #{formatCount(row.rank)}
                </small>
              </span>
            </RowAction>
          </li>
        ))}
      </ol>
    </section>
  );
}

export const hasSales = (sum: Partial<Record<Figure, number>> | undefined): boolean =>
  Boolean(sum?.orders || sum?.units || sum?.revenue);

interface Props {
  totals: Totals | undefined;
  movers: Listing | undefined;
  stale: boolean;
}

/** The totals with a bar for each day, and the movers. A phone shows the figures, and the rest on request. */
export function Overview({ totals, movers, stale }: Props): VNode {
  const [unfolded, setUnfolded] = useState(false);
  if (!totals || !(hasSales(totals) || hasSales(totals.previous))) {
    return <div class="columns overview" aria-busy={stale} />;
  }
  const { series, currency, delisted, view } = totals;
  const previous = formatPrevious(totals);
  return (
    <div class={unfolded ? 'columns overview' : 'columns overview folded'} aria-busy={stale}>
      <section class="card totals" aria-label="Totals">
        <header>
          <h2>
            Totals
            <Narrowing view={view} />
          </h2>
          {previous && <p class="detail">Against {previous}</p>}
        </header>
        <dl class="facts">
          {(['revenue', 'orders', 'units'] as const).map((figure) => (
            <Total key={figure} figure={figure} totals={totals} />
          ))}
        </dl>
        {delisted && hasSales(delisted) && (
          <p class="detail delisted">
            These totals include {plural(delisted.units, 'unit')} and{' '}
            {formatFigure('revenue', delisted.revenue, currency)} from delisted products, which are not
            ranked.
          </p>
        )}
        <button type="button" class="fold" aria-expanded={unfolded} onClick={() => setUnfolded(!unfolded)}>
          {movers ? 'Chart and movers' : 'Chart'}
        </button>
        {series.length > 0 && (
          <Chart answer={totals} height={130} label={`Total ${view.by}, ${formatSeries(series)}`} />
        )}
      </section>
      {movers && <Movers movers={movers} />}
    </div>
  );
}

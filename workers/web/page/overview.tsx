import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Chart } from './chart.js';
import { formatChange, formatCount, formatDays, formatFigure, formatPrevious, plural } from './format.js';
import { keyOf, Label, Narrowing, RowAction } from './ranking-list.js';
import type { Listing, Totals } from './source.js';
import { FIGURES, type Figure, type Go } from './use-view.js';

function Total({ figure, totals }: { figure: Figure; totals: Totals }): VNode {
  const show = (value: number): string => formatFigure(figure, value, totals.currency);
  const [value, before] = [totals[figure], totals.previous?.[figure]];
  return (
    <div>
      <dt>{FIGURES[figure]}</dt>
      <dd>{show(value)}</dd>
      {before !== undefined && (
        <dd class="change">
          {/* A share of nothing, or of a loss, means nothing; nor does one of a figure with days missing. */}
          {before > 0 && totals.complete && (
            <b class={value < before ? 'down' : value > before ? 'up' : ''}>
              {formatChange(value / before - 1)}{' '}
            </b>
          )}
          <span>from {show(before)}</span>
        </dd>
      )}
    </div>
  );
}

/** The rows that gained most. */
function Movers({ movers, go }: { movers: Listing; go: Go }): VNode {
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
            <RowAction kind="mover" row={row} listing={movers} go={go}>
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
  go: Go;
}

/** The totals with a bar for each day, and the movers. A phone shows the figures, and the rest on request. */
export function Overview({ totals, movers, stale, go }: Props): VNode {
  const [unfolded, setUnfolded] = useState(false);
  if (!totals || !(hasSales(totals) || hasSales(totals.previous))) {
    return <div class="columns overview" aria-busy={stale} />;
  }
  const { series, period, currency, delisted, view } = totals;
  const [first, last, previous] = [series[0], series.at(-1), formatPrevious(totals)];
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
            Delisted products, which are not ranked, add {plural(delisted.units, 'unit')} and{' '}
            {formatFigure('revenue', delisted.revenue, currency)}.
          </p>
        )}
        <button type="button" class="fold" aria-expanded={unfolded} onClick={() => setUnfolded(!unfolded)}>
          {movers ? 'Chart and movers' : 'Chart'}
        </button>
        {first && last && (
          <Chart
            {...{ series, period, currency }}
            by={view.by}
            height={130}
            label={`Total ${view.by}, ${formatDays(first.day, last.day)}`}
          />
        )}
      </section>
      {movers && <Movers movers={movers} go={go} />}
    </div>
  );
}

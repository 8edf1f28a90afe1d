import type { VNode } from 'preact';
import { Chart } from './chart.js';
import { formatChange, formatCount, formatDays, formatFigure, formatPrevious } from './format.js';
import type { Totals } from './source.js';
import type { View } from './use-view.js';

const NAMES = { revenue: 'Revenue', orders: 'Orders', units: 'Units' };

function Total({ name, totals }: { name: keyof typeof NAMES; totals: Totals }): VNode {
  const show = (value: number): string =>
    name === 'orders' ? formatCount(value) : formatFigure(name, value, totals.currency);
  const [value, before] = [totals[name], totals.previous?.[name]];
  return (
    <div>
      <dt>{NAMES[name]}</dt>
      <dd>{show(value)}</dd>
      {before !== undefined && (
        <dd class="change">
          {/* A share of nothing, or of a loss, means nothing; nor does one of a figure with days missing. */}
          {before > 0 && totals.complete && (
            <b class={value < before ? 'down' : value > before ? 'up' : ''}>
              {formatChange(value / before - 1)}{' '}
            </b>
          )}
          from {show(before)}
        </dd>
      )}
    </div>
  );
}

/** What was sold in all, the change on the period before, and a bar for each day. */
export function TotalsCard({ totals, view: { by, category } }: { totals: Totals; view: View }): VNode | null {
  const { series, currency } = totals;
  const [first, last, previous] = [series[0], series.at(-1), formatPrevious(totals)];
  const sold = [totals, totals.previous].some((sum) => sum?.orders || sum?.units || sum?.revenue);
  if (!sold) return null;
  return (
    <section class="card totals" aria-label="Totals">
      <header>
        <h2>{category ? 'Totals, all categories' : 'Totals'}</h2>
        {previous && <p class="detail">Against all of {previous}</p>}
      </header>
      <dl class="facts">
        {(['revenue', 'orders', 'units'] as const).map((name) => (
          <Total key={name} name={name} totals={totals} />
        ))}
      </dl>
      {first && last && (
        <Chart
          {...{ series, by, currency }}
          height={130}
          label={`Total ${by}, ${formatDays(first.day, last.day)}`}
        />
      )}
    </section>
  );
}

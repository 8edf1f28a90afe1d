import type { VNode } from 'preact';
import { formatCount, formatFigure, formatPrevious } from './format.js';
import { keyOf, Label, RowAction } from './ranking-list.js';
import type { Listing } from './source.js';
import type { Go } from './use-view.js';

/** The rows that gained most on the period before. */
export function Movers({ movers, go }: { movers: Listing; go: Go }): VNode {
  const { items, by, currency } = movers;
  return (
    <section class="card movers" aria-label="Movers">
      <header>
        <h2>Movers</h2>
        <p class="detail">Most {by} gained</p>
      </header>
      {items.length === 0 && <p class="detail">Nothing has sold more than in {formatPrevious(movers)}.</p>}
      <ol class="rows">
        {items.map((row) => (
          <li key={keyOf(row)}>
            <RowAction kind="mover" row={row} listing={movers} go={go}>
              <Label row={row} />
              <span class="figures">
                <b class="up">+{formatFigure(by, row.gain ?? 0, currency)}</b>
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

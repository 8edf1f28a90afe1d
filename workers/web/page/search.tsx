import type { VNode } from 'preact';
import { formatCount, plural } from './format.js';
import { ErrorNotice, Notice } from './notice.js';
import { keyOf, Label, Narrowing, Pager, RowAction } from './ranking-list.js';
import { type Found, type Listing, rowIdOf } from './source.js';
import type { Part } from './use-figures.js';
import type { Go } from './use-view.js';

interface Props {
  found: Part<Found>;
  ranking: Listing;
  selected: string | undefined;
  go: Go;
}

export function SearchResults({ found: { data, error, stale }, ranking, selected, go }: Props): VNode {
  if (error && !data) return <ErrorNotice error={error} />;
  if (!data || (stale && data.total === 0)) return <p class="card notice">Searching…</p>;
  const { items, total, view } = data;
  const inCategory = <Narrowing view={{ ...view, where: [] }} />;
  const back = (
    <button type="button" class="button" onClick={() => go({ search: undefined })}>
      Back to the ranking
    </button>
  );
  if (total === 0) {
    return (
      <Notice title="No product found">
        <p>
          No name or id{inCategory} contains “<bdi>{view.search}</bdi>”.
        </p>
        {back}
      </Notice>
    );
  }
  return (
    <section class="card list" aria-busy={stale} tabIndex={-1}>
      <header>
        <div role="status">
          <h2>
            {plural(total, 'product')} found{inCategory}
          </h2>
          <p class="detail">Each with its rank in this period</p>
        </div>
        {back}
      </header>
      <ul class="rows" aria-label="Products found">
        {items.map((hit) => {
          const productId = rowIdOf(hit, view.group);
          // A parent that has sold nothing under its own id has figures only with its variants joined.
          const group = hit.isParent && hit.rank === null ? 'parent' : view.group;
          const note = hit.isParent
            ? 'has variants'
            : productId !== hit.productId && `ranked under ${productId}`;
          return (
            <li key={keyOf(hit)}>
              <RowAction
                kind="row"
                row={{ ...hit, productId }}
                listing={{ ...ranking, view: { ...view, group } }}
                selected={hit.productId === selected}
                go={(change) => go(group === view.group ? change : { ...change, group })}
              >
                <span class="rank">{hit.rank === null ? '–' : formatCount(hit.rank)}</span>
                <Label row={hit} />
                {note && <small class="note">{note}</small>}
              </RowAction>
            </li>
          );
        })}
      </ul>
      <Pager page={view.page} total={total} go={go} />
    </section>
  );
}

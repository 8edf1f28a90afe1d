import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { sellerPath, withQuery } from './api.js';
import { formatCount, formatFigure, formatPrevious, plural } from './format.js';
import type { Listing, Row } from './source.js';
import type { Go } from './use-view.js';

export const keyOf = ({ sellerId, productId, category }: Row): string =>
  JSON.stringify([sellerId, productId, category]);

/** A row's name, then its id and whose it is. */
export function Label({ row }: { row: Partial<Row> }): VNode {
  const id = row.productId ?? row.category ?? row.sellerId;
  return (
    <span class="label">
      <bdi class="name">{row.name ?? id}</bdi>
      {row.name && <bdi class="id">{id}</bdi>}
      {row.productId && row.sellerId && <bdi class="id owner">{row.sellerName ?? row.sellerId}</bdi>}
    </span>
  );
}

interface ActionProps {
  kind: 'row' | 'mover';
  row: Row;
  listing: Listing;
  selected?: boolean;
  go: Go;
  children: ComponentChildren;
}

/** Leads to what the row stands for: a seller's page, a category's products, or a product's days. */
export function RowAction({ kind, row, listing, selected, go, children }: ActionProps): VNode {
  const { period, by, group, category } = listing.view;
  const product = group === 'product' ? row.productId : undefined;
  if (row.sellerId) {
    const query = { period, by, category, product, group: group === 'parent' ? group : undefined };
    return (
      <a class={kind} href={withQuery(sellerPath(row.sellerId), query)}>
        {children}
      </a>
    );
  }
  if (!product && !row.category) return <div class={kind}>{children}</div>;
  const change = product ? { product } : ({ group: 'product', category: row.category } as const);
  return (
    <button type="button" class={kind} aria-current={selected} onClick={() => go(change)}>
      {children}
    </button>
  );
}

function Movement({
  row: { rank, previousRank },
  previous,
}: {
  row: Row;
  previous: string | undefined;
}): VNode | null {
  if (previousRank === undefined) return null;
  const places = Math.abs((previousRank ?? 0) - rank);
  const [kind, text, meaning] =
    previousRank === null
      ? ['new', 'new', 'Not ranked in']
      : previousRank > rank
        ? ['up', `▲ ${places}`, `Up ${plural(places, 'place')} on`]
        : previousRank < rank
          ? ['down', `▼ ${places}`, `Down ${plural(places, 'place')} on`]
          : ['same', '–', 'The same place as in'];
  const label = `${meaning} ${previous}`;
  return (
    <span class={`move ${kind}`} role="img" aria-label={label} title={label}>
      {text}
    </span>
  );
}

interface ItemProps extends Omit<ActionProps, 'kind' | 'children'> {
  most: number;
  /** The days compared with. */
  previous: string | undefined;
}

function Item({ most, previous, ...action }: ItemProps): VNode {
  const {
    row,
    listing: { by, currency },
  } = action;
  const item = useRef<HTMLLIElement>(null);
  const lastTop = useRef<number | undefined>(undefined);
  // A row that has changed place slides there from where it was.
  useLayoutEffect(() => {
    const top = item.current?.offsetTop ?? 0;
    const distance = (lastTop.current ?? top) - top;
    lastTop.current = top;
    if (distance === 0 || matchMedia('(prefers-reduced-motion)').matches) return;
    item.current?.animate({ translate: [`0 ${distance}px`, '0 0'] }, { duration: 450, easing: 'ease-out' });
  });

  return (
    <li ref={item}>
      <RowAction kind="row" {...action}>
        <span class="rank">{formatCount(row.rank)}</span>
        <span class="product">
          <Label row={row} />
          <span class="bar">
            <span style={{ width: `${(100 * row[by]) / most}%` }} />
          </span>
        </span>
        <span class="figures">
          <b>{formatFigure(by, row[by], currency)}</b>
          <small>
            {by === 'units' ? formatFigure('revenue', row.revenue, currency) : plural(row.units, 'unit')}
          </small>
        </span>
        <Movement row={row} previous={previous} />
      </RowAction>
    </li>
  );
}

interface Props {
  listing: Listing;
  label: string;
  selected?: string | undefined;
  go: Go;
}

export function RankingList({ listing, label, selected, go }: Props): VNode {
  const { items, by, currency } = listing;
  const previous = formatPrevious(listing);
  const most = items[0]?.[by] ?? 1;
  // The figures get one width in every row, so that all bars have one scale.
  const width = Math.max(0, ...items.map((row) => formatFigure('revenue', row.revenue, currency).length));
  return (
    <ol class="rows" aria-label={label} style={{ '--figures': `${width}ch` }}>
      {items.map((row) => (
        <Item
          key={keyOf(row)}
          {...{ row, listing, most, previous, go }}
          selected={selected !== undefined && row.productId === selected}
        />
      ))}
    </ol>
  );
}

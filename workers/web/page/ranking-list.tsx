import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { fitsPath, sellerPath, withQuery } from './api.js';
import { formatAmount, formatCount, formatFigure, formatPrevious, plural } from './format.js';
import { fixedPeriod, type Listing, PAGE_ROWS, type Row } from './source.js';
import { attributeOf, type Go, listsProducts, type View, withValue } from './use-view.js';

type Named = Pick<Row, 'sellerId' | 'sellerName' | 'productId' | 'category' | 'value' | 'name'>;

export const keyOf = ({ sellerId, productId, category, value }: Named): string =>
  JSON.stringify([sellerId, productId, category, value]);

/** A row's name, then its id and whose it is. */
export function Label({ row }: { row: Named }): VNode {
  const id = row.productId ?? row.category ?? row.value ?? row.sellerId;
  const name = row.productId ? row.name : (row.name ?? row.sellerName);
  return (
    <span class="label">
      <bdi class="name">{name ?? id}</bdi>
      {name && <bdi class="id">{id}</bdi>}
      {row.productId && row.sellerId && <bdi class="id owner">{row.sellerName ?? row.sellerId}</bdi>}
    </span>
  );
}

/** Follows a noun: " in kitchen, country: DE". */
export function Narrowing({ view: { category, where } }: { view: View }): VNode {
  return (
    <>
      {category && (
        <>
          {' in '}
          <bdi>{category}</bdi>
        </>
      )}
      {where.map((filter) => (
        <span key={filter}>
          , <bdi>{filter.replace(':', ': ')}</bdi>
        </span>
      ))}
    </>
  );
}

/** Shows another list in the page's main card, and takes the reader to its head. */
export function showList(go: Go, change: Partial<View>): void {
  const card = document.querySelector<HTMLElement>('.list');
  card?.focus({ preventScroll: true });
  if (card && card.getBoundingClientRect().top < 0) card.scrollIntoView();
  go({ ...change, product: undefined });
}

export function Pager({ page, total, go }: { page: number; total: number; go: Go }): VNode | null {
  const pages = Math.ceil(total / PAGE_ROWS);
  if (page === 1 && pages <= 1) return null;
  const button = (text: string, to: number): VNode => (
    <button
      type="button"
      class="button"
      disabled={to < 1 || to > pages}
      onClick={() => showList(go, { page: to })}
    >
      {text}
    </button>
  );
  return (
    <nav class="pager" aria-label="Pages">
      {button('Previous', Math.min(page - 1, pages))}
      <span>
        {page > pages ? 'Past the last page' : `Page ${formatCount(page)} of ${formatCount(pages)}`}
      </span>
      {button('Next', page + 1)}
    </nav>
  );
}

interface ActionProps {
  kind: 'row' | 'mover' | 'pair';
  row: Named;
  listing: Listing;
  selected?: boolean;
  go: Go;
  children: ComponentChildren;
}

/** Leads to what the row stands for: a seller's page, the products of a category or value, or a product's panel. */
export function RowAction({ kind, row, listing, selected, go, children }: ActionProps): VNode {
  const { by, group, category, where, compare } = listing.view;
  const product = listsProducts(group) ? row.productId : undefined;
  if (row.sellerId && fitsPath(row.sellerId)) {
    const query = {
      period: fixedPeriod(listing),
      by,
      category,
      where,
      product,
      group: group === 'parent' ? group : undefined,
      compare: compare === 'year' ? compare : undefined,
    };
    return (
      <a class={kind} href={withQuery(sellerPath(row.sellerId), query)}>
        {children}
      </a>
    );
  }
  if (row.sellerId || group === 'item') return <div class={kind}>{children}</div>;
  const filter = row.category
    ? { category: row.category }
    : { where: withValue(where, attributeOf(group), row.value) };
  const open = (): void => (product ? go({ product }) : showList(go, { group: 'product', ...filter }));
  return (
    <button type="button" class={kind} aria-current={selected} onClick={open}>
      {children}
    </button>
  );
}

function Movement({ row, previous }: { row: Row; previous: string | undefined }): VNode | null {
  const { rank, previousRank } = row;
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
  row: Row;
  most: number;
  /** The days compared with. */
  previous: string | undefined;
}

function Item({ most, previous, ...action }: ItemProps): VNode {
  const { row, listing } = action;
  const { by } = listing.view;
  const second = by === 'units' ? 'revenue' : 'units';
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
            <span style={{ width: `${(100 * (row[by] ?? 0)) / most}%` }} />
          </span>
        </span>
        <span class="figures">
          <b>{formatFigure(by, row[by] ?? 0, listing.currency)}</b>
          <small>{formatAmount(second, row[second], listing.currency)}</small>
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
  const { items, view, currency } = listing;
  const previous = formatPrevious(listing);
  const most = items[0]?.[view.by] ?? 1;
  // The figures get one width in every row, so that all bars have one scale.
  const widest = view.by === 'orders' ? 'units' : 'revenue';
  const width = Math.max(0, ...items.map((row) => formatAmount(widest, row[widest], currency).length));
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

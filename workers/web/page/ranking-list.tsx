/** A ranking's rows, and where each leads. */
import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { fitsPath, type Query, sellerPath, withQuery } from './api.js';
import { type Listing, PAGE_ROWS, type Row } from './figures.js';
import { formatAmount, formatCount, formatFigure, formatPrevious, plural } from './format.js';
import { Button } from './parts.js';
import { attributeOf, go, listsProducts, type View, withValue } from './view.js';

type Named = Pick<Row, 'sellerId' | 'sellerName' | 'productId' | 'category' | 'value' | 'name'>;

export const keyOf = ({ sellerId, productId, category, value }: Named): string =>
  JSON.stringify([sellerId, productId, category, value]);

/** The ranking's period as dates, which mean the same after midnight and in another time zone. */
export const fixedPeriod = ({ period, since, from, to }: Listing): string =>
  from && !since ? `${from}..${to}` : period;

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

/** The view's filters, written to follow a noun: " in kitchen, country: DE". */
export function Narrowing({ view: { category, where } }: { view: View }): VNode {
  return (
    <>
      {category && ' in '}
      {category && <bdi>{category}</bdi>}
      {where.map((filter) => (
        <span key={filter}>
          , <bdi>{filter.replace(':', ': ')}</bdi>
        </span>
      ))}
    </>
  );
}

/** Shows another list in the page's main card, and takes the reader to its top. */
export function showList(change: Partial<View>): void {
  const card = document.querySelector<HTMLElement>('.list');
  card?.focus({ preventScroll: true });
  if (card && card.getBoundingClientRect().top < 0) card.scrollIntoView();
  go({ ...change, product: undefined });
}

export function Pager({ page, total }: { page: number; total: number }): VNode | null {
  const pages = Math.ceil(total / PAGE_ROWS);
  if (page === 1 && pages <= 1) return null;
  const place = page > pages ? 'Past the last page' : `Page ${formatCount(page)} of ${formatCount(pages)}`;
  const button = (text: string, to: number): VNode => (
    <Button disabled={to < 1 || to > pages} onClick={() => showList({ page: to })}>
      {text}
    </Button>
  );
  return (
    <nav class="pager" aria-label="Pages">
      {button('Previous', Math.min(page - 1, pages))}
      <span>{place}</span>
      {button('Next', page + 1)}
    </nav>
  );
}

interface ActionProps {
  kind: 'row' | 'mover' | 'pair';
  row: Named;
  listing: Listing;
  selected?: boolean;
  /** Opens the product under another grouping than the listing's. */
  regroup?: 'parent' | undefined;
  children: ComponentChildren;
}

/** Leads to what the row stands for: a seller's page, the products of a category or value, or a product's panel. */
export function RowAction({ kind, row, listing, selected, regroup, children }: ActionProps): VNode {
  const { by, category, where, compare } = listing.view;
  const group = regroup ?? listing.view.group;
  const product = listsProducts(group) ? row.productId : undefined;
  if (row.sellerId && fitsPath(row.sellerId)) {
    const query: Query = { period: fixedPeriod(listing), by, category, where, product };
    if (group === 'parent') query.group = group;
    if (compare === 'year') query.compare = compare;
    return (
      <a class={kind} href={withQuery(sellerPath(row.sellerId), query)}>
        {children}
      </a>
    );
  }
  if (row.sellerId || group === 'item') return <div class={kind}>{children}</div>;
  function open(): void {
    if (product) go({ product, ...(regroup && { group }) });
    else if (row.category) showList({ group: 'product', category: row.category });
    else showList({ group: 'product', where: withValue(where, attributeOf(group), row.value) });
  }
  return (
    <button type="button" class={kind} aria-current={selected} onClick={open}>
      {children}
    </button>
  );
}

function movementOf({ rank, previousRank }: Row): [kind: string, text: string, meaning: string] {
  if (!previousRank) return ['new', 'new', 'Not ranked in'];
  const places = Math.abs(previousRank - rank);
  if (previousRank > rank) return ['up', `▲ ${places}`, `Up ${plural(places, 'place')} on`];
  if (previousRank < rank) return ['down', `▼ ${places}`, `Down ${plural(places, 'place')} on`];
  return ['same', '–', 'The same place as in'];
}

function Item({ row, listing, selected }: { row: Row; listing: Listing; selected: boolean }): VNode {
  const { items, view, currency } = listing;
  const figure = row[view.by] ?? 0;
  const second = view.by === 'units' ? 'revenue' : 'units';
  const [kind, arrow, meaning] = movementOf(row);
  const movement = `${meaning} ${formatPrevious(listing)}`;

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
      <RowAction kind="row" row={row} listing={listing} selected={selected}>
        <span class="rank">{formatCount(row.rank)}</span>
        <span class="product">
          <Label row={row} />
          <span class="bar" style={{ width: `${(100 * figure) / (items[0]?.[view.by] ?? 1)}%` }} />
        </span>
        <span class="figures">
          <b>{formatFigure(view.by, figure, currency)}</b>
          <small>{formatAmount(second, row[second], currency)}</small>
        </span>
        {row.previousRank !== undefined && (
          <span class={`move ${kind}`} role="img" aria-label={movement} title={movement}>
            {arrow}
          </span>
        )}
      </RowAction>
    </li>
  );
}

export function RankingList(props: { listing: Listing; label: string; selected?: string }): VNode {
  const { listing, label, selected } = props;
  const { items, view, currency } = listing;
  // The figures get one width in every row, so that all bars have one scale.
  const widest = view.by === 'orders' ? 'units' : 'revenue';
  const width = Math.max(0, ...items.map((row) => formatAmount(widest, row[widest], currency).length));
  const isSelected = (row: Row): boolean => selected !== undefined && row.productId === selected;
  return (
    <ol class="rows" aria-label={label} style={{ '--figures': `${width}ch` }}>
      {items.map((row) => (
        <Item key={keyOf(row)} row={row} listing={listing} selected={isSelected(row)} />
      ))}
    </ol>
  );
}

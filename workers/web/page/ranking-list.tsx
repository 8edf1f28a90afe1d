import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { RankedProduct, Ranking } from '../../../shared/rankings/read/queries.js';
import { formatFigure, formatPrevious, plural } from './format.js';
import type { Figure } from './use-view.js';

function Movement({
  item: { rank, previousRank },
  previous,
}: Pick<RowProps, 'item' | 'previous'>): VNode | null {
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

interface RowProps {
  item: RankedProduct;
  by: Figure;
  most: number;
  /** The days compared with. */
  previous: string | undefined;
  selected: boolean;
  onSelect(productId: string): void;
}

function Row({ item, by, most, previous, selected, onSelect }: RowProps): VNode {
  const row = useRef<HTMLLIElement>(null);
  const lastTop = useRef<number | undefined>(undefined);
  // A row that has changed place slides there from where it was.
  useLayoutEffect(() => {
    const top = row.current?.offsetTop ?? 0;
    const distance = (lastTop.current ?? top) - top;
    lastTop.current = top;
    if (distance === 0 || matchMedia('(prefers-reduced-motion)').matches) return;
    row.current?.animate({ translate: [`0 ${distance}px`, '0 0'] }, { duration: 450, easing: 'ease-out' });
  });

  return (
    <li ref={row}>
      <button type="button" class="row" aria-current={selected} onClick={() => onSelect(item.productId)}>
        <span class="rank">{item.rank}</span>
        <span class="product">
          <span class="label">
            <bdi class="name">{item.name ?? item.productId}</bdi>
            {item.name && <bdi class="id">{item.productId}</bdi>}
          </span>
          <span class="bar">
            <span style={{ width: `${(100 * item[by]) / most}%` }} />
          </span>
        </span>
        <span class="figures">
          <b>{formatFigure(by, item[by])}</b>
          <small>{by === 'units' ? formatFigure('revenue', item.revenue) : plural(item.units, 'unit')}</small>
        </span>
        <Movement item={item} previous={previous} />
      </button>
    </li>
  );
}

interface Props {
  ranking: Ranking;
  selected: string | undefined;
  onSelect(productId: string): void;
}

export function RankingList({ ranking, selected, onSelect }: Props): VNode {
  const { items, by } = ranking;
  const previous = formatPrevious(ranking);
  const most = items[0]?.[by] ?? 1;
  // The figures get one width in every row, so that all bars have one scale.
  const width = Math.max(...items.map((item) => formatFigure('revenue', item.revenue).length));
  return (
    <ol class="rows" aria-label="Best sellers" style={{ '--figures': `${width}ch` }}>
      {items.map((item) => (
        <Row
          key={item.productId}
          {...{ item, by, most, previous, onSelect }}
          selected={item.productId === selected}
        />
      ))}
    </ol>
  );
}

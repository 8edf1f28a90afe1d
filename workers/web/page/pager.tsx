import type { VNode } from 'preact';
import { formatCount } from './format.js';
import { PAGE_ROWS } from './source.js';
import type { Go } from './use-view.js';

/** Stands at the foot of a card, and takes the reader back to its head. */
export function Pager({ page, total, go }: { page: number; total: number; go: Go }): VNode | null {
  const pages = Math.ceil(total / PAGE_ROWS);
  if (page === 1 && pages <= 1) return null;
  const button = (text: string, to: number): VNode => (
    <button
      type="button"
      class="button"
      disabled={to < 1 || to > pages}
      onClick={({ currentTarget }) => {
        const card = currentTarget.closest<HTMLElement>('.card');
        card?.focus({ preventScroll: true });
        card?.scrollIntoView();
        go({ page: to, product: undefined });
      }}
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

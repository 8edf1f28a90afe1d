import { useEffect, useState } from 'preact/hooks';

export type Figure = 'units' | 'revenue';

const GROUPS = ['product', 'parent', 'item', 'category', 'seller'] as const;
export type Group = (typeof GROUPS)[number];

/** What the page shows. It lives in the query, so it survives a reload and the back button undoes a choice. */
export interface View {
  period?: string;
  by: Figure;
  group: Group;
  category?: string;
  currency?: string;
  search?: string;
  /** From 1. */
  page: number;
  product?: string;
}

export type Go = (change: Partial<View>) => void;

function readView(): View {
  const query = new URLSearchParams(location.search);
  const text = (name: string): string | undefined => query.get(name) || undefined;
  return {
    period: text('period'),
    by: query.get('by') === 'revenue' ? 'revenue' : 'units',
    group: GROUPS.find((group) => group === text('group')) ?? 'product',
    category: text('category'),
    currency: text('currency'),
    search: text('search'),
    page: Math.max(1, Number.parseInt(text('page') ?? '', 10) || 1),
    product: text('product'),
  };
}

/** Calls the listener of the first render when the browser goes back or forward. */
export function useBack(listener: () => void): void {
  useEffect(() => {
    addEventListener('popstate', listener);
    return () => removeEventListener('popstate', listener);
  }, []);
}

export function useView(): [View, Go] {
  const [view, setView] = useState(readView);
  useBack(() => setView(readView()));

  function go(change: Partial<View>): void {
    const url = new URL(location.href);
    // Another list starts on its first page.
    if (Object.keys(change).some((name) => name !== 'product')) url.searchParams.delete('page');
    for (const [name, value] of Object.entries(change)) {
      if (value) url.searchParams.set(name, `${value}`);
      else url.searchParams.delete(name);
    }
    if (url.href !== location.href) history.pushState(null, '', url);
    setView(readView());
  }
  return [view, go];
}

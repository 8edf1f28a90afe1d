import { useLayoutEffect, useState } from 'preact/hooks';

export const FIGURES = { units: 'Units', revenue: 'Revenue', orders: 'Orders' };
export type Figure = keyof typeof FIGURES;

/** What the page shows. It lives in the address, so it survives a reload and the back button undoes a choice. */
export interface View {
  period?: string;
  by: Figure;
  /** What a row is: product, parent, item, category, seller or `attribute:<key>`. */
  group: string;
  category?: string;
  /** Each is `key:value`. */
  where: string[];
  compare?: 'sofar' | 'year' | 'true';
  currency?: string;
  search?: string;
  /** From 1. */
  page: number;
  product?: string;
}

/** The key, if the rows are an attribute's values. */
export const attributeOf = (group: string): string | undefined => /^attribute:(.+)/.exec(group)?.[1];

/** Whether a row is one seller's product or parent. */
export const listsProducts = (group: string): boolean => group === 'product' || group === 'parent';

/** The filters, with that of one attribute set to a value or removed. */
export function withValue(where: string[], key: string | undefined, value?: string): string[] {
  return [...where.filter((filter) => !filter.startsWith(`${key}:`)), ...(value ? [`${key}:${value}`] : [])];
}

function readView(): View {
  const query = new URLSearchParams(location.search);
  const text = (name: string): string | undefined => query.get(name) || undefined;
  return {
    period: text('period'),
    by: Object.hasOwn(FIGURES, text('by') ?? '') ? (text('by') as Figure) : 'units',
    group: text('group') ?? 'product',
    category: text('category'),
    where: query.getAll('where').filter(Boolean),
    compare: text('compare') === 'year' ? 'year' : 'sofar',
    currency: text('currency'),
    search: text('search'),
    page: Math.max(1, Number.parseInt(text('page') ?? '', 10) || 1),
    product: text('product'),
  };
}

/** Calls the listener of the first render on each event of the window. `popstate` is the back or forward button. */
export function useEvent(type: string, listener: () => void): void {
  useLayoutEffect(() => {
    addEventListener(type, listener);
    return () => removeEventListener(type, listener);
  }, []);
}

/** Changes the view. A field that is given as undefined takes its default. */
export function go(change: Partial<View>): void {
  const url = new URL(location.href);
  // Another list starts on its first page.
  if (Object.keys(change).some((name) => name !== 'product')) url.searchParams.delete('page');
  for (const [name, value] of Object.entries(change)) {
    url.searchParams.delete(name);
    for (const one of [value].flat()) if (one) url.searchParams.append(name, `${one}`);
  }
  if (url.href !== location.href) history.pushState(null, '', url);
  dispatchEvent(new Event('viewchange'));
}

export function useView(): View {
  const [view, setView] = useState(readView);
  useEvent('popstate', () => setView(readView()));
  useEvent('viewchange', () => setView(readView()));
  return view;
}

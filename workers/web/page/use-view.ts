import { useEffect, useState } from 'preact/hooks';

export type Figure = 'units' | 'revenue';

/** What the page shows. It lives in the query, so it survives a reload and the back button undoes a choice. */
export interface View {
  period?: string;
  by: Figure;
  product?: string;
}

function readView(): View {
  const query = new URLSearchParams(location.search);
  return {
    period: query.get('period') || undefined,
    by: query.get('by') === 'revenue' ? 'revenue' : 'units',
    product: query.get('product') || undefined,
  };
}

/** Calls the listener of the first render when the browser goes back or forward. */
export function useBack(listener: () => void): void {
  useEffect(() => {
    addEventListener('popstate', listener);
    return () => removeEventListener('popstate', listener);
  }, []);
}

export function useView(): [View, (change: Partial<View>) => void] {
  const [view, setView] = useState(readView);
  useBack(() => setView(readView()));

  function go(change: Partial<View>): void {
    const url = new URL(location.href);
    for (const [name, value] of Object.entries(change)) {
      if (value) url.searchParams.set(name, value);
      else url.searchParams.delete(name);
    }
    if (url.href !== location.href) history.pushState(null, '', url);
    setView(readView());
  }
  return [view, go];
}

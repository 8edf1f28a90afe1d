import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { FoundProducts, Ranks } from '../../../shared/rankings/read/queries.js';
import { apiUrl, getJson } from './api.js';
import { formatCount, plural } from './format.js';
import { ErrorNotice, Notice } from './notice.js';
import { Pager } from './pager.js';
import { Label } from './ranking-list.js';
import { type Listing, PAGE_ROWS, pathOf, rankingQuery } from './source.js';
import { type Freshness, useData } from './use-data.js';
import type { Go, View } from './use-view.js';

/** So that an address stays within what servers take, however long the ids are. */
const ADDRESS_CHARACTERS = 4000;

/** Searches on Enter and not on each key, since a search reads all the seller's products. */
export function SearchField({ search = '', go }: { search: string | undefined; go: Go }): VNode {
  const [typed, setTyped] = useState(search);
  useEffect(() => setTyped(search), [search]);
  return (
    <search>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          go({ search: typed.trim(), group: 'product', product: undefined });
        }}
      >
        <input
          type="search"
          aria-label="Product name or id"
          placeholder="Product name or id"
          maxLength={256}
          value={typed}
          onInput={({ currentTarget: { value } }) => {
            setTyped(value);
            if (search && !value) go({ search: undefined });
          }}
        />
        <button type="submit" class="button">
          Search
        </button>
      </form>
    </search>
  );
}

async function loadRanks(
  ranking: Listing,
  productIds: string[],
  signal: AbortSignal,
): Promise<Ranks['items']> {
  const start = apiUrl(
    `${pathOf(ranking.sellerId)}/ranks`,
    rankingQuery({ ...ranking.view, group: 'product' }),
  );
  const waiting = productIds.map((productId) => `&product=${encodeURIComponent(productId)}`);
  const items: Ranks['items'] = [];
  while (waiting.length > 0) {
    let url = start + waiting.shift();
    while (waiting.length > 0 && url.length < ADDRESS_CHARACTERS) url += waiting.shift();
    items.push(...(await getJson<Ranks>(url, signal)).items);
  }
  return items;
}

interface Props {
  ranking: Listing;
  view: View;
  freshness: Freshness;
  go: Go;
}

/** The products found, sold or not, each with its rank in the ranking that the page is on. */
export function SearchResults({ ranking, view: { search, page, product }, freshness, go }: Props): VNode {
  const url = apiUrl(`${pathOf(ranking.sellerId)}/products`, { search, offset: `${(page - 1) * PAGE_ROWS}` });
  const { data: found, error, stale } = useData(url, (signal) => getJson<FoundProducts>(url, signal));
  const ids = found?.items.map(({ productId }) => productId) ?? [];
  const ranks = useData(
    JSON.stringify([rankingQuery(ranking.view), ids]),
    (signal) => loadRanks(ranking, ids, signal),
    freshness,
  );
  const back = (
    <button type="button" class="button" onClick={() => go({ search: undefined })}>
      Back to the ranking
    </button>
  );
  if (!found) return error ? <ErrorNotice error={error} /> : <p class="card notice">Searching…</p>;
  if (found.total === 0 && !stale) {
    return (
      <Notice title="No product found">
        <p>
          No name or id starts with “<bdi>{search}</bdi>”.
        </p>
        {back}
      </Notice>
    );
  }
  return (
    <section class="card" aria-busy={stale} tabIndex={-1}>
      <header>
        <div role="status">
          <h2>{plural(found.total, 'product')} found</h2>
          <p class="detail">By id, each with its rank in this period</p>
        </div>
        {back}
      </header>
      <ul class="rows" aria-label="Products found">
        {found.items.map((item, index) => {
          const rank = ranks.stale ? undefined : ranks.data?.[index]?.rank;
          const { productId } = item;
          return (
            <li key={productId}>
              <button
                type="button"
                class="row"
                aria-current={productId === product}
                onClick={() => go({ product: productId })}
              >
                <span class="rank">{rank === null ? '–' : rank && formatCount(rank)}</span>
                <Label row={item} />
              </button>
            </li>
          );
        })}
      </ul>
      <Pager page={page} total={found.total} go={go} />
    </section>
  );
}

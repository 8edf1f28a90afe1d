import type { VNode } from 'preact';
import type { NamedSeller } from '../../../shared/rankings/sellers/directory.js';
import { sellerPath, withQuery } from './api.js';
import { Button, ErrorNotice, Masthead, Notice } from './parts.js';
import { ShopsBanner, ShopsCard } from './shops.js';
import { useJson } from './use-data.js';

const PAGE_SIZE = 60;
const PLACES = [
  ['/market', 'Market', 'What sells best across all sellers'],
  ['/board', 'Queues', 'Waiting and failed jobs, in Bull Board'],
  ['/docs', 'API', 'Every route, ready to try'],
  ['/metrics', 'Metrics', 'The whole fleet, for Prometheus'],
];

// Searching and paging load the page again, so its address is all the state there is.
const query = new URLSearchParams(location.search);
const search = query.get('search')?.trim() || undefined;
const after = query.get('after') || undefined;

function NoneFound(): VNode {
  if (after || !search) return <p role="status">There are no more sellers.</p>;
  return (
    <p role="status">
      No seller has “<bdi>{search}</bdi>” in its name or id. If that is a new seller's id, you can{' '}
      <a href={sellerPath(search)}>wait for its first sale</a>.
    </p>
  );
}

/** `found` has one seller more than a page, if there is a next one. */
function Sellers({ found }: { found: NamedSeller[] | undefined }): VNode {
  const shown = found?.slice(0, PAGE_SIZE) ?? [];
  const next = found?.[PAGE_SIZE] && withQuery('/', { search, after: shown.at(-1)?.sellerId });
  return (
    <section class="card sellers">
      <header>
        <h2>Sellers</h2>
        <form action="/">
          <input
            type="search"
            name="search"
            aria-label="Name or id"
            placeholder="Name or id"
            defaultValue={search}
          />
          <Button type="submit">Search</Button>
        </form>
      </header>
      {found?.length === 0 && <NoneFound />}
      {shown.length > 0 && (
        <ul>
          {shown.map(({ sellerId, name }) => (
            <li key={sellerId}>
              <a href={sellerPath(sellerId)}>
                <bdi>{name ?? sellerId}</bdi>
                {name && <bdi class="detail">{` ${sellerId}`}</bdi>}
              </a>
            </li>
          ))}
        </ul>
      )}
      {(search || after || next) && (
        <footer>
          {(search || after) && <a href="/">All sellers</a>}
          {next && <a href={next}>More sellers</a>}
        </footer>
      )}
    </section>
  );
}

/** The operator's start page. */
export function Home(): VNode {
  const url = withQuery('/v1/sellers', { names: 'true', search, after, limit: PAGE_SIZE + 1 });
  const { data, error } = useJson<{ items: NamedSeller[] }>(url);
  const isEmpty = data?.items.length === 0 && !search && !after;
  return (
    <main>
      <Masthead title="ordertally" subtitle="Order events in, exact best sellers out" />
      <ShopsBanner />
      <nav class="places">
        {PLACES.map(([href, name, what]) => (
          <a key={href} class="card" href={href}>
            <b>{name}</b> <span>{what}</span>
          </a>
        ))}
      </nav>
      {error && <ErrorNotice error={error} />}
      {(data || error) && !isEmpty && <Sellers found={data?.items} />}
      <ShopsCard />
      {isEmpty && (
        <Notice title="No sellers yet">
          <p>
            Post a purchase to <code>/v1/events</code>, connect a shop with <code>ordertally connect</code>,
            or load a shop's export with <code>ordertally import</code>.
          </p>
        </Notice>
      )}
    </main>
  );
}

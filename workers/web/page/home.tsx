import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { apiUrl, getJson, isKnownSeller, sellerPath } from './api.js';
import { Masthead } from './masthead.js';
import { ErrorNotice, Notice } from './notice.js';
import { ShopsCard } from './shops-card.js';
import { useData } from './use-data.js';

const PAGE_SIZE = 120;
const PLACES = [
  ['/market', 'Market', 'What sells best across all sellers'],
  ['/board', 'Queues', 'Waiting and failed jobs, in Bull Board'],
  ['/docs', 'API', 'Every route, ready to try'],
  ['/metrics', 'Metrics', 'The whole fleet, for Prometheus'],
];

/** Goes to a seller's page, or says why not. */
function Opening({ sellerId, listed }: { sellerId: string; listed: boolean }): VNode | null {
  const { data: known, error } = useData(
    sellerId,
    async (signal) => listed || isKnownSeller(sellerId, signal),
  );
  useEffect(() => {
    if (known) location.assign(sellerPath(sellerId));
  }, [known]);
  if (!error && known !== false) return null;
  return (
    <p class="warning" role="alert">
      {error?.message ?? (
        <>
          No seller “<bdi>{sellerId}</bdi>” is known. Check the id, capitals included, or{' '}
          <a href={sellerPath(sellerId)}>wait for its first sale</a>.
        </>
      )}
    </p>
  );
}

function Sellers({ ids }: { ids: string[] }): VNode {
  const [wanted, setWanted] = useState('');
  const [opening, setOpening] = useState<{ sellerId: string; at: number } | undefined>(undefined);
  const shown = ids.slice(0, PAGE_SIZE);
  return (
    <section class="card">
      <header>
        <h2>Sellers</h2>
        <form
          onSubmit={(event) => {
            event.preventDefault();
            setOpening({ sellerId: wanted, at: event.timeStamp });
          }}
        >
          <input
            aria-label="Seller id"
            placeholder="Seller id"
            required
            onInput={({ currentTarget }) => setWanted(currentTarget.value)}
          />
          <button type="submit" class="button">
            Open
          </button>
        </form>
      </header>
      {opening && (
        <Opening key={opening.at} sellerId={opening.sellerId} listed={ids.includes(opening.sellerId)} />
      )}
      <ul class="sellers">
        {shown.map((id) => (
          <li key={id}>
            <a href={sellerPath(id)}>{id}</a>
          </li>
        ))}
      </ul>
      {ids.length > PAGE_SIZE && (
        <footer>
          <a href={`/?${new URLSearchParams({ after: shown.at(-1) ?? '' })}`}>More sellers</a>
        </footer>
      )}
    </section>
  );
}

/** The operator's way in. */
export function Home(): VNode {
  const after = new URLSearchParams(location.search).get('after') ?? '';
  const { data, error } = useData(after, (signal) =>
    getJson<{ items: string[] }>(apiUrl('/sellers', { after, limit: `${PAGE_SIZE + 1}` }), signal),
  );
  return (
    <main>
      <Masthead title="ordertally" subtitle="Order events in, exact best sellers out" />
      <nav class="places">
        {PLACES.map(([href, name, what]) => (
          <a key={href} class="card" href={href}>
            <b>{name}</b> {what}
          </a>
        ))}
      </nav>
      {error && <ErrorNotice error={error} />}
      {data && data.items.length > 0 && <Sellers ids={data.items} />}
      <ShopsCard />
      {data?.items.length === 0 && (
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

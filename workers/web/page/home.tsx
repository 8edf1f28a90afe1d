import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { apiUrl, getJson, sellerPath } from './api.js';
import { Masthead } from './masthead.js';
import { ErrorNotice, Notice } from './notice.js';
import { useData } from './use-data.js';

const PAGE_SIZE = 120;
const PLACES = [
  ['/board', 'Queues', 'Waiting and failed jobs, in Bull Board'],
  ['/docs', 'API', 'Every route, ready to try'],
  ['/metrics', 'Metrics', 'The whole fleet, for Prometheus'],
];

function Sellers({ ids }: { ids: string[] }): VNode {
  const [wanted, setWanted] = useState('');
  const shown = ids.slice(0, PAGE_SIZE);
  return (
    <section class="card">
      <header>
        <h2>Sellers</h2>
        <form
          onSubmit={(event) => {
            event.preventDefault();
            location.assign(sellerPath(wanted));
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
  const { data, error } = useData(after, 0, (signal) =>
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
      {data?.items.length === 0 && (
        <Notice title="No sellers yet">
          <p>
            Post a purchase to <code>/v1/events</code>, or load a shop's export with{' '}
            <code>ordertally import</code>.
          </p>
        </Notice>
      )}
    </main>
  );
}

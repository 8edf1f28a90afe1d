import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Health, Shop, Source, State } from '../../../shared/shops/schemas.js';
import { API, sellerId, sellerPath } from './api.js';
import { type Loaded, useJson } from './use-data.js';

const REFRESH_MS = 10_000;
/** How many faults the banner names. */
const NAMED = 3;

const STATES: Record<State, string> = {
  ok: 'Working',
  waiting: 'Waiting for its first order',
  loading: 'Loading its history',
  failing: 'Failing',
  stale: 'Not being read: is a shop process running?',
  'needs-secrets': 'Lacks its secrets: check SECRET_KEY, or connect it again',
  'erase-asked': 'Asks to be erased',
};

/** The states in which orders are being missed, as the end of a sentence. */
const FAULTS: Partial<Record<State, string>> = {
  failing: 'is failing',
  stale: 'is not being read',
  'needs-secrets': 'lacks its secrets',
};

type Connections = { items: Shop[]; source: Source | null };

/** Loads again and again. While that fails, the last answer stays, with `error`. */
function usePolled<T>(url: string): Loaded<T> {
  const [version, setVersion] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setVersion((last) => last + 1), REFRESH_MS);
    return () => clearInterval(timer);
  }, []);
  const loaded = useJson<T>(url, { version });
  const last = useRef(loaded.data);
  last.current = loaded.data ?? last.current;
  return { ...loaded, data: last.current };
}

const when = (time: string | null): string => (time ? new Date(time).toLocaleString() : 'never');

function Item(props: { health: Health; name: VNode; kind: string; children: ComponentChildren }): VNode {
  const { state, lastError, retryAt, unreadable } = props.health;
  return (
    <li>
      {props.name}
      <span>
        {props.kind}: <b>{STATES[state]}</b>
      </span>
      {props.children}
      {unreadable > 0 && <span>Could not be counted: {unreadable.toLocaleString()}</span>}
      {lastError && (
        <p class={state === 'ok' ? undefined : 'warning'}>
          Last error, {when(lastError.at)}: <bdi>{lastError.message}</bdi>
        </p>
      )}
      {retryAt && <p>Left alone until {when(retryAt)}, after an error or as its Retry-After asks.</p>}
    </li>
  );
}

/** The database source and the connected shops, those with faults first. Nothing if there are none. */
export function ShopsCard(): VNode | null {
  const { data: { items = [], source = null } = {}, error } = usePolled<Connections>('/v1/shops');
  if (items.length === 0 && !source) return null;
  const rank = ({ state }: Shop): number => (FAULTS[state] ? 0 : state === 'ok' ? 2 : 1);
  return (
    <section class="card" id="shops">
      <header>
        <h2>Shops</h2>
      </header>
      {error && (
        <p class="warning" role="alert">
          These states may be out of date: {error.message}
        </p>
      )}
      <ul class="shops">
        {source && (
          <Item health={source} name={<bdi>{source.table}</bdi>} kind={source.database}>
            <span>Last poll: {when(source.lastPollAt)}</span>
          </Item>
        )}
        {[...items]
          .sort((a, b) => rank(a) - rank(b))
          .map((shop) => (
            <Item
              key={shop.sellerId}
              health={shop}
              name={<a href={sellerPath(shop.sellerId)}>{shop.sellerId}</a>}
              kind={shop.platform === 'shopify' ? 'Shopify' : 'WooCommerce'}
            >
              <span>Last delivery: {when(shop.lastDeliveryAt)}</span>
              {shop.url && <span>Last poll: {when(shop.lastPollAt)}</span>}
              {shop.notice && <p>{shop.notice}</p>}
            </Item>
          ))}
      </ul>
    </section>
  );
}

const faultOf = (what: string, state: State | null | undefined): string[] =>
  state && FAULTS[state] ? [`${what} ${FAULTS[state]}`] : [];

/** A seller's link may read `intake`, which has the states and no errors. */
function useSellerFaults(): string[] {
  const { data } = usePolled<Record<'shop' | 'source', State | null>>(`${API}/intake`);
  return [...faultOf('the order database', data?.source), ...faultOf("the shop's connection", data?.shop)];
}

function useAllFaults(): string[] {
  const { items = [], source } = usePolled<Connections>('/v1/shops').data ?? {};
  // The id is set between Unicode isolates, as it may read from right to left.
  const shops = items.flatMap((shop) => faultOf(`the shop of \u2068${shop.sellerId}\u2069`, shop.state));
  return [...faultOf('the order database', source?.state), ...shops];
}

const useFaults = sellerId ? useSellerFaults : useAllFaults;

/** One line while orders are being missed: on a seller's page that seller's, and elsewhere anyone's. */
export function ShopsBanner(): VNode | null {
  const faults = useFaults();
  if (faults.length === 0) return null;
  const more = faults.length > NAMED ? `, and ${faults.length - NAMED} more` : '';
  return (
    <p class="warning shops-banner" role="alert">
      Orders may be missing: {faults.slice(0, NAMED).join(', ')}
      {more}. {!sellerId && <a href="/#shops">Details</a>}
    </p>
  );
}

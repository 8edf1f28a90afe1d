import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Health, Shop, Source, State } from '../../../shared/shops/settings.js';
import { apiUrl, getJson, sellerPath } from './api.js';
import { type Loaded, useData } from './use-data.js';

const REFRESH_MS = 10_000;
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

interface All {
  items: Shop[];
  source: Source | null;
}

/** Loads again and again. While that fails, the last answer stays, with `error`. */
function usePolled<T>(path: string): Loaded<T> {
  const [version, setVersion] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setVersion((last) => last + 1), REFRESH_MS);
    return () => clearInterval(timer);
  }, []);
  const loaded = useData(path, (signal) => getJson<T>(apiUrl(path), signal), { version, revivals: 0 });
  const [last, setLast] = useState<T | undefined>(undefined);
  useEffect(() => loaded.data && setLast(loaded.data), [loaded.data]);
  return { ...loaded, data: last };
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

/** The database source and the connected shops, those that need a look first. Nothing if there are none. */
export function ShopsCard(): VNode | null {
  const { data: { items = [], source = null } = {}, error } = usePolled<All>('/shops');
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

function Banner({ faults, children }: { faults: string[]; children?: ComponentChildren }): VNode | null {
  if (faults.length === 0) return null;
  const more = faults.length > NAMED ? `, and ${faults.length - NAMED} more` : '';
  return (
    <p class="warning shops-banner" role="alert">
      Orders may be missing: {faults.slice(0, NAMED).join(', ')}
      {more}. {children}
    </p>
  );
}

const faultOf = (what: string, state: State | null | undefined): string[] =>
  state && FAULTS[state] ? [`${what} ${FAULTS[state]}`] : [];

/** A seller's link may see this, so it has the states and no error. */
function SellerBanner({ sellerId }: { sellerId: string }): VNode {
  const { data } = usePolled<Record<'shop' | 'source', State | null>>(`${sellerPath(sellerId)}/intake`);
  return (
    <Banner
      faults={[
        ...faultOf('the order database', data?.source),
        ...faultOf("the shop's connection", data?.shop),
      ]}
    />
  );
}

function MarketBanner(): VNode {
  const { data } = usePolled<All>('/shops');
  // Isolated, as a seller's id may read from right to left.
  const shops = data?.items.flatMap(({ sellerId, state }) =>
    faultOf(`the shop of \u2068${sellerId}\u2069`, state),
  );
  return (
    <Banner faults={[...faultOf('the order database', data?.source?.state), ...(shops ?? [])]}>
      <a href="/#shops">Details</a>
    </Banner>
  );
}

/** One line while orders are being missed: of one seller, or with none of any. It loads its own data. */
export function ShopsBanner({ sellerId }: { sellerId?: string | undefined }): VNode {
  return sellerId === undefined ? <MarketBanner /> : <SellerBanner sellerId={sellerId} />;
}

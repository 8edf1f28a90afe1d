import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Shop } from '../../../shared/shops/settings.js';
import { apiUrl, getJson, sellerPath } from './api.js';
import { useData } from './use-data.js';

const REFRESH_MS = 10_000;

const STATES: Record<Shop['state'], string> = {
  ok: 'Working',
  loading: 'Loading its history',
  failing: 'Failing',
  'needs-secrets': 'Restored without its secrets: connect it again',
  'erase-asked': 'Asks to be erased',
};

const when = (time: string | null): string => (time ? new Date(time).toLocaleString() : 'never');

function ShopItem({ shop }: { shop: Shop }): VNode {
  const { sellerId, state, lastError } = shop;
  return (
    <li>
      <a href={sellerPath(sellerId)}>{sellerId}</a>
      <span>
        {shop.platform === 'shopify' ? 'Shopify' : 'WooCommerce'}: <b>{STATES[state]}</b>
      </span>
      <span>Last delivery: {when(shop.lastDeliveryAt)}</span>
      {shop.url && <span>Last poll: {when(shop.lastPollAt)}</span>}
      {lastError && (
        <p class={state === 'ok' ? undefined : 'warning'}>
          Last error, {when(lastError.at)}: <bdi>{lastError.message}</bdi>
        </p>
      )}
    </li>
  );
}

/** The connected shops, those that need a look first. Nothing if there are none. */
export function ShopsCard(): VNode | null {
  const [round, setRound] = useState(0);
  const [shops, setShops] = useState<Shop[]>([]);
  const { data } = useData(`${round}`, (signal) => getJson<{ items: Shop[] }>(apiUrl('/shops'), signal));
  useEffect(() => data && setShops(data.items), [data]);
  useEffect(() => {
    const timer = setInterval(() => setRound((last) => last + 1), REFRESH_MS);
    return () => clearInterval(timer);
  }, []);
  if (shops.length === 0) return null;
  return (
    <section class="card">
      <header>
        <h2>Shops</h2>
      </header>
      <ul class="shops">
        {[...shops.filter(({ state }) => state !== 'ok'), ...shops.filter(({ state }) => state === 'ok')].map(
          (shop) => (
            <ShopItem key={shop.sellerId} shop={shop} />
          ),
        )}
      </ul>
    </section>
  );
}

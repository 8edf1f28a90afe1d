import type { ShopFacts } from '../adapter.js';
import { ShopError } from '../http.js';
import { type Credentials, ShopifyApi } from './api.js';

const SHOP = '{ shop { ianaTimezone currencyCode } currentAppInstallation { accessScopes { handle } } }';

interface Data {
  shop: { ianaTimezone: string; currencyCode: string };
  currentAppInstallation: { accessScopes: { handle: string }[] };
}

const SIXTY_DAYS =
  'The app lacks the scope read_all_orders, so Shopify shows it only the orders of the last 60 days. Older ones are not read or checked.';

/** What the shop says of itself and of the app. It throws if the app may not read orders and products. */
export async function readFacts(api: ShopifyApi): Promise<ShopFacts & { seesAllOrders: boolean }> {
  const { shop, currentAppInstallation } = await api.query<Data>('its settings', SHOP);
  // Permission to write includes reading.
  const scopes = currentAppInstallation.accessScopes.map(({ handle }) => handle.replace(/^write_/, 'read_'));
  const missing = ['read_orders', 'read_products'].filter((scope) => !scopes.includes(scope));
  if (missing.length > 0)
    throw Object.assign(new ShopError(`the app needs the scope ${missing.join(' and ')}`), { status: 401 });
  const seesAllOrders = scopes.includes('read_all_orders');
  const notice = seesAllOrders ? undefined : SIXTY_DAYS;
  return { timeZone: shop.ianaTimezone, currency: shop.currencyCode, notice, seesAllOrders };
}

export const inspectShopify = (credentials: Credentials): Promise<ShopFacts> =>
  readFacts(new ShopifyApi(credentials, { timeoutMs: 20_000 }));

import { readSeller, writeSettings } from '../rankings/sellers/settings.js';
import { ConflictError, invalidField } from '../runtime/errors.js';
import { script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';
import type { ShopFacts } from './adapter.js';
import { change, keysOf, readFields, SOURCE, set, shopsKey, unlist } from './connection.js';
import { ShopError } from './http.js';
import { type OpenSettings, openSettings, type Settings, type ShopifySettings } from './schemas.js';
import { encryptSecrets } from './secrets.js';
import { ShopifyApi } from './shopify/api.js';
import { readShop } from './status.js';
import { WooApi } from './woocommerce/api.js';

const connect = script<0 | 1>(import.meta.url, 'connect');

const NO_ZONE = "The seller has no time zone; set it to the shop's first, as the first sale fixes it";

export function requireKey(secretKey: string | undefined): string {
  if (secretKey) return secretKey;
  throw new ConflictError(
    "A shop's secrets are encrypted with SECRET_KEY, which is not set. Make one with `openssl rand -hex 32`, and give the same to web, shop and whatever connects (the client's option is secretKey)",
  );
}

/** What the shop says of itself, if it can be asked. It throws what is wrong with the settings. */
export async function checkShop(settings: Settings): Promise<ShopFacts> {
  if (!settings.url) return {};
  const api =
    settings.platform === 'shopify'
      ? new ShopifyApi(settings as ShopifySettings, { timeoutMs: 20_000 })
      : new WooApi(settings, { timeoutMs: 10_000 });
  return api.facts().catch((error: unknown) => {
    throw error instanceof ShopError
      ? invalidField(error.status === 401 ? 'key' : 'url', error.message)
      : error;
  });
}

/** Throws unless the seller can take these settings. */
export async function checkSeller(store: Store, sellerId: string, settings: Settings): Promise<void> {
  const [{ timeZone }, old] = await Promise.all([readSeller(store, sellerId), readShop(store, sellerId)]);
  if (!timeZone) throw new ConflictError(NO_ZONE);
  if (
    (old?.lastDeliveryAt || old?.lastPollAt) &&
    old.platform === settings.platform &&
    old.ids !== settings.ids
  )
    throw new ConflictError(
      `The shop's orders are counted under the ${old.ids} ids, and would count again under others; connect with those, or purge the seller first`,
    );
}

/** Gives a seller with no currency the shop's. */
export async function takeCurrency(store: Store, sellerId: string, currency: string): Promise<void> {
  const own = (await readSeller(store, sellerId)).currency;
  if (!own) await writeSettings(store, sellerId, { currency });
  else if (own !== currency)
    throw new ConflictError(`The shop sells in ${currency}, but the seller's currency is ${own}`);
}

/** Stores a connection. A shop that can be read is then read from its first order on. */
export async function writeConnection(
  store: Store,
  sellerId: string,
  settings: OpenSettings | Settings,
  connectedAt: number,
  secretKey?: string,
): Promise<void> {
  const { meta, base } = keysOf(store, sellerId);
  const open = openSettings.parse(settings);
  const secrets = Object.entries(settings).filter(([name]) => !(name in open));
  const given = {
    isShop: true,
    kind: `${open.platform} ${open.ids}`,
    url: open.url ?? undefined,
    settings: JSON.stringify(open),
    secrets: secretKey && encryptSecrets(Object.fromEntries(secrets), sellerId, secretKey),
    connectedAt: `${connectedAt}`,
    now: `${Date.now()}`,
  };
  // Listed before, in case this process dies, and again after, as a reader unlists a seller that it finds unconnected.
  await store.redis.zadd(shopsKey(store), 0, sellerId);
  if (!(await connect(store, [meta], [base, JSON.stringify(given)]))) throw new ConflictError(NO_ZONE);
  await store.redis.zadd(shopsKey(store), 0, sellerId);
}

/** Starts the database source afresh. `identity` tells it from other databases and tables. */
export async function writeSource(store: Store, identity: string, settings: object): Promise<void> {
  const [{ meta, base }, now] = [keysOf(store, SOURCE), `${Date.now()}`];
  const given = { kind: identity, settings: JSON.stringify(settings), connectedAt: now, now };
  await connect(store, [meta], [base, JSON.stringify(given)]);
}

/** Forgets the settings and secrets; the figures stay. False if there was no connection. */
export async function endConnection(store: Store, sellerId: string): Promise<boolean> {
  const { source = '', connectedAt = '', clock } = (await readFields(store, sellerId)) ?? {};
  const ended = await change(store, sellerId, [
    ['UNLINK', 'shop'],
    ['UNLINK', 'shop:wanted'],
    ['UNLINK', 'shop:sent'],
    // If the same shop is connected again, these tell its orders from others, so that deleted ones are found.
    set({ source, connectedAt, ...(clock && { clock }) }),
  ]);
  if (sellerId !== SOURCE) await unlist(store, sellerId);
  return ended !== null;
}

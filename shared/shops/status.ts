/** Works out the state that is shown for a shop, or for the database source, from what is stored. */
import { chunks } from '../runtime/batcher.js';
import { messageOf } from '../runtime/errors.js';
import { byBytes } from '../runtime/events/fields.js';
import type { Store } from '../runtime/redis/store.js';
import { type Fields, isoTime, progressOf, readFields, SOURCE, shopsKey } from './connection.js';
import type { Health, OpenSettings, Shop, Source, State } from './schemas.js';
import { decryptSecrets } from './secrets.js';

/** How late a reader may be. A killed one is replaced within seconds. */
const STALE_AFTER_MS = 60_000;

const timeOrNull = (ms: string | number | undefined): string | null => (ms ? isoTime(ms) : null);

function stateOfReading(fields: Fields): State {
  const { dueAt = fields.lastPollAt ?? fields.connectedAt } = fields;
  const { rereadAt, last } = progressOf(fields);
  if (Date.now() > Number(dueAt) + STALE_AFTER_MS) return 'stale';
  if (Number(fields.failures) > 0 || (last?.badOrders && !last.goodOrders)) return 'failing';
  if (!fields.progress && !fields.lastPollAt && !fields.lastDeliveryAt) return 'waiting';
  return rereadAt ? 'ok' : 'loading';
}

function stateOfDeliveries({ failures, refused, lastDeliveryAt }: Fields): State {
  if (Number(failures) > 0 || Number(refused) > 0) return 'failing';
  return lastDeliveryAt ? 'ok' : 'waiting';
}

function healthOf(fields: Fields, state: State): Health {
  const { lastErrorAt, lastError = '', notBefore } = fields;
  const { last, reread } = progressOf(fields);
  return {
    state,
    connectedAt: isoTime(fields.connectedAt),
    lastPollAt: timeOrNull(fields.lastPollAt),
    lastError: lastErrorAt ? { at: isoTime(lastErrorAt), message: lastError } : null,
    retryAt: Number(notBefore) > Date.now() ? timeOrNull(notBefore) : null,
    unreadable: Math.max(last?.unread ?? 0, reread?.unread ?? 0),
  };
}

/** With no `secretKey`, it goes by whether the fleet could decrypt the shop's secrets. */
export async function readShop(store: Store, sellerId: string, secretKey?: string): Promise<Shop | null> {
  const fields = await readFields(store, sellerId);
  if (!fields) return null;
  const { secrets, lastRefusedAt } = fields;
  const settings: OpenSettings = JSON.parse(fields.settings);

  let state = settings.url ? stateOfReading(fields) : stateOfDeliveries(fields);
  if (!secrets || fields.wrongKey || (secretKey && !decryptSecrets(secrets, sellerId, secretKey)))
    state = 'needs-secrets';
  if (fields.eraseAskedAt) state = 'erase-asked';

  const health = healthOf(fields, state);
  const count = Number(fields.refused);
  const refused = count > 0 && lastRefusedAt ? { count, at: isoTime(lastRefusedAt) } : null;
  if (refused && !settings.url) {
    const message = `${count === 1 ? '1 delivery was' : `${count} deliveries were`} refused for a wrong signature; connect again with the secret that the shop signs with`;
    health.lastError = { at: refused.at, message };
  }
  return {
    sellerId,
    ...settings,
    ...health,
    lastDeliveryAt: timeOrNull(fields.lastDeliveryAt),
    refused,
    notice: fields.notice || null,
    skipped: { sealed: Number(fields.skippedSealed ?? 0), deletions: Number(fields.skippedDeletions ?? 0) },
  };
}

/** Null until a `shop` process has run with ORDER_SOURCE. */
export async function readSource(store: Store): Promise<Source | null> {
  const fields = await readFields(store, SOURCE);
  if (!fields) return null;
  const { reread, rereadAt, last } = progressOf(fields);
  return {
    ...JSON.parse(fields.settings),
    ...healthOf(fields, stateOfReading(fields)),
    read: (reread ?? last)?.read ?? 0,
    lastRereadAt: timeOrNull(rereadAt),
    skipped: { sealed: Number(fields.skippedSealed ?? 0) },
  };
}

/** In byte order of their sellers. */
export async function listShops(store: Store, secretKey?: string): Promise<Shop[]> {
  const sellerIds = (await store.redis.zrange(shopsKey(store), 0, '-1')).sort(byBytes);
  const shops: (Shop | null)[] = [];
  // A damaged seller, which verify reports, must not take `status` and the metrics down.
  const unlessDamaged = (sellerId: string): Promise<Shop | null> =>
    readShop(store, sellerId, secretKey).catch((error: unknown) =>
      messageOf(error).includes('WRONGTYPE') ? null : Promise.reject(error),
    );
  for (const some of chunks(sellerIds, 200)) shops.push(...(await Promise.all(some.map(unlessDamaged))));
  return shops.filter((shop) => shop !== null);
}

import { sellerKeys } from '../rankings/keys.js';
import { messageOf } from '../runtime/errors.js';
import { byBytes } from '../runtime/events/fields.js';
import { script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';
import type { OpenSettings, Settings, Shop } from './settings.js';

const read = script<string | null>(import.meta.url, 'read');
const runCommands = script<[reply: unknown] | null>(import.meta.url, 'change');

/** A seller's `:shop` hash, and what `read.lua` adds of the seller. Times are in milliseconds. */
export interface Fields {
  /** JSON. */
  settings: string;
  /** JSON. A restored connection has none. */
  secrets?: string;
  connectedAt: string;
  lastDeliveryAt?: string;
  lastPollAt?: string;
  lastErrorAt?: string;
  lastError?: string;
  /** Errors since the last success. */
  failures?: string;
  eraseAskedAt?: string;
  skippedSealed?: string;
  skippedDeletions?: string;
  /** The token of the one reader that may write. */
  reader?: string;
  /** The highest revision that a reader has queued. */
  clock?: string;
  /** JSON: see woocommerce/passes.ts. */
  progress?: string;
  /** The shop is left alone until then. */
  notBefore?: string;
  zone?: string;
  currency?: string;
  hasSealedDays?: string;
}

export interface Connection<S extends Settings = Settings> {
  sellerId: string;
  settings: S;
  fields: Fields;
}

/** The keys are described in `lua/shop.lua`. */
type Key = 'shop' | 'shop:products' | 'shop:wanted' | 'shop:sent';

export type Command = [name: string, key: Key, ...args: (string | number)[]];

/** zset: connected sellers, by when their shop is next to be read. One that was purged stays until it is met. */
export const shopsKey = ({ keyspace }: Store): string => keyspace.internal('shops');

export async function readFields(store: Store, sellerId: string): Promise<Fields | null> {
  const { meta, base } = sellerKeys(store.keyspace, sellerId);
  return JSON.parse((await read(store, [meta], [base])) ?? 'null');
}

/** Null unless the seller is connected and its secrets are known. */
export async function readConnection(store: Store, sellerId: string): Promise<Connection | null> {
  const fields = await readFields(store, sellerId);
  if (!fields?.secrets) return null;
  return { sellerId, fields, settings: { ...JSON.parse(fields.settings), ...JSON.parse(fields.secrets) } };
}

/** Runs the commands as one, and gives the last reply. Null if the connection has ended, or has another `reader`. */
export function change(
  store: Store,
  sellerId: string,
  commands: Command[],
  reader = '',
): Promise<[reply: unknown] | null> {
  const { meta, base } = sellerKeys(store.keyspace, sellerId);
  const texts = commands.map((command) => command.map(String));
  return runCommands(store, [meta], [base, reader, JSON.stringify(texts)]);
}

export const set = (fields: Partial<Record<keyof Fields, string | number>>): Command => [
  'HSET',
  'shop',
  ...Object.entries(fields).flat(),
];

export const count = (field: keyof Fields, by = 1): Command => ['HINCRBY', 'shop', field, by];

export const failure = (message: string, now: number): Command[] => [
  set({ lastError: message.slice(0, 500).toWellFormed(), lastErrorAt: now }),
  count('failures'),
];

/** Takes a seller that is not connected off the list of shops. */
export async function unlist(store: Store, sellerId: string): Promise<void> {
  await store.redis.zrem(shopsKey(store), sellerId);
  // It may have been connected meanwhile.
  if (await readFields(store, sellerId)) await store.redis.zadd(shopsKey(store), 0, sellerId);
}

export const isoTime = (ms: number | string): string => new Date(Number(ms)).toISOString();

function stateOf(
  { secrets, eraseAskedAt, failures, progress }: Fields,
  { url }: OpenSettings,
): Shop['state'] {
  if (eraseAskedAt) return 'erase-asked';
  if (!secrets) return 'needs-secrets';
  if (Number(failures) > 0) return 'failing';
  return url && !JSON.parse(progress ?? '{}').rereadAt ? 'loading' : 'ok';
}

/** A connection as it may be shown. */
export async function readShop(store: Store, sellerId: string): Promise<Shop | null> {
  const fields = await readFields(store, sellerId);
  if (!fields) return null;
  const { lastDeliveryAt, lastPollAt, lastErrorAt, lastError = '' } = fields;
  const settings: OpenSettings = JSON.parse(fields.settings);
  return {
    sellerId,
    ...settings,
    state: stateOf(fields, settings),
    connectedAt: isoTime(fields.connectedAt),
    lastDeliveryAt: lastDeliveryAt ? isoTime(lastDeliveryAt) : null,
    lastPollAt: lastPollAt ? isoTime(lastPollAt) : null,
    lastError: lastErrorAt ? { at: isoTime(lastErrorAt), message: lastError } : null,
    skipped: { sealed: Number(fields.skippedSealed ?? 0), deletions: Number(fields.skippedDeletions ?? 0) },
  };
}

const SHOPS_AT_ONCE = 200;

/** In byte order of their sellers. */
export async function listShops(store: Store): Promise<Shop[]> {
  const sellerIds = (await store.redis.zrange(shopsKey(store), 0, '-1')).sort(byBytes);
  const shops: (Shop | null)[] = [];
  // A damaged seller, which retention reports, must not take `status` and the metrics down.
  const unlessDamaged = (sellerId: string): Promise<Shop | null> =>
    readShop(store, sellerId).catch((error: unknown) =>
      messageOf(error).includes('WRONGTYPE') ? null : Promise.reject(error),
    );
  for (let from = 0; from < sellerIds.length; from += SHOPS_AT_ONCE) {
    const some = sellerIds.slice(from, from + SHOPS_AT_ONCE);
    shops.push(...(await Promise.all(some.map(unlessDamaged))));
  }
  return shops.filter((shop) => shop !== null);
}

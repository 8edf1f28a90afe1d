/**
 * What Redis keeps of a seller's connection to its shop. The keys are in the seller's slot, and a purge deletes them:
 *   :shop           hash  see `Fields`
 *   :shop:products  hash  the variants that each product has had; see lua/note-variants.lua
 *   :shop:wanted    zset  "order <id>", "product <id>" or "reread", by the time from which to read it
 *   :shop:sent      zset  what the reader has queued lately; see reader/changes.ts
 */
import { sellerKeys } from '../rankings/keys.js';
import { decimalsOf } from '../rankings/sellers/currency.js';
import type { Context } from '../runtime/process/context.js';
import { script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';
import type { Settings } from './schemas.js';
import { decryptSecrets } from './secrets.js';

const runCommands = script<[reply: unknown] | null>(import.meta.url, 'change');

/** The `:shop` hash. Times are in milliseconds. */
export interface Fields {
  /** JSON of the settings that are not secret. */
  settings: string;
  /** Tells this shop or database from any other. */
  source: string;
  /** See secrets.ts. A restored connection has none. */
  secrets?: string;
  /** Set while the fleet cannot decrypt the secrets. */
  wrongKey?: string;
  connectedAt: string;
  lastDeliveryAt?: string;
  lastPollAt?: string;
  lastErrorAt?: string;
  lastError?: string;
  /** Errors since the last success. */
  failures?: string;
  /** Deliveries refused for their signature since the last good one. */
  refused?: string;
  lastRefusedAt?: string;
  notice?: string;
  /** Whether a Shopify app may read orders older than 60 days. */
  seesAllOrders?: string;
  eraseAskedAt?: string;
  skippedSealed?: string;
  skippedDeletions?: string;
  /** The token of the one reader that may write. */
  reader?: string;
  /** The highest revision that a reader has queued. */
  clock?: string;
  /** JSON of `Progress`. */
  progress?: string;
  /** When a reader should next be at work. */
  dueAt?: string;
  /** After an error, the shop is left alone until then. */
  notBefore?: string;
}

/** A connected shop, with its secrets and all else that is needed to turn its data into events. */
export interface Connection<S extends Settings = Settings> extends Pick<Context, 'store' | 'config'> {
  sellerId: string;
  settings: S & { secret: string };
  fields: Fields;
  currency: string | undefined;
  decimals: number;
}

export const LISTS = ['products', 'orders'] as const;
export type List = (typeof LISTS)[number];
export const SINGULAR = { products: 'product', orders: 'order' } as const;

/** A poll or a reread. */
export interface Pass {
  startedAt: number;
  /** The times of the latest changes that it has met, and of those that polls had met before it began. */
  newest: Record<List, number>;
  newestBefore?: Record<List, number> | undefined;
  /** Where it goes on: the index of its stage, and the adapter's place in that. */
  stage: number;
  place?: unknown;
  /** False for the history and for a reread that was asked for, which run at full speed. */
  isPaced?: boolean;
  steps: number;
  /** How many orders and products it has read, and how many more it could not. */
  read: number;
  unread: number;
  /** Of these, the orders that count and those that cannot be counted. */
  goodOrders: number;
  badOrders: number;
}

/** How far a shop has been read. */
export interface Progress {
  version: 2;
  /** The passes that are under way. */
  poll?: Pass | undefined;
  reread?: Pass | undefined;
  /** What changed before these times has been read. Unset until the history is in. */
  cursors?: Record<List, number>;
  /** When the pass that set the cursors began, and the latest changes met so far. */
  polled?: Pick<Pass, 'startedAt' | 'newest'>;
  /** When the latest finished reread began, and what it came to. */
  rereadAt?: number | undefined;
  last?: Pass;
  /** When the latest step of a reread began and ended. */
  stepped?: [from: number, to: number];
  /** The latest loss of Redis's data that has been answered with a reread. */
  lossAt?: number;
}

export function progressOf({ progress = '{}' }: Fields): Progress {
  const stored = JSON.parse(progress);
  if (stored.version === 2) return stored;
  // Format 1's passes had other stages, so they begin again.
  const { cursors, rereadAt } = stored;
  return { version: 2, cursors, rereadAt, polled: cursors && { startedAt: 0, newest: { ...cursors } } };
}

/** The database source is stored as a shop is, under the one id that no seller can have. */
export const SOURCE = '';

export function keysOf({ keyspace }: Store, sellerId: string): { meta: string; base: string } {
  if (sellerId !== SOURCE) return sellerKeys(keyspace, sellerId);
  const base = `${keyspace.group('source')}ordertally:source`;
  return { base, meta: `${base}:meta` };
}

/** zset: connected sellers, by when their shop is next to be read. A reader removes those that were purged. */
export const shopsKey = ({ keyspace }: Store): string => keyspace.internal('shops');

/** Null if the seller is not connected. A connection that has ended leaves a few fields, but no settings. */
export async function readFields(store: Store, sellerId: string): Promise<Fields | null> {
  const fields: Partial<Fields> = await store.redis.hgetall(`${keysOf(store, sellerId).base}:shop`);
  return fields.settings ? (fields as Fields) : null;
}

/** Null unless the seller is connected and its secrets can be decrypted. */
export async function readConnection(
  { store, config }: Context,
  sellerId: string,
): Promise<Connection | null> {
  const [fields, ownCurrency] = await Promise.all([
    readFields(store, sellerId),
    store.redis.hget(keysOf(store, sellerId).meta, 'currency'),
  ]);
  if (!fields?.secrets) return null;
  const secrets = decryptSecrets(fields.secrets, sellerId, config.SECRET_KEY);
  // Stored so that a command with no key of its own can show it.
  if (!secrets !== Boolean(fields.wrongKey))
    await change(store, sellerId, [set({ wrongKey: secrets ? '' : 1 })]);
  if (!secrets) return null;
  // A Shopify app's webhooks are signed with the app's own secret.
  const settings = { secret: secrets.keySecret, ...JSON.parse(fields.settings), ...secrets };
  const currency = ownCurrency ?? config.CURRENCY;
  const decimals = decimalsOf(currency, config.CURRENCY_DECIMALS);
  return { store, config, sellerId, settings, fields, currency, decimals };
}

/** A Redis command on one of a connection's keys. */
export type Command = [
  name: string,
  key: 'shop' | `shop:${'products' | 'wanted' | 'sent'}`,
  ...args: (string | number)[],
];

/** Runs the commands atomically, and gives the last reply. Null if the connection has ended, or has another `reader`. */
export function change(
  store: Store,
  sellerId: string,
  commands: Command[],
  reader = '',
): Promise<[reply: unknown] | null> {
  const { meta, base } = keysOf(store, sellerId);
  const texts = commands.map((command) => command.map(String));
  return runCommands(store, [meta], [base, reader, JSON.stringify(texts)]);
}

export const set = (fields: Partial<Record<keyof Fields, string | number>>): Command => [
  'HSET',
  'shop',
  ...Object.entries(fields).flat(),
];

export const count = (field: keyof Fields, by = 1): Command => ['HINCRBY', 'shop', field, by];

export const setError = (message: string): Command =>
  set({ lastError: message.slice(0, 500).toWellFormed(), lastErrorAt: Date.now() });

/** Asks the shop's reader to read one order or product, or everything. */
export const want = (what: `${'order' | 'product'} ${string}` | 'reread'): Command => [
  'ZADD',
  'shop:wanted',
  Date.now(),
  what,
];

/** Takes a seller that is not connected off the list of shops. */
export async function unlist(store: Store, sellerId: string): Promise<void> {
  await store.redis.zrem(shopsKey(store), sellerId);
  // It may have been connected meanwhile.
  if (await readFields(store, sellerId)) await store.redis.zadd(shopsKey(store), 0, sellerId);
}

export const isoTime = (ms: number | string): string => new Date(Number(ms)).toISOString();

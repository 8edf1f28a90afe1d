import { sellerKeys } from '../rankings/keys.js';
import type { Context } from '../runtime/process/context.js';
import { script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';
import { decryptSecrets } from './secrets.js';
import type { Settings } from './settings.js';

const read = script<string | null>(import.meta.url, 'read');
const runCommands = script<[reply: unknown] | null>(import.meta.url, 'change');

/** A seller's `:shop` hash, and what `read.lua` adds of the seller. Times are in milliseconds. */
export interface Fields {
  /** JSON. */
  settings: string;
  /** Which shop or database this is. */
  source: string;
  /** See secrets.ts. A restored connection has none. */
  secrets?: string;
  /** Set while the fleet cannot decrypt them. */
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
  /** JSON: see `Progress`. */
  progress?: string;
  /** When a reader should next be at work. */
  dueAt?: string;
  /** The shop is left alone until then. */
  notBefore?: string;
  zone?: string;
  currency?: string;
}

export interface Connection<S extends Settings = Settings> {
  sellerId: string;
  settings: S & { secret: string };
  fields: Fields;
}

/** How many orders and products a pass has read, how many more it could not, and in how many steps. */
export interface Tally {
  read: number;
  unread: number;
  /** Of these, the orders that count, and those that cannot be counted. */
  goodOrders: number;
  badOrders: number;
  steps: number;
}

type Times = Record<'products' | 'orders', number>;

/** A poll or a reread that is under way; see passes.ts. */
export interface Pass extends Tally {
  startedAt: number;
  /** The latest changes that it has met. */
  newest: Times;
  /** Those that polls had met when it began. */
  newestBefore?: Times | undefined;
  stage: number;
  place?: unknown;
  /** The history, and a reread that was asked for, run at full speed. */
  isPaced?: boolean;
}

export interface Progress {
  version: 2;
  poll?: Pass | undefined;
  reread?: Pass | undefined;
  /** What changed before these times has been read. */
  cursors?: Times;
  /** When the pass that set the cursors began, and the latest changes met so far. */
  polled?: Pick<Pass, 'startedAt' | 'newest'>;
  /** When the latest finished reread began, and what it came to. */
  rereadAt?: number | undefined;
  last?: Tally;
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

/** The keys are described in `lua/shop.lua`. */
type Key = 'shop' | 'shop:products' | 'shop:wanted' | 'shop:sent';

export type Command = [name: string, key: Key, ...args: (string | number)[]];

/** zset: connected sellers, by when their shop is next to be read. One that was purged stays until it is met. */
export const shopsKey = ({ keyspace }: Store): string => keyspace.internal('shops');

export async function readFields(store: Store, sellerId: string): Promise<Fields | null> {
  const { meta, base } = keysOf(store, sellerId);
  return JSON.parse((await read(store, [meta], [base])) ?? 'null');
}

/** Null unless the seller is connected and its secrets can be decrypted. */
export async function readConnection(
  { store, config }: Context,
  sellerId: string,
): Promise<Connection | null> {
  const fields = await readFields(store, sellerId);
  if (!fields?.secrets) return null;
  const secrets = decryptSecrets(fields.secrets, sellerId, config.SECRET_KEY);
  // Noted for those who show the state and have no key of their own.
  if (!secrets !== Boolean(fields.wrongKey))
    await change(store, sellerId, [set({ wrongKey: secrets ? '' : 1 })]);
  // A Shopify app's webhooks are signed with the app's own secret.
  return (
    secrets && {
      sellerId,
      fields,
      settings: { secret: secrets.keySecret, ...JSON.parse(fields.settings), ...secrets },
    }
  );
}

/** Runs the commands as one, and gives the last reply. Null if the connection has ended, or has another `reader`. */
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

export const failure = (message: string, now: number): Command[] => [
  set({ lastError: message.slice(0, 500).toWellFormed(), lastErrorAt: now }),
  count('failures'),
];

const PAIRS_PER_COMMAND = 1000;

/** In commands that are short enough for Lua. */
export function zadd(key: Key, pairs: [score: number, member: string][]): Command[] {
  const commands: Command[] = [];
  for (let from = 0; from < pairs.length; from += PAIRS_PER_COMMAND)
    commands.push(['ZADD', key, ...pairs.slice(from, from + PAIRS_PER_COMMAND).flat()]);
  return commands;
}

/** Asks the shop's reader for orders or products, from `now` on. */
export const want = (wanted: [list: 'orders' | 'products', id: string][], now: number): Command[] =>
  zadd(
    'shop:wanted',
    wanted.map(([list, id]) => [now, `${list === 'orders' ? 'order' : 'product'} ${id}`]),
  );

/** Takes a seller that is not connected off the list of shops. */
export async function unlist(store: Store, sellerId: string): Promise<void> {
  await store.redis.zrem(shopsKey(store), sellerId);
  // It may have been connected meanwhile.
  if (await readFields(store, sellerId)) await store.redis.zadd(shopsKey(store), 0, sellerId);
}

export const isoTime = (ms: number | string): string => new Date(Number(ms)).toISOString();

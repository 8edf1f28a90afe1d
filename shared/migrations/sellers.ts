import { randomUUID } from 'node:crypto';
import { BUCKET_NAMES, fleetKeys, keyType, sellerKeys } from '../rankings/keys.js';
import { listUnmatched } from '../rankings/orders/anomalies.js';
import { upgradeRecord } from '../rankings/orders/record.js';
import { purgeSeller, sellerPages } from '../rankings/sellers/directory.js';
import { chunks } from '../runtime/batcher.js';
import { messageOf } from '../runtime/errors.js';
import type { Context } from '../runtime/process/context.js';
import { script } from '../runtime/redis/lua.js';
import { type Pair, readPairs, scanPairs } from '../runtime/redis/scan.js';
import { convertSeller } from './format-1.js';

const sellerStep = script<0 | 1>(import.meta.url, 'seller-step');

const FIELDS_PER_STEP = 500;
const SELLERS_AT_ONCE = 8;
const LOG_EVERY_MS = 5000;

/** The fields of `:meta` that only format 1 has. */
const OLD_FIELDS = ['epoch', 'counted', 'sealed', 'views', 'viewedAt', 'watched', 'readBy', 'logged'];
const SHOP_KEYS = ['shop', 'shop:products', 'shop:wanted', 'shop:sent'];
/** The earlier release's purge left these behind. The later one ignored them unless `:meta` had an `epoch`. */
const LEFT_BY_PURGE = ['dropped', 'totals', 'catalogue', 'categories', ...SHOP_KEYS];
/** What a restore of format 1 writes, besides the days' leaderboards. */
const RESTORED = [
  ...['', 'revenue', 'hidden', 'hidden:revenue', 'days', 'sealed', 'dropped', 'totals'],
  ...['unmatched', 'listing', 'names', 'catalogue', 'categories', ...BUCKET_NAMES],
];

type Command = string[];

/** A step was lost, or another process has the seller. The next round sees what is left to do. */
class Overtaken extends Error {}

const isWrongType = (error: unknown): boolean => messageOf(error).includes('WRONGTYPE');

const inChunks = (command: Command, pairs: Iterable<Pair>): Command[] =>
  chunks(pairs, FIELDS_PER_STEP).map((some) => [...command, ...some.flat()]);

const leaderboardsOf = (days: Iterable<string>): string[] =>
  [...days].flatMap((day) => [day, `${day}:revenue`]);

/** Only the last step changes what the conversion depends on, so an interrupted run can start again from the top. */
async function migrateSeller({ store, config }: Context, sellerId: string): Promise<void> {
  const { meta, leaderboard, base } = sellerKeys(store.keyspace, sellerId);
  const keyOf = (name: string): string => (name ? `${base}:${name}` : leaderboard);
  const unlink = (names: string[]): Command[] => names.map((name) => ['UNLINK', keyOf(name)]);
  let last = '';
  async function step(commands: Command[], name: string = randomUUID()): Promise<void> {
    if (!(await sellerStep(store, [meta], [last, name, JSON.stringify(commands)]))) throw new Overtaken();
    last = name;
  }
  /** A key of the wrong type counts as empty, and stays for `verify` to report. */
  async function read(name: string): Promise<Map<string, string>> {
    try {
      if (name === 'sealed' || name === 'dropped')
        return new Map((await store.redis.smembers(keyOf(name))).map((member) => [member, '']));
      const isHash = name === 'derived' || keyType(name) === 'hash';
      return await readPairs(store, isHash ? 'HSCAN' : 'ZSCAN', keyOf(name));
    } catch (error) {
      if (isWrongType(error)) return new Map();
      throw error;
    }
  }

  const fields = await read('meta');
  // Format 1's cached rankings are deleted.
  const cached = [
    ...Object.keys(JSON.parse(fields.get('views') ?? '{}')).map((id) => `view:${id}`),
    ...[...(await read('derived')).keys()].map((id) => `derived:${id}`),
  ].flatMap((name) => [name, `${name}:other`, `${name}:pending`, `${name}:parts`]);
  await step(unlink(['log', 'derived', 'view:listener:pending', ...cached]));
  if (!fields.has('epoch')) await step(unlink(LEFT_BY_PURGE));
  // A half-restored seller cannot be converted. It is emptied and stays locked, for its restore to start again.
  if (fields.has('restored'))
    await step(unlink([...leaderboardsOf((await read('days')).keys()), ...RESTORED]));

  const converted = await convertSeller(async (name) => {
    const entries = await read(name);
    if (!name.startsWith('orders:')) return entries;
    const records = [...entries].map(([field, value]): Pair => [field, upgradeRecord(value)]);
    const changed = records.filter(([field, record]) => record !== entries.get(field));
    for (const command of inChunks(['HSET', keyOf(name)], changed)) await step([command]);
    return entries;
  }, config.CURRENCY);
  for (const command of inChunks(['HSET', keyOf('rest')], converted.rest)) await step([command]);
  await listUnmatched(store, sellerId).catch((error: unknown) => isWrongType(error) || Promise.reject(error));

  const days = converted.days.map((day): Pair => [day, day]);
  const lastStep = [
    ...unlink(['sealed', 'dropped', 'totals', 'days', ...leaderboardsOf(converted.closed)]),
    ...inChunks(['HSET', keyOf('totals')], converted.totals),
    ...inChunks(['ZADD', keyOf('days')], days),
    ['HDEL', meta, ...OLD_FIELDS],
    // Finding no epoch, a client of format 1 that is still connected would delete the seller's totals and catalogue.
    ['HSET', meta, 'epoch', '1', ...Object.entries(converted.meta).flat()],
  ];
  await step(lastStep, '');
}

/** Goes round the sellers until it finds none to migrate, as a failover may undo one that was done. */
export async function migrateSellers(context: Context): Promise<void> {
  const { store, log } = context;
  const { redis, keyspace } = store;
  for await (const pairs of scanPairs(store, 'ZSCAN', keyspace.internal('sellers:followed'))) {
    // A purge by the earlier release took its seller off the list of all sellers, and left it in this one.
    const listed = await redis.zmscore(fleetKeys(keyspace).sellers, ...pairs.map(([sellerId]) => sellerId));
    for (const [sellerId] of pairs.filter((_, index) => listed[index] === null))
      await purgeSeller(store, sellerId);
  }

  /** Whether there was anything to do. */
  async function visit(sellerId: string): Promise<boolean> {
    try {
      if (await redis.hexists(sellerKeys(keyspace, sellerId).meta, 'migrated')) return false;
      await migrateSeller(context, sellerId);
    } catch (error) {
      if (error instanceof Overtaken) return true;
      throw isWrongType(error)
        ? new Error(`Seller ${JSON.stringify(sellerId)} cannot be migrated: ${messageOf(error)}`)
        : error;
    }
    return true;
  }

  for (let found = true; found; ) {
    let [seen, loggedAt] = [0, Date.now()];
    found = false;
    for await (const sellerIds of sellerPages(store, SELLERS_AT_ONCE)) {
      // All are awaited even if one fails, so that none is still under way at the next try.
      for (const result of await Promise.allSettled(sellerIds.map(visit))) {
        if (result.status === 'rejected') throw result.reason;
        found ||= result.value;
      }
      seen += sellerIds.length;
      if (Date.now() - loggedAt < LOG_EVERY_MS) continue;
      log.info({ sellers: seen, of: await redis.zcard(fleetKeys(keyspace).sellers) }, 'migrating');
      loggedAt = Date.now();
    }
  }
}

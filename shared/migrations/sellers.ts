import { randomUUID } from 'node:crypto';
import { BUCKETS, fleetKeys, sellerKeys } from '../rankings/keys.js';
import { listUnmatched } from '../rankings/orders/anomalies.js';
import { convertValue } from '../rankings/orders/record.js';
import { purgeSeller } from '../rankings/sellers/purge.js';
import { listSellers } from '../rankings/sellers/sellers.js';
import { messageOf } from '../runtime/errors.js';
import type { Context } from '../runtime/process/context.js';
import { script } from '../runtime/redis/lua.js';
import { readPairs, scanPairs } from '../runtime/redis/scan.js';
import type { Store } from '../runtime/redis/store.js';
import { convertSeller, OLD_FIELDS } from './format-1.js';

const sellerStep = script<0 | 1>(import.meta.url, 'seller-step');

const FIELDS_PER_STEP = 500;
const SELLERS_AT_ONCE = 8;
/** The earlier release's purge left these behind. The later one ignored them unless `:meta` had an `epoch`. */
const UNDER_EPOCH = [
  'dropped',
  'totals',
  'catalogue',
  'categories',
  'shop',
  'shop:products',
  'shop:wanted',
  'shop:sent',
];
/** What a restore of format 1 writes, besides the days' leaderboards. */
const RESTORED = [
  ...['', 'revenue', 'hidden', 'hidden:revenue', 'days', 'sealed', 'dropped', 'totals'],
  ...['unmatched', 'listing', 'names', 'catalogue', 'categories'],
  ...Array.from({ length: BUCKETS }, (_, bucket) => `orders:${bucket}`),
];

type Command = string[];

/** A step was lost, or another process has the seller. The next round sees what is left to do. */
class Overtaken extends Error {}

const isWrongType = (error: unknown): boolean => messageOf(error).includes('WRONGTYPE');

function inChunks(command: Command, pairs: Iterable<[string, string]>): Command[] {
  const all = [...pairs];
  return Array.from({ length: Math.ceil(all.length / FIELDS_PER_STEP) }, (_, n) =>
    command.concat(all.slice(n * FIELDS_PER_STEP, (n + 1) * FIELDS_PER_STEP).flat()),
  );
}

/** Until the last step, all that is read means the same as before the first, so a new run can start from the top. */
async function migrateSeller(
  store: Store,
  sellerId: string,
  defaultCurrency: string | undefined,
): Promise<void> {
  const { meta, board, base } = sellerKeys(store.keyspace, sellerId);
  const keyOf = (name: string): string => (name ? `${base}:${name}` : board);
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
      const isHash = /^(meta|totals|derived|orders:\d+)$/.test(name);
      return await readPairs(store, isHash ? 'HSCAN' : 'ZSCAN', keyOf(name));
    } catch (error) {
      if (isWrongType(error)) return new Map();
      throw error;
    }
  }

  const fields = await read('meta');
  const cached = [
    ...Object.keys(JSON.parse(fields.get('views') ?? '{}')).map((id) => `view:${id}`),
    ...[...(await read('derived')).keys()].map((id) => `derived:${id}`),
  ].flatMap((name) => [name, `${name}:other`, `${name}:pending`, `${name}:parts`]);
  const useless = [
    'log',
    'derived',
    'view:listener:pending',
    ...cached,
    ...(fields.has('epoch') ? [] : UNDER_EPOCH),
  ];
  await step([['UNLINK', ...useless.map(keyOf)]]);
  // Half a restored seller says nothing of what was forgotten. It stays reserved, for the restore to start again.
  if (fields.has('restored')) {
    const boards = [...(await read('days')).keys()].flatMap((day) => [day, `${day}:revenue`]);
    await step([...boards, ...RESTORED].map((name) => ['UNLINK', keyOf(name)]));
  }

  const converted = await convertSeller(async (name) => {
    const entries = await read(name);
    if (!name.startsWith('orders:')) return entries;
    const records = [...entries].map(([field, value]): [string, string] => [field, convertValue(value)]);
    const changed = records.filter(([field, record]) => record !== entries.get(field));
    for (const command of inChunks(['HSET', keyOf(name)], changed)) await step([command]);
    return entries;
  }, defaultCurrency);
  for (const command of inChunks(['HSET', keyOf('rest')], converted.rest)) await step([command]);
  await listUnmatched(store, sellerId).catch((error: unknown) => isWrongType(error) || Promise.reject(error));

  const boards = converted.closed.flatMap((day) => [day, `${day}:revenue`]);
  await step(
    [
      ...['sealed', 'dropped', 'totals', 'days', ...boards].map((name) => ['UNLINK', keyOf(name)]),
      ...inChunks(['HSET', keyOf('totals')], converted.totals),
      ...inChunks(
        ['ZADD', keyOf('days')],
        converted.days.map((day) => [day, day]),
      ),
      ['HDEL', meta, ...OLD_FIELDS],
      // Finding none, a client of format 1 that is still connected would delete the seller's totals and catalogue.
      ['HSET', meta, 'epoch', '1'],
      ...inChunks(['HSET', meta], Object.entries(converted.meta)),
    ],
    '',
  );
}

/** Goes round the sellers until it finds none to migrate, as a failover may undo one that was done. */
export async function migrateSellers({ store, config, log }: Context): Promise<void> {
  const { redis, keyspace } = store;
  for await (const pairs of scanPairs(store, 'ZSCAN', keyspace.internal('sellers:followed'))) {
    // A purge by the earlier release took its seller off the other list alone.
    const listed = await redis.zmscore(fleetKeys(keyspace).sellers, ...pairs.map(([sellerId]) => sellerId));
    for (const [sellerId] of pairs.filter((_, index) => listed[index] === null))
      await purgeSeller(store, sellerId);
  }

  /** Whether there was anything to do. */
  async function visit(sellerId: string): Promise<boolean> {
    try {
      if (await redis.hexists(sellerKeys(keyspace, sellerId).meta, 'migrated')) return false;
      await migrateSeller(store, sellerId, config.CURRENCY);
    } catch (error) {
      if (error instanceof Overtaken) return true;
      throw isWrongType(error)
        ? new Error(`Seller ${JSON.stringify(sellerId)} cannot be migrated: ${messageOf(error)}`)
        : error;
    }
    return true;
  }

  for (let found = true; found; ) {
    let [after, seen, reportedAt]: [string | undefined, number, number] = [undefined, 0, Date.now()];
    found = false;
    do {
      const sellerIds = await listSellers(store, after, SELLERS_AT_ONCE);
      // All are awaited even if one fails, so that none is still under way at the next try.
      for (const result of await Promise.allSettled(sellerIds.map(visit))) {
        if (result.status === 'rejected') throw result.reason;
        found ||= result.value;
      }
      [after, seen] = [sellerIds.at(-1), seen + sellerIds.length];
      if (Date.now() - reportedAt < 5000) continue;
      log.info({ sellers: seen, of: await redis.zcard(fleetKeys(keyspace).sellers) }, 'migrating');
      reportedAt = Date.now();
    } while (after !== undefined);
  }
}

import { DAY_MS } from '../runtime/events/fields.js';
import { isoDate } from '../runtime/events/time-zone.js';
import { encodeId, type Keyspace } from '../runtime/redis/keyspace.js';

/** A seller's orders are spread over this many hashes, as Redis packs a small one into half the memory. */
export const BUCKETS = 64;
export const BUCKET_NAMES = Array.from({ length: BUCKETS }, (_, bucket) => `orders:${bucket}`);

/** The names of one seller's keys. `lua/seller.lua` lists the rest. */
export interface SellerKeys {
  /** The all-time leaderboard of units, which keeps its plain name on Cluster too. */
  leaderboard: string;
  /** The start of every other key; on Cluster it shares the leaderboard's slot. */
  base: string;
  meta: string;
}

export function sellerKeys(keyspace: Keyspace, sellerId: string): SellerKeys {
  const leaderboard = `${keyspace.prefix}seller:rank:${encodeId(sellerId)}`;
  const base = keyspace.hashTags ? `${keyspace.prefix}{${leaderboard}}` : leaderboard;
  return { leaderboard, base, meta: `${base}:meta` };
}

/** The type of a seller's key, by what follows `base` in its name. */
export const keyType = (name: string): 'hash' | 'zset' =>
  /^(orders:\d+|rest|listing|names|named|catalogue|meta|totals|categories)$/.test(name) ? 'hash' : 'zset';

const dayKeys = new Map<number, string>();

/** A day as it stands in key names, such as 20261225. It is cached, as every order line needs one. */
export function dayKey(day: number): string {
  let key = dayKeys.get(day);
  if (key === undefined) {
    key = isoDate(day).replaceAll('-', '');
    if (dayKeys.size >= 10_000) dayKeys.clear();
    dayKeys.set(day, key);
  }
  return key;
}

export function readDayKey(key: string): number {
  return Date.parse(key.replace(/(\d{4})(\d\d)(\d\d)/, '$1-$2-$3')) / DAY_MS;
}

const [FIRST_DAY, LAST_DAY] = [Date.UTC(1000, 0) / DAY_MS, Date.UTC(9999, 0) / DAY_MS];

/** Whether it has a year of four digits, as a key's name needs. */
export const isDay = (day: number): boolean => day >= FIRST_DAY && day <= LAST_DAY;

/** Undefined for text that is no day as in key names. */
export function dayNamed(name: string): number | undefined {
  const day = readDayKey(name);
  return isDay(day) && Number.isInteger(day) && dayKey(day) === name ? day : undefined;
}

type Rest = { day: number | undefined; figure: 'units' | 'revenue' | 'orders'; productId: string };

/** What a field of `:rest` is about. The sums of closed days have no `day`. Undefined if it or its value is damaged. */
export function readRest(field: string, value: string): Rest | undefined {
  const [, name = '', figure, productId] = /^(\w+):(units|revenue|orders):(.*)$/s.exec(field) ?? [];
  const day = dayNamed(name);
  if ((day !== undefined || name === 'closed') && /^-?\d+$/.test(value))
    return { day, figure, productId } as Rest;
}

/** An order's field in its bucket. Credits get a prefix that no escaped order id can start with. */
export function recordField(kind: 'order' | 'credit', id: string): string {
  return kind === 'credit' ? `%c${id}` : id.startsWith('%') ? `%${id}` : id;
}

export const isCredit = (field: string): boolean => field.startsWith('%c');

export function recordId(field: string): { kind: 'order' | 'credit'; id: string } {
  return isCredit(field)
    ? { kind: 'credit', id: field.slice(2) }
    : { kind: 'order', id: field.replace(/^%/, '') };
}

/** FNV-1a of the field. This and the number of buckets are part of the stored format. */
export function bucketOf(field: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < field.length; i++) hash = Math.imul(hash ^ field.charCodeAt(i), 0x01000193);
  return (hash >>> 16) % BUCKETS;
}

export const bucketKey = (base: string, field: string): string => `${base}:orders:${bucketOf(field)}`;

type FleetKey = 'sellers' | 'retention' | 'rounds' | 'differing' | 'unfinished' | 'conflicts' | 'unmatched';

/** Keys about all sellers. */
export function fleetKeys(keyspace: Keyspace): Record<FleetKey, string> {
  return {
    /** zset, all scores 0: every seller, in order of id. */
    sellers: keyspace.internal('sellers'),
    /** The fleet's RETENTION in milliseconds, for clients to see. */
    retention: keyspace.internal('retention'),
    /** hash: when the scheduler last verified a seller, and how many it has verified. */
    rounds: keyspace.internal('verify'),
    /** zset: the sellers in which it found a difference. */
    differing: keyspace.internal('verify:differing'),
    /** zset: the sellers in the middle of a restore or a rezone. */
    unfinished: keyspace.internal('sellers:unfinished'),
    /** zset: the latest conflicts, by when they were seen. */
    conflicts: keyspace.internal('conflicts'),
    /** zset: orders with a refund or cancel and no purchase, by the second in which the first came. */
    unmatched: keyspace.internal('unmatched:orders'),
  };
}

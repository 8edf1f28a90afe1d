/** Reading all that is stored of a seller, in short steps. The parts fit together only while the seller is locked. */
import { scanPairs } from '../../runtime/redis/scan.js';
import type { Store } from '../../runtime/redis/store.js';
import { BUCKETS, sellerKeys } from '../keys.js';

/** Buckets read side by side, since most hold less than one step takes. */
const BUCKETS_AT_ONCE = 8;

export async function readPairs(
  store: Store,
  command: 'HSCAN' | 'ZSCAN',
  key: string,
): Promise<Map<string, string>> {
  const all = new Map<string, string>();
  for await (const pairs of scanPairs(store, command, key))
    for (const [name, value] of pairs) all.set(name, value);
  return all;
}

/** Each order and credit once, a bucket at a time: its field and its record. */
export async function* readBuckets(store: Store, sellerId: string): AsyncGenerator<Map<string, string>> {
  const { base } = sellerKeys(store.keyspace, sellerId);
  for (let first = 0; first < BUCKETS; first += BUCKETS_AT_ONCE) {
    const keys = Array.from({ length: BUCKETS_AT_ONCE }, (_, n) => `${base}:orders:${first + n}`);
    yield* await Promise.all(keys.map((key) => readPairs(store, 'HSCAN', key)));
  }
}

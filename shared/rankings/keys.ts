import { encodeId, type Keyspace } from '../runtime/keyspace.js';

/** Small hashes are stored packed, at about half the memory per order. Part of the stored format. */
export const BUCKETS = 64;

/** The names of one seller's keys. `lua/seller.lua` builds the rest from `base`. */
export interface SellerKeys {
  /** The all-time units board, which keeps its plain name on Cluster too. */
  board: string;
  /** The start of every other key; on Cluster it shares the board's slot. */
  base: string;
  meta: string;
}

export function sellerKeys(keyspace: Keyspace, sellerId: string): SellerKeys {
  const board = `${keyspace.prefix}seller:rank:${encodeId(sellerId)}`;
  const base = keyspace.hashTags ? `${keyspace.prefix}{${board}}` : board;
  return { board, base, meta: `${base}:meta` };
}

/** An order's field in its bucket. Credits get a mark that no escaped order id can start with. */
export function recordField(kind: 'order' | 'credit', id: string): string {
  return kind === 'credit' ? `%c${id}` : id.startsWith('%') ? `%${id}` : id;
}

/** FNV-1a of the field. Part of the stored format. */
export function bucketOf(field: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < field.length; i++) hash = Math.imul(hash ^ field.charCodeAt(i), 0x01000193);
  return (hash >>> 16) % BUCKETS;
}

/** Keys about all sellers. */
export function fleetKeys(
  keyspace: Keyspace,
): Record<'sellers' | 'sweep' | 'conflicts' | 'unmatched', string> {
  return {
    /** zset, all scores 0: every seller, in order of id. */
    sellers: keyspace.internal('sellers'),
    /** hash: where the retention sweep stands. */
    sweep: keyspace.internal('sweep'),
    /** zset: the latest conflicts, by when they were seen. */
    conflicts: keyspace.internal('conflicts'),
    /** zset: sellers that may have a refund or cancel with no purchase, by when the last one came. */
    unmatched: keyspace.internal('unmatched'),
  };
}

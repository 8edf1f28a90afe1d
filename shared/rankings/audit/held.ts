import { InvalidInputError } from '../../runtime/errors.js';
import { script } from '../../runtime/redis/lua.js';
import type { Store } from '../../runtime/redis/store.js';
import { BUCKETS, dayKey, fleetKeys, readDayKey, type SellerKeys, sellerKeys } from '../keys.js';
import { holding } from '../sellers/hold.js';

const readKeys = script<string>(import.meta.url, 'read-keys');
const findBoards = script<string[]>(import.meta.url, 'find-boards');
const edit = script<null>(import.meta.url, 'edit');

const KEYS_PER_STEP = 100;
const DAYS_PER_STEP = 1000;

export interface WorkOptions {
  /** Told the share of the work that is done, from 0 to 1. */
  onProgress?(share: number): void;
  /** Stops the work at its next step. */
  signal?: AbortSignal;
}

export interface Wanted {
  key: string;
  type: 'hash' | 'set' | 'zset' | 'list';
  /** Only its type is looked at. */
  unread?: true;
}

export interface Stored extends Wanted {
  /** Field to value, member to score, or a set's member to ''. */
  entries: Map<string, string>;
  /** The type that it has instead. */
  wrongType?: string | undefined;
}

interface Step {
  keys: { entries?: string[]; wrongType?: string }[];
  cursor: string;
}

/** A Redis command that does the same however often it is sent. */
export type Edit = [command: 'UNLINK' | 'HSET' | 'HDEL' | 'ZADD' | 'ZREM', key: string, ...words: string[]];

/** A seller whose events wait, so that what is read of it in many steps fits together. */
export class HeldSeller {
  readonly keys: SellerKeys;

  constructor(
    readonly store: Store,
    readonly sellerId: string,
    readonly token: string,
    readonly options: WorkOptions,
  ) {
    this.keys = sellerKeys(store.keyspace, sellerId);
  }

  key(name: string): string {
    return `${this.keys.base}:${name}`;
  }

  /** Gives each key whole, in the order asked. Small keys share a step, and a large one takes many. */
  async *read<Key extends Wanted>(wanted: Key[]): AsyncGenerator<Key & Stored> {
    let [at, cursor, entries] = [0, '0', new Map<string, string>()];
    while (at < wanted.length) {
      this.options.signal?.throwIfAborted();
      const some = JSON.stringify(wanted.slice(at, at + KEYS_PER_STEP), ['key', 'type', 'unread']);
      const step: Step = JSON.parse(await readKeys(this.store, [this.keys.meta], [some, cursor]));
      cursor = step.cursor;
      for (const [index, { entries: flat = [], wrongType }] of step.keys.entries()) {
        const key = wanted[at] as Key;
        for (let n = 0; n < flat.length; )
          entries.set(flat[n++] as string, key.type === 'set' ? '' : (flat[n++] as string));
        if (cursor !== '0' && index === step.keys.length - 1) break;
        yield { ...key, entries, wrongType };
        [at, entries] = [at + 1, new Map()];
      }
    }
  }

  buckets(): AsyncGenerator<Stored & { bucket: number }> {
    return this.read(
      Array.from({ length: BUCKETS }, (_, bucket) => ({
        key: this.key(`orders:${bucket}`),
        type: 'hash' as const,
        bucket,
      })),
    );
  }

  async daysWithBoards(days: number[]): Promise<number[]> {
    const found: string[] = [];
    for (let from = 0; from < days.length; from += DAYS_PER_STEP) {
      const some = days.slice(from, from + DAYS_PER_STEP).map(dayKey);
      found.push(...(await findBoards(this.store, [this.keys.meta], [this.keys.base, ...some])));
    }
    return found.map(readDayKey);
  }

  /** In one step, and only while the hold lasts. */
  async edit(edits: Edit[]): Promise<void> {
    await edit(this.store, [this.keys.meta], [this.keys.base, this.token, JSON.stringify(edits)]);
  }
}

export function withHeld<T>(
  store: Store,
  sellerId: string,
  options: WorkOptions,
  work: (seller: HeldSeller) => Promise<T>,
): Promise<T> {
  return holding(store, sellerId, (token) => work(new HeldSeller(store, sellerId, token, options)));
}

/** A mistyped id must not pass for a seller with nothing wrong. */
export async function requireSeller({ redis, keyspace }: Store, sellerId: string): Promise<void> {
  const { meta, board } = sellerKeys(keyspace, sellerId);
  const signs = [
    redis.zscore(fleetKeys(keyspace).sellers, sellerId),
    redis.exists(meta),
    redis.exists(board),
  ];
  if ((await Promise.all(signs)).some(Boolean)) return;
  throw new InvalidInputError([
    { field: 'sellerId', message: `nothing is stored for seller ${JSON.stringify(sellerId)}` },
  ]);
}

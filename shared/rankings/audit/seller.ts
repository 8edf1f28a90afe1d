import { randomUUID } from 'node:crypto';
import { messageOf } from '../../runtime/errors.js';
import { script } from '../../runtime/redis/lua.js';
import { type Pair, pairsOf } from '../../runtime/redis/scan.js';
import type { Store } from '../../runtime/redis/store.js';
import { BUCKETS, type SellerKeys, sellerKeys } from '../keys.js';
import { holding, holdLost } from '../sellers/hold.js';

const readStep = script<string | null>(import.meta.url, 'read');
const editStep = script<null>(import.meta.url, 'edit');

const KEYS_PER_STEP = 200;
const EDITED_BYTES_PER_STEP = 60_000;

export const BUCKET_NAMES = Array.from({ length: BUCKETS }, (_, bucket) => `orders:${bucket}`);

export interface WorkOptions {
  /** Told the share of the work that is done, from 0 to 1. */
  onProgress?(share: number): void;
  /** Stops the work at its next step. */
  signal?: AbortSignal;
}

interface Step {
  /** One for each key that was reached. */
  pieces: { type: string; values?: string[] }[];
  /** Within the last of them; '0' at its end. */
  cursor: string;
  /** Bookmarks, and entries as in ../lua/changes.lua. */
  changes?: string[];
}

/** Some of a key. A member comes once. */
export interface Piece {
  name: string;
  /** `none` if there is no such key. */
  type: string;
  pairs: Pair[];
  /** On a key's last piece: all its members. */
  members?: Set<string>;
}

/** A Redis command. */
export type Edit = [command: string, key: string, ...words: string[]];

/** A reader without the lock has missed a change. */
export class LostTrack extends Error {}

/**
 * Reads and edits one seller's keys in short steps. With the lock's `token` nothing else changes them meanwhile.
 * Without it events go on, and each change reaches `onChange` before any piece that was read after it.
 */
export class SellerAccess {
  readonly keys: SellerKeys;
  onChange: ((entry: string[]) => void) | undefined;
  #bookmark = '';
  #edits = 0;

  constructor(
    readonly store: Store,
    readonly sellerId: string,
    readonly options: WorkOptions,
    readonly token?: string,
  ) {
    this.keys = sellerKeys(store.keyspace, sellerId);
  }

  /** Names are those of ../lua/seller.lua, and `units` for the all-time leaderboard. */
  key(name: string): string {
    return name === 'units' ? this.keys.board : `${this.keys.base}:${name}`;
  }

  /** Gives each key in turn, as one piece or more. Small keys share a step, and a large one takes many. */
  async *read(names: string[]): AsyncGenerator<Piece> {
    for (let [at, cursor, members] = [0, '0', new Set<string>()]; at < names.length; ) {
      const step = await this.#step(names.slice(at, at + KEYS_PER_STEP), cursor);
      cursor = step.cursor;
      for (const [index, { type, values = [] }] of step.pieces.entries()) {
        const pairs = pairsOf(values).filter(([member]) => members.size < members.add(member).size);
        const isLast = cursor === '0' || index < step.pieces.length - 1;
        yield { name: names[at] as string, type, pairs, ...(isLast && { members }) };
        if (isLast) [at, members] = [at + 1, new Set()];
      }
    }
  }

  async #step(names: string[], cursor: string): Promise<Step> {
    const { store, keys } = this;
    this.options.signal?.throwIfAborted();
    const bookmark = this.token ? '' : `#${randomUUID()}`;
    const args = [keys.base, this.#bookmark, bookmark, cursor, ...names.map((name) => this.key(name))];
    const reply = await store.read(() => readStep(store, [keys.meta], args));
    if (reply === null) throw new LostTrack();
    this.#bookmark = bookmark;
    const step: Step = JSON.parse(reply);
    for (const entry of step.changes ?? []) if (!entry.startsWith('#')) this.onChange?.(JSON.parse(entry));
    return step;
  }

  /** For a reader without the lock, at its end. */
  async stopFollowing(): Promise<void> {
    if (this.#bookmark) await this.store.read(() => this.store.redis.unlink(this.key('verifying')));
  }

  /** Needs the lock. Edits are one step while they are few, and otherwise steps of a few milliseconds. */
  async edit(edits: Edit[]): Promise<void> {
    const { store, keys, token = '' } = this;
    let step = '';
    for (const [index, edit] of edits.entries()) {
      step += `,${JSON.stringify(edit)}`;
      if (step.length < EDITED_BYTES_PER_STEP && index < edits.length - 1) continue;
      const args = [keys.base, token, this.#edits + 1, `[${step.slice(1)}]`];
      await store
        .read(() => editStep(store, [keys.meta], args))
        .catch((error: unknown) => {
          throw messageOf(error).includes('HOLDLOST') ? holdLost(this.sellerId) : error;
        });
      this.#edits++;
      step = '';
    }
  }
}

export function withLock<T>(
  store: Store,
  sellerId: string,
  options: WorkOptions,
  work: (seller: SellerAccess) => Promise<T>,
): Promise<T> {
  return holding(store, sellerId, (token) => work(new SellerAccess(store, sellerId, options, token)));
}

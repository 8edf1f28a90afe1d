/**
 * Long work on one seller, such as a verify, an export or a restore: its lock, and reading and editing its keys in
 * steps short enough not to block Redis. The lock lives in :meta, where the scripts that write can check it, so a lock
 * library would not do.
 */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { chunks } from '../../runtime/batcher.js';
import { BusyError, ConflictError, UnavailableError } from '../../runtime/errors.js';
import { script } from '../../runtime/redis/lua.js';
import { type Pair, pairsOf } from '../../runtime/redis/scan.js';
import type { Store } from '../../runtime/redis/store.js';
import { type SellerKeys, sellerKeys } from '../keys.js';

const changeLock = script<0 | 1 | 'restoring'>(import.meta.url, 'change-lock');
const readKeys = script<string | null>(import.meta.url, 'read-keys');
const editKeys = script<0 | 1>(import.meta.url, 'edit-keys');

const LAPSE_MS = 10_000;
const RENEW_MS = 2000;
/** Long enough for the lock of a process that died to lapse. */
const WAIT_MS = 30_000;
const RETRY_MS = 100;
const KEYS_PER_READ = 200;
const BYTES_PER_EDIT = 60_000;
const BYTES_PER_COMMAND = 3000;

/** How long a locked seller's event waits before it is tried again. */
export const LOCKED_EVENT_MS = 250;

export const lockLost = (sellerId: string): Error =>
  new UnavailableError(
    `The lock on seller ${sellerId} lapsed, Redis lost writes, or the seller was purged; try again`,
  );

export const stillUnfinished = (sellerId: string, work: 'restore' | 'rezone'): Error =>
  new ConflictError(
    `Seller ${JSON.stringify(sellerId)} is in the middle of a ${work}. Finish that first, or purge it.`,
  );

/** A reader without the lock has missed a change. */
export class LostTrack extends Error {}

export interface WorkOptions {
  /** Told the share of the work that is done, from 0 to 1. */
  onProgress?(share: number): void;
  /** Stops the work at its next step. */
  signal?: AbortSignal;
}

/** Some members of a key, none of which an earlier piece had. */
export interface Piece {
  name: string;
  /** `none` if there is no such key. */
  type: string;
  pairs: Pair[];
  /** Only on a key's last piece: the members of all its pieces. */
  members?: Set<string>;
}

interface ReadReply {
  /** One for each key that was reached. */
  pieces: { type: string; values?: string[] }[];
  /** Within the last of them; '0' at its end. */
  cursor: string;
  /** Bookmarks, and entries as in ../lua/changes.lua. */
  changes?: string[];
}

/** A Redis command. */
export type Edit = [command: string, key: string, ...words: string[]];

/** Neighbours that each set one member of the same key become one command, which halves Redis's time in a restore. */
function joinEdits(edits: Edit[]): Edit[] {
  const joined: Edit[] = [];
  let [open, bytes]: [Edit | undefined, number] = [undefined, 0];
  for (const edit of edits) {
    const [command, key, first = '', second = ''] = edit;
    const setsOne = edit.length === 4 && (command === 'HSET' || command === 'ZADD');
    if (setsOne && open?.[0] === command && open[1] === key && bytes < BYTES_PER_COMMAND)
      open.push(first, second);
    else {
      [open, bytes] = [setsOne ? [...edit] : undefined, 0];
      joined.push(open ?? edit);
    }
    bytes += first.length + second.length;
  }
  return joined;
}

/**
 * With the lock's `token`, nothing else changes the seller meanwhile. Without one it can only read: events go on, and
 * each change reaches `onChange` before any piece that was read after it.
 */
export class SellerAccess {
  readonly keys: SellerKeys;
  onChange: ((entry: string[]) => void) | undefined;
  #bookmark = '';
  #edits = 0;

  constructor(
    readonly store: Store,
    readonly sellerId: string,
    readonly token = '',
    readonly options: WorkOptions = {},
  ) {
    this.keys = sellerKeys(store.keyspace, sellerId);
  }

  /** Names are those of ../lua/seller.lua, and `units` for the all-time leaderboard. */
  key(name: string): string {
    return name === 'units' ? this.keys.leaderboard : `${this.keys.base}:${name}`;
  }

  /** False if another has the lock, or if this holder has lost it. */
  async lock(action: 'take' | 'renew' | 'end'): Promise<boolean> {
    const { store, keys, token } = this;
    const reply = await store.read(() =>
      changeLock(store, [keys.meta], [keys.base, action, token, LAPSE_MS]),
    );
    if (reply === 'restoring') throw stillUnfinished(this.sellerId, 'restore');
    return reply === 1;
  }

  /** Gives each key in turn, as one piece or more. Small keys share a step, and a large one takes many. */
  async *read(names: string[]): AsyncGenerator<Piece> {
    for (let [at, cursor, members] = [0, '0', new Set<string>()]; at < names.length; ) {
      const reply = await this.#readStep(names.slice(at, at + KEYS_PER_READ), cursor);
      cursor = reply.cursor;
      for (const [index, { type, values = [] }] of reply.pieces.entries()) {
        // A scan may give a member twice.
        const pairs = pairsOf(values).filter(([member]) => !members.has(member) && members.add(member));
        const isLast = cursor === '0' || index < reply.pieces.length - 1;
        yield { name: names[at] as string, type, pairs, ...(isLast && { members }) };
        if (isLast) [at, members] = [at + 1, new Set()];
      }
    }
  }

  async #readStep(names: string[], cursor: string): Promise<ReadReply> {
    const { store, keys } = this;
    this.options.signal?.throwIfAborted();
    const bookmark = this.token ? '' : `#${randomUUID()}`;
    const args = [keys.base, this.#bookmark, bookmark, cursor, ...names.map((name) => this.key(name))];
    const text = await store.read(() => readKeys(store, [keys.meta], args));
    if (text === null) throw new LostTrack();
    this.#bookmark = bookmark;
    const reply: ReadReply = JSON.parse(text);
    for (const entry of reply.changes ?? []) if (!entry.startsWith('#')) this.onChange?.(JSON.parse(entry));
    return reply;
  }

  /** Edits are one atomic step while they are few, and otherwise steps of a few milliseconds. */
  async edit(edits: Edit[]): Promise<void> {
    const { store, keys, token } = this;
    const commands = joinEdits(edits).map((edit) => JSON.stringify(edit));
    for (const some of chunks(commands, BYTES_PER_EDIT, ({ length }) => length)) {
      const args = [keys.base, token, this.#edits + 1, `[${some.join(',')}]`];
      if (!(await store.read(() => editKeys(store, [keys.meta], args)))) throw lockLost(this.sellerId);
      this.#edits++;
    }
  }
}

/**
 * Runs `work` while the seller's events wait and retention passes it by. If the lock did not last, this throws, and
 * what `work` read may not fit together.
 */
export async function withLock<T>(
  store: Store,
  sellerId: string,
  work: (seller: SellerAccess) => Promise<T>,
  options?: WorkOptions,
): Promise<T> {
  const seller = new SellerAccess(store, sellerId, randomUUID(), options);
  for (const deadline = Date.now() + WAIT_MS; !(await seller.lock('take')); await sleep(RETRY_MS)) {
    if (Date.now() > deadline) throw new BusyError(`Seller ${sellerId} is locked by other work; try again`);
  }
  const renewal = setInterval(() => seller.lock('renew').catch(() => {}), RENEW_MS);
  try {
    const result = await work(seller);
    if (!(await seller.lock('end'))) throw lockLost(sellerId);
    return result;
  } catch (error) {
    await seller.lock('end').catch(() => {});
    throw error;
  } finally {
    clearInterval(renewal);
  }
}

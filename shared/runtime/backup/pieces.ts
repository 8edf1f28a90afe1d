/** Copying hashes, sets and sorted sets of any size, in short steps. */
import { z } from 'zod';
import { script } from '../redis/lua.js';
import type { Store } from '../redis/store.js';

const readStep = script<[done: number, cursor: string, pieces: string]>(import.meta.url, 'read-pieces');

/** A list as Redis gives it, checked without being copied. */
export const texts = z.custom<string[]>(
  (all) => Array.isArray(all) && all.every((value) => typeof value === 'string'),
);

/** Some of one key. lua/write-pieces.lua adds it to a key again. */
export const piece = z.object({
  name: z.string(),
  type: z.enum(['hash', 'set', 'zset']),
  /** Field, value, field, value; member, member; or member, score, member, score. */
  values: texts,
});

export type Piece = z.output<typeof piece>;

const KEYS_PER_STEP = 200;

/** Reads keys of one slot in turn, each with the name that its pieces are to have. A member may come twice. */
export async function* readPieces(store: Store, all: [name: string, key: string][]): AsyncGenerator<Piece[]> {
  for (let from = 0, cursor = '0'; from < all.length; ) {
    const some = all.slice(from, from + KEYS_PER_STEP);
    const [, first] = some[0] as [string, string];
    const [done, next, pieces] = await store.read(() => readStep(store, [first], [cursor, ...some.flat()]));
    [from, cursor] = [from + done, next];
    if (pieces) yield JSON.parse(pieces);
  }
}

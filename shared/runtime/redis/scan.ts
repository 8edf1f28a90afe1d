import { script } from './lua.js';
import type { Store } from './store.js';

const step = script<[cursor: string, entries: string[]]>(import.meta.url, 'scan-step');

const PER_STEP = 500;

/** Field and value, or member and score. */
export type Pair = [name: string, value: string];

/**
 * Goes through a hash or sorted set, in steps that survive a restart, a failover and a slot move. What is there
 * throughout comes at least once, and may come twice.
 */
export async function* scanPairs(
  store: Store,
  command: 'HSCAN' | 'ZSCAN',
  key: string,
): AsyncGenerator<Pair[]> {
  let cursor = '0';
  do {
    const [next, entries] = await step(store, [key], [command, cursor, PER_STEP]);
    if (entries.length > 0) yield pairsOf(entries);
    cursor = next;
  } while (cursor !== '0');
}

export function pairsOf(flat: string[]): Pair[] {
  return Array.from({ length: flat.length / 2 }, (_, n) => [
    flat[2 * n] as string,
    flat[2 * n + 1] as string,
  ]);
}

/** A whole hash or sorted set, read in short steps. */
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

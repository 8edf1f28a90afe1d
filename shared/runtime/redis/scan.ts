// Scans that survive a restart, a failover and a slot move.
// What is there throughout comes at least once, and may come twice.
import { escapeGlob } from './keyspace.js';
import { script } from './lua.js';
import type { Store } from './store.js';

type Step = [cursor: string, entries: string[]];
/** Field and value, or member and score. */
export type Pair = [name: string, value: string];

const scanStep = script<Step>(import.meta.url, 'scan-step');

const PAIRS_PER_STEP = 500;
const KEYS_PER_STEP = 1500;

async function* scan(step: (cursor: string) => Promise<Step>): AsyncGenerator<string[]> {
  let cursor = '0';
  do {
    const [next, entries] = await step(cursor);
    if (entries.length > 0) yield entries;
    cursor = next;
  } while (cursor !== '0');
}

/** The keys that begin with `start`, which on Cluster must have their hash tag. Its time grows with all keys of that server. */
export function scanKeys(store: Store, start: string, type: 'hash' | 'set'): AsyncGenerator<string[]> {
  const options = [KEYS_PER_STEP, 'MATCH', `${escapeGlob(start)}*`, 'TYPE', type];
  return scan((cursor) => store.read(() => scanStep(store, [start], ['SCAN', cursor, ...options])));
}

export async function* scanPairs(
  store: Store,
  command: 'HSCAN' | 'ZSCAN',
  key: string,
): AsyncGenerator<Pair[]> {
  for await (const entries of scan((cursor) => scanStep(store, [key], [command, cursor, PAIRS_PER_STEP])))
    yield pairsOf(entries);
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

export const pairsOf = (flat: string[]): Pair[] =>
  Array.from({ length: flat.length / 2 }, (_, n) => [flat[2 * n], flat[2 * n + 1]] as Pair);

import { script } from './lua.js';
import type { Store } from './store.js';

const step = script<[cursor: string, keys: string[]]>(import.meta.url, 'scan-keys');

const PER_STEP = 1500;

/**
 * Goes through the keys that begin with `start`, which on Cluster must hold their hash tag. Like `scanPairs` it survives
 * a restart, a failover and a slot move, and may give a key twice. It takes as long as that server has keys of any name.
 */
export async function* scanKeys(store: Store, start: string, type: 'hash' | 'set'): AsyncGenerator<string[]> {
  const pattern = `${start.replace(/[\\*?[\]]/g, '\\$&')}*`;
  let cursor = '0';
  do {
    const [next, keys] = await store.read(() => step(store, [start], [cursor, pattern, type, PER_STEP]));
    if (keys.length > 0) yield keys;
    cursor = next;
  } while (cursor !== '0');
}

import { OrdertallyError } from './errors.js';
import type { Store } from './store.js';

/** Raise it, and add a migration, when stored data changes shape. */
export const FORMAT_VERSION = 1;

/**
 * Refuses a store written in another format or under the other set of key names, where every order would
 * look new. `claim` marks a store that has no format yet.
 */
export async function checkFormat(store: Store, claim: boolean): Promise<void> {
  const key = store.keyspace.internal('format');
  const layout = store.keyspace.hashTags ? 'tagged' : 'plain';
  let stored = await store.redis.get(key);
  if (stored === null && claim) {
    await store.redis.set(key, `${FORMAT_VERSION} ${layout}`, 'NX');
    stored = await store.redis.get(key);
  }
  if (stored === null) return;

  const [version, storedLayout] = stored.split(' ');
  if (Number(version) !== FORMAT_VERSION) {
    throw new OrdertallyError(
      `This Redis holds data in format ${version}, and this release reads format ${FORMAT_VERSION}. ` +
        'Run the release that wrote it, or choose another KEY_PREFIX.',
    );
  }
  if (storedLayout !== layout) {
    throw new OrdertallyError(
      `This Redis holds data written with HASH_TAGS=${storedLayout === 'tagged'}. ` +
        'Use the same setting, or choose another KEY_PREFIX.',
    );
  }
}

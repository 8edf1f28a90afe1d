import { OrdertallyError } from '../errors.js';
import { overdraw } from './lua.js';
import type { Store } from './store.js';

export const FORMAT_VERSION = 1;

/** Time enough for a running fleet to reconnect and object to a newcomer's claim. */
const PROVISIONAL_MS = 10_000;

/** The store is in another format, or under the other set of key names. */
export class FormatError extends OrdertallyError {}

const formatKey = (store: Store): string => store.keyspace.internal('format');
const provisionalKey = (store: Store): string => store.keyspace.internal('format:provisional');
const layoutOf = (store: Store): string => (store.keyspace.hashTags ? 'tagged' : 'plain');
const formatOf = (store: Store): string => `${FORMAT_VERSION} ${layoutOf(store)}`;

/**
 * Refuses a store written in another format or under the other set of key names, where every order would
 * look new. `claim` marks a store that has no format yet.
 */
export async function checkFormat(store: Store, claim: boolean): Promise<void> {
  const { redis } = store;
  let stored = await redis.get(formatKey(store));
  if (stored === null && claim) {
    await overdraw(redis, 'SET', provisionalKey(store), formatOf(store), 'NX', 'PX', PROVISIONAL_MS);
    await overdraw(redis, 'SET', formatKey(store), formatOf(store), 'NX');
    stored = await redis.get(formatKey(store));
  }
  if (stored === null) return;

  const [version, storedLayout] = stored.split(' ');
  if (Number(version) !== FORMAT_VERSION) {
    throw new FormatError(
      `This Redis holds data in format ${version}, and this release reads format ${FORMAT_VERSION}. ` +
        'Run the release that wrote it, or choose another KEY_PREFIX.',
    );
  }
  if (storedLayout !== layoutOf(store)) {
    throw new FormatError(
      `This Redis holds data written with HASH_TAGS=${storedLayout === 'tagged'}. ` +
        'Use the same setting, or choose another KEY_PREFIX.',
    );
  }
}

/**
 * The check of a process that is already running. If Redis has lost the format, it puts it back, even over the
 * claim of a newcomer that found the store empty first. The newcomer then fails its own next check.
 */
export async function keepFormat(store: Store): Promise<void> {
  const { redis } = store;
  const stored = await redis.get(formatKey(store));
  if (stored === formatOf(store)) return;
  if (stored === null || stored === (await redis.get(provisionalKey(store)))) {
    await redis.del(provisionalKey(store));
    await overdraw(redis, 'SET', formatKey(store), formatOf(store));
  }
  await checkFormat(store, false);
}

// To be deleted once `doctor` no longer asks.
export const readCapabilities = async (_store: Store): Promise<string[]> => [];

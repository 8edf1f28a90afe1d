// The key `ordertally:format` is "<version> <plain or tagged>", followed by " migrating" until all data has that version.
import { OrdertallyError, UnavailableError } from '../errors.js';
import type { Store } from './store.js';

export const FORMAT_VERSION = 2;

/** A new store's format can be overruled for this long: time enough for a running fleet to reconnect and do so. */
const PROVISIONAL_MS = 10_000;

/** The store is in another format, or under the other set of key names. */
export class FormatError extends OrdertallyError {}

/** The store is in an earlier format, which a worker or scheduler is to migrate. Only sending works meanwhile. */
export class UpgradingError extends UnavailableError {}

export const formatKey = (store: Store): string => store.keyspace.internal('format');
const provisionalKey = (store: Store): string => store.keyspace.internal('format:provisional');
const layoutOf = (store: Store): string => (store.keyspace.hashTags ? 'tagged' : 'plain');
export const formatOf = (store: Store): string => `${FORMAT_VERSION} ${layoutOf(store)}`;

/** Whether the stored text is that of a store that is yet to be migrated, or is being migrated. */
export const needsMigration = (store: Store, stored: string | null): boolean =>
  stored === `1 ${layoutOf(store)}` || stored === `${formatOf(store)} migrating`;

/** Refuses a store under the other set of key names, where nobody would take a job. Gives the stored format. */
export async function checkLayout(store: Store): Promise<string | null> {
  const stored = await store.redis.get(formatKey(store));
  const layout = stored?.split(' ')[1];
  if (layout === undefined || layout === layoutOf(store)) return stored;
  throw new FormatError(
    `This Redis holds data written with HASH_TAGS=${layout === 'tagged'}. ` +
      'Use the same setting, or choose another KEY_PREFIX.',
  );
}

/** Refuses a store that this release cannot read as it is. With `claim`, a store with no format gets this release's. */
export async function checkFormat(store: Store, claim: boolean): Promise<void> {
  let stored = await checkLayout(store);
  if (stored === null && claim) {
    await store.forceWrite('SET', provisionalKey(store), formatOf(store), 'NX', 'PX', PROVISIONAL_MS);
    await store.forceWrite('SET', formatKey(store), formatOf(store), 'NX');
    stored = await checkLayout(store);
  }
  if (stored === null || stored === formatOf(store)) return;
  if (needsMigration(store, stored)) {
    throw new UpgradingError(
      `The data is being upgraded to format ${FORMAT_VERSION}, by the first worker or scheduler of this release ` +
        'that starts. Until then events can be sent, and nothing can be read.',
    );
  }
  throw new FormatError(
    `This Redis holds data in format ${stored.split(' ')[0]}, and this release reads format ${FORMAT_VERSION}. ` +
      'Run the release that wrote it, or choose another KEY_PREFIX.',
  );
}

/**
 * The check of a process that is already running. If Redis has lost the format, it puts it back, even over the
 * claim of a newcomer that found the store empty first. The newcomer then fails its own next check.
 */
export async function keepFormat(store: Store): Promise<void> {
  const { redis } = store;
  const stored = await redis.get(formatKey(store));
  if (stored === formatOf(store)) return;
  const isProvisional = !needsMigration(store, stored) && stored === (await redis.get(provisionalKey(store)));
  if (stored === null || isProvisional) {
    await redis.del(provisionalKey(store));
    await store.forceWrite('SET', formatKey(store), formatOf(store));
  }
  await checkFormat(store, false);
}

import { encodeId, type Keyspace } from '../runtime/keyspace.js';

/** The id counter. Scripts take it as their one key, and `lua/keys.lua` builds the other names from it. */
export const counterKey = (keyspace: Keyspace): string => `${keyspace.group('votes')}article:`;

/** Groups as the scripts take and store them: encoded, and joined by a character that encoding removes. */
export function joinGroups(groups: readonly string[] | null | undefined): string {
  return [...new Set(groups)].sort().map(encodeId).join(':');
}

export function splitGroups(list: string | null): string[] {
  return list ? list.split(':').map(decodeURIComponent).sort() : [];
}

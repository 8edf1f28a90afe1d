import type { Keyspace } from '../runtime/keyspace.js';

export interface SessionKeys {
  /** The start of every key; on Cluster it puts them in one slot. `lua/keys.lua` builds the rest from it. */
  base: string;
  recent: string;
  popular: string;
  upkeep: string;
}

export function sessionKeys(keyspace: Keyspace): SessionKeys {
  const base = keyspace.group('sessions');
  return { base, recent: `${base}recent:`, popular: `${base}viewed:`, upkeep: `${base}sessions:upkeep` };
}

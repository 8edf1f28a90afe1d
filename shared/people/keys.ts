import { encodeId, type Keyspace } from '../runtime/redis/keyspace.js';

/** The kinds of key that each user, name or tag has one of. `lua/keys.lua` says what they hold. */
export type Kind =
  | 'following'
  | 'followers'
  | 'people:friends'
  | 'people:follows'
  | 'people:profile'
  | 'people:named'
  | 'people:tagged';

/** Everyone who has sent an event. Scripts take it as their one key, and build the other names from it. */
export function everyoneKey(keyspace: Keyspace): string {
  return `${keyspace.group('people')}people:all`;
}

export function keyOf(keyspace: Keyspace, kind: Kind, id: string): string {
  return `${keyspace.group('people')}${kind}:${encodeId(id)}`;
}

import { byBytes } from '../runtime/events/fields.js';
import { script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';
import { everyoneKey, type Kind, keyOf } from './keys.js';
import type { InCommon, PeopleList, Person, UserProfile, Window } from './queries.js';

const readScript = script<string>(import.meta.url, 'read');

/** Lua has `false` for what is missing. */
interface Answer {
  name: string | false;
  tags: string | false;
  following: number;
  followers: number;
  total: number;
  items?: { user: string; name: string | false }[];
}

async function read(store: Store, ...args: (string | number)[]): Promise<Answer> {
  return JSON.parse(await readScript(store, [everyoneKey(store.keyspace)], args));
}

const peopleOf = ({ items = [] }: Answer): Person[] =>
  items.map(({ user, name }) => ({ user, name: name || null }));

export async function readUser(store: Store, user: string): Promise<UserProfile> {
  const { name, tags, following, followers } = await read(store, 'user', user);
  return { user, name: name || null, tags: JSON.parse(tags || '[]'), following, followers };
}

export async function readList(store: Store, kind: Kind, id: string, window: Window): Promise<PeopleList> {
  const answer = await read(store, 'list', kind, id, window.offset, window.offset + window.limit - 1);
  return { total: answer.total, items: peopleOf(answer) };
}

export async function withNames(store: Store, users: string[]): Promise<Person[]> {
  return peopleOf(await read(store, 'names', JSON.stringify(users)));
}

/** Everyone whom a user follows, by id. The limit on follows keeps this one short command. */
export function readFollowed({ redis, keyspace }: Store, user: string): Promise<string[]> {
  return redis.zrange(keyOf(keyspace, 'following', user), '0', '-1');
}

function shared(some: string[], others: string[]): string[] {
  const known = new Set(others);
  return some.filter((one) => known.has(one));
}

/** Intersected here: ZINTER would hold Redis several times as long as reading both lists does. */
export async function readCommon(
  store: Store,
  user: string,
  other: string,
  window: Window,
): Promise<InCommon> {
  const [followed, otherFollowed, profile, otherProfile] = await Promise.all([
    readFollowed(store, user),
    readFollowed(store, other),
    readUser(store, user),
    readUser(store, other),
  ]);
  const both = shared(followed, otherFollowed);
  return {
    total: both.length,
    items: await withNames(store, both.slice(window.offset, window.offset + window.limit)),
    tags: shared(profile.tags, otherProfile.tags).sort(byBytes),
  };
}

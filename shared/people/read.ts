import { z } from 'zod';
import { byBytes, displayName, expecting, integer } from '../runtime/events/fields.js';
import { DomainScript } from '../runtime/redis/domain.js';
import { encodeId } from '../runtime/redis/keyspace.js';
import type { Store } from '../runtime/redis/store.js';
import { MAX_FOLLOWS } from './events.js';

const readScript = new DomainScript(import.meta.url, 'people', 'read');

/** The lists of users that each user, name or tag has. `lua/keys.lua` says what they hold. */
export type List = 'following' | 'followers' | 'people:friends' | 'people:named' | 'people:tagged';

export const keyOf = ({ keyspace }: Store, kind: string, id: string): string =>
  `${keyspace.group('people')}${kind}:${encodeId(id)}`;

export const listQuery = z.object({
  limit: integer(1, 1000).default(50),
  offset: integer(0, 1e9).default(0),
});

export const nameQuery = z.object({ name: displayName.describe('In any case'), ...listQuery.shape });

export const suggestionQuery = z.object({
  via: z.enum(['follows', 'tags'], expecting('follows or tags')).default('follows'),
  min: integer(1, MAX_FOLLOWS).optional().describe('The lowest score: by default 1 via follows, 2 via tags'),
  ...listQuery.shape,
});

const person = z.object({ user: z.string(), name: z.string().nullable() });
const total = z.number().describe('How many the whole list holds');

export const userProfile = person.extend({
  tags: z.array(z.string()),
  following: z.number(),
  followers: z.number(),
});

export const peopleList = z.object({ total, items: z.array(person).describe('By id') });

export const inCommon = peopleList.extend({ tags: z.array(z.string()).describe('The tags that both have') });

export const suggestions = z.object({
  total,
  complete: z.boolean().describe('False if there was too much to read: the total and scores may be too low'),
  items: z.array(person.extend({ score: z.number() })).describe('Highest first, then by id'),
});

export type ListQuery = z.input<typeof listQuery>;
export type SuggestionQuery = z.input<typeof suggestionQuery>;
export type Person = z.output<typeof person>;
export type UserProfile = z.output<typeof userProfile>;
export type PeopleList = z.output<typeof peopleList>;
export type InCommon = z.output<typeof inCommon>;
export type Suggestions = z.output<typeof suggestions>;
type Page = z.output<typeof listQuery>;

export async function readUser(store: Store, user: string): Promise<UserProfile> {
  type Stored = { name: string; tags: string; following: number; followers: number };
  const { name, tags, following, followers } = await readScript.run<Stored>(store, 'user', { user });
  return { user, name: name || null, tags: JSON.parse(tags), following, followers };
}

const toPeople = (items: Person[] = []): Person[] =>
  items.map(({ user, name }) => ({ user, name: name || null }));

export async function readList(store: Store, kind: List, id: string, page: Page): Promise<PeopleList> {
  const params = { kind, id, first: page.offset, last: page.offset + page.limit - 1 };
  const { total, items } = await readScript.run<{ total: number; items?: Person[] }>(store, 'list', params);
  return { total, items: toPeople(items) };
}

async function withNames(store: Store, all: string[], { offset, limit }: Page): Promise<Person[]> {
  const users = all.slice(offset, offset + limit);
  return toPeople((await readScript.run<{ items?: Person[] }>(store, 'names', { users })).items);
}

/** Everyone whom a user follows, by id. The limit on follows keeps this one short command. */
export function readFollowed(store: Store, user: string): Promise<string[]> {
  return store.redis.zrange(keyOf(store, 'following', user), '0', '-1');
}

function intersect(some: string[], others: string[]): string[] {
  const known = new Set(others);
  return some.filter((one) => known.has(one));
}

/** The lists are intersected here, since ZINTER would hold Redis several times as long as reading both does. */
export async function readCommon(store: Store, user: string, other: string, page: Page): Promise<InCommon> {
  const [followed, otherFollowed, profile, otherProfile] = await Promise.all([
    readFollowed(store, user),
    readFollowed(store, other),
    readUser(store, user),
    readUser(store, other),
  ]);
  const both = intersect(followed, otherFollowed);
  const tags = intersect(profile.tags, otherProfile.tags).sort(byBytes);
  return { total: both.length, items: await withNames(store, both, page), tags };
}

const MAX_MEMBERS = 100_000;
const MEMBERS_PER_STEP = 2500;
const LISTS_PER_STEP = 200;
const DEFAULT_MIN = { follows: 1, tags: 2 };

/** `scores` has, by user, how many of the lists hold them. */
type Tally = { scores: Map<string, number>; complete: boolean };

/** Redis only hands the lists over, a few milliseconds' worth at a time; the counting is done here. */
async function tally(store: Store, kind: List, lists: string[]): Promise<Tally> {
  type Step = { finished: number; members?: string[] };
  const scores = new Map<string, number>();
  let after: string | undefined;
  for (let done = 0, left = MAX_MEMBERS; done < lists.length; ) {
    // One member past the limit tells whether there are more.
    const most = Math.min(MEMBERS_PER_STEP, left + 1);
    const params = { kind, ids: lists.slice(done, done + LISTS_PER_STEP), after, most };
    const { finished, members = [] } = await readScript.run<Step>(store, 'members', params);
    for (const member of members.slice(0, left)) scores.set(member, (scores.get(member) ?? 0) + 1);
    left -= members.length;
    if (left < 0) return { scores, complete: false };
    done += finished;
    after = members.length === most ? members.at(-1) : undefined;
  }
  return { scores, complete: true };
}

/** Rarest first, so that a tag which everyone has cannot use up the limit before the others are read. */
async function tagsOf(store: Store, user: string): Promise<string[]> {
  const { tags } = await readUser(store, user);
  const sized = await Promise.all(
    tags.map(async (tag) => ({ tag, size: await store.redis.zcard(keyOf(store, 'people:tagged', tag)) })),
  );
  return sized.sort((a, b) => a.size - b.size).map(({ tag }) => tag);
}

export async function readSuggestions(
  store: Store,
  user: string,
  { via, min = DEFAULT_MIN[via], ...page }: z.output<typeof suggestionQuery>,
): Promise<Suggestions> {
  const followed = await readFollowed(store, user);
  const { scores, complete } =
    via === 'follows'
      ? await tally(store, 'following', followed)
      : await tally(store, 'people:tagged', await tagsOf(store, user));
  for (const known of [user, ...followed]) scores.delete(known);

  const byScore = new Map<number, string[]>();
  for (const [candidate, score] of scores) {
    if (score >= min && !byScore.get(score)?.push(candidate)) byScore.set(score, [candidate]);
  }
  // Most candidates share the lowest scores, and need no sorting unless the page reaches them.
  let ranked: string[] = [];
  let total = 0;
  for (const [, tied] of [...byScore].sort(([a], [b]) => b - a)) {
    if (total < page.offset + page.limit) ranked = ranked.concat(tied.sort(byBytes));
    total += tied.length;
  }
  const named = await withNames(store, ranked, page);
  return { total, complete, items: named.map((one) => ({ ...one, score: scores.get(one.user) as number })) };
}

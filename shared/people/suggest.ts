import type { z } from 'zod';
import { byBytes } from '../runtime/events/fields.js';
import { script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';
import { everyoneKey, type Kind, keyOf } from './keys.js';
import type { Suggestions, suggestionQuery } from './queries.js';
import { readFollowed, readUser, withNames } from './read.js';

const MAX_ENTRIES = 100_000;
const ENTRIES_PER_STEP = 2500;
const LISTS_PER_STEP = 200;
const DEFAULT_MIN = { follows: 1, tags: 2 };

const gather = script<[finished: number, members: string | null]>(import.meta.url, 'gather');

interface Tally {
  /** By user: how many of the lists hold them. */
  scores: Map<string, number>;
  complete: boolean;
}

/** Redis only hands the lists over, a few milliseconds' worth at a time; the counting is done here. */
async function tally(store: Store, kind: Kind, lists: string[]): Promise<Tally> {
  const scores = new Map<string, number>();
  let [done, after, left] = [0, '', MAX_ENTRIES];
  while (done < lists.length) {
    const some = JSON.stringify(lists.slice(done, done + LISTS_PER_STEP));
    // One entry past the limit tells whether there are more.
    const most = Math.min(ENTRIES_PER_STEP, left + 1);
    const [finished, json] = await gather(store, [everyoneKey(store.keyspace)], [kind, some, after, most]);
    const members: string[] = JSON.parse(json ?? '[]');
    for (const member of members.slice(0, left)) scores.set(member, (scores.get(member) ?? 0) + 1);
    left -= members.length;
    if (left < 0) return { scores, complete: false };
    done += finished;
    after = members.length === most ? (members.at(-1) as string) : '';
  }
  return { scores, complete: true };
}

/** Rarest first, so that a tag which everyone has cannot use up the limit before the telling ones are read. */
async function tagsOf(store: Store, user: string): Promise<string[]> {
  const { tags } = await readUser(store, user);
  const sized = await Promise.all(
    tags.map(async (tag) => ({
      tag,
      size: await store.redis.zcard(keyOf(store.keyspace, 'people:tagged', tag)),
    })),
  );
  return sized.sort((a, b) => a.size - b.size).map(({ tag }) => tag);
}

export async function suggest(
  store: Store,
  user: string,
  { via, min = DEFAULT_MIN[via], limit, offset }: z.output<typeof suggestionQuery>,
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
    if (total < offset + limit) ranked = ranked.concat(tied.sort(byBytes));
    total += tied.length;
  }
  const page = await withNames(store, ranked.slice(offset, offset + limit));
  return { total, complete, items: page.map((one) => ({ ...one, score: scores.get(one.user) as number })) };
}

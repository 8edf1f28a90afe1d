import { createHash } from 'node:crypto';
import { encodeId, type Keyspace } from '../runtime/redis/keyspace.js';
import { inSteps, script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';
import type { GroupEvent, PostEvent, VoteEvent } from './events.js';

/** The id counter. Scripts take it as their one key, and `lua/keys.lua` builds the other names from it. */
export const counterKey = (keyspace: Keyspace): string => `${keyspace.group('votes')}article:`;

/** Groups as the scripts take and store them: encoded, and joined by a character that encoding removes. */
function joinGroups(groups: readonly string[] | null | undefined): string {
  return [...new Set(groups)].sort().map(encodeId).join(':');
}

export function splitGroups(list: string | null): string[] {
  return list ? list.split(':').map(decodeURIComponent).sort() : [];
}

/** What a script says of one event. Each script's heading explains its own; anything else is Redis's error. */
export type Status =
  | 'changed'
  | 'recorded'
  | 'repeat'
  | 'replaced'
  | 'recount'
  | 'taken'
  | 'removed'
  | 'missing'
  | 'expired'
  | 'closed'
  | 'crowded'
  | `WRONGTYPE ${string}`;

type Write<Event> = (store: Store, events: Event[], unused?: number) => Promise<Status[]>;

function writer<Event>(name: string, mostPerCall: number, encode: (event: Event) => object): Write<Event> {
  const write = script<Status[]>(import.meta.url, name);
  return (store, events) =>
    inSteps(events, mostPerCall, (some) =>
      write(store, [counterKey(store.keyspace)], [JSON.stringify(some.map(encode))]),
    );
}

/** `final` is for an id from the counter: its poster has been told the id, so no event may take it over. */
export type Post = Omit<PostEvent, 'type' | 'queuedAt'> & { queuedAt?: number; final?: true };

export const writePosts = writer<Post>('post', 50, (post) => {
  const content = {
    user: post.user,
    // Redis's JSON parser refuses half a surrogate pair, which a title cut to length may end in.
    title: post.title.toWellFormed(),
    link: post.link.toWellFormed(),
    groups: joinGroups(post.groups),
  };
  const digest = createHash('sha1').update(JSON.stringify(content)).digest().readUIntBE(0, 6);
  // A post that states no time has its job's, which it may share with posts queued before it.
  const undated = post.occurredAt === post.queuedAt;
  return {
    id: encodeId(post.articleId),
    at: post.occurredAt,
    digest,
    final: post.final,
    undated,
    ...content,
  };
});

export const writeGroups = writer<GroupEvent>('group', 50, ({ articleId, occurredAt, add, remove }) => ({
  id: encodeId(articleId),
  at: occurredAt,
  add: joinGroups(add),
  remove: joinGroups(remove),
}));

export const writeRemovals = writer<{ articleId: string }>('remove', 50, ({ articleId }) => ({
  id: encodeId(articleId),
}));

const TIE_RANK = { up: 0, down: 1, none: 2 };

export const writeVotes = writer<VoteEvent>('vote', 300, ({ articleId, user, direction, occurredAt }) => ({
  id: encodeId(articleId),
  user,
  stamp: 3 * occurredAt + TIE_RANK[direction ?? 'up'],
}));

const recountStep = script<0 | 1>(import.meta.url, 'recount');

/** Completes the recount that a post asked for. If the worker dies first, the redelivered post asks again. */
export async function recount(store: Store, articleId: string): Promise<void> {
  let done = 0;
  while (!done) done = await recountStep(store, [counterKey(store.keyspace)], [encodeId(articleId)]);
}

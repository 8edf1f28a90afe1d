import { z } from 'zod';
import { type BackupPart, clash, type Restoring, texts } from '../runtime/backup/part.js';
import { OrdertallyError } from '../runtime/errors.js';
import { announce } from '../runtime/redis/changes.js';
import { encodeId } from '../runtime/redis/keyspace.js';
import { script } from '../runtime/redis/lua.js';
import { pairsOf, scanPairs } from '../runtime/redis/scan.js';
import type { Store } from '../runtime/redis/store.js';
import {
  counterKey,
  recount,
  splitGroups,
  writeGroups,
  writePosts,
  writeRemovals,
  writeVotes,
} from './write.js';

const readArticles = script<[done: number, json: string]>(import.meta.url, 'export');
const restoreArticles = script<('done' | 'recount' | 'taken' | 'lost')[]>(import.meta.url, 'restore');

const fields = z.record(z.string(), z.string());

/** An article's last entry has its hashes of lua/keys.lua. Any before it have only ballots. */
const articleEntry = z.object({
  id: z.string(),
  /** In the one entry with no id. */
  counter: z.int().optional(),
  /** An entry with this has nothing else. */
  removed: z.literal(true).optional(),
  /** User, ballot, user, ballot, ... */
  ballots: texts.optional(),
  expiresAt: z.number().optional(),
  /** How many ballots all its entries have. */
  voters: z.int().optional(),
  article: fields.optional(),
  posted: fields.optional(),
  grouped: texts.optional(),
});

type ArticleEntry = z.output<typeof articleEntry>;
type Stored = ArticleEntry & Required<Pick<ArticleEntry, 'article' | 'posted'>> & { isLarge?: true };

const BALLOTS_PER_ENTRY = 300;

const keyOf = ({ keyspace }: Store, name: string): string => keyspace.group('votes') + name;

/** Each article at one moment, but a large one without its ballots. */
async function* readStored(store: Store, ids: string[]): AsyncGenerator<Stored> {
  for (let from = 0; from < ids.length; ) {
    const args = [BALLOTS_PER_ENTRY, ...ids.slice(from, from + 100).map(encodeId)];
    const [done, json] = await store.read(() => readArticles(store, [counterKey(store.keyspace)], args));
    from += done;
    for (const stored of json ? JSON.parse(json) : []) yield { ...stored, id: decodeURIComponent(stored.id) };
  }
}

/** Votes go on while a large article is read, so its counts are those of the ballots that were met. */
async function* entriesOf(store: Store, stored: Stored): AsyncGenerator<ArticleEntry> {
  if (!stored.isLarge) return yield stored;
  const { id, expiresAt } = stored;
  const ballots = new Map<string, string>();
  for await (const pairs of scanPairs(store, 'HSCAN', keyOf(store, `ballots:${encodeId(id)}`)))
    for (const [user, ballot] of pairs) ballots.set(user, ballot);

  for await (const latest of readStored(store, [id])) {
    const { isLarge, posted } = latest;
    // An earlier post, or the end of a recount or of the voter records, leaves these ballots out of date.
    const changed = ['at', 'digest'].some((field) => posted[field] !== stored.posted[field]);
    if (!isLarge || changed || (stored.posted.cursor && !posted.cursor))
      return yield* entriesOf(store, latest);

    const all = [...ballots];
    for (let from = 0; from < all.length; from += BALLOTS_PER_ENTRY)
      yield { id, expiresAt, ballots: all.slice(from, from + BALLOTS_PER_ENTRY).flat() };
    const count = (direction: string): string =>
      `${all.filter(([, text]) => text.startsWith(direction)).length}`;
    const article = { ...latest.article, votes: count('up'), downvotes: count('down') };
    yield { id, expiresAt, voters: all.length, article, posted, grouped: latest.grouped };
  }
}

/** The ballots of the article that a restore is merging. They wait for its post, which comes last. */
const waiting = new WeakMap<Restoring, { articleId: string; ballots: string[] }>();

/** Applies the events behind an article that the store has too. Votes and groups are stamped as in lua/keys.lua. */
async function mergeEntry(store: Store, entry: ArticleEntry, restoring: Restoring): Promise<void> {
  const { id: articleId, article, posted, grouped = [] } = entry;
  if (!restoring.merge) throw clash('articles', [articleId]);
  const before = waiting.get(restoring);
  const ballots = before?.articleId === articleId ? before.ballots : [];
  ballots.push(...(entry.ballots ?? []));
  waiting.set(restoring, { articleId, ballots });
  if (!article || !posted) return;

  const [now, occurredAt, name] = [Date.now(), Number(posted.at), `Article ${JSON.stringify(articleId)}`];
  const { poster: user = '', title = '', link = '' } = article;
  const [groups, final] = [splitGroups(posted.postGroups ?? null), posted.final === '1' || undefined];
  const [post] = await writePosts(store, [{ articleId, user, title, link, groups, occurredAt, final }]);
  // A lost counter gives out its ids again, so the file's votes may be for another article.
  const isNumbered = (await store.redis.hget(keyOf(store, `posted:${encodeId(articleId)}`), 'final')) !== '0';
  if (post === 'taken' && (final || isNumbered))
    return restoring.warn(`${name} was left out: Redis has another article with that id`);
  if (post === 'replaced' || post === 'recount') await recount(store, articleId);

  const changes = pairsOf(grouped).map(([group, stamp]) => ({
    type: 'article.group' as const,
    articleId,
    occurredAt: Math.floor(Number(stamp) / 2),
    queuedAt: now,
    [Number(stamp) % 2 ? 'remove' : 'add']: [decodeURIComponent(group)],
  }));
  await writeGroups(store, changes);
  const votes = pairsOf(ballots).flatMap(([user, ballot]) =>
    (ballot.match(/\d+/g) ?? []).map(Number).map((stamp) => ({
      type: 'vote' as const,
      articleId,
      user,
      direction: (['up', 'down', 'none'] as const)[stamp % 3],
      occurredAt: Math.floor(stamp / 3),
      queuedAt: now,
    })),
  );
  const expired = (await writeVotes(store, votes)).includes('expired') || ballots.length === 0;
  const counts = await store.redis.hmget(
    keyOf(store, `article:${encodeId(articleId)}`),
    'votes',
    'downvotes',
  );
  if (expired && `${counts}` !== `${[article.votes, article.downvotes]}`)
    restoring.warn(
      `${name} keeps the votes that Redis has: its ballots have expired, so they cannot be merged`,
    );
}

export const articlesPart: BackupPart<ArticleEntry> = {
  name: 'articles',
  entry: articleEntry,
  keys: {
    exported: /^(article|posted|grouped|ballots|removed):/,
    derived: /^(score|time|voted|group|ranked|recounted|bylines|restoring):/,
  },
  isIn: ({ sellerId }) => !sellerId,
  count: (store) => store.redis.zcard(keyOf(store, 'time:')),

  async read(store, emit) {
    // A scan may give an article twice, and two readings of a large one would not add up.
    const seen = new Set<string>();
    for await (const pairs of scanPairs(store, 'ZSCAN', keyOf(store, 'time:'))) {
      const ids = pairs.map(([member]) => decodeURIComponent(member.slice('article:'.length)));
      const unseen = ids.filter((id) => !seen.has(id) && seen.add(id));
      for await (const stored of readStored(store, unseen))
        for await (const entry of entriesOf(store, stored)) await emit(entry);
    }
    // After the articles, so that one which is removed meanwhile does not live on.
    for await (const pairs of scanPairs(store, 'ZSCAN', keyOf(store, 'removed:')))
      for (const [id] of pairs) await emit({ id: decodeURIComponent(id), removed: true });
    const counter = await store.redis.get(counterKey(store.keyspace));
    if (counter) await emit({ id: '', counter: Number(counter) });
  },

  async clashes(store, ids, { exportId }) {
    const isForeign = async (id: string): Promise<boolean> => {
      const [isShown, from] = await Promise.all([
        store.redis.exists(keyOf(store, `article:${encodeId(id)}`)),
        store.redis.hget(keyOf(store, `posted:${encodeId(id)}`), 'restoredFrom'),
      ]);
      return isShown === 1 && from !== exportId;
    };
    const foreign = await Promise.all(ids.map(isForeign));
    return ids.filter((_, index) => foreign[index]);
  },

  async write(store, all, restoring) {
    const removals = all.filter(({ removed }) => removed).map(({ id }) => ({ articleId: id }));
    await writeRemovals(store, removals);
    const entries = all.filter(({ removed }) => !removed);
    const json = JSON.stringify(entries.map((entry) => ({ ...entry, id: encodeId(entry.id) })));
    const statuses = await restoreArticles(store, [counterKey(store.keyspace)], [restoring.exportId, json]);
    for (const [index, entry] of entries.entries()) {
      const { id } = entry;
      if (statuses[index] === 'taken') await mergeEntry(store, entry, restoring);
      if (statuses[index] === 'recount') await recount(store, id);
      if (statuses[index] === 'lost')
        throw new OrdertallyError(
          `Redis lost ballots of article ${JSON.stringify(id)}. Restore the file again.`,
        );
    }
    await announce(
      store,
      'article',
      all.flatMap(({ id, article, removed }) => (article || removed ? [id] : [])),
    );
  },
};
